"""The Laplacian score."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from exmark.options import Count
from exmark.selection.base import Floats, Indices, Problem, Resample, ScoringRanker
from exmark.selection.solvers.differences import Differences, nearest
from exmark.selection.solvers.moments import Moments


@dataclass(eq=False, repr=False)
class Laplacian(ScoringRanker):
    """How little a feature changes between neighbouring samples. It never sees the outcome.

    Scores are the negated Laplacian score, so that higher is better. `bandwidth` is the heat kernel's t; by default
    it is 1, or the typical distance to a neighbour where that is larger, because the kernel vanishes on wide data.
    """

    neighbors: Count = 5
    bandwidth: Annotated[float, Field(gt=0)] | None = None

    supports_continuous = True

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
