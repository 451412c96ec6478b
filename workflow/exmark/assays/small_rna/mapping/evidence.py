"""Which class an ambiguous read came from, judged by the unambiguous reads around each of its places."""

import numpy as np

from exmark.assays.small_rna.mapping.hits import Evidence, Places
from exmark.assays.small_rna.mapping.matcher import NO_HIT
from exmark.assays.small_rna.mapping.runs import run_lengths
from exmark.assays.small_rna.reference.folder import PIRNA
from exmark.assays.small_rna.reference.index import BLOCK, Array, Catalogue

MISMATCH_ODDS = 0.01
# Unambiguous reads decide a pile only if they exceed this share of it. Fewer may be any transcript's decay.
PRIOR_SHARE = 0.05
DENSITY_ROUNDS = 30


def weigh_classes(
    catalogue: Catalogue, counts: Array, lengths: Array, fewest: Array, places: Places
) -> tuple[Array, Evidence]:
    """Each sequence's row in the evidence, and the evidence. `fewest` holds mismatches by sequence and class."""
    classes = len(catalogue.classes)
    masks = np.zeros(len(counts), dtype=np.int32)
    for rna_class in range(classes):
        masks |= (fewest[:, rna_class] != NO_HIT).astype(np.int32) << rna_class
    patterns = np.flatnonzero(np.bincount(masks))
    pattern = np.searchsorted(patterns, masks).astype(np.int32)
    reads = np.bincount(pattern, counts, len(patterns))
    hit = patterns[:, None] >> np.arange(classes) & 1
    origins = hit * (reads * (hit.sum(axis=1) == 1))[:, None]

    ambiguous = masks & (masks - 1) != 0
    rows = np.flatnonzero(ambiguous)
    unambiguous_nearby, pile = _reads_nearby(catalogue, counts, lengths, places, ambiguous)
    fit = np.append(MISMATCH_ODDS ** np.arange(NO_HIT), 0)[fewest[rows]]
    blocks = catalogue.class_blocks() + 1
    unambiguous = origins.sum(axis=0)
    density = _class_densities(blocks, hit, reads, unambiguous, catalogue.class_number(PIRNA))
    prior = density * (PRIOR_SHARE * pile / (hit @ density)[pattern[rows]])[:, None]
    odds = fit * (unambiguous_nearby + (unambiguous + 1) / blocks + prior)
    expected = odds * (counts[rows] / odds.sum(axis=1))[:, None]
    for rna_class in range(classes):
        origins[:, rna_class] += np.bincount(pattern[rows], expected[:, rna_class], len(patterns))
    return pattern, Evidence(patterns, reads.astype(np.int64), origins)


def _class_densities(blocks: Array, hit: Array, reads: Array, unambiguous: Array, pirna: int) -> Array:
    """Each class's reads per block of its sequence, with ambiguous reads shared by expectation-maximisation.

    This decides for an RNA that lies wholly inside a host transcript, and so has no unambiguous read.
    """
    # A piRNA database is a list of sequenced reads, so it gains nothing from holding another RNA's fragments.
    is_pirna = np.arange(len(blocks)) == pirna
    hit, reads = hit[hit.any(axis=1)], reads[hit.any(axis=1)]
    class_reads = reads @ hit
    for _ in range(DENSITY_ROUNDS):
        density = (np.where(is_pirna, unambiguous, class_reads) + 1) / blocks
        class_reads = density * ((reads / (hit @ density)) @ hit)
    return density


def _reads_nearby(
    catalogue: Catalogue, counts: Array, lengths: Array, places: Places, ambiguous: Array
) -> tuple[Array, Array]:
    """Within a block of each ambiguous sequence's places: the unambiguous reads by class, and all the reads."""
    classes, rows = len(catalogue.classes), np.count_nonzero(ambiguous)
    # One spare block for each record keeps the neighbours of a block within its own record.
    middle = catalogue.starts[places.record] + places.offset + lengths[places.owner] // 2
    block = middle // BLOCK + places.record + 1
    sizes = run_lengths(places.owner)
    weights = counts[places.owner] / np.repeat(sizes, sizes)
    is_ambiguous = ambiguous[places.owner]
    asked, (owner, record, _) = block[is_ambiguous], places.where(is_ambiguous)
    row = (np.cumsum(ambiguous) - 1)[owner]

    def around(weights: Array) -> Array:
        pile = np.bincount(block, weights, block.max(initial=0) + 2)
        return pile[asked - 1] + pile[asked] + pile[asked + 1]

    by_class = np.bincount(
        row * classes + catalogue.record_class[record], around(weights * ~is_ambiguous), rows * classes
    )
    return by_class.reshape(-1, classes), np.bincount(row, around(weights), rows)
