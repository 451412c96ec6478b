"""The default selector: a small panel that imitates a model of all the features.

Ridge regression on every feature predicts better than any short list, because it averages away chance. Its
leave-one-out scores, blended with the labels, are therefore a less noisy target than the labels alone. Forward
selection then picks the features that best explain that target, each adding to those before it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from exmark.selection.base import Floats, Indices, Problem, Resample, SharingRanker, top
from exmark.selection.bounding import bounded, standardized
from exmark.selection.splits import subject_codes

Singles = NDArray[np.float32]

TEACHER_PENALTY = 0.05  # relative to a sample's squared length
TEACHER_PREFERENCE = 2.5  # the power of each feature's preference by which the teacher weights it
SPREAD_POWER = 0.4
OWN_SHARE = 0.1  # of a feature's merit: its own correlation with the target, whatever was picked before
VALUES_AT_ONCE = 1_000_000  # the working set of a batch of resamples stays in the processor's cache


@dataclass(eq=False, repr=False)
class Distilled(SharingRanker):
    """`teacher` is the ridge scores' share of the target. More `shrinkage` tolerates more redundancy, for a steadier
    list. Only the `screen` features most correlated with the target are candidates.
    """

    teacher: Annotated[float, Field(ge=0, le=1)] = 0.4
    shrinkage: Annotated[float, Field(ge=0.01, le=1000)] = 0.5
    screen: Annotated[int, Field(ge=1, le=10_000)] = 1500

    supports_continuous = True
    # Forward selection takes one of several similar features, so its top ten recur less than its top forty.
    reach: ClassVar[int] = 30

    def rankings(self, problem: Problem, resamples: Sequence[Resample]) -> Iterator[Indices]:
        values, preference, samples = bounded(problem.X), _preference(problem.X), len(problem.y)
        outcome = standardized(problem.targets)
        weighted = values * (preference / max(preference.max(), 1e-30)) ** TEACHER_PREFERENCE
        taught = held_out_scores(weighted, outcome, subject_codes(problem.subjects, samples))
        target = (1 - self.teacher) * outcome + self.teacher * standardized(taught)

        relevance = np.linalg.norm(target.T.astype(np.float32) @ values, axis=0) * preference
        pool = top(np.where(preference > 0, relevance, np.nan), self.screen)
        values, steps = values.take(pool, axis=1), min(self.size, len(pool))
        # Only the correlations with the target are redone in a resample: those between features need no label.
        correlations = values.T @ values / samples
        at_once = max(1, VALUES_AT_ONCE // max(1, steps * len(pool)))
        for start in range(0, len(resamples), at_once):
            weights = problem.multiplicities(resamples[start : start + at_once])
            with_target = _unit_targets(target, weights) @ values
            yield from pool[forward_selection(with_target, correlations, preference[pool], self.shrinkage, steps)]


def _preference(X: Floats) -> Singles:
    """A mild, label-free preference for features that vary much and are seldom at the detection floor."""
    at_floor = (X.min(axis=0) == X).mean(axis=0)
    return (X.std(axis=0) ** SPREAD_POWER * (1 - at_floor**3) ** 3).astype(np.float32)


def held_out_scores(values: NDArray[Any], outcome: Floats, subjects: Indices) -> Floats:
    """Each sample's ridge prediction from the samples of all other subjects, in closed form."""
    samples, features = values.shape
    penalty = max(TEACHER_PENALTY * float(np.vdot(values, values)) / samples, 1e-30)
    if features < samples:
        wide = values.astype(float)
        smoother = np.linalg.solve(wide.T @ wide + penalty * np.eye(features), wide.T)
    else:
        gram = (values @ values.T).astype(float)
        wide, smoother = np.eye(samples), np.linalg.solve(gram + penalty * np.eye(samples), gram)
    # The hat matrix is wide @ smoother, plus 1 / samples for the intercept; only its diagonal blocks are needed.
    residuals = outcome - wide @ (smoother @ outcome) - outcome.mean(axis=0)
    leverage = np.einsum("ij,ji->i", wide, smoother) + 1 / samples
    errors = residuals / np.maximum(1 - leverage, 1e-12)[:, None]
    for subject in np.flatnonzero(np.bincount(subjects) > 1):
        rows = np.flatnonzero(subjects == subject)
        block = np.eye(len(rows)) - wide[rows] @ smoother[:, rows] - 1 / samples
        errors[rows] = np.linalg.lstsq(block, residuals[rows])[0]
    return outcome - errors


def _unit_targets(target: Floats, weights: Floats) -> Singles:
    """Resamples by targets by samples, such that the product with a standardised feature is their correlation."""
    shares = (weights / weights.sum(axis=1, keepdims=True))[:, None]
    deviations = target.T - (shares * target.T).sum(axis=2, keepdims=True)
    spread = np.sqrt((shares * deviations**2).sum(axis=2, keepdims=True))
    return (shares * deviations / np.where(spread > 0, spread, np.inf)).astype(np.float32)


def forward_selection(
    with_target: Singles, correlations: Singles, preference: Singles, shrinkage: float, steps: int
) -> Indices:
    """Greedy ridge regression in several resamples at once, by extending a Cholesky factor a row at a time.

    `with_target` is resamples by targets by features; the result is resamples by steps.
    """
    count, _, features = with_target.shape
    each = np.arange(count)
    unexplained = with_target.copy()
    variance = np.full((count, features), 1 + shrinkage, dtype=np.float32)
    own = _length(with_target) * (OWN_SHARE / (1 - OWN_SHARE) / (1 + shrinkage) ** 0.5)
    factor = np.empty((count, steps, features), dtype=np.float32)
    picks = np.empty((count, steps), dtype=np.intp)
    for step in range(steps):
        merit = _length(unexplained) / np.sqrt(variance)
        merit += own
        merit *= preference
        best = picks[:, step] = merit.argmax(axis=1)
        scale = np.sqrt(variance[each, best])[:, None]
        row = correlations[best] - (factor[each, :step, best][:, None] @ factor[:, :step])[:, 0]
        row /= scale
        factor[:, step] = row
        unexplained -= (unexplained[each, :, best] / scale)[:, :, None] * row[:, None]
        variance -= row * row
        variance[each, best], own[each, best] = np.inf, -np.inf  # never picked again
    return picks


def _length(vectors: Singles) -> Singles:
    return np.abs(vectors[:, 0]) if vectors.shape[1] == 1 else np.linalg.norm(vectors, axis=1)
