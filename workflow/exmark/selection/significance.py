"""Keeping noise from filling the places that a few strong markers leave over: it recurs in resamples too.

Features about as strong as the best are not tested. Where the signal is faint, or batch removal has shrunk it, no
single feature is significant although the panel works; that is for the nested evaluation to judge.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import betaincc
from scipy.stats import false_discovery_control

from exmark.selection.base import Problem
from exmark.selection.bounding import bounded
from exmark.selection.redundancy import outcome_basis

WEAK_CORRELATION = 0.6  # relative to the best feature's


def credible_features(problem: Problem, fdr: float) -> NDArray[np.bool_]:
    """The strong features, and the weak ones that pass an F test with Benjamini and Hochberg's procedure."""
    problem = _without_replicates(problem)
    samples = len(problem.y)
    terms = max(problem.targets.shape[1] - 1, 1)
    explained = np.square(outcome_basis(problem).T @ bounded(problem.X), dtype=float).sum(axis=0) / samples
    # By chance, the share of variance that the outcome explains has a beta distribution.
    p_values = betaincc(terms / 2, max(samples - terms - 1, 1) / 2, np.minimum(explained, 1))
    strong = explained >= WEAK_CORRELATION**2 * explained.max()
    return strong | (false_discovery_control(p_values) <= fdr)


def _without_replicates(problem: Problem) -> Problem:
    """One averaged row for each subject and class, since a subject's samples are not independent evidence."""
    if problem.subjects is None or len(np.unique(problem.subjects)) == len(problem.y):
        return problem
    units = [problem.subjects] if problem.continuous else [problem.subjects, problem.y]
    X, y = (pd.DataFrame(values).groupby(units).mean().to_numpy() for values in (problem.X, problem.y))
    return Problem(X, y[:, 0].astype(problem.y.dtype))
