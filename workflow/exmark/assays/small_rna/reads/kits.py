"""Where the insert lies in a read, and the library kits known by name."""

import re
from typing import Self

from pydantic import Field, model_validator

from exmark.assays.reads.layout import (
    BGI_ADAPTER,
    MAX_UMI,
    NEBNEXT_ADAPTER,
    POLY_A,
    QIASEQ_ADAPTER,
    TRUSEQ_ADAPTER,
    Adapter,
    Flank,
    abbreviated,
)
from exmark.section import Section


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
        before, after, behind = map(abbreviated, (self.before_insert, self.after_insert, self.after_adapter))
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
