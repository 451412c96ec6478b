"""The chi-square score."""

from collections.abc import Iterator, Sequence

import numpy as np

from exmark.selection.base import Floats, Problem, Resample, ScoringRanker
from exmark.selection.solvers.moments import Moments


class ChiSquare(ScoringRanker):
    """A feature's class sums against those expected. A column with negative values is shifted to a minimum of zero."""

    def score_resamples(self, problem: Problem, resamples: Sequence[Resample]) -> Iterator[Floats]:
        moments = Moments(problem)
        for batch in moments.batches(resamples):
            lowest = np.array([problem.X.min(axis=0, where=weights[:, None] > 0, initial=0) for weights in batch])
            means = np.where(np.isnan(moments.total_squares(batch)), np.nan, moments.means(batch) - lowest)
            # The sum of (observed - expected)² / expected reduces to this.
            yield from moments.explained_squares(batch) / means
