"""Which fragments are distinct molecules."""

import numpy as np
from numpy.typing import NDArray

from exmark.assays.long_rna.arrays import WORD, Numbers, Records, last_up_to
from exmark.kernels import kernel

MOST_COMPARED = 48


@kernel
def _mark(fragments: Records, order: Numbers, is_molecule: NDArray[np.bool_]) -> None:
    # One place's UMIs, their copies, and the fragment that speaks for each. Only the start of each is ever touched.
    umis, copies, leaders = (
        np.empty(len(order), np.int64),
        np.empty(len(order), np.int64),
        np.empty(len(order), np.int64),
    )
    size = 0
    for rank in range(len(order)):
        fragment = fragments[order[rank]]
        if not size or umis[size - 1] != fragment["umi"]:
            umis[size], copies[size], leaders[size] = fragment["umi"], 0, order[rank]
            size += 1
        copies[size - 1] += fragment["copies"]
        leader = fragments[leaders[size - 1]]
        if (fragment["circle"] >= 0, fragment["copies"]) > (leader["circle"] >= 0, leader["copies"]):
            leaders[size - 1] = order[rank]
        if rank + 1 < len(order) and fragments[order[rank + 1]]["place"] == fragment["place"]:
            continue
        here = umis[:size]
        for own in range(size):
            is_error = False
            for trial in range(size if size <= MOST_COMPARED else 3 * WORD):
                other = trial
                if size > MOST_COMPARED:
                    other = max(0, last_up_to(here, here[own] ^ (trial % 3 + 1) << 2 * (trial // 3)))
                differing = here[own] ^ here[other]
                differing = (differing | differing >> 1) & 0x55555555
                if differing and not differing & (differing - 1) and copies[other] >= 2 * copies[own] - 1:
                    is_error |= copies[other] > copies[own] or other < own
            is_molecule[leaders[own]] = not is_error
        size = 0


def find_molecules(fragments: Records) -> NDArray[np.bool_]:
    """One fragment for each place and UMI, unless the UMI is one base from another there with about twice its copies.

    This is the directional rule of UMI-tools (Smith, Heger and Sudbery 2017).
    """
    is_molecule = np.zeros(len(fragments), np.bool_)
    _mark(fragments, np.lexsort((fragments["umi"], fragments["place"])), is_molecule)
    return is_molecule
