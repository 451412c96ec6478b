"""FASTQ and FASTA files as batches of positions in a buffer.

dnaio makes a Python object for each read, which costs three times as much as decompressing it.
"""

import re
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from io import BufferedReader
from itertools import islice
from pathlib import Path

import numpy as np
from numba import njit
from numpy.typing import NDArray

from exmark.assays.reads.files import MAX_LINE_LENGTH, first_lines, line_too_long, open_reads, truncated
from exmark.assays.reads.layout import MAX_READ_LENGTH
from exmark.assays.reads.simd import PADDING, WIDTH, equal_mask, lowest_bit
from exmark.assays.sequences.fasta import MOST_BLANK_LINES, refusing_endless_blanks, too_many_blanks
from exmark.errors import UserError
from exmark.kernels import kernel

CHUNK_BYTES = 1 << 20
FASTA_BATCH = 10_000
MAX_COUNT_DIGITS = 12
NEWLINE, RETURN, AT, PLUS, A, C, G, T, N = b"\n\r@+ACGTN"
FINE, NO_HEADER, NO_PLUS, LONG_READ, LONG_LINE, BAD_BASE, UNEVEN = range(7)
_FAULTS = {
    NO_HEADER: "a read should start here with '@'; each read must take exactly four lines",
    NO_PLUS: "this line should start with '+'; each read must take exactly four lines",
    LONG_READ: f"the read is longer than {MAX_READ_LENGTH:,} bases, the limit for short-read libraries",
    BAD_BASE: "the sequence holds a character that is not a base",
    UNEVEN: "the qualities and the sequence differ in length, so the file is damaged",
}
# Counts as written by miRDeep2 and seqcluster, FASTX, and USEARCH and VSEARCH.
_COUNT_STYLES = [re.compile(style) for style in (rb"\S*_x(\d+)(?:\s|$)", rb">\d+-(\d+)\s*$", rb".*[; ]size=(\d+)")]


def _base_table() -> bytes:
    """Upper-case DNA, N for any uncertain base, and 0 for what is not a base."""
    table = bytearray(256)
    for given, meant in zip("ACGTUNRYSWKMBDHV.", "ACGTT" + "N" * 12, strict=True):
        table[ord(given)] = table[ord(given.lower())] = ord(meant)
    return bytes(table)


_BASES = _base_table()
_BASE_ARRAY = np.frombuffer(_BASES, np.uint8)


@dataclass(frozen=True)
class Batch:
    """Read i is `text[starts[i]:ends[i]]` and stands for `weights[i]` reads. Valid until the next batch is read."""

    text: NDArray[np.uint8]
    starts: NDArray[np.int64]
    ends: NDArray[np.int64]
    quality_starts: NDArray[np.int64] | None
    weights: NDArray[np.int64]
    name_starts: NDArray[np.int64] | None = None


@njit(inline="always")
def _line_end(text: NDArray[np.uint8], position: int, stop: int) -> int:
    while position < stop:
        mask = equal_mask(text, position, NEWLINE)
        if mask:
            return position + lowest_bit(mask)
        position += WIDTH
    return stop


@njit(inline="always")
def _end_of_bases(text: NDArray[np.uint8], position: int) -> int:
    """The first byte that is not one of ACGTN."""
    step = WIDTH
    while step == WIDTH:
        mask = equal_mask(text, position, A) | equal_mask(text, position, C) | equal_mask(text, position, G)
        step = lowest_bit(~(mask | equal_mask(text, position, T) | equal_mask(text, position, N)))
        position += step
    return position


@kernel
def _find_records(text: NDArray[np.uint8], stop: int, spans: NDArray[np.int64]) -> tuple[int, int, int, int]:
    """Fill `spans` with each whole record's header, start, end and qualities.

    Returns the records found, where the rest starts, the lines before the rest (or before the fault), and the fault.
    """
    position, records, lines = PADDING, 0, 0
    while position < stop:
        if text[position] == NEWLINE or text[position] == RETURN:
            lines += text[position] == NEWLINE
            position += 1
            continue
        if text[position] != AT:
            return records, position, lines, NO_HEADER
        start = _line_end(text, position, stop) + 1
        if min(start - 1, stop) - position > MAX_LINE_LENGTH:
            return records, position, lines, LONG_LINE
        plus = _line_end(text, start, stop) + 1
        if min(plus - 1, stop) - start - (text[plus - 2] == RETURN) > MAX_READ_LENGTH:
            return records, position, lines + 1, LONG_READ
        if plus >= stop:
            break
        if text[plus] != PLUS:
            return records, position, lines + 2, NO_PLUS
        quality = _line_end(text, plus, stop) + 1
        following = _line_end(text, quality, stop) + 1
        if min(quality - 1, stop) - plus > MAX_LINE_LENGTH:
            return records, position, lines + 2, LONG_LINE
        if min(following - 1, stop) - quality > MAX_LINE_LENGTH:
            return records, position, lines + 3, LONG_LINE
        if following > stop:
            break
        end = plus - 1 - (text[plus - 2] == RETURN)
        if following - 1 - (text[following - 2] == RETURN) - quality != end - start:
            return records, position, lines + 3, UNEVEN
        for index in range(_end_of_bases(text, start), end):
            text[index] = _BASE_ARRAY[text[index]]
            if text[index] == 0:
                return records, position, lines + 1, BAD_BASE
        spans[0, records], spans[1, records], spans[2, records], spans[3, records] = position, start, end, quality
        position, records, lines = following, records + 1, lines + 4
    return records, position, lines, FINE


