"""Counting distinct sequences in a hash table, with no Python object for any of them."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from exmark.assays.reads.inserts import Inserts
from exmark.assays.reads.simd import PADDING, load_word, prefetch
from exmark.kernels import kernel

_MIXER = 0x2545F4914F6CDD1D
_LOW_HALF = (1 << 32) - 1
_ORDERED_BASES = 15


@njit(inline="always")
def _word(text: NDArray[np.uint8], position: int, end: int) -> int:
    """Up to eight bytes, without those from `end` on."""
    return load_word(text, position) << (8 * max(0, position + 8 - end))


@njit(inline="always")
def _hash(text: NDArray[np.uint8], start: int, end: int) -> int:
    """32 bits."""
    mixed = end - start
    for position in range(start, end, 8):
        mixed = (mixed ^ _word(text, position, end)) * _MIXER
        mixed ^= (mixed >> 32) & _LOW_HALF
    return ((mixed * _MIXER) >> 32) & _LOW_HALF


@kernel
def _add(
    text: NDArray[np.uint8],
    starts: NDArray[np.int64],
    ends: NDArray[np.int64],
    weights: NDArray[np.int64],
    slots: NDArray[np.int64],
    bases: NDArray[np.uint8],
    offsets: NDArray[np.int64],
    counts: NDArray[np.int64],
    size: int,
) -> tuple[NDArray[np.int64], int]:
    """A slot holds a sequence's hash in its high half and its number, plus one, in its low half."""
    last_slot = len(slots) - 1
    hashes = np.empty(len(starts), np.int64)
    numbers = np.empty(len(starts), np.int64)
    for read in range(len(starts)):
        hashes[read] = _hash(text, starts[read], ends[read])
        prefetch(slots, hashes[read] & last_slot)
    # Most reads were seen before and lie in their first slot, so all that they need can be fetched ahead.
    for read in range(len(starts)):
        numbers[read] = max((slots[hashes[read] & last_slot] & _LOW_HALF) - 1, 0)
        prefetch(offsets, numbers[read])
        prefetch(counts, numbers[read])
    for read in range(len(starts)):
        prefetch(bases, offsets[numbers[read]])
    for read in range(len(starts)):
        start, length = starts[read], ends[read] - starts[read]
        slot = hashes[read] & last_slot
        while slots[slot]:
            number = (slots[slot] & _LOW_HALF) - 1
            if (slots[slot] >> 32) & _LOW_HALF == hashes[read] and offsets[number + 1] - offsets[number] == length:
                stored, differences = offsets[number], 0
                for step in range(0, length, 8):
                    differences |= _word(text, start + step, start + length) ^ _word(
                        bases, stored + step, stored + length
                    )
                if not differences:
                    break
            slot = (slot + 1) & last_slot
        else:
            number, size = size, size + 1
            slots[slot] = hashes[read] << 32 | size
            stored = offsets[number]
            offsets[size] = stored + length
            for step in range(length):
                bases[np.uint64(stored + step)] = text[np.uint64(start + step)]
        counts[number] += weights[read]
        numbers[read] = number
    return numbers, size


@kernel
def _spread(slots: NDArray[np.int64], wider: NDArray[np.int64]) -> None:
    last_slot = len(wider) - 1
    for entry in slots:
        if entry:
            slot = (entry >> 32) & last_slot
            while wider[slot]:
                slot = (slot + 1) & last_slot
            wider[slot] = entry


@kernel
def _sort_keys(bases: NDArray[np.uint8], offsets: NDArray[np.int64]) -> NDArray[np.int64]:
    """The first bases, so that similar sequences are matched one after another, then the hash."""
    keys = np.empty(len(offsets) - 1, np.int64)
    for number in range(len(keys)):
        start, end, prefix = offsets[number], offsets[number + 1], 0
        for position in range(start, start + _ORDERED_BASES):
            prefix = prefix << 2 | ((bases[position] >> 1) & 3 if position < end else 0)
        keys[number] = prefix << 32 | _hash(bases, start, end)
    return keys


@kernel
def _gather(bases: NDArray[np.uint8], starts: NDArray[np.int64], offsets: NDArray[np.int64]) -> NDArray[np.uint8]:
    gathered = np.empty(offsets[-1], np.uint8)
    for number in range(len(starts)):
        prefetch(bases, starts[min(number + 16, len(starts) - 1)])
        for step in range(offsets[number + 1] - offsets[number]):
            gathered[np.uint64(offsets[number] + step)] = bases[np.uint64(starts[number] + step)]
    return gathered


def make_room(array: NDArray[np.generic], needed: int) -> None:
    if len(array) < needed:
        # In place, so that the old and the new array never exist side by side.
        array.resize(needed + needed // 4, refcheck=False)


class Tally:
    """Sequences are numbered in the order of their first appearance."""

    def __init__(self) -> None:
        self._size = 0
        self._slots = np.zeros(1 << 12, np.int64)
        self._bases = np.zeros(PADDING, np.uint8)
        self._offsets = np.zeros(1, np.int64)
        self._counts = np.zeros(0, np.int64)

    def __len__(self) -> int:
        return self._size

    def counts(self) -> NDArray[np.int64]:
        return self._counts[: self._size].copy()

    def add(
        self, text: NDArray[np.uint8], starts: NDArray[np.int64], ends: NDArray[np.int64], weights: NDArray[np.int64]
    ) -> NDArray[np.int64]:
        """Count `text[starts[i]:ends[i]]` `weights[i]` times, and return each one's number."""
        most = self._size + len(starts)
        if len(self._slots) < 2 * most:
            wider = np.zeros(1 << (2 * most).bit_length(), np.int64)
            _spread(self._slots, wider)
            self._slots = wider
        make_room(self._bases, self._offsets[self._size] + len(text) + PADDING)
        make_room(self._offsets, most + 1)
        make_room(self._counts, most)
        stores = self._slots, self._bases, self._offsets, self._counts
        numbers, self._size = _add(text, starts, ends, weights, *stores, self._size)
        return numbers

    def sorted_numbers(self) -> NDArray[np.int64]:
        """An order that does not depend on the order of the reads. Nothing can be added afterwards."""
        del self._slots
        return np.argsort(_sort_keys(self._bases, self._offsets[: self._size + 1]))

    def select(self, numbers: NDArray[np.int64], counts: NDArray[np.int64]) -> Inserts:
        """The sequences with these numbers; `counts` is indexed by number."""
        starts = self._offsets[numbers]
        offsets = np.concatenate([[0], np.cumsum(self._offsets[numbers + 1] - starts)])
        return Inserts(_gather(self._bases, starts, offsets), offsets, counts[numbers])
