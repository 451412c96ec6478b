"""Rank tests in many resamples. SciPy would sort every feature again in each; here it is sorted once."""

import numpy as np
from numba import njit

from exmark.selection.base import Floats, Indices


@njit(cache=True, error_model="numpy")
def explained_shares(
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
