"""Indexed BAM files and coverage tracks, for IGV."""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pysam

from exmark.assays.reads.inserts import Inserts
from exmark.assays.small_rna.counting.transcripts import shift_on_mature
from exmark.assays.small_rna.mapping.placed import MappedCohort
from exmark.assays.small_rna.mapping.runs import run_lengths
from exmark.assays.small_rna.reference.folder import GENOME, MIRNA
from exmark.assays.small_rna.reference.index import Catalogue, Index

_COMPLEMENT = str.maketrans("ACGT", "TGCA")


class Alignment(NamedTuple):
    target: int
    start: int
    end: int
    strand: str
    sequence: str
    cigar: str
    reads: int
    places: int
    rna_class: str


def transcript_names(catalogue: Catalogue) -> list[str]:
    """A name that two classes use gains the class."""
    names = [catalogue.name(record) for record in range(len(catalogue.starts))]
    uses = Counter(names)
    return [name if uses[name] == 1 else f"{name}:{catalogue.class_of(record)}" for record, name in enumerate(names)]


def write_transcripts(index: Index, fasta: Path, fasta_index: Path) -> None:
    """The sequences that the transcript tracks lie on, with the CCA ends."""
    with fasta.open("w", encoding="utf-8") as file:
        for record, name in enumerate(transcript_names(index.catalogue)):
            file.write(f">{name}\n{index.sequence(record)}\n")
    pysam.faidx(str(fasta), "--fai-idx", str(fasta_index))


def write_tracks(cohort: MappedCohort, index: Index, outputs: Mapping[str, Path]) -> None:
    """For a cohort of one library. Each read is drawn once, at its likeliest place."""
    catalogue, sample = cohort.catalogue, cohort.libraries[0].name
    alignments = sorted(_alignments(cohort, index))
    first = len(index.catalogue.starts)
    targets = dict(zip(transcript_names(index.catalogue), index.catalogue.lengths.tolist(), strict=True))
    on_transcripts = [alignment for alignment in alignments if alignment.rna_class != GENOME]
    _write_bam(outputs["transcripts"], outputs["transcripts_index"], sample, targets, on_transcripts)
    _write_coverage(outputs["coverage"], [*targets], on_transcripts)
    if GENOME in catalogue.classes:
        targets = {catalogue.name(r): int(catalogue.lengths[r]) for r in range(first, len(catalogue.starts), 2)}
        on_genome = [alignment for alignment in alignments if alignment.rna_class == GENOME]
        _write_bam(outputs["genome"], outputs["genome_index"], sample, targets, on_genome)
        for key, strand in (("plus", "+"), ("minus", "-")):
            _write_coverage(outputs[key], [*targets], [found for found in on_genome if found.strand == strand])


def _alignments(cohort: MappedCohort, index: Index) -> Iterator[Alignment]:
    catalogue, library, inserts = cohort.catalogue, cohort.placed(0), Inserts.load(cohort.libraries[0].inserts)
    best = library.places.where(library.likeliest_places(catalogue, library.start_pile(catalogue)))
    matures = {
        record: index.sequence(record) for record in set(best.record.tolist()) if catalogue.class_of(record) == MIRNA
    }
    for row, record, offset, places in np.column_stack([*best, run_lengths(library.places.owner)]).tolist():
        sequence, rna_class = inserts.sequence(row), catalogue.class_of(record)
        if record in matures:
            offset = shift_on_mature(sequence, matures[record])
        # An isomiR overhangs its mature miRNA.
        before, after = max(-offset, 0), max(offset + len(sequence) - int(catalogue.lengths[record]), 0)
        parts = zip((before, len(sequence) - before - after, after), "SMS", strict=True)
        cigar = "".join(f"{length}{operation}" for length, operation in parts if length)
        start, end, strand = catalogue.interval(record, offset + before, offset + len(sequence) - after)
        if strand == "-":
            sequence = sequence.translate(_COMPLEMENT)[::-1]
        target = (record - len(index.catalogue.starts)) // 2 if rna_class == GENOME else record
        yield Alignment(target, start, end, strand, sequence, cigar, int(inserts.counts[row]), places, rna_class)


def _write_bam(path: Path, index: Path, sample: str, targets: dict[str, int], alignments: list[Alignment]) -> None:
    header = {
        "HD": {"VN": "1.6", "SO": "coordinate"},
        "SQ": [{"SN": name, "LN": length} for name, length in targets.items()],
        "RG": [{"ID": "1", "SM": " ".join(sample.split())}],
    }
    with pysam.AlignmentFile(str(path), "wb", header=header) as bam:
        for number, alignment in enumerate(alignments):
            read = pysam.AlignedSegment(bam.header)
            read.reference_id, read.reference_start = alignment.target, alignment.start
            read.query_sequence, read.cigarstring = alignment.sequence, alignment.cigar
            read.is_reverse, read.mapping_quality = alignment.strand == "-", 60 if alignment.places == 1 else 0
            read.set_tags([("NH", alignment.places), ("XC", alignment.rna_class), ("RG", "1")])
            for copy in range(alignment.reads):
                read.query_name = f"{number}.{copy}"
                bam.write(read)
    pysam.index(str(path), str(index))


def _write_coverage(path: Path, names: list[str], alignments: list[Alignment]) -> None:
    changes = Counter[tuple[int, int]]()
    for alignment in alignments:
        changes[alignment.target, alignment.start] += alignment.reads
        changes[alignment.target, alignment.end] -= alignment.reads
    depth = previous = 0
    with path.open("w", encoding="utf-8") as bedgraph:
        for (target, position), change in sorted(changes.items()):
            if depth and change:
                bedgraph.write(f"{names[target]}\t{previous}\t{position}\t{depth}\n")
            if change:
                depth, previous = depth + change, position
