"""A UMI as a number: two bits for each of its last 16 bases."""

import numpy as np
from numba import njit

from exmark.assays.long_rna.arrays import LOW_HALF, Text, code_at

NO_UMI = -1
MIN_BASES = 4
_IS_BASE, _IS_JOINT, _IS_SEPARATOR = (np.isin(np.arange(256), list(kind)) for kind in (b"ACGTN", b"+-", b"_:"))


@njit()
def umi_before(text: Text, end: int) -> int:
    """The UMI that ends a name or a tag, after `_` as UMI-tools writes it or `:` as Illumina's software does."""
    umi, bases, position = 0, 0, end - 1
    while _IS_BASE[text[position]] or (bases and _IS_JOINT[text[position]]):
        if _IS_BASE[text[position]]:
            umi |= code_at(text, position) << min(2 * bases, 32)
            bases += 1
        position -= 1
    return umi & LOW_HALF if bases >= MIN_BASES and _IS_SEPARATOR[text[position]] else NO_UMI
