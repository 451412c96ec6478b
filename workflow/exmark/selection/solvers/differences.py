"""Differences between samples on features scaled to their range, as Relief and the Laplacian score need them.

A resample changes a feature's range only if it leaves out the extreme sample, so distances are computed once and
corrected for those few features. `power` is 1 for absolute differences and 2 for squared ones.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit

from exmark.errors import UserError
from exmark.selection.base import Floats, Indices

# Columns handled together, so that their rows stay in the processor's cache while every pair is visited.
BLOCK = 512
MOST_SAMPLES = 10_000


@dataclass(frozen=True)
class Geometry:
    """One resample: the distances among its rows, and each feature's range ** -power (NaN where constant)."""

    distances: Floats
    scales: Floats


class Differences:
    def __init__(self, X: Floats, power: int) -> None:
        if len(X) > MOST_SAMPLES:
            raise UserError(
                f"Selectors that compare every pair of samples take at most {MOST_SAMPLES:,} samples, not {len(X):,}; "
                "use mrmr or sis."
            )
        self.X = np.ascontiguousarray(X)
        self.power = power
        self.scales = self._scales(np.arange(len(X)))
        self.distances = _distances(self.X, self.scales, power)

    def within(self, rows: Indices) -> Geometry:
        scales = self._scales(rows)
        changed = np.flatnonzero(scales != self.scales)
        correction = _distances(self.X[rows[:, None], changed], (scales - self.scales)[changed], self.power)
        return Geometry(self.distances[np.ix_(rows, rows)] + correction, np.where(scales > 0, scales, np.nan))

    def weighted_sums(self, rows: Indices, weights: Floats) -> Floats:
        """For each feature, the sum over ordered pairs of `rows` of weight times unscaled difference ** power."""
        both_ways = np.triu(weights + weights.T, 1)
        first, second = np.nonzero(both_ways)
        return _pair_sums(self.X, rows[first], rows[second], both_ways[first, second], self.power)

    def _scales(self, rows: Indices) -> Floats:
        ranges = _ranges(self.X, rows)
        return 1 / np.where(ranges > 0, ranges, np.inf) ** self.power


def nearest(distances: Floats, count: int) -> Indices:
    """Each row's `count` nearest columns, nearest first. Rounding makes ties, which go to the first, exact."""
    return np.argsort(distances.round(9), axis=1, kind="stable")[:, :count]


@njit(cache=True, fastmath=True)
def _ranges(X: Floats, rows: Indices) -> Floats:
    lowest, highest = X[rows[0]].copy(), X[rows[0]].copy()
    for row in rows:
        values = X[row]
        for j in range(len(values)):
            lowest[j] = min(lowest[j], values[j])
            highest[j] = max(highest[j], values[j])
    return highest - lowest


@njit(cache=True, fastmath=True)
def _distances(X: Floats, scales: Floats, power: int) -> Floats:
    samples, features = X.shape
    distances = np.zeros((samples, samples))
    for start in range(0, features, BLOCK):
        block = scales[start : start + BLOCK]
        for i in range(samples):
            a = X[i, start : start + BLOCK]
            for k in range(i):
                b = X[k, start : start + BLOCK]
                total = 0.0
                for j in range(len(block)):
                    difference = abs(a[j] - b[j])
                    total += block[j] * (difference if power == 1 else difference * difference)
                distances[i, k] += total
                distances[k, i] = distances[i, k]
    return distances


@njit(cache=True, fastmath=True)
def _pair_sums(X: Floats, first: Indices, second: Indices, weights: Floats, power: int) -> Floats:
    sums = np.zeros(X.shape[1])
    for start in range(0, len(sums), BLOCK):
        block = sums[start : start + BLOCK]
        for pair in range(len(weights)):
            a, b, weight = X[first[pair], start : start + BLOCK], X[second[pair], start : start + BLOCK], weights[pair]
            for j in range(len(block)):
                difference = abs(a[j] - b[j])
                block[j] += weight * (difference if power == 1 else difference * difference)
    return sums
