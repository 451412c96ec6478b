"""Where the insert lies in a read, and the library kits known by name."""

import re
from itertools import groupby
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from exmark.section import Section

AUTO = "auto"
MIN_ADAPTER, MAX_ADAPTER = 6, 64
MAX_FLANK = 64
MAX_UMI = 32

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


def _abbreviated(flank: str) -> str:
    runs = ((letter, len(list(run))) for letter, run in groupby(flank))
    return "".join(f"{count}{letter}" if letter in "NU" else letter * count for letter, count in runs)


Adapter = Annotated[str, BeforeValidator(_as_adapter)]
Flank = Annotated[str, BeforeValidator(_as_flank)]


class Layout(Section):
    """Read 1, from 5' to 3': `before_insert`, the insert, `after_insert`, `adapter`, `after_adapter`."""

    before_insert: Flank = Field("", description="Bases before the insert, such as `12U4N`.")
    after_insert: Flank = Field("", description="Bases between the insert and the adapter.")
    adapter: Adapter = Field("", description="The 3' adapter. Leave it out for trimmed reads.")
    after_adapter: Flank = Field("", description="A UMI behind the adapter, such as `12U`.")

    @model_validator(mode="after")
    def umi_can_be_read(self) -> Self:
        if self.after_adapter and not self.adapter:
            raise ValueError("`after_adapter` needs an `adapter`")
        if self.umi_length > MAX_UMI:
            raise ValueError(f"a UMI may have at most {MAX_UMI} bases")
        return self

    @property
    def umi_length(self) -> int:
        return (self.before_insert + self.after_insert + self.after_adapter).count("U")

    def __str__(self) -> str:
        before, after, behind = map(_abbreviated, (self.before_insert, self.after_insert, self.after_adapter))
        return " ".join(filter(None, [before, "insert", after, self.adapter, behind]))


def _preset(**parts: str) -> Layout:
    # Not validated, so that importing this module builds no schema.
    return Layout.model_construct(None, **parts)


# Where kits share a layout, `auto` reports the first.
KITS = {
    "truseq": _preset(adapter=TRUSEQ_ADAPTER),
    "lexogen": _preset(adapter=TRUSEQ_ADAPTER),
    "nextflex_v4": _preset(adapter=TRUSEQ_ADAPTER),
    "nextflex_v3": _preset(before_insert="NNNN", after_insert="NNNN", adapter=TRUSEQ_ADAPTER),
    "realseq": _preset(before_insert="N", adapter=TRUSEQ_ADAPTER),
    "nebnext": _preset(adapter=NEBNEXT_ADAPTER),
    "qiaseq": _preset(adapter=QIASEQ_ADAPTER, after_adapter="U" * 12),
    "smarter": _preset(before_insert="NNN", adapter=POLY_A),
    "cats": _preset(before_insert="NNN", adapter=POLY_A),
    "dplex": _preset(before_insert="U" * 12 + "NNNN", adapter=POLY_A),
    "bgi": _preset(adapter=BGI_ADAPTER),
    "mgi": _preset(adapter=BGI_ADAPTER),
    "trimmed": _preset(),
}


def kit_name(layout: Layout) -> str:
    """The first preset with this layout, or `custom`. A fixed base in a flank is dropped like any other."""

    def shape(kit: Layout) -> list[str]:
        flanks = (kit.before_insert, kit.after_insert, kit.after_adapter)
        return [kit.adapter, *(re.sub("[ACGT]", "N", flank) for flank in flanks)]

    return next((name for name, kit in KITS.items() if shape(kit) == shape(layout)), "custom")
