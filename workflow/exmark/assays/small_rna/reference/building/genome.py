"""Transcripts and miRNAs cut out of a genome by a GTF file and miRBase's GFF3 file."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from exmark.assays.small_rna.reference.building.transcripts import Transcript
from exmark.assays.small_rna.reference.fasta import open_lines, read_fasta
from exmark.assays.small_rna.reference.names import record_name
from exmark.errors import UserError

MAX_LINE = 1_000_000
MIRBASE_PARTS = {"miRNA": "mature", "miRNA_primary_transcript": "hairpin"}
_COLUMNS = 9
_COMPLEMENT = bytes.maketrans(b"ACGT", b"TGCA")
_ATTRIBUTE = re.compile(r'(\w+)[ =]"?([^";]*)')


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


def _chromosome(name: str) -> str:
    """`chr19` is `19`, and `chrM` is `MT`."""
    bare = re.sub("^chr", "", name, flags=re.IGNORECASE)
    return "MT" if bare == "M" else bare


def _features(path: Path, kinds: tuple[str, ...]) -> Iterator[tuple[list[str], tuple[int, int], dict[str, str]]]:
    """The columns, zero-based span and attributes of each line of these kinds."""
    with open_lines(path, MAX_LINE) as lines:
        for number, line in enumerate(lines, 1):
            if len(line) == MAX_LINE:
                raise UserError(f"{path}, line {number}: longer than the limit of {MAX_LINE:,} characters.")
            if line.startswith("#") or line.isspace():
                continue
            columns = line.rstrip("\n").split("\t")
            if len(columns) < _COLUMNS or not re.fullmatch("[0-9]{1,12} [0-9]{1,12}", " ".join(columns[3:5])):
                raise UserError(f"{path}, line {number}: expected nine tab-separated columns, as in GTF and GFF3.")
            if columns[2] in kinds:
                yield columns, (int(columns[3]) - 1, int(columns[4])), dict(_ATTRIBUTE.findall(columns[8]))


def _first_of(attributes: dict[str, str], *keys: str) -> str:
    return next((attributes[key] for key in keys if attributes.get(key)), "")


def _gtf_loci(path: Path) -> Iterator[tuple[str, Locus]]:
    loci: dict[tuple[str, str], Locus] = {}
    for columns, span, attributes in _features(path, ("exon",)):
        name = attributes.get("transcript_id", "")
        key = columns[0], name
        if key not in loci:
            biotype = _first_of(attributes, "transcript_type", "transcript_biotype", "gene_type", "gene_biotype")
            if not name or not biotype:
                raise UserError(
                    f"{path}: the exon at {columns[0]}:{columns[3]} lacks a transcript_id or a transcript type; "
                    "give a GTF file from GENCODE, Ensembl or RefSeq."
                )
            gene_id = attributes.get("gene_id") or name
            gene = _first_of(attributes, "gene_name", "gene") or gene_id
            loci[key] = Locus(name, gene_id, gene, biotype, columns[6], path)
        loci[key].exons.append(span)
    return ((chromosome, locus) for (chromosome, _), locus in loci.items())


def _mirbase_loci(path: Path) -> Iterator[tuple[str, Locus]]:
    for columns, span, attributes in _features(path, tuple(MIRBASE_PARTS)):
        name = _first_of(attributes, "Name", "ID")
        if not name:
            raise UserError(f"{path}: the miRNA at {columns[0]}:{columns[3]} has no Name, as miRBase's GFF3 gives it.")
        yield columns[0], Locus(name, name, name, columns[2], columns[6], path, True, [span])


def _spliced(locus: Locus, chromosome: bytes, genome: Path) -> bytes:
    if not all(0 <= start < end <= len(chromosome) for start, end in locus.exons):
        raise UserError(
            f"{locus.path} puts {locus.name} outside its chromosome in {genome}; use one assembly for both."
        )
    sequence = b"".join(chromosome[start:end] for start, end in sorted(set(locus.exons)))
    return sequence.translate(_COMPLEMENT)[::-1] if locus.strand == "-" else sequence


def cut_from_genome(
    genome: Path, gtf: Path | None, mirna_gff: Path | None, left_out: Counter[str]
) -> Iterator[tuple[str, Transcript]]:
    """Each sequence with the part that it supplies: `transcripts`, `mature` or `hairpin`."""
    by_chromosome = defaultdict(list)
    for path, read_loci in ((gtf, _gtf_loci), (mirna_gff, _mirbase_loci)):
        for chromosome, locus in read_loci(path) if path else ():
            by_chromosome[_chromosome(chromosome)].append(locus)
    unused = {path for path in (gtf, mirna_gff) if path}
    for header, sequence in read_fasta(genome):
        for locus in by_chromosome.pop(_chromosome(record_name(header)), []):
            unused.discard(locus.path)
            part = MIRBASE_PARTS[locus.biotype] if locus.from_mirbase else "transcripts"
            spliced = _spliced(locus, sequence, genome)
            yield part, Transcript(locus.name, locus.gene_id, locus.gene, locus.biotype, spliced)
    if unused:
        raise UserError(f"{min(unused)} has no exon or miRNA on a chromosome of {genome}; check their names.")
    left_out["on chromosomes that the genome lacks"] += sum(map(len, by_chromosome.values()))
