"""Finding the 3' adapter exactly where cutadapt does.

cutadapt's aligner costs a microsecond a read. A screen settles the reads whose answer is beyond doubt (an
error-free adapter or adapter start with no rival, or none at all), and the aligner decides the few others,
once for each distinct stretch in which the adapter could lie.
"""

from array import array

import numpy as np
from cutadapt.align import Aligner, EndSkip
from numba import njit
from numpy.typing import NDArray

from exmark.assays.reads.simd import WIDTH, equal_mask, lowest_bit
from exmark.assays.reads.tally import Tally
from exmark.kernels import kernel

ABSENT, IN_DOUBT = -1, -2
REMEMBERED = 500_000
_THREE_PRIME = EndSkip.QUERY_START | EndSkip.QUERY_STOP | EndSkip.REFERENCE_END


@njit(inline="always")
def _first_trace(
    text: NDArray[np.uint8], start: int, end: int, adapter: NDArray[np.uint8], pieces: NDArray[np.int64]
) -> tuple[int, bool]:
    """The first adapter position that any one piece supports, and whether all of them do.

    With one more piece than errors allowed, a whole adapter leaves at least one piece intact.
    """
    for block in range(start, end, WIDTH):
        some, every = 0, -1
        for piece in range(len(pieces) - 1):
            intact = -1
            for index in range(pieces[piece], pieces[piece + 1]):
                intact &= equal_mask(text, block + index, adapter[np.uint64(index)])
            some |= intact
            every &= intact
        if some:
            return min(block + lowest_bit(some), end), lowest_bit(some) == lowest_bit(every)
    return end, False


@njit(inline="always")
def _by_edit_distance(
    text: NDArray[np.uint8], start: int, end: int, masks: NDArray[np.int64], allowed: NDArray[np.int64]
) -> int:
    """Myers' bit-parallel edit distances, of the whole adapter at each position and of each prefix at the end."""
    size = len(allowed) - 1
    rises, falls, distance, first_hit = -1, 0, size, end
    for position in range(start, end):
        equal = masks[text[np.uint64(position)]]
        vertical = equal | falls
        horizontal = (((equal & rises) + rises) ^ rises) | equal
        gains, losses = falls | ~(horizontal | rises), rises & horizontal
        distance += ((gains >> (size - 1)) & 1) - ((losses >> (size - 1)) & 1)
        rises, falls = (losses << 1) | ~(vertical | (gains << 1)), (gains << 1) & vertical
        if distance <= allowed[size]:
            first_hit = min(first_hit, position)
            if distance == 0 and position - first_hit <= allowed[size]:
                return position + 1 - size
    if first_hit < end:
        return IN_DOUBT

    # A match scores 1 and an error costs at least 2, which bounds what an inexact prefix can score.
    exact, rival, distance = 0, -1, 0
    for length in range(1, size + 1):
        distance += ((rises >> (length - 1)) & 1) - ((falls >> (length - 1)) & 1)
        if distance == 0 and allowed[length] >= 0:
            exact = length
        elif distance <= allowed[length]:
            rival = max(rival, length - 2 * distance)
    if rival >= exact:
        return IN_DOUBT
    return end - exact if exact else ABSENT


@kernel
def _screen(
    text: NDArray[np.uint8],
    starts: NDArray[np.int64],
    ends: NDArray[np.int64],
    adapter: NDArray[np.uint8],
    pieces: NDArray[np.int64],
    masks: NDArray[np.int64],
    allowed: NDArray[np.int64],
) -> NDArray[np.int64]:
    """Each read's adapter position or ABSENT; where in doubt, IN_DOUBT less the earliest possible position."""
    size, slack = len(adapter), allowed[-1]
    found = np.empty(len(starts), np.int64)
    for read in range(len(starts)):
        start, end = starts[read], ends[read]
        trace, whole = _first_trace(text, start - slack, end, adapter, pieces)
        if whole and start <= trace <= end - size:
            found[read] = trace
        else:
            earliest = max(start, min(trace, end - size) - slack)
            position = _by_edit_distance(text, earliest, end, masks, allowed)
            found[read] = IN_DOUBT - earliest if position == IN_DOUBT else position
    return found


class AdapterFinder:
    def __init__(self, adapter: str, error_rate: float, min_overlap: int) -> None:
        size = len(adapter)
        min_overlap = min(min_overlap, size)
        self._aligner = Aligner(adapter, error_rate, flags=_THREE_PRIME, min_overlap=min_overlap)
        self._adapter = np.frombuffer(adapter.encode(), np.uint8)
        # Errors allowed in each length of adapter prefix; -1 where it is too short to count.
        self._allowed = (np.arange(size + 1) * error_rate).astype(np.int64)
        self._allowed[:min_overlap] = -1
        self._pieces = np.arange(self._allowed[-1] + 2) * size // (self._allowed[-1] + 1)
        self._masks = np.zeros(256, np.int64)
        np.bitwise_or.at(self._masks, self._adapter, np.int64(1) << np.arange(size))
        self._forget()

    def _forget(self) -> None:
        self._stretches = Tally()
        self._answers = array("q")

    def _align(self, stretch: NDArray[np.uint8]) -> tuple[int, int]:
        alignment = self._aligner.locate(stretch.tobytes().decode())
        if not alignment:
            return ABSENT, ABSENT
        _, adapter_stop, start, stop, _, _ = alignment
        return start, stop + len(self._adapter) - adapter_stop

    def find(
        self, text: NDArray[np.uint8], starts: NDArray[np.int64], ends: NDArray[np.int64]
    ) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Where each read's adapter starts (or ABSENT), and where it ends or would if the read went on."""
        firsts = _screen(text, starts, ends, self._adapter, self._pieces, self._masks, self._allowed)
        afters = firsts + len(self._adapter)
        doubtful = np.flatnonzero(firsts <= IN_DOUBT)
        starts, ends = IN_DOUBT - firsts[doubtful], ends[doubtful]
        if len(self._stretches) > REMEMBERED:
            self._forget()
        known = len(self._stretches)
        numbers = self._stretches.add(text, starts, ends, np.ones_like(starts))
        # Numbers are given in order of first appearance, so a new stretch is one that raises their maximum.
        new = np.diff(np.maximum.accumulate(np.maximum(numbers, known - 1)), prepend=known - 1) > 0
        for start, end in zip(starts[new].tolist(), ends[new].tolist(), strict=True):
            self._answers.extend(self._align(text[start:end]))
        first, after = np.frombuffer(self._answers, np.int64).reshape(-1, 2)[numbers].T
        firsts[doubtful], afters[doubtful] = np.where(first == ABSENT, ABSENT, starts + first), starts + after
        return firsts, afters
