"""The index as it is stored: the reference's records laid end to end, and a table of where each seed occurs."""

import json
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from exmark.assays.array_file import load_arrays, save_arrays
from exmark.assays.sequences.names import record_name
from exmark.assays.small_rna.reference.folder import GENOME, HAIRPIN, LONG_CLASSES

Array = NDArray[Any]

FORMAT = 2
BLOCK = 32  # Bases in a 64-bit word. Each record starts a new block.
SMALL_RNA = 350  # Bases; 7SL RNA has 300.
NO_BASE = 4
_BLOCKS_AT_ONCE = 2048  # Few enough to stay in the processor's cache.
CODES = np.full(256, NO_BASE, dtype=np.uint8)
CODES[list(b"ACGT")] = range(4)
LETTERS = np.frombuffer(b"ACGTN", dtype=np.uint8)


def _packed(codes: Array) -> Array:
    # The multiplication moves the 2-bit codes of four bytes into the top byte, first base highest.
    quads = (codes.view("<u4") * np.uint32(0x40100401)) >> np.uint32(24)
    return quads.astype(np.uint8).view(">u8").astype(np.uint64)


class PackedText(NamedTuple):
    """Two bits a base, first base highest. `gaps` has the low bit set where there is an N or no base at all."""

    words: Array
    gaps: Array

    @classmethod
    def of(cls, letters: Array) -> Self:
        words, gaps = np.empty((2, len(letters) // BLOCK + 2), np.uint64)
        for first in range(0, len(words), _BLOCKS_AT_ONCE):
            blocks = slice(first, first + _BLOCKS_AT_ONCE)
            piece = letters[first * BLOCK : blocks.stop * BLOCK].tobytes().ljust(len(words[blocks]) * BLOCK, b"N")
            codes = np.frombuffer(piece.translate(CODES.tobytes()), dtype=np.uint8)
            words[blocks], gaps[blocks] = _packed(codes & 3), _packed(codes >> 2)
        return cls(words, gaps)

    def codes_at(self, positions: Array) -> Array:
        block, shift = positions // BLOCK, (62 - 2 * (positions % BLOCK)).astype(np.uint64)
        return np.where((self.gaps[block] >> shift) & 1, NO_BASE, (self.words[block] >> shift) & 3).astype(np.uint8)

    def sequence(self, start: int, end: int) -> str:
        return LETTERS[self.codes_at(np.arange(start, end))].tobytes().decode()


class SeedTable(NamedTuple):
    """The seed whose bases read as the number `s` starts at `positions[buckets[s]:buckets[s + 1]]` of the text."""

    words: Array
    gaps: Array
    buckets: Array
    positions: Array
    record_of_block: Array
    record_starts: Array

    @property
    def text(self) -> PackedText:
        return PackedText(self.words, self.gaps)

    @property
    def seed_length(self) -> int:
        return (len(self.buckets) - 1).bit_length() // 2


@dataclass(frozen=True, eq=False)
class Catalogue:
    """The records, class by class. `starts` places them on one axis, with a gap after each."""

    checksum: str
    classes: tuple[str, ...]
    headers: list[str]
    record_class: Array
    starts: Array
    lengths: Array

    def name(self, record: int) -> str:
        return record_name(self.headers[record])

    def class_of(self, record: int) -> str:
        return self.classes[self.record_class[record]]

    def class_number(self, name: str) -> int:
        """A number that no record or read has, if the class is absent."""
        return self.classes.index(name) if name in self.classes else len(self.classes)

    def first_record(self, name: str) -> int:
        return int(np.searchsorted(self.record_class, self.class_number(name)))

    def class_blocks(self) -> Array:
        return np.bincount(self.record_class, self.lengths // BLOCK + 1, len(self.classes)).astype(np.int64)

    @cached_property
    def is_small(self) -> Array:
        """Whether each record is a small RNA, and not a precursor or a short piece of a long RNA."""
        is_long = np.isin(self.record_class, [*map(self.class_number, (*LONG_CLASSES, HAIRPIN, GENOME))])
        return (self.lengths <= SMALL_RNA) & ~is_long

    def with_genome(self, chromosomes: dict[str, int]) -> Self:
        """Each chromosome becomes two records: its plus strand, then its minus strand read from 5' to 3'."""
        lengths = np.repeat(list(chromosomes.values()), 2)
        starts = self.starts[-1] + self.lengths[-1] + BLOCK + np.cumsum(lengths + BLOCK) - (lengths + BLOCK)
        return replace(
            self,
            classes=(*self.classes, GENOME),
            headers=self.headers + [name for name in chromosomes for _ in "+-"],
            record_class=np.append(self.record_class, np.full(len(lengths), len(self.classes), dtype=np.int8)),
            starts=np.append(self.starts, starts),
            lengths=np.append(self.lengths, lengths),
        )

    def interval(self, record: int, start: int, end: int) -> tuple[int, int, str]:
        """Start, end and strand as a BED file gives them, from offsets counted from the record's 5' end."""
        if self.class_of(record) == GENOME and (record - self.first_record(GENOME)) % 2:
            return int(self.lengths[record]) - end, int(self.lengths[record]) - start, "-"
        return start, end, "+"

    def save(self, folder: Path) -> None:
        about = {"format": FORMAT, "checksum": self.checksum, "classes": self.classes}
        (folder / "index.json").write_text(json.dumps(about))
        (folder / "headers.txt").write_bytes("\n".join(self.headers).encode())
        save_arrays(folder / "records", {name: getattr(self, name) for name in ("record_class", "starts", "lengths")})

    @classmethod
    def load(cls, folder: Path) -> Self:
        about = json.loads((folder / "index.json").read_bytes())
        headers = (folder / "headers.txt").read_bytes().decode().split("\n")
        return cls(about["checksum"], tuple(about["classes"]), headers, **load_arrays(folder / "records"))


@dataclass(frozen=True, eq=False)
class Index:
    """`contexts` holds each mature miRNA with the bases beside it in each of its precursors.

    A row of `context_matures` gives the miRNA's record and where in the context it starts.
    `hosted` lists the small RNAs that lie inside records of other classes.
    """

    catalogue: Catalogue
    transcripts: SeedTable
    contexts: SeedTable
    context_matures: Array
    hosted: Array

    def sequence(self, record: int) -> str:
        start = self.catalogue.starts[record]
        return self.transcripts.text.sequence(start, start + self.catalogue.lengths[record])

    def save(self, folder: Path) -> None:
        save_arrays(folder / "transcripts", self.transcripts._asdict())
        save_arrays(folder / "contexts", self.contexts._asdict())
        save_arrays(folder / "links", {"context_matures": self.context_matures, "hosted": self.hosted})
        self.catalogue.save(folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        transcripts, contexts = (SeedTable(**load_arrays(folder / name)) for name in ("transcripts", "contexts"))
        return cls(Catalogue.load(folder), transcripts, contexts, **load_arrays(folder / "links"))
