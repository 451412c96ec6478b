"""Transcripts and miRNAs cut out of a genome by a GTF file and miRBase's GFF3 file."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from exmark.assays.sequences.fasta import read_fasta
from exmark.assays.sequences.genome import annotated_spans, chromosome_key, first_of, reverse_complement
from exmark.assays.sequences.names import record_name
from exmark.assays.small_rna.reference.building.transcripts import Transcript
from exmark.errors import UserError

MIRBASE_PARTS = {"miRNA": "mature", "miRNA_primary_transcript": "hairpin"}


@dataclass
class Locus:
    """`biotype` is a transcript type from a GTF file, or a key of MIRBASE_PARTS where `from_mirbase`."""

    name: str
    gene_id: str
    gene: str
    biotype: str
    strand: str
    path: Path
    from_mirbase: bool = False
    exons: list[tuple[int, int]] = field(default_factory=list)


def _gtf_loci(path: Path) -> Iterator[tuple[str, Locus]]:
    loci: dict[tuple[str, str], Locus] = {}
    for columns, span, attributes in annotated_spans(path, ("exon",)):
        name = attributes.get("transcript_id", "")
        key = columns[0], name
        if key not in loci:
            biotype = first_of(attributes, "transcript_type", "transcript_biotype", "gene_type", "gene_biotype")
            if not name or not biotype:
                raise UserError(
                    f"{path}: the exon at {columns[0]}:{columns[3]} lacks a transcript_id or a transcript type; "
                    "give a GTF file from GENCODE, Ensembl or RefSeq."
                )
            gene_id = attributes.get("gene_id") or name
            gene = first_of(attributes, "gene_name", "gene") or gene_id
            loci[key] = Locus(name, gene_id, gene, biotype, columns[6], path)
        loci[key].exons.append(span)
    return ((chromosome, locus) for (chromosome, _), locus in loci.items())


def _mirbase_loci(path: Path) -> Iterator[tuple[str, Locus]]:
    for columns, span, attributes in annotated_spans(path, tuple(MIRBASE_PARTS)):
        name = first_of(attributes, "Name", "ID")
        if not name:
            raise UserError(f"{path}: the miRNA at {columns[0]}:{columns[3]} has no Name, as miRBase's GFF3 gives it.")
        yield columns[0], Locus(name, name, name, columns[2], columns[6], path, True, [span])


def _spliced(locus: Locus, chromosome: bytes, genome: Path) -> bytes:
    if not all(0 <= start < end <= len(chromosome) for start, end in locus.exons):
        raise UserError(
            f"{locus.path} puts {locus.name} outside its chromosome in {genome}; use one assembly for both."
        )
    sequence = b"".join(chromosome[start:end] for start, end in sorted(set(locus.exons)))
    return reverse_complement(sequence) if locus.strand == "-" else sequence


def cut_from_genome(
    genome: Path, gtf: Path | None, mirna_gff: Path | None, left_out: Counter[str]
) -> Iterator[tuple[str, Transcript]]:
    """Each sequence with the part that it supplies: `transcripts`, `mature` or `hairpin`."""
    by_chromosome = defaultdict(list)
    for path, read_loci in ((gtf, _gtf_loci), (mirna_gff, _mirbase_loci)):
        for chromosome, locus in read_loci(path) if path else ():
            by_chromosome[chromosome_key(chromosome)].append(locus)
    unused = {path for path in (gtf, mirna_gff) if path}
    for header, sequence in read_fasta(genome):
        for locus in by_chromosome.pop(chromosome_key(record_name(header)), []):
            unused.discard(locus.path)
            part = MIRBASE_PARTS[locus.biotype] if locus.from_mirbase else "transcripts"
            spliced = _spliced(locus, sequence, genome)
            yield part, Transcript(locus.name, locus.gene_id, locus.gene, locus.biotype, spliced)
    if unused:
        raise UserError(f"{min(unused)} has no exon or miRNA on a chromosome of {genome}; check their names.")
    left_out["on chromosomes that the genome lacks"] += sum(map(len, by_chromosome.values()))
