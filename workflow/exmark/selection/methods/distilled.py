"""The default selector: a small panel that imitates a model of all the features.

Ridge regression on every feature predicts better than any short list, because it averages away chance. Its
leave-one-out scores, blended with the labels, are therefore a less noisy target than the labels alone. Forward
selection then picks the features that best explain that target, each adding to those before it. It prefers features
that move with others: what a feature shares with none is mostly the noise of measuring it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from exmark.selection.base import Floats, Indices, Problem, Resample, SharingRanker, Singles, top
from exmark.selection.bounding import standardized
from exmark.selection.cohorts import support, without_handling
from exmark.selection.preference import measurability
from exmark.selection.solvers.spectrum import Spectrum
from exmark.selection.splits import stratified_folds, subject_codes

TEACHER_PENALTY = 0.05  # weak, so that the teacher also learns from the lesser axes
TYPICAL_SAMPLES = 60  # with more, shrinkage and preferences yield to the data
# More samples do not say how features will go together in the next lab, so there the doubt stays that of 30.
DOUBT_ACROSS_COHORTS = 2.0
MOST_SAMPLES_AT_ONCE, SAMPLES_IN_A_PART = 1000, 500  # Finding the axes takes the cube of the samples.
VALUES_AT_ONCE = 1_000_000  # the working set of a batch of resamples stays in the processor's cache


@dataclass(eq=False, repr=False)
class Distilled(SharingRanker):
    """`teacher` is the ridge scores' share of the target. More `shrinkage` tolerates more redundancy, for a steadier
    list. Only the `screen` features most correlated with the target are candidates.
    """

    teacher: Annotated[float, Field(ge=0, le=1)] = 0.5
    shrinkage: Annotated[float, Field(ge=0.01, le=1000)] = 2.0
    screen: Annotated[int, Field(ge=1, le=10_000)] = 1500

    supports_continuous = True
    weighs_cohorts = True
    # Forward selection takes one of several similar features, so its top ten recur less than its top forty.
    reach: ClassVar[int] = 30

    def rankings(self, problem: Problem, resamples: Sequence[Resample]) -> Iterator[Indices]:
        values = problem.adjusted(problem.bounded)
        target, shared_variance = self._target_and_shared_variance(problem, values)
        doubt = TYPICAL_SAMPLES / len(values) if problem.cohorts is None else DOUBT_ACROSS_COHORTS
        preference = (measurability(problem) * shared_variance) ** (doubt**0.5)
        if problem.cohorts is not None:
            preference *= support(problem, values, target)
        shrinkage = self.shrinkage * doubt

        relevance = np.linalg.norm(target.T.astype(np.float32) @ values, axis=0) * preference
        pool = top(np.where(preference > 0, relevance, np.nan), self.screen)
        values, steps = values.take(pool, axis=1), min(self.size, len(pool))
        # Only the correlations with the target are redone in a resample: those between features need no label.
        correlations = values.T @ values / len(values)
        at_once = max(1, VALUES_AT_ONCE // max(1, steps * len(pool)))
        for start in range(0, len(resamples), at_once):
            weights = problem.multiplicities(resamples[start : start + at_once])
            with_target = _correlations(target, values, weights / weights.sum(axis=1, keepdims=True))
            yield from pool[forward_selection(with_target, correlations, preference[pool], shrinkage, steps)]

    def _target_and_shared_variance(self, problem: Problem, values: Singles) -> tuple[Floats, Singles]:
        """Both come from the main axes. Very many samples are taken in parts, so the work grows only as they do."""
        outcome = standardized(problem.adjusted(problem.targets))
        if len(values) <= MOST_SAMPLES_AT_ONCE:
            return self._learn(problem, values, outcome)
        target, shared = np.empty_like(outcome), np.zeros(values.shape[1], dtype=np.float32)
        parts = min(len(values) // SAMPLES_IN_A_PART, subject_codes(problem.subjects, len(values)).max() + 1)
        for _, rows in stratified_folds(problem.y, problem.subjects, parts, self.random_state):
            part = problem.subset(rows)
            target[rows], own = self._learn(part, part.adjusted(values[rows]), part.adjusted(outcome[rows]))
            shared += own * (len(rows) / len(values))
        return target, shared

    def _learn(self, problem: Problem, values: Singles, outcome: Floats) -> tuple[Floats, Singles]:
        spectrum = Spectrum(values, problem.known)
        if problem.cohorts is None:
            # Left on their own scale, the scores of a model that has learnt little count for little.
            taught = spectrum.held_out(outcome, TEACHER_PENALTY, subject_codes(problem.subjects, len(outcome)))
            target = (1 - self.teacher) * outcome + self.teacher * problem.adjusted(taught)
        else:  # A teacher would learn each cohort's handling.
            target = without_handling(problem, outcome, spectrum)
        return target, spectrum.shared_variance()


def _correlations(target: Floats, values: Singles, shares: Floats) -> Singles:
    """Resamples by targets by features, given each sample's share of each resample."""
    deviations = target.T - (shares @ target)[:, :, None]
    spread = np.sqrt((shares[:, None] * deviations**2).sum(axis=2, keepdims=True))
    units = (shares[:, None] * deviations / np.where(spread > 0, spread, np.inf)).astype(np.float32)
    singles = shares.astype(np.float32)
    variances = singles @ values**2 - (singles @ values) ** 2
    products = (units.reshape(-1, len(values)) @ values).reshape(len(shares), target.shape[1], values.shape[1])
    return products / np.sqrt(np.maximum(variances, 1e-3))[:, None]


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
    factor = np.empty((count, steps, features), dtype=np.float32)
    picks = np.empty((count, steps), dtype=np.intp)
    for step in range(steps):
        merit = _length(unexplained) / np.sqrt(variance)
        merit *= preference
        merit[each[:, None], picks[:, :step]] = -1
        best = picks[:, step] = merit.argmax(axis=1)
        scale = np.sqrt(variance[each, best])[:, None]
        row = correlations[best] - (factor[each, :step, best][:, None] @ factor[:, :step])[:, 0]
        row /= scale
        factor[:, step] = row
        unexplained -= (unexplained[each, :, best] / scale)[:, :, None] * row[:, None]
        variance -= row * row
    return picks


def _length(vectors: Singles) -> Singles:
    return np.abs(vectors[:, 0]) if vectors.shape[1] == 1 else np.linalg.norm(vectors, axis=1)
