"""Sums of squares of every feature in many resamples, as matrix products instead of copies of the matrix."""

from collections.abc import Iterator, Sequence

import numpy as np

from exmark.selection.base import Floats, Problem, Resample

# A sum of squares this small, relative to the sum it was subtracted from, is rounding error.
ROUNDING = 1e-12
RESAMPLES_AT_ONCE = 32


class Moments:
    """Methods take `weights`, resamples by samples, and return resamples by features; NaN marks constant features."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.offset = problem.X.mean(axis=0)
        self.centred = problem.X - self.offset
        self.squared = self.centred**2

    def batches(self, resamples: Sequence[Resample]) -> Iterator[Floats]:
        for start in range(0, len(resamples), RESAMPLES_AT_ONCE):
            yield self.problem.multiplicities(resamples[start : start + RESAMPLES_AT_ONCE])

    def means(self, weights: Floats) -> Floats:
        return _shares(weights) @ self.centred + self.offset

    def total_squares(self, weights: Floats) -> Floats:
        raw = weights @ self.squared
        total = raw - (weights @ self.centred) ** 2 / weights.sum(axis=1, keepdims=True)
        return np.where(total > ROUNDING * raw, total, np.nan)

    def projections(self, weights: Floats, values: Floats) -> Floats:
        """Each feature's product with `values` (one row, or one for each resample) centred and of unit length."""
        deviations = values - (_shares(weights) * values).sum(axis=1, keepdims=True)
        length = np.sqrt((weights * deviations**2).sum(axis=1, keepdims=True))
        return (weights * deviations / np.where(length > 0, length, np.inf)) @ self.centred

    def explained_squares(self, weights: Floats) -> Floats:
        """The sum of squares between classes, or along a continuous outcome."""
        y = self.problem.y
        if self.problem.kind != "multiclass":
            return self.projections(weights, y.astype(float)) ** 2
        explained = np.zeros((len(weights), self.centred.shape[1]))
        for label in np.unique(y):
            members = weights * (y == label)
            sizes = members.sum(axis=1, keepdims=True)
            explained += ((members - sizes * _shares(weights)) @ self.centred) ** 2 / np.maximum(sizes, 1)
        return explained

    def fisher(self, weights: Floats) -> Floats:
        """Explained over residual sum of squares. It orders features as F, pooled t and |r| do."""
        total, explained = self.total_squares(weights), self.explained_squares(weights)
        return explained / np.maximum(total - explained, ROUNDING * total)

    def f_statistic(self, weights: Floats) -> Floats:
        terms = max(self.problem.targets.shape[1], 2)
        return self.fisher(weights) * (weights.sum(axis=1, keepdims=True) - terms) / (terms - 1)


def fisher_scores(problem: Problem, resamples: Sequence[Resample] | None = None) -> Iterator[Floats]:
    """The Fisher score of every feature in each resample, or once on all samples."""
    moments = Moments(problem)
    for weights in moments.batches([problem.every_row()] if resamples is None else resamples):
        yield from moments.fisher(weights)


def _shares(weights: Floats) -> Floats:
    return weights / weights.sum(axis=1, keepdims=True)
