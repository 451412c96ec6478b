"""The rank-test filter."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.stats import rankdata

from exmark.selection.base import Floats, Problem, Resample, ScoringRanker
from exmark.selection.solvers.ranks import explained_shares

RESAMPLES_AT_ONCE = 128


class Wilcoxon(ScoringRanker):
    """Wilcoxon's rank-sum test, Kruskal-Wallis for more classes, or Spearman's for a continuous outcome.

    A score is the share of the ranks' variance that the outcome explains, which allows for ties.
    """

    supports_continuous = True

    def score_resamples(self, problem: Problem, resamples: Sequence[Resample]) -> Iterator[Floats]:
        features = np.ascontiguousarray(problem.X.T)
        order = np.argsort(features, axis=1)
        for start in range(0, len(resamples), RESAMPLES_AT_ONCE):
            batch = resamples[start : start + RESAMPLES_AT_ONCE]
            weights = problem.multiplicities(batch)
            if problem.continuous:
                terms, loadings = np.zeros(len(problem.y), dtype=np.intp), np.zeros_like(weights)
                for loading, resample in zip(loadings, batch, strict=True):
                    loading[resample.rows] = 2 * rankdata(problem.y[resample.rows]) - len(resample.rows) - 1
            else:
                terms, loadings = problem.y.astype(np.intp), np.ones_like(weights)
            lengths = np.array([np.bincount(terms, squares) for squares in weights * loadings**2])
            columns = (np.ascontiguousarray(array.T) for array in (weights, weights * loadings, lengths))
            yield from explained_shares(features, order, terms, *columns).T
