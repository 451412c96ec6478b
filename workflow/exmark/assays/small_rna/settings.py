"""Matching, mapping order, counting and peaks."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from exmark.section import HomePath, Label, Labels, Section

Share = Annotated[float, Field(ge=0, le=1)]

# Columns of the libraries' QC table that are tested against the outcome.
CONFOUNDERS = ("masked_share",)

# The settings that decide a library's hits. Changing any other does not match the libraries again.
MATCHING_KEYS = {"mismatches", "untemplated", "max_places", "max_chance"}
GENOME_KEYS = {"mismatches", "max_chance", "genome_min_length", "genome_max_places"}


class MappingSettings(Section):
    mismatches: int = Field(1, ge=0, le=3, description="Mismatches allowed in a read. More brings mostly chance hits.")
    max_chance: Share = Field(0.005, description="The chance with which a random read may hit. 1 allows every hit.")
    untemplated: int = Field(3, ge=0, le=3, description="The longest tail on a miRNA.")
    max_places: int = Field(
        200,
        ge=1,
        le=10_000,
        description="A read with more places is a repeat. Classes under 2 Mb allow 25 times as many.",
    )
    order: Literal["auto", "exseek", "excerpt"] | tuple[Label, ...] = Field(
        "auto", description="Or a fixed order: `exseek`, `excerpt` or a list of classes."
    )
    first: Labels = Field(("spikein", "univec", "rRNA"), description="Classes pinned to the start of the order.")
    last: Labels = Field((), description="Classes pinned to the end of the order.")
    shares: dict[Label, tuple[Share, Share]] = Field(
        {},
        description="Expected shares of mapped reads, as in `{piRNA: [0, 0.05]}`. `auto` takes the best order within "
        "them.",
    )
    genome: HomePath | None = Field(
        None, description="A genome FASTA file or bowtie index, for reads that hit no class."
    )
    genome_min_length: int = Field(18, ge=12, description="Shorter reads skip the genome.")
    genome_max_places: int = Field(20, ge=1, le=1000, description="A read with more places counts for no peak.")
    index_folder: HomePath | None = Field(
        None, description="Where indexes are kept. By default, `exmark` in `$XDG_CACHE_HOME` or `~/.cache`."
    )
    tracks: bool = Field(False, description="Write tracks for IGV.")

    @model_validator(mode="before")
    @classmethod
    def order_by_name_or_list(cls, given: Any) -> Any:
        if isinstance(given, dict) and isinstance(order := given.get("order"), str):
            if order.lower() not in ("auto", "exseek", "excerpt"):
                raise ValueError(f"order {order!r} is not auto, exseek, excerpt or a list such as [rRNA, miRNA, tRNA]")
            return {**given, "order": order.lower()}
        return given

    @model_validator(mode="after")
    def ranges_run_upwards(self) -> Self:
        for name, (lowest, highest) in self.shares.items():
            if lowest > highest:
                raise ValueError(f"the share of {name} is given as [{lowest}, {highest}]; put the lower bound first")
        return self


class CountingSettings(Section):
    isomirs: bool = Field(False, description="Also write `matrices/isomirs.tsv`.")
    isomir_min_reads: int = Field(10, ge=1, description="Reads that an isomiR needs in the cohort.")
    distinct_share: Share = Field(
        0.05,
        description="The share of its reads that a gene copy must win to be a feature. Raise it for fewer features.",
    )


class PeakSettings(Section):
    skip_classes: Labels = Field(("univec", "rRNA"), description="Classes in which no peaks are called.")
    fold: float = Field(2.0, ge=1, description="The least ratio to the local background.")
    min_reads: int = Field(2, ge=1, description="Reads above background with which a sample supports a peak.")
    recurrence: Share = Field(
        0.05, description="The share of samples that must support a peak. Keep it below your smallest group's."
    )
