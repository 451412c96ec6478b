"""Isoforms, gene copies and their peaks become one feature when the reads cannot tell them apart."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from exmark.assays.small_rna.counting.pool import Pool
from exmark.assays.small_rna.mapping.placed import Sequences
from exmark.assays.small_rna.mapping.runs import (
    best_of_runs,
    distinct_pairs,
    run_lengths,
    run_starts,
    sorting_order,
    totals,
)
from exmark.assays.small_rna.reference.index import Array

FEWEST_OWN_READS = 3
ERROR_SHARE = 0.01  # Above the share of reads that any one sequencing error takes.


class Merged(NamedTuple):
    """For each unit: the unit that leads its feature, and its most abundant sequence with that one's loci."""

    leader: Array
    sequence: list[str]
    loci: Array

    def members(self, units: Array) -> dict[int, list[int]]:
        """Each leader among the units with its members, itself first."""
        members = {unit: [unit] for unit in units[self.leader[units] == units].tolist()}
        for unit in units[self.leader[units] != units].tolist():
            members.get(int(self.leader[unit]), []).append(unit)
        return members


def merge_units(
    pool: Pool, sequences: Sequences, owner: Array, unit: Array, distinct_share: float, keeps_name: Array
) -> Merged:
    """A unit is a record or a peak, and sequence `owner[i]` fits `unit[i]`.

    Each sequence is won by the unit that most reads fit. A unit that wins too few of the reads that fit it joins
    the unit that wins most of the rest. One that `keeps_name` (a mature miRNA) joins only its near double.
    """
    units = len(keeps_name)
    owner, unit = distinct_pairs(owner, unit)
    reads = sequences.counts[owner]
    fitting = totals(unit, reads, units)
    by_strength = np.argsort(-fitting, kind="stable")
    rank = np.argsort(by_strength)
    winner = np.repeat(by_strength[np.minimum.reduceat(rank[unit], run_starts(owner))], run_lengths(owner))
    wins = np.flatnonzero(winner == unit)
    won = totals(unit[wins], reads[wins], units)

    too_few = (won < distinct_share * fitting) | ((won < FEWEST_OWN_READS) & (2 * won <= fitting))
    lost = np.flatnonzero(np.where(keeps_name, won == 0, too_few)[unit] & (winner != unit))
    lost = lost[sorting_order(unit[lost] * units + winner[lost])]
    firsts = run_starts(unit[lost] * units + winner[lost])
    pair = lost[firsts]
    main = pair[best_of_runs(unit[pair], np.add.reduceat(reads[lost], firsts), winner[pair])]
    leader = np.arange(units)
    leader[unit[main]] = winner[main]
    leader = np.where(keeps_name & (2 * fitting < fitting[leader]), np.arange(units), leader)

    wins = wins[sorting_order(unit[wins])]
    top = wins[best_of_runs(unit[wins], reads[wins], (sequences.digests[owner[wins]] >> 1).astype(np.int64))]
    dominant = dict(zip(unit[top].tolist(), pool.texts(sequences, owner[top]), strict=True))
    loci = np.zeros(units, dtype=np.int64)
    loci[unit[top]] = sequences.loci[owner[top]]

    free = top[(leader[unit[top]] == unit[top]) & ~keeps_name[unit[top]]]
    copies, originals = _error_copies(
        [dominant[number] for number in unit[free].tolist()],
        sequences.rna_class[owner[free]],
        reads[free],
        won[unit[free]],
    )
    leader[unit[free[copies]]] = unit[free[originals]]
    # Every step leads to a unit that wins more or that more reads fit; doubling the stride reaches the last.
    for _ in range(units.bit_length()):
        leader = leader[leader]
    return Merged(leader, [dominant.get(number, "") for number in range(units)], loci)


def _error_copies(texts: list[str], rna_class: Array, top_reads: Array, all_reads: Array) -> tuple[Array, Array]:
    """Misread bases of an abundant RNA match its pseudogenes exactly, and would echo it once for each of them."""
    # Of two sequences that differ in one base, one half is the same.
    by_half = defaultdict(list)
    for strong in np.flatnonzero(top_reads * ERROR_SHARE >= 1).tolist():
        for half in _halves(texts[strong]):
            by_half[half].append(strong)
    original_of = {}
    for weak, text in enumerate(texts):
        first, second = _halves(text)
        originals = [
            strong
            for strong in (*by_half.get(first, ()), *by_half.get(second, ()))
            if rna_class[strong] == rna_class[weak]
            and top_reads[weak] <= ERROR_SHARE * top_reads[strong]
            and all_reads[weak] <= ERROR_SHARE * all_reads[strong]
            and sum(map(str.__ne__, text, texts[strong])) == 1
        ]
        if originals:
            original_of[weak] = max(originals, key=lambda strong: all_reads[strong])
    return np.array([*original_of], dtype=int), np.array([*original_of.values()], dtype=int)


def _halves(text: str) -> tuple[tuple[int, str], tuple[int, str]]:
    return (len(text), text[: len(text) // 2]), (-len(text), text[len(text) // 2 :])
