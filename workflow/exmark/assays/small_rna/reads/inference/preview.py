"""A library's first distinct reads as a matrix of base codes, and the column statistics that inference uses."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from exmark.assays.reads.parsing import Batch, N, read_batches
from exmark.assays.reads.tally import Tally

DISTINCT_READS = 8000
# Sorted files start with many copies of a few reads.
MOST_READS = 2_000_000
MOST_COLUMNS = 160
EARLY_CYCLES = 18
LETTERS = "ACGT"
UNKNOWN = 4
WORD = 10
NO_WORD = 1 << 40
_CODES = np.full(256, UNKNOWN, np.uint8)
_CODES[list(LETTERS.encode())] = range(4)


def encode(bases: bytes) -> NDArray[np.uint8]:
    return _CODES[np.frombuffer(bases, np.uint8)]


def decode(codes: NDArray[np.integer]) -> str:
    return "".join(LETTERS[code] for code in codes)


def words_of(codes: NDArray[np.uint8], size: int) -> NDArray[np.int64]:
    """The word of up to 16 bases that starts at each position of the last axis; NO_WORD where a base is unknown."""
    padding = np.full((*codes.shape[:-1], size - 1), UNKNOWN, np.uint8)
    padded = np.concatenate([codes, padding], axis=-1)
    words, unknown, covered = (padded & 3).astype(np.uint32), padded == UNKNOWN, 1
    while covered < size:
        step = min(covered, size - covered)
        # Where the two halves overlap they hold the same bits.
        words = words[..., :-step] << np.uint32(2 * step) | words[..., step:]
        unknown = unknown[..., :-step] | unknown[..., step:]
        covered += step
    return np.where(unknown, np.int64(NO_WORD), words)


def consensus(columns: NDArray[np.uint8], weights: NDArray[np.number]) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Each column's commonest base and its share of the called bases; NaN where too few reads reach the column."""
    totals = np.stack([weights.astype(np.float64) @ (columns == code) for code in range(4)])
    reached = (columns != UNKNOWN).sum(axis=0) >= min(10, max(1, len(columns) // 2))
    return totals.argmax(axis=0), np.where(reached, totals.max(axis=0) / totals.sum(axis=0).clip(1e-12), np.nan)


def leading(flags: NDArray[np.bool_]) -> int:
    """How many of the first flags are all true."""
    return len(flags) if flags.all() else int(flags.argmin())


def count_distinct(rows: NDArray[np.uint8]) -> int:
    return len({row.tobytes() for row in rows})


def _has_failed_cycle(batch: Batch) -> bool:
    uncalled = (batch.text[batch.starts[:, None] + np.arange(EARLY_CYCLES)] == N).sum(axis=0)
    return bool(uncalled.max() > 0.9 * len(batch.starts))


@dataclass(frozen=True)
class Preview:
    """A row per distinct read, UNKNOWN past its end."""

    codes: NDArray[np.uint8]
    lengths: NDArray[np.int64]
    counts: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.counts)

    @classmethod
    def of_file(cls, path: Path) -> Self:
        tally, seen, only_faulty = Tally(), 0, True
        with closing(read_batches(path)) as batches:
            for batch in batches:
                # A run's first tile often has a cycle with no calls, which would hide a flank's edge.
                faulty = _has_failed_cycle(batch)
                if only_faulty and not faulty and len(batch.starts) > min(seen, 100):
                    tally, only_faulty = Tally(), False
                if len(tally) < DISTINCT_READS:
                    tally.add(batch.text, batch.starts, batch.ends, batch.weights)
                seen += len(batch.starts)
                if (len(tally) >= DISTINCT_READS and not only_faulty) or seen >= MOST_READS:
                    break
        counts = tally.counts()
        reads = tally.select(np.flatnonzero(counts)[:DISTINCT_READS], counts)
        columns = np.arange(np.clip(reads.lengths.max(initial=0), 1, MOST_COLUMNS))
        codes = encode(reads.bases.tobytes() + b"N").take(reads.offsets[:-1, None] + columns, mode="clip")
        codes[columns >= reads.lengths[:, None]] = UNKNOWN
        # bcl2fastq pads a trimmed read with N, and masks a short one wholly.
        called = np.where(codes != UNKNOWN, columns + 1, 0).max(axis=1)
        lengths = np.where(reads.lengths > MOST_COLUMNS, reads.lengths, called)
        return cls(codes, lengths, reads.counts).subset(lengths > 0)

    @classmethod
    def pooled(cls, previews: Sequence[Self]) -> Self:
        if len(previews) == 1:
            return previews[0]
        rows = slice(max(DISTINCT_READS // len(previews), 1000))
        columns = np.arange(max(preview.codes.shape[1] for preview in previews))
        return cls(
            np.concatenate([p.around(np.zeros(len(p), np.int64), columns)[rows] for p in previews]),
            np.concatenate([preview.lengths[rows] for preview in previews]),
            np.concatenate([preview.counts[rows] for preview in previews]),
        )

    def subset(self, rows: NDArray[np.bool_]) -> Self:
        return type(self)(self.codes[rows], self.lengths[rows], self.counts[rows])

    @cached_property
    def words(self) -> NDArray[np.int64]:
        return words_of(self.codes, WORD)

    def positions(self, sequence: str) -> NDArray[np.int64]:
        """Where each read first holds the sequence's first bases exactly, or -1."""
        size = min(WORD, len(sequence))
        words = self.words if size == WORD else words_of(self.codes, size)
        matches = words == words_of(encode(sequence.encode()), size)[0]
        return np.where(matches.any(axis=1), matches.argmax(axis=1), -1)

    def share(self, rows: NDArray[np.bool_]) -> float:
        return float(self.counts[rows].sum() / max(1, self.counts.sum()))

    def around(self, anchors: NDArray[np.int64], steps: NDArray[np.int64]) -> NDArray[np.uint8]:
        """The bases at `steps` from each read's anchor."""
        columns, width = anchors[:, None] + steps, self.codes.shape[1]
        bases = np.take_along_axis(self.codes, columns.clip(0, width - 1), axis=1)
        bases[(columns < 0) | (columns >= width)] = UNKNOWN
        return bases
