"""Writing lines of text from a kernel. Each step returns the position after what it wrote."""

import numpy as np
from numba import njit

from exmark.assays.long_rna.arrays import LETTERS, TAB, WORD, ZERO, Text

# Room for a line's name, numbers and separators.
LINE_ROOM = 160
UNDERSCORE = ord("_")


@njit()
def put_number(out: Text, position: int, number: int, follower: int) -> int:
    digits, rest = 1, number // 10
    while rest:
        digits, rest = digits + 1, rest // 10
    for place in range(position + digits - 1, position - 1, -1):
        out[place], number = ZERO + number % 10, number // 10
    out[position + digits] = follower
    return position + digits + 1


@njit(inline="always")
def put_text(out: Text, position: int, text: Text, start: int, end: int) -> int:
    for step in range(end - start):
        out[np.uint64(position + step)] = text[np.uint64(start + step)]
    out[position + end - start] = TAB
    return position + end - start + 1


@njit()
def put_name(out: Text, position: int, copies: int, key: int, umi: int) -> int:
    """The name carries all that counting needs to know of a group: `copies_key_UMI`."""
    position = put_number(out, position, copies, UNDERSCORE)
    position = put_number(out, position, key & ((1 << 48) - 1), UNDERSCORE)
    for step in range(WORD):
        out[position + step] = LETTERS[(umi >> 2 * (WORD - 1 - step)) & 3]
    out[position + WORD] = TAB
    return position + WORD + 1
