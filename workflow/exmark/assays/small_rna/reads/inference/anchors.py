"""Placing reads on known RNAs by a shared word, which works whatever is attached to their ends."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from exmark.assays.sequences.fasta import read_fasta
from exmark.assays.small_rna.reads.inference.preview import NO_WORD, encode, words_of
from exmark.assays.small_rna.reference.folder import HAIRPIN, LONG_CLASSES, MIRNA, PIRNA, is_trna
from exmark.assays.small_rna.reference.trna import mature_trnas

SEED = 16
PIECE_BASES = 1_000_000
_FILTER_MASK = (1 << 22) - 1
# Contaminants hold the adapters themselves.
_CONTAMINANTS = "univec"
_FIRST = (HAIRPIN, MIRNA)
# The long classes are slow to read, and most piRNA records are pieces of other RNAs, with ends of their own.
_LAST = (*LONG_CLASSES, PIRNA)


class KnownRnas:
    """The reference in pieces, best evidence first, read only as far as it is needed."""

    def __init__(self, reference: Mapping[str, Path]) -> None:
        self._files = {name: path for name, path in reference.items() if name != _CONTAMINANTS}
        self._mirnas: list[NDArray[np.uint8]] | None = None

    def _pieces_of(self, names: list[str]) -> Iterator[NDArray[np.uint8]]:
        text = bytearray()
        for name in names:
            records = read_fasta(self._files[name])
            # The ends that a tRNA gains would otherwise look like flanks.
            for _, sequence in mature_trnas(records) if is_trna(name) else records:
                text += sequence + b"N"
                if len(text) >= PIECE_BASES:
                    yield encode(bytes(text))
                    text.clear()
        if text:
            yield encode(bytes(text))

    def pieces(self, *, last_resort: bool = True) -> Iterator[NDArray[np.uint8]]:
        if self._mirnas is None:
            self._mirnas = list(self._pieces_of([name for name in _FIRST if name in self._files]))
        yield from self._mirnas
        yield from self._pieces_of(sorted(set(self._files) - {*_FIRST, *_LAST}))
        if last_resort:
            yield from self._pieces_of([name for name in _LAST if name in self._files])

    def hold(self, sequence: str) -> bool:
        """Whether the sequence starts like part of a small or structural RNA."""
        start = encode(sequence[:SEED].encode()).tobytes()
        return len(start) == SEED and any(start in piece.tobytes() for piece in self.pieces(last_resort=False))


class SeedIndex:
    """Every word of a set of reads, ready to be looked for in piece after piece."""

    def __init__(self, codes: NDArray[np.uint8]) -> None:
        words = words_of(codes, SEED)
        self._rows, self._columns = np.nonzero(words != NO_WORD)
        self._words = words[self._rows, self._columns]
        self._present = np.zeros(_FILTER_MASK + 1, np.bool_)
        self._present[self._words & _FILTER_MASK] = True

    def place(self, piece: NDArray[np.uint8]) -> tuple[NDArray[np.intp], ...]:
        """The reads that share words with the piece, how many, where the middle one lies, and where the read starts."""
        words = words_of(piece, SEED)
        candidates = np.flatnonzero(self._present[words & _FILTER_MASK])
        known, firsts = np.unique(np.append(words[candidates], NO_WORD), return_index=True)
        slots = np.searchsorted(known, self._words)
        shared = np.flatnonzero(known[slots] == self._words)
        rows, first_shared, number = np.unique(self._rows[shared], return_index=True, return_counts=True)
        middle = shared[first_shared + number // 2]
        places = candidates[firsts[slots[middle]]]
        return rows, number, places, places - self._columns[middle]
