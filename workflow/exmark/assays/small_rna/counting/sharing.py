"""Sharing the reads that fit several features, by that sample's reads alone."""

import numpy as np

from exmark.assays.small_rna.mapping.runs import distinct_pairs, run_lengths, run_starts, totals
from exmark.assays.small_rna.reference.index import Array

ROUNDS = 25
PRIOR_READS = 0.5  # Keeps one stray read from drawing every shared read to its feature.


def share_reads(counts: Array, owner: Array, feature: Array, features: int) -> Array:
    """Whole counts by feature, which add up to the reads that fit any. Sequence `owner[i]` fits `feature[i]`."""
    owner, feature = distinct_pairs(owner, feature)
    choices = run_lengths(owner)
    alone = np.repeat(choices == 1, choices)
    own = totals(feature[alone], counts[owner[alone]], features)
    group, feature, group_reads = _groups(counts, owner[~alone], feature[~alone])

    # Expectation-maximisation, on the few features that share anything.
    sharing, member = np.unique(feature, return_inverse=True)
    abundance = base = own[sharing] + PRIOR_READS
    for _ in range(ROUNDS):
        weight = abundance[member]
        expected = weight * (group_reads / np.bincount(group, weight))[group]
        abundance = base + np.bincount(member, expected)
    return own + totals(feature, _rounded(group, expected, group_reads), features)


def _groups(counts: Array, owner: Array, feature: Array) -> tuple[Array, Array, Array]:
    """Sequences that fit the same features form a group: its (group, feature) pairs and each group's reads."""
    starts = run_starts(owner)
    tags = np.random.default_rng(0).integers(2**64, size=feature.max(initial=0) + 1, dtype=np.uint64)
    signatures, group = np.unique(np.add.reduceat(tags[feature], starts), return_inverse=True)
    pairs = distinct_pairs(np.repeat(group, run_lengths(owner)), feature)
    return *pairs, totals(group, counts[owner[starts]], len(signatures))


def _rounded(group: Array, expected: Array, group_reads: Array) -> Array:
    """The largest remainders in each group get the reads that rounding down leaves over."""
    whole = np.floor(expected).astype(np.int64)
    spare = group_reads - totals(group, whole, len(group_reads))
    by_remainder = np.argsort(2 * group - (expected - whole).round(6), kind="stable")
    rank = np.arange(len(group)) - run_starts(group)[group]
    whole[by_remainder] += rank < spare[group]
    return whole
