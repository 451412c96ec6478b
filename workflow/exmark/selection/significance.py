"""Which features differ with the outcome by more than chance. Noise recurs too, so recurrence alone cannot say."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincc
from scipy.stats import false_discovery_control

from exmark.selection.base import Problem
from exmark.selection.bounding import bounded
from exmark.selection.redundancy import outcome_basis

# A feature much weaker than the best adds little even if it is real, so it is held to half the rate.
WEAK_CORRELATION = 0.7  # relative to the best feature's


def significant(problem: Problem, fdr: float) -> NDArray[np.bool_]:
    """The F test of each feature's softly limited values, with Benjamini and Hochberg's procedure."""
    samples = len(problem.y)
    terms = 1 if problem.continuous else len(np.unique(problem.y)) - 1
    explained = np.square(outcome_basis(problem).T @ bounded(problem.X), dtype=float).sum(axis=0) / samples
    # By chance, the share of variance that the outcome explains has a beta distribution.
    p_values = betaincc(terms / 2, max(samples - terms - 1, 1) / 2, np.minimum(explained, 1))
    strong = explained >= WEAK_CORRELATION**2 * explained.max()
    return false_discovery_control(p_values) <= np.where(strong, fdr, fdr / 2)
