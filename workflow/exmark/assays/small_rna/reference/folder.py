"""The reference folder: one FASTA file for each RNA class."""

import re
from collections.abc import Mapping
from pathlib import Path

from exmark.errors import UserError

MIRNA = "miRNA"
HAIRPIN = "hairpin"
PIRNA = "piRNA"
SPIKE_IN = "spikein"
GENOME = "genome"
LONG_CLASSES = ("lncRNA", "mRNA")
# The order that stands wherever the reads give no evidence. Classes with other names follow these.
KNOWN_CLASSES = (
    *(SPIKE_IN, "univec", "rRNA", MIRNA, "tRNA", "Y_RNA", "vault_RNA", "snoRNA", "snRNA", "srpRNA", HAIRPIN),
    *(PIRNA, *LONG_CLASSES),
)
# Columns that stand beside the classes in the mapping tables.
RESERVED_NAMES = ("sample", "input", "discarded", "unmapped", "name", "order", "chosen", "score", GENOME)
MAX_CLASSES = 20  # The order test visits every subset of the classes.

_FASTA_NAME = re.compile(r"([^.].*)\.(?:fa|fasta|fna)(?:\.gz)?", re.IGNORECASE)
_SPELLINGS = {name.lower().replace("_", ""): name for name in KNOWN_CLASSES} | {"mature": MIRNA, "spikeins": SPIKE_IN}


def class_name(given: str) -> str:
    """The usual spelling of a known class (`mirna`, `spike_in`); any other name as it is."""
    return _SPELLINGS.get(re.sub(r"[-_ ]", "", given.lower()), given)


def is_trna(name: str) -> bool:
    return re.search(r"(^|[-_.]|^mt)tRNA$", name, re.IGNORECASE) is not None


def class_files(folder: Path) -> dict[str, Path]:
    """Each class's file, known classes first."""
    if not folder.is_dir():
        raise UserError(f"The reference {folder} is not a folder; it should hold a <class>.fa file for each RNA class.")
    files: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        if not (match := _FASTA_NAME.fullmatch(path.name)):
            continue
        name = class_name(match[1])
        if name in files:
            raise UserError(f"{files[name]} and {path} both give the class {name}; keep one of them.")
        if name.lower() == GENOME:
            raise UserError(f"{path} is not an RNA class; move it out of the folder and set mapping.genome to it.")
        if name in RESERVED_NAMES or re.search(r"[|,>\t]", name):
            raise UserError(f"{path}: {name!r} cannot name a class in the result tables; rename the file.")
        files[name] = path
    if not files:
        raise UserError(f"The reference {folder} holds no <class>.fa or <class>.fa.gz file, such as miRNA.fa.")
    if len(files) > MAX_CLASSES:
        raise UserError(f"The reference {folder} has {len(files)} classes; join files to leave at most {MAX_CLASSES}.")
    return in_usual_order(files)


def in_usual_order(files: Mapping[str, Path]) -> dict[str, Path]:
    return {name: files[name] for name in (*KNOWN_CLASSES, *sorted(files)) if name in files}


def genome_files(genome: Path) -> list[Path]:
    """The FASTA file, or the files of the bowtie index with that prefix; none if it is neither."""
    if genome.is_file():
        return [genome]
    for suffix in ("ebwt", "ebwtl"):
        files = [Path(f"{genome}.{part}.{suffix}") for part in ("1", "2", "3", "4", "rev.1", "rev.2")]
        if all(file.is_file() for file in files):
            return files
    return []
