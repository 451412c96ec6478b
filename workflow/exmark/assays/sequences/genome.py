"""A genome's chromosomes and strands, and the GTF or GFF3 file that annotates it."""

import re
from collections.abc import Iterator
from pathlib import Path

from exmark.assays.sequences.fasta import open_lines
from exmark.errors import UserError

MAX_LINE = 1_000_000
_COLUMNS = 9
_COMPLEMENT = bytes.maketrans(b"ACGT", b"TGCA")
_ATTRIBUTE = re.compile(r'(\w+)[ =]"?([^";]*)')


def reverse_complement(sequence: bytes) -> bytes:
    return sequence.translate(_COMPLEMENT)[::-1]


def chromosome_key(name: str) -> str:
    """`chr19` is `19`, and `chrM` is `MT`."""
    bare = re.sub("^chr", "", name, flags=re.IGNORECASE)
    return "MT" if bare == "M" else bare


def annotated_spans(path: Path, kinds: tuple[str, ...]) -> Iterator[tuple[list[str], tuple[int, int], dict[str, str]]]:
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


def first_of(attributes: dict[str, str], *keys: str) -> str:
    return next((attributes[key] for key in keys if attributes.get(key)), "")
