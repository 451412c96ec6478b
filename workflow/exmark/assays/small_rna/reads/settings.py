"""How raw reads become inserts."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from exmark.assays.reads.layout import AUTO, MAX_READ_LENGTH, Adapter
from exmark.assays.small_rna.reads.kits import KITS, Layout
from exmark.cohort.tables.names import heading_key
from exmark.errors import nearest_hint
from exmark.section import Label, Section


def _preset_by_name(given: Any) -> Any:
    if not isinstance(given, str):
        return given
    presets = {heading_key(name): layout for name, layout in {**KITS, AUTO: None}.items()}
    if heading_key(given) not in presets:
        raise ValueError(f"the kit {given!r} is not one of {AUTO}, {', '.join(KITS)}.{nearest_hint(given, KITS)}")
    return presets[heading_key(given)]


class ReadsSettings(Section):
    kit: Label = Field(AUTO, description="The [kit](methods/reads.md#kits) of samples that have none in the sheet.")
    kits: dict[Label, Annotated[Layout | None, BeforeValidator(_preset_by_name)]] = Field(
        {}, description="Your own kits by name: each a layout or a preset."
    )
    adapter: Adapter = Field("", description="The 3' adapter, if known. The rest is still inferred.")
    check_kit: bool = Field(True, description="Stop when the reads contradict a stated kit.")
    min_length: int = Field(16, ge=12, le=MAX_READ_LENGTH, description="Shorter inserts are discarded.")
    max_length: int = Field(MAX_READ_LENGTH, le=MAX_READ_LENGTH, description="Longer inserts are discarded.")
    quality_cutoff: int = Field(20, ge=0, le=60, description="As cutadapt's `-q`. 0 is off.")
    quality_base: Literal["auto", 33, 64] = Field("auto", description="The Phred offset: 33 or 64.")
    poly_g: bool = Field(True, description="Trim ten or more final Gs from reads with no adapter.")
    error_rate: float = Field(0.1, ge=0, le=0.2, description="As cutadapt's `-e`.")
    min_overlap: int = Field(3, ge=1, description="As cutadapt's `-O`.")
    require_adapter: bool = Field(False, description="Discard untrimmed reads that have no adapter.")
    deduplicate: bool = Field(True, description="Count each insert and UMI once.")
    correct_umis: bool = Field(True, description="Allow for misread, shared and cut-off UMIs. `false` overcounts.")
    umis_in_names: bool = Field(True, description="Use a UMI in the read's name if the kit has none.")

    @model_validator(mode="after")
    def consistent(self) -> Self:
        if self.max_length < self.min_length:
            raise ValueError("`max_length` is below `min_length`")
        if self.layout() and self.adapter:
            raise ValueError("give `kit` or `adapter`, not both; a kit of your own goes under `kits`")
        return self

    def layout(self) -> Layout | None:
        """The kit's layout; None means infer it. Raises ValueError for an unknown name."""
        own = {heading_key(name): layout for name, layout in self.kits.items()}
        return own[heading_key(self.kit)] if heading_key(self.kit) in own else _preset_by_name(self.kit)

    def for_any_kit(self) -> dict[str, Any]:
        """The settings that shape the counts, as opposed to those that describe a library."""
        return self.model_dump(mode="json", exclude={"kit", "kits", "adapter", "check_kit", "quality_base"})

    def for_sample(self, kit: str) -> Self:
        """Only what bears on a sample with this `kit` cell, so that a kit added for others does not trim it again."""
        kit = kit or self.kit
        own = {name: layout for name, layout in self.kits.items() if heading_key(name) == heading_key(kit)}
        narrowed = self.model_copy(update={"kit": kit, "kits": own})
        return narrowed.model_copy(update={"adapter": ""}) if narrowed.layout() else narrowed
