"""How raw reads become inserts."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from exmark.assays.small_rna.reads.kits import AUTO, KITS, Adapter, Layout
from exmark.errors import nearest_hint
from exmark.section import Label, Section

MAX_READ_LENGTH = 1000


def _plain(name: str) -> str:
    """`NEXTflex v3` and `nextflex_v3` are one name."""
    return re.sub(r"[\W_]", "", name.casefold())


def _preset_by_name(given: Any) -> Any:
    if not isinstance(given, str):
        return given
    presets = {_plain(name): layout for name, layout in {**KITS, AUTO: None}.items()}
    if _plain(given) not in presets:
        raise ValueError(f"the kit {given!r} is not one of {AUTO}, {', '.join(KITS)}.{nearest_hint(given, KITS)}")
    return presets[_plain(given)]


class ReadsSettings(Section):
    kit: Label = Field(
        AUTO,
        description="The kit of samples that have none in the sheet's `kit` column. `auto` infers each sample's "
        f"adapter, flanks and UMI from its reads. Or one of {', '.join(f'`{name}`' for name in KITS)}, or a name "
        "under `kits`. State it when libraries may hold too few known RNAs to show their layout.",
    )
    kits: dict[Label, Annotated[Layout | None, BeforeValidator(_preset_by_name)]] = Field(
        {}, description="Kits of your own by name: each a layout, or the preset (or `auto`) that the name stands for."
    )
    adapter: Adapter = Field(
        "", description="The 3' adapter of samples whose kit is `auto`, if you know it. The rest is still inferred."
    )
    check_kit: bool = Field(
        True, description="Stop when the reads contradict a stated kit or adapter. Turn off only to overrule the reads."
    )
    min_length: int = Field(
        16, ge=12, le=MAX_READ_LENGTH, description="Shorter inserts are discarded; below 16 many match by chance."
    )
    max_length: int = Field(MAX_READ_LENGTH, le=MAX_READ_LENGTH, description="Longer inserts are discarded.")
    quality_cutoff: int = Field(
        20, ge=0, le=60, description="Trim the 3' end below this Phred quality, as cutadapt's `-q` does. 0 is off."
    )
    quality_base: Literal["auto", 33, 64] = Field(
        "auto",
        description="The qualities' encoding. `auto` recognises the Phred+64 of Illumina files from before 2011.",
    )
    poly_g: bool = Field(
        True, description="Trim ten or more final Gs, a two-colour machine's dark cycles, from reads with no adapter."
    )
    error_rate: float = Field(0.1, ge=0, le=0.2, description="Errors allowed per adapter base, as cutadapt's `-e`.")
    min_overlap: int = Field(
        3, ge=1, description="The fewest adapter bases that are trimmed at a read's end, as cutadapt's `-O`."
    )
    require_adapter: bool = Field(
        False, description="Discard reads with no adapter, whose true 3' end is unknown. Ignored for trimmed reads."
    )
    deduplicate: bool = Field(True, description="Count reads that share both insert and UMI once.")
    correct_umis: bool = Field(
        True,
        description="Allow for misread bases and for molecules that share a UMI, and keep reads whose UMI is cut off. "
        "`false` counts distinct pairs of insert and UMI, as version 0.1.0 did, which overcounts.",
    )
    umis_in_names: bool = Field(True, description="Use a UMI at the end of the reads' names if the kit has none.")

    @model_validator(mode="after")
    def consistent(self) -> Self:
        if self.max_length < self.min_length:
            raise ValueError("`max_length` is below `min_length`")
        if self.layout() and self.adapter:
            raise ValueError("give `kit` or `adapter`, not both; a kit of your own goes under `kits`")
        return self

    def layout(self) -> Layout | None:
        """The kit's layout; None means infer it. Raises ValueError for an unknown name."""
        own = {_plain(name): layout for name, layout in self.kits.items()}
        return own[_plain(self.kit)] if _plain(self.kit) in own else _preset_by_name(self.kit)

    def for_any_kit(self) -> dict[str, Any]:
        """The settings that shape the counts, as opposed to those that describe a library."""
        return self.model_dump(mode="json", exclude={"kit", "kits", "adapter", "check_kit", "quality_base"})

    def for_sample(self, kit: str) -> Self:
        """Only what bears on a sample with this `kit` cell, so that a kit added for others does not trim it again."""
        kit = kit or self.kit
        own = {name: layout for name, layout in self.kits.items() if _plain(name) == _plain(kit)}
        narrowed = self.model_copy(update={"kit": kit, "kits": own})
        return narrowed.model_copy(update={"adapter": ""}) if narrowed.layout() else narrowed
