"""What lies around the insert in a read, as a config spells it: adapters, and flanks of random or UMI bases."""

import re
from itertools import groupby
from typing import Annotated, Any

from pydantic import BeforeValidator

AUTO = "auto"
MIN_ADAPTER, MAX_ADAPTER = 6, 64
MAX_FLANK = 64
MAX_UMI = 32
MAX_READ_LENGTH = 1000

TRUSEQ_ADAPTER = "TGGAATTCTCGGGTGCCAAGG"
NEBNEXT_ADAPTER = "AGATCGGAAGAGCACACGTCT"
QIASEQ_ADAPTER = "AACTGTAGGCACCATCAAT"
BGI_ADAPTER = "AGTCGGAGGCCAAGCGGTCTTAGGAAGACAA"
POLY_A = "A" * 10


def _as_adapter(given: Any) -> str:
    adapter = "".join(str(given or "").upper().replace("U", "T").split())
    if adapter and not re.fullmatch(f"[ACGT]{{{MIN_ADAPTER},{MAX_ADAPTER}}}", adapter):
        raise ValueError(
            f"an adapter is {MIN_ADAPTER} to {MAX_ADAPTER} of A, C, G and T; "
            "describe random bases beside it as a kit's `after_insert` or `after_adapter`"
        )
    return adapter


def _as_flank(given: Any) -> str:
    """One letter a base: `4` and `4N` become NNNN."""
    text = "".join(str(given or "").upper().split())
    text += "N" if text.isdigit() else ""
    if not re.fullmatch(r"(\d{0,2}[ACGTNU])*", text):
        raise ValueError("write a flank as N (a base to drop) and U (a UMI base) with counts, such as 4N or 12U4N")
    flank = "".join(letter * int(count or 1) for count, letter in re.findall(r"(\d*)(\D)", text))
    if len(flank) > MAX_FLANK:
        raise ValueError(f"a flank may have at most {MAX_FLANK} bases")
    return flank


def abbreviated(flank: str) -> str:
    runs = ((letter, len(list(run))) for letter, run in groupby(flank))
    return "".join(f"{count}{letter}" if letter in "NU" else letter * count for letter, count in runs)


Adapter = Annotated[str, BeforeValidator(_as_adapter)]
Flank = Annotated[str, BeforeValidator(_as_flank)]
