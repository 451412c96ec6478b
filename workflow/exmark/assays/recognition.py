"""Telling small RNA libraries from long ones by their trimmed reads."""

import math
from collections.abc import Mapping, Sequence
from typing import Protocol

from exmark.errors import UserError

# Up to a miRNA or piRNA with random bases on both sides. Shorter inserts are adapter dimers, which any library has.
SMALL = range(15, 41)
MIN_READS = 100


class Library(Protocol):
    """`lengths` holds its trimmed reads by length, and `basis` says how its kit was found."""

    @property
    def lengths(self) -> Mapping[int, int]: ...

    @property
    def basis(self) -> str: ...


def _small_share(library: Library) -> float:
    """NaN if there are too few reads to tell, or if the user named the kit and so the assay."""
    inserts = sum(reads for length, reads in library.lengths.items() if length >= SMALL.start)
    if inserts < MIN_READS or library.basis in ("stated", "confirmed"):
        return math.nan
    return sum(library.lengths.get(length, 0) for length in SMALL) / inserts


def looks_small(library: Library) -> bool:
    return _small_share(library) > 0.6


def looks_long(library: Library) -> bool:
    return _small_share(library) < 0.1


def refuse_small_rna(libraries: Sequence[Library]) -> None:
    """One odd library is a failed one, so only most of a cohort stops the run."""
    if 2 * (found := sum(map(looks_small, libraries))) > len(libraries):
        raise UserError(
            f"{found} of {len(libraries)} libraries look like small RNA: most inserts are under {SMALL.stop} nt. "
            "Set `assay: small_rna` and give its reference; if they are long RNA, state long_rna.kit."
        )


def refuse_long_rna(libraries: Sequence[Library]) -> None:
    if 2 * (found := sum(map(looks_long, libraries))) > len(libraries):
        raise UserError(
            f"{found} of {len(libraries)} libraries look like long RNA: few inserts are under {SMALL.stop} nt. "
            "Set `assay: long_rna` and give its reference; if they are small RNA, state reads.kit."
        )
