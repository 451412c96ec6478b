"""Arithmetic on runs of equal values in sorted arrays, such as all the hits of one sequence."""

import numpy as np

from exmark.assays.small_rna.reference.index import Array


def run_starts(keys: Array) -> Array:
    return np.flatnonzero(np.append(True, keys[1:] != keys[:-1])[: len(keys)])


def run_lengths(keys: Array) -> Array:
    return np.diff(run_starts(keys), append=len(keys))


def is_highest(keys: Array, values: Array) -> Array:
    """Whether each value is the highest of its run."""
    return values == np.repeat(np.maximum.reduceat(values, run_starts(keys)), run_lengths(keys))


def best_of_runs(keys: Array, values: Array, tie_break: Array) -> Array:
    """For each run, the index of its highest value; on a tie, of the lowest `tie_break`."""
    best = np.flatnonzero(is_highest(keys, values))
    best = best[is_highest(keys[best], -tie_break[best])]
    return best[run_starts(keys[best])]


def distinct_pairs(first: Array, second: Array) -> tuple[Array, Array]:
    """Sorted, and each once."""
    pairs = first.astype(np.int64)
    pairs <<= 32
    pairs |= second
    pairs.sort()
    pairs = pairs[run_starts(pairs)]
    return pairs >> 32, pairs & 0xFFFFFFFF


def totals(groups: Array, weights: Array, size: int) -> Array:
    """Whole-number weights summed by group."""
    sums = np.zeros(max(size, int(groups.max(initial=-1)) + 1), np.int64)
    np.add.at(sums, groups, weights)
    return sums


def sorting_order(values: Array) -> Array:
    """A stable argsort of non-negative integers. Sorting them with their row in the low bits is much faster."""
    row_bits = len(values).bit_length()
    if int(values.max(initial=0)).bit_length() + row_bits > 63:
        return np.argsort(values, kind="stable")
    keys = np.left_shift(values, row_bits, dtype=np.int64)
    keys |= np.arange(len(values), dtype=np.uint32)
    keys.sort()
    keys &= (1 << row_bits) - 1
    return keys


class Pile:
    """Weights at positions, summed over any ranges."""

    def __init__(self, positions: Array, weights: Array) -> None:
        self.order = sorting_order(positions)
        self.positions = positions[self.order]
        self._running = np.zeros(len(weights) + 1, weights.dtype)
        np.cumsum(weights[self.order], out=self._running[1:])

    def before(self, ends: Array) -> Array:
        return self._running[np.searchsorted(self.positions, ends)]

    def between(self, starts: Array, ends: Array) -> Array:
        return self.before(ends) - self.before(starts)

    def in_clusters(self, widest_gap: int, least_weight: int) -> Array:
        """The rows, in the order given at first, that belong to a heavy enough chain of close positions."""
        bounds = np.flatnonzero(np.concatenate([[True], np.diff(self.positions) > widest_gap, [len(self.order) > 0]]))
        return self.order[np.repeat(np.diff(self._running[bounds]) >= least_weight, np.diff(bounds))]
