"""Where a read's usable bases end."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from exmark.assays.reads.parsing import G
from exmark.kernels import kernel

MIN_POLY_G = 10


@kernel
def quality_ends(
    text: NDArray[np.uint8], starts: NDArray[np.int64], ends: NDArray[np.int64], qualities: NDArray[np.int64], bar: int
) -> NDArray[np.int64]:
    """BWA's rule: cut where the summed shortfall from `bar` is greatest, looking no further than it is positive."""
    good_ends = ends.copy()
    for read in range(len(starts)):
        shortfall, worst = 0, 0
        for index in range(ends[read] - starts[read] - 1, -1, -1):
            shortfall += bar - text[np.uint64(qualities[read] + index)]
            if shortfall < 0:
                break
            if shortfall > worst:
                worst, good_ends[read] = shortfall, starts[read] + index
    return good_ends


@njit(inline="always")
def without_poly_g(text: NDArray[np.uint8], start: int, end: int) -> int:
    run_start = end
    while run_start > start and text[run_start - 1] == G:
        run_start -= 1
    return run_start if end - run_start >= MIN_POLY_G else end
