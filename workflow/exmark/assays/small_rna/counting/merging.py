"""Isoforms, gene copies and their peaks become one feature when the reads cannot tell them apart."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from exmark.assays.small_rna.counting.aliases import aliases_of
from exmark.assays.small_rna.counting.pool import Pool
from exmark.assays.small_rna.mapping.placed import Sequences
from exmark.assays.small_rna.mapping.runs import Pile, best_of_runs, distinct_pairs, run_starts, totals
from exmark.assays.small_rna.reference.index import Array

FEWEST_OWN_READS = 3
ERROR_SHARE = 0.01  # Above the share of reads that any one sequencing error takes.


class Merged(NamedTuple):
    """For each unit: the unit that leads its feature, and its most abundant sequence with that one's loci.

    `aliases` is by leader.
    """

    leader: Array
    sequence: list[str]
    loci: Array
    aliases: dict[int, str]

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
    firsts = run_starts(owner)
    winner = by_strength[np.minimum.reduceat(rank.astype(np.int32)[unit], firsts)]
    # From here on, `rows` and `winner` have an entry for each sequence.
    rows, sizes = owner[firsts], np.diff(firsts, append=len(owner))
    won = totals(winner, sequences.counts[rows], units)

    too_few = (won < distinct_share * fitting) | ((won < FEWEST_OWN_READS) & (2 * won <= fitting))
    lost = np.flatnonzero(np.where(keeps_name, won == 0, too_few)[unit])
    taker = np.repeat(winner.astype(np.int32), sizes)[lost]
    lost, taker = lost[taker != unit[lost]], taker[taker != unit[lost]]
    pile = Pile(unit[lost] * units + taker, reads[lost])
    pairs = pile.positions[run_starts(pile.positions)]
    loser, taker = np.divmod(pairs, max(units, 1))
    main = best_of_runs(loser, pile.between(pairs, pairs + 1), taker)
    leader = np.arange(units)
    leader[loser[main]] = taker[main]
    leader = np.where(keeps_name & (2 * fitting < fitting[leader]), np.arange(units), leader)

    top = _commonest(sequences, rows, winner, units)
    with_reads = np.flatnonzero(top >= 0)
    dominant = dict(zip(with_reads.tolist(), pool.texts(sequences, top[with_reads]), strict=True))
    loci = np.zeros(units, dtype=np.int64)
    loci[with_reads] = sequences.loci[top[with_reads]]

    free = with_reads[(leader[with_reads] == with_reads) & ~keeps_name[with_reads]]
    texts = [dominant[number] for number in free.tolist()]
    copies, originals = _error_copies(texts, sequences.rna_class[top[free]], sequences.counts[top[free]], won[free])
    leader[free[copies]] = free[originals]
    # Every step leads to a unit that wins more or that more reads fit; doubling the stride reaches the last.
    for _ in range(units.bit_length()):
        leader = leader[leader]
    aliases = aliases_of(pool.cohort.catalogue, sequences, rows, leader[winner])
    return Merged(leader, [dominant.get(number, "") for number in range(units)], loci, aliases)


def _commonest(sequences: Sequences, rows: Array, unit: Array, units: int) -> Array:
    """Each unit's row with the most reads, or -1. On a tie, the one with the lowest digest."""
    for values in (sequences.counts, ~sequences.digests):
        highest = np.zeros(units, values.dtype)
        np.maximum.at(highest, unit, values[rows])
        best = np.flatnonzero(values[rows] == highest[unit])
        rows, unit = rows[best], unit[best]
    top = np.full(units, -1)
    top[unit] = rows
    return top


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
        if first not in by_half and second not in by_half:
            continue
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
