"""How many markers in a list are there by chance, judged by shuffled copies of the features (after Stabl).

Stabl shuffles each column by itself. Here all columns move together, and by whole subjects, so that the decoys keep
the correlations that help real features to recur by chance.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from exmark.selection.base import Floats, Indices, Problem, RelatedTask
from exmark.selection.consensus import Consensus, tally
from exmark.selection.splits import subject_codes

SHUFFLES = 10


@dataclass(frozen=True)
class DecoyResult:
    expected_false: float
    rate: float  # adds one to the count, as Stabl's FDP+ does, to err on the safe side
    outranked: Floats  # the share of shuffles in which a decoy got ahead of each marker's place; NaN for others


def against_decoys(consensus: Consensus, problem: Problem, panel: Indices) -> DecoyResult:
    """The vote is repeated with a decoy for every feature. The decoys that outrank the last of as many real features
    as the list holds estimate its false ones.
    """
    rng = np.random.default_rng(consensus.seed)
    features, markers = problem.X.shape[1], len(panel)
    passed, beaten = [], []
    for _ in range(SHUFFLES):
        brief = replace(consensus, resamples=-(-consensus.resamples // SHUFFLES), seed=int(rng.integers(2**31)))
        related = [RelatedTask(_with_decoys(t.X, t.subjects, rng), t.y, t.subjects) for t in problem.related]
        doubled = replace(problem, X=_with_decoys(problem.X, problem.subjects, rng), related=related)
        order = tally(brief.votes(doubled, 2 * markers, 2 * markers), 2 * markers, brief.resamples, 2 * features).order
        decoys_before = np.cumsum(order >= features)
        real = decoys_before[order < features]
        passed.append(real[markers - 1] if len(real) >= markers else markers)
        # By place, not by name: this vote may well prefer a marker's stand-in.
        beaten.append(np.arange(markers) >= (real == 0).sum())
    # Correlated decoys sometimes win all together, which would carry a mean away.
    expected = float(min(np.median(passed), markers))
    outranked = np.full(features, np.nan)
    outranked[panel] = np.mean(beaten, axis=0)
    return DecoyResult(expected, min(1.0, (1 + expected) / markers), outranked)


def _with_decoys(X: Floats, subjects: Any, rng: np.random.Generator) -> Floats:
    codes = subject_codes(subjects, len(X))
    source = np.empty_like(codes)
    source[np.argsort(codes, kind="stable")] = np.argsort(rng.permutation(codes.max() + 1)[codes], kind="stable")
    return np.hstack([X, X[source]])
