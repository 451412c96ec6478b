"""FASTA files as they are published and saved.

dnaio and pysam read a header glued to a sequence as bases and cannot name the line, so the parser is ours.
"""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from lzma import LZMAError
from pathlib import Path
from typing import AnyStr

from isal import isal_zlib
from xopen import xopen

from exmark.errors import UserError

Record = tuple[str, bytes]

AMBIGUOUS = b"RYSWKMBDHVNX"
WHITESPACE = b" \t\n"
LETTERS = b"ACGTU" + AMBIGUOUS
AS_DNA = bytes.maketrans(LETTERS + LETTERS.lower(), (b"ACGTT" + b"N" * len(AMBIGUOUS)) * 2)
MAX_LINE = 300_000_000  # Above any human or mouse chromosome written on one line.
MOST_BLANK_LINES = 100_000


def too_many_blanks(path: Path) -> UserError:
    return UserError(f"{path} has over {MOST_BLANK_LINES:,} blank lines in a row, so it is damaged.")


def refusing_endless_blanks(path: Path, lines: Iterator[AnyStr]) -> Iterator[AnyStr]:
    blanks = 0
    for line in lines:
        blanks = blanks + 1 if line.isspace() else 0
        if blanks > MOST_BLANK_LINES:
            raise too_many_blanks(path)
        yield line


@contextmanager
def open_lines(path: Path, longest: int) -> Iterator[Iterator[str]]:
    """The lines of a text file, compressed or not. A line of `longest` characters has been cut there."""
    try:
        with xopen(path, "rt", threads=0, encoding="utf-8-sig", errors="replace") as text:
            yield refusing_endless_blanks(path, iter(partial(text.readline, longest), ""))
    except (OSError, EOFError, zlib.error, isal_zlib.error, LZMAError) as error:  # type: ignore[misc]
        raise UserError(f"{path} cannot be read ({error}); copy or download it again.") from error


def read_fasta(path: Path) -> Iterator[Record]:
    """Each record's header, without `>`, and its sequence in the letters ACGTN."""
    with open_lines(path, MAX_LINE) as lines:
        yield from _records(path, lines)


def _records(path: Path, lines: Iterator[str]) -> Iterator[Record]:
    header: str | None = None
    header_line = 0
    body: list[str] = []
    for number, line in enumerate(lines, 1):
        if len(line) == MAX_LINE:
            raise UserError(f"{path}, line {number}: longer than the limit of {MAX_LINE:,} characters.")
        if line[0] == ">":
            if header is not None:
                yield header, _sequence(path, header_line, body)
            header, header_line, body = line[1:].strip(), number, []
            if not header:
                raise UserError(f"{path}, line {number}: a record has no name after '>'.")
        elif line[0] in "#;" or line.isspace():
            body.append("")  # Keeps the line numbers right.
        elif header is None:
            raise UserError(f"{path}, line {number}: expected a FASTA header that starts with '>'.")
        else:
            body.append(line)
    if header is not None:
        yield header, _sequence(path, header_line, body)


def _as_dna(text: str) -> bytes:
    return text.encode().translate(AS_DNA, WHITESPACE)


def _sequence(path: Path, header_line: int, body: list[str]) -> bytes:
    sequence = _as_dna("".join(body))
    if sequence.translate(None, b"ACGTN"):
        for number, line in enumerate(body, header_line + 1):
            if ">" in line:
                raise UserError(f"{path}, line {number}: a header is glued to a sequence; start a new line at '>'.")
            if foreign := _as_dna(line).translate(None, b"ACGTN"):
                raise UserError(f"{path}, line {number}: {foreign.decode()[0]!r} is not a nucleotide.")
    return sequence