def _fault(path: Path, line: int, fault: int) -> UserError:
    return line_too_long(path, line) if fault == LONG_LINE else UserError(f"{path}, line {line}: {_FAULTS[fault]}.")


def _count_in(header: bytes, style: re.Pattern[bytes], path: Path) -> int:
    found = style.match(header)
    if not found or len(found[1]) > MAX_COUNT_DIGITS:
        shown = header[:60].decode(errors="replace").strip()
        raise UserError(f"{path} is collapsed, but the header {shown!r} gives no usable count as the first one does.")
    return int(found[1])


def _fastq_batches(stream: BufferedReader, path: Path, style: re.Pattern[bytes] | None) -> Iterator[Batch]:
    room = CHUNK_BYTES + 4 * MAX_LINE_LENGTH
    text = np.zeros(room + 2 * PADDING, np.uint8)
    shortest_record = len(b"@\n\n+\n\n")
    spans = np.empty((4, room // shortest_record + 1), np.int64)
    ones = np.ones(spans.shape[1], np.int64)
    stop, lines_before, at_end = PADDING, 0, False
    while not at_end:
        arrived = stream.readinto(text.data[stop : stop + CHUNK_BYTES])
        at_end = not arrived
        if at_end:
            # The last line may lack its newline.
            text[stop], arrived = NEWLINE, 1
        stop += arrived
        records, rest, lines, fault = _find_records(text, stop, spans)
        if at_end and rest < stop:
            raise truncated(path)
        if fault:
            raise _fault(path, lines_before + lines + 1, fault)
        if not records and lines > MOST_BLANK_LINES:
            raise too_many_blanks(path)
        headers, starts, ends, qualities = spans[:, :records]
        weights = ones[:records]
        if style:
            named = zip(headers.tolist(), starts.tolist(), strict=True)
            weights = np.array([_count_in(text[a:b].tobytes(), style, path) for a, b in named], np.int64)
        yield Batch(text, starts, ends, qualities, weights, headers)
        text[PADDING : PADDING + stop - rest] = text[rest:stop]
        stop, lines_before = PADDING + stop - rest, lines_before + lines


def _fasta_records(stream: BufferedReader, path: Path) -> Iterator[tuple[bytes, bytes]]:
    header, sequence = b"", b""
    lines = refusing_endless_blanks(path, iter(lambda: stream.readline(MAX_LINE_LENGTH + 3), b""))
    for number, raw in enumerate(lines, 1):
        line = raw.strip()
        if line.startswith(b">"):
            if header:
                yield header, sequence
            header, sequence = line, b""
        else:
            sequence += line.translate(_BASES)
            if len(sequence) > MAX_READ_LENGTH:
                raise _fault(path, number, LONG_READ)
            if 0 in sequence:
                raise _fault(path, number, BAD_BASE)
        if len(raw.rstrip(b"\r\n")) > MAX_LINE_LENGTH:
            raise line_too_long(path, number)
    if header:
        yield header, sequence


def _fasta_batches(stream: BufferedReader, path: Path, style: re.Pattern[bytes] | None) -> Iterator[Batch]:
    records = _fasta_records(stream, path)
    while True:
        sequences, weights = [], []
        for header, sequence in islice(records, FASTA_BATCH):
            sequences.append(sequence)
            weights.append(_count_in(header, style, path) if style else 1)
        if not sequences:
            return
        text = np.frombuffer(bytearray().join([bytes(PADDING), *sequences, bytes(PADDING)]), np.uint8)
        bounds = np.cumsum([PADDING, *map(len, sequences)])
        yield Batch(text, bounds[:-1], bounds[1:], None, np.array(weights, np.int64))


def read_batches(path: Path) -> Generator[Batch, None, None]:
    """The reads of a FASTQ or FASTA file, compressed or not, collapsed or not."""
    header = next(iter(first_lines(path)), b"@")
    style = next((style for style in _COUNT_STYLES if style.match(header)), None)
    with open_reads(path) as stream:
        yield from (_fasta_batches if header.startswith(b">") else _fastq_batches)(stream, path, style)
