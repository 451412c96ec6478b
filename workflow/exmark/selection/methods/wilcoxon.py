"""The rank-test filter. SciPy would sort every feature again in each resample; here it is sorted once."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

import numpy as np
from numba import njit
from scipy.stats import rankdata

from exmark.selection.base import Floats, Indices, Problem, Resample
from exmark.selection.sharing import ScoringRanker, multiplicities

RESAMPLES_AT_ONCE = 128


class Wilcoxon(ScoringRanker):
    """Wilcoxon's rank-sum test, Kruskal-Wallis for more classes, or Spearman's for a continuous outcome.

    A score is the share of the ranks' variance that the outcome explains, which allows for ties.
    """

    supports_continuous: ClassVar[bool] = True

    def score_resamples(self, problem: Problem, resamples: Sequence[Resample]) -> Iterator[Floats]:
        features = np.ascontiguousarray(problem.X.T)
        order = np.argsort(features, axis=1)
        for start in range(0, len(resamples), RESAMPLES_AT_ONCE):
            batch = resamples[start : start + RESAMPLES_AT_ONCE]
            weights = multiplicities(problem, batch)
            if problem.continuous:
                terms, loadings = np.zeros(len(problem.y), dtype=np.intp), np.zeros_like(weights)
                for loading, resample in zip(loadings, batch, strict=True):
                    loading[resample.rows] = 2 * rankdata(problem.y[resample.rows]) - len(resample.rows) - 1
            else:
                terms, loadings = problem.y.astype(np.intp), np.ones_like(weights)
            lengths = np.array([np.bincount(terms, squares) for squares in weights * loadings**2])
            columns = (np.ascontiguousarray(array.T) for array in (weights, weights * loadings, lengths))
            yield from _explained_shares(features, order, terms, *columns).T


@njit(cache=True, error_model="numpy")
def _explained_shares(
    features: Floats, order: Indices, terms: Indices, weights: Floats, loadings: Floats, lengths: Floats
) -> Floats:
    """Features by resamples. The last three arguments hold a resample in each column, for the inner loops."""
    samples, count = weights.shape
    shares = np.empty((len(features), count))
    half, rank, tied = weights.sum(axis=0) / 2, np.empty(count), np.empty(count)
    for feature in range(len(features)):
        values, rows = features[feature], order[feature]
        below, total, sums = -half, np.zeros(count), np.zeros(lengths.shape)
        start = 0
        while start < samples:
            tied[:], end = 0, start
            while end < samples and values[rows[end]] == values[rows[start]]:
                weight = weights[rows[end]]
                for at in range(count):
                    tied[at] += weight[at]
                end += 1
            for at in range(count):
                rank[at] = below[at] + tied[at] / 2  # the mid-rank less the mean rank
                below[at] += tied[at]
                total[at] += tied[at] * rank[at] ** 2
            for row in rows[start:end]:
                into, loading = sums[terms[row]], loadings[row]
                for at in range(count):
                    into[at] += loading[at] * rank[at]
            start = end
        shares[feature] = (sums**2 / np.maximum(lengths, 1)).sum(axis=0) / total
    return shares
