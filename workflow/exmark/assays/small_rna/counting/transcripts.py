"""The features that are counted whole: mature miRNAs, other transcripts, and isomiRs."""

import numpy as np

from exmark.assays.small_rna.counting.definition import Feature, member_list
from exmark.assays.small_rna.counting.labels import gene_of, short_name, transcript_name
from exmark.assays.small_rna.counting.merging import merge_units
from exmark.assays.small_rna.counting.pool import Pool
from exmark.assays.small_rna.mapping.runs import best_of_runs, totals
from exmark.assays.small_rna.reference.folder import GENOME, MIRNA
from exmark.assays.small_rna.reference.index import Index

LARGEST_SHIFT = 10


def transcript_features(pool: Pool, index: Index, distinct_share: float) -> list[Feature]:
    catalogue = pool.cohort.catalogue
    records = len(index.catalogue.starts)
    owner, record, _ = pool.reads.places
    if GENOME in catalogue.classes:
        owner, record = owner[record < records], record[record < records]
    is_mature = index.catalogue.record_class == catalogue.class_number(MIRNA)
    merged = merge_units(pool, pool.reads.sequences, owner, record, distinct_share, is_mature)
    features = []
    for leader, members in merged.members(np.flatnonzero(pool.record_has_reads[:records])).items():
        gene = gene_of(catalogue, leader)
        features.append(
            Feature(
                name=transcript_name(catalogue, leader, gene),
                rna_class=catalogue.class_of(leader),
                kind="mirna" if is_mature[leader] else "transcript",
                gene=gene,
                record=catalogue.name(leader),
                start=0,
                end=int(catalogue.lengths[leader]),
                strand="+",
                sequence=merged.sequence[leader] or (index.sequence(leader) if is_mature[leader] else ""),
                loci=int(merged.loci[leader]) if merged.sequence[leader] else None,
                members=member_list(short_name(catalogue, member) for member in members),
                aliases=merged.aliases.get(leader, ""),
                places=[[member] for member in members],
            )
        )
    with_repeats = (name for name, has in zip(catalogue.classes, pool.class_has_repeats, strict=True) if has)
    return features + [Feature(f"repeats|{name}|other", name, "other") for name in with_repeats if name != GENOME]


def isomir_features(pool: Pool, index: Index, least_reads: int) -> list[Feature]:
    """Each abundant miRNA sequence, under the most abundant miRNA that it fits."""
    catalogue, sequences = pool.cohort.catalogue, pool.reads.sequences
    reads = pool.reads.where(sequences.rna_class == catalogue.class_number(MIRNA))
    owner, record, _ = reads.places
    fitting = totals(record, reads.sequences.counts[owner], len(catalogue.starts))
    best = best_of_runs(owner, fitting[record], record)
    best = best[reads.sequences.counts[owner[best]] >= least_reads * pool.rate]
    columns = record[best].tolist(), pool.texts(reads.sequences, owner[best]), reads.sequences.loci[owner[best]]
    features = []
    for mature, text, loci in sorted(zip(*columns, strict=True)):
        name, start = catalogue.name(mature), shift_on_mature(text, index.sequence(mature))
        features.append(
            Feature(
                f"{name}|{MIRNA}|{text}", MIRNA, "isomir", name, name, start, start + len(text), "+", text, int(loci)
            )
        )
    return features


def shift_on_mature(read: str, mature: str) -> int:
    """Where the read starts on its miRNA; negative if before it."""

    def agreement(shift: int) -> tuple[int, int]:
        return sum(map(str.__eq__, read[max(-shift, 0) :], mature[max(shift, 0) :])), -abs(shift)

    return max(range(-LARGEST_SHIFT, LARGEST_SHIFT + 1), key=agreement)
