"""Selectors that score one feature at a time: Fisher, chi-square, Laplacian and sure independence screening."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import ClassVar

import numpy as np
from sklearn.utils._param_validation import Interval

from exmark.selection.base import Floats, Indices, Problem, Resample, top
from exmark.selection.sharing import Constraints, ScoringRanker, whole_number
from exmark.selection.solvers.differences import Differences, nearest
from exmark.selection.solvers.moments import Moments, fisher_scores


class Fisher(ScoringRanker):
    """Variance between classes over variance within them."""

    def score_resamples(self, problem: Problem, resamples: Sequence[Resample]) -> Iterator[Floats]:
        return fisher_scores(problem, resamples)


class ChiSquare(ScoringRanker):
    """A feature's class sums against those expected. A column with negative values is shifted to a minimum of zero."""

    def score_resamples(self, problem: Problem, resamples: Sequence[Resample]) -> Iterator[Floats]:
        moments = Moments(problem)
        for batch in moments.batches(resamples):
            lowest = np.array([problem.X.min(axis=0, where=weights[:, None] > 0, initial=0) for weights in batch])
            means = np.where(np.isnan(moments.total_squares(batch)), np.nan, moments.means(batch) - lowest)
            # The sum of (observed - expected)² / expected reduces to this.
            yield from moments.explained_squares(batch) / means


@dataclass(eq=False, repr=False)
class Laplacian(ScoringRanker):
    """How little a feature changes between neighbouring samples. It never sees the outcome.

    Scores are the negated Laplacian score, so that higher is better. `bandwidth` is the heat kernel's t; by default
    it is 1, or the typical distance to a neighbour where that is larger, because the kernel vanishes on wide data.
    """

    neighbors: int = 5
    bandwidth: float | None = None

    supports_continuous: ClassVar[bool] = True
    _parameter_constraints: ClassVar[Constraints] = {
        **ScoringRanker._parameter_constraints,
        "neighbors": [whole_number(1)],
        "bandwidth": [Interval(Real, 0, None, closed="neither"), None],
    }

    def score_resamples(self, problem: Problem, resamples: Sequence[Resample]) -> Iterator[Floats]:
        differences, moments = Differences(problem.X, power=2), Moments(problem)
        for resample in resamples:
            rows = resample.rows
            affinity = self._affinity(differences.within(rows).distances, rows)
            degrees = np.bincount(rows, weights=1 + affinity.sum(axis=1), minlength=len(problem.y))
            yield -differences.weighted_sums(rows, affinity) / 2 / moments.total_squares(degrees[None].astype(float))[0]

    def _affinity(self, squared_distances: Floats, rows: Indices) -> Floats:
        others = rows[:, None] != rows
        linked = np.zeros_like(others)
        np.put_along_axis(linked, nearest(np.where(others, squared_distances, np.inf), self.neighbors), True, axis=1)
        linked = (linked | linked.T) & others
        width = self.bandwidth**2 if self.bandwidth else max(1.0, squared_distances[linked].mean())
        return linked * np.exp(-squared_distances / (2 * width))


@dataclass(eq=False, repr=False)
class SureScreening(ScoringRanker):
    """Sure independence screening: absolute correlation with the outcome (the correlation ratio for several classes).

    With `size=None` it keeps n / ln n features, a quarter of that for classes, and all if there are fewer than n.
    """

    size: int | None = None  # type: ignore[assignment]

    supports_continuous: ClassVar[bool] = True
    _parameter_constraints: ClassVar[Constraints] = {
        **ScoringRanker._parameter_constraints,
        "size": [whole_number(1), None],
    }

    def score_resamples(self, problem: Problem, resamples: Sequence[Resample]) -> Iterator[Floats]:
        return (np.sqrt(ratio / (1 + ratio)) for ratio in fisher_scores(problem, resamples))

    def rankings(self, problem: Problem, resamples: Sequence[Resample]) -> Iterator[Indices]:
        for resample, scores in zip(resamples, self.score_resamples(problem, resamples), strict=True):
            samples = max(len(resample.rows), 2)
            customary = max(int(samples / np.log(samples) / (1 if problem.continuous else 4)), 1)
            yield top(scores, self.size or (len(scores) if len(scores) < samples else customary))
