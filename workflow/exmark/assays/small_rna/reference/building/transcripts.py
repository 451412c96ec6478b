"""Annotated transcripts, sorted into RNA classes by their gene's type and name."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from exmark.assays.sequences.fasta import Record, read_fasta
from exmark.assays.sequences.names import gene_name, record_name
from exmark.assays.small_rna.reference.building.isoforms import covering_pieces
from exmark.assays.small_rna.reference.folder import HAIRPIN
from exmark.errors import UserError

LEFT_OUT = ""
OTHER_SMALL = "misc_RNA"
# Best first: a gene takes the class of the first pattern that any of its transcripts' types matches.
_CLASS_OF_TYPE = [
    (re.compile(pattern), name)
    for pattern, name in (
        (r"protein_coding|mRNA|(IG|TR)_[A-Z]+_gene", "mRNA"),
        (r"(Mt_)?rRNA(_pseudogene)?", "rRNA"),
        (r"(Mt_)?tRNA", "tRNA"),
        (r"miRNA", HAIRPIN),
        (r"snRNA", "snRNA"),
        (r"snoRNA|scaRNA", "snoRNA"),
        (r"vault_?RNA", "vault_RNA"),
        (r"Y_RNA", "Y_RNA"),
        (r"SRP_RNA", "srpRNA"),
        (r"misc_RNA|scRNA|sRNA|ribozyme|RNase_\w+|telomerase_RNA", OTHER_SMALL),
        (r"nonsense_mediated_decay|non_stop_decay|protein_coding_\w+", "mRNA"),
        (r".*pseudogene|artifact", LEFT_OUT),
        (r"(?!retained_intron).*", "lncRNA"),
        (r".*", "lncRNA"),
    )
]
# Annotations give these families no type of their own. Older releases name them by Rfam accession.
_CLASS_OF_NAME = {
    "Y_RNA": re.compile(r"RNY\d|Y_RNA|RF00019", re.IGNORECASE),
    "srpRNA": re.compile(r"RN7SL|Rn7s\d|Metazoa_SRP|RF00017", re.IGNORECASE),
    "vault_RNA": re.compile(r"VTRNA|Vault|RF00006", re.IGNORECASE),
}
# Ensembl and GENCODE file RNY5 as a lncRNA, in some releases with no name.
_RNY5 = "RNY5", "ENSG00000286171"
_GENCODE_FIELDS = 8


@dataclass(frozen=True)
class Transcript:
    name: str
    gene_id: str
    gene: str
    biotype: str
    sequence: bytes

    @property
    def rank(self) -> int:
        return next(rank for rank, (pattern, _) in enumerate(_CLASS_OF_TYPE) if pattern.fullmatch(self.biotype))

    @property
    def rna_class(self) -> str:
        name = _CLASS_OF_TYPE[self.rank][1]
        if name == OTHER_SMALL:
            return next((family for family, pattern in _CLASS_OF_NAME.items() if pattern.match(self.gene)), name)
        return name


def _biotype(header: str) -> tuple[str, str] | None:
    """The gene's ID and the transcript's type."""
    fields = record_name(header).rstrip("|").split("|")
    if len(fields) == _GENCODE_FIELDS and not fields[-1].isdigit():
        return fields[1], fields[-1]
    biotype = re.search(r'\btranscript_(?:bio)?type[ :=]"?([^\s";]+)', header)
    biotype = biotype or re.search(r'\bgene_(?:bio)?type[ :=]"?([^\s";]+)', header)
    gene = re.search(r'\bgene(?:_id[ =]"?|:)([^\s";]+)', header)
    return (gene[1] if gene else fields[0], biotype[1]) if biotype else None


def read_transcripts(path: Path) -> Iterator[Transcript]:
    """From a FASTA file with GENCODE's or Ensembl's headers."""
    header = ""
    for header, sequence in read_fasta(path):
        if not (typed := _biotype(header)):
            raise UserError(
                f"{path}: the header {header[:60]!r} gives no transcript type, as GENCODE's and Ensembl's do. "
                "For a file of one class, use --add CLASS=FILE."
            )
        yield Transcript(record_name(header).split("|")[0], typed[0], gene_name(header), typed[1], sequence)
    if not header:
        raise UserError(f"{path} holds no sequence; check the file given for transcripts.")


def sort_into_classes(
    transcripts: Iterable[Transcript], all_isoforms: bool, left_out: Counter[str]
) -> dict[str, list[Record]]:
    """A gene has its longest transcript of the type that gave it its class, and what the others add; or all of them."""
    genes: dict[str, list[Transcript]] = defaultdict(list)
    for transcript in transcripts:
        if transcript.gene in _RNY5 or transcript.gene_id.partition(".")[0] in _RNY5:
            transcript = replace(transcript, gene="RNY5", biotype="Y_RNA")
        genes[transcript.gene_id].append(transcript)
    classes: dict[str, list[Record]] = defaultdict(list)
    for isoforms in genes.values():
        ranked = sorted(isoforms, key=lambda isoform: (isoform.rank, -len(isoform.sequence), isoform.name))
        if ranked[0].rna_class == LEFT_OUT:
            left_out["pseudogenes"] += 1
            continue
        records = [(isoform.name, isoform.sequence) for isoform in (isoforms if all_isoforms else ranked)]
        gene = "_".join(ranked[0].gene.split())
        kept = records if all_isoforms else covering_pieces(records)
        classes[ranked[0].rna_class] += [(f"{name} gene_name={gene}", sequence) for name, sequence in kept]
    return dict(classes)
