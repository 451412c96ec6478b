"""How many mismatches a read may have in each class before a random sequence would fit as well."""

from math import comb

import numpy as np

from exmark.assays.small_rna.reference.index import Array

LONGEST = 40  # No longer read fits anything by chance.


def mismatch_limits(sizes: Array, mismatches: int, max_chance: float) -> tuple[Array, Array]:
    """By read length: each class's limit (-1 allows no hit), and the chance that a random read then hits any.

    The least likely kinds of hit are allowed first, until together they reach `max_chance`.
    """
    limits, chances = np.empty((LONGEST + 1, len(sizes)), np.int8), np.empty(LONGEST + 1)
    for length in range(LONGEST + 1):
        variants = [comb(length, wrong) * 3**wrong / 4**length for wrong in range(mismatches + 1)]
        expected = np.outer(sizes, variants).ravel()
        order = np.argsort(expected, kind="stable")
        together = -np.expm1(-np.cumsum(expected[order]))
        allowed = together <= max_chance
        limits[length] = np.bincount(order[allowed] // len(variants), minlength=len(sizes)) - 1
        chances[length] = together[allowed].max(initial=0)
    return limits, chances


def reads_mapped_by_chance(unmapped_lengths: Array, unmapped_counts: Array, chances: Array) -> float:
    """The unmapped reads are the foreign ones that chance missed, so they tell how many it did not."""
    odds = chances / np.maximum(1 - chances, 0.01)
    return float(unmapped_counts @ odds[unmapped_lengths.clip(max=LONGEST)])
