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
    mismatches: int = Field(
        1, ge=0, le=3, description="Mismatches allowed in a read. More finds few true reads and many chance hits."
    )
    max_chance: Share = Field(
        0.005,
        description="The chance with which a random read may hit the reference. To stay below it, short reads are "
        "allowed no mismatch in large classes, and the shortest no hit at all. 1 allows every hit.",
    )
    untemplated: int = Field(
        3, ge=0, le=3, description="3' bases of a miRNA read that may differ from its precursor, besides mismatches."
    )
    max_places: int = Field(
        200,
        ge=1,
        le=10_000,
        description="A read that fits more places than this equally well in a class of over 2 Mb is a repeat: it "
        "counts for the class but for no transcript or peak. Smaller classes, whose genes have many copies, allow 25 "
        "times as many. Raise it if your genes have more isoforms than this.",
    )
    order: Literal["auto", "exseek", "excerpt"] | tuple[Label, ...] = Field(
        "auto",
        description="With `auto`, a read goes to the class that it fits best and that the cohort's other reads "
        "support; the order that best fits the reads settles the rest. With `exseek`, `excerpt` or a list of classes, "
        "it goes to the first class that it hits. Classes left out of a list come after it, except those in `first`.",
    )
    first: Labels = Field(
        ("spikein", "univec", "rRNA"), description="Classes pinned to the start of the order: spike-ins, contaminants."
    )
    last: Labels = Field((), description="Classes pinned to the end of the order.")
    shares: dict[Label, tuple[Share, Share]] = Field(
        {},
        description="The range in which a class's share of the mapped reads is expected, as `{piRNA: [0, 0.05]}`. "
        "`auto` takes the best order within the ranges, or warns and takes the nearest.",
    )
    genome: HomePath | None = Field(
        None,
        description="A genome FASTA file, or the prefix of its bowtie index. Reads that hit no class are then mapped "
        "to it and give stranded genomic peaks. Needs `bowtie`.",
    )
    genome_min_length: int = Field(
        18, ge=12, description="Shorter reads are not mapped to the genome, where they would fit by chance."
    )
    genome_max_places: int = Field(
        20, ge=1, le=1000, description="A read that fits more places in the genome counts for no peak."
    )
    index_folder: HomePath | None = Field(
        None,
        description="Where indexes are kept and shared between cohorts; by default `exmark` in `$XDG_CACHE_HOME` or "
        "`~/.cache`. On a cluster, every node should see it.",
    )
    tracks: bool = Field(False, description="Write an indexed BAM file and coverage tracks per sample, for IGV.")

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
    isomirs: bool = Field(False, description="Also write `matrices/isomirs.tsv`, a row per distinct miRNA sequence.")
    isomir_min_reads: int = Field(10, ge=1, description="Reads that an isomiR needs in the whole cohort to get a row.")
    distinct_share: Share = Field(
        0.05,
        description="An isoform or gene copy is a feature of its own when at least this share of the reads that fit "
        "it fit no stronger one. Raise it for fewer, less correlated features.",
    )


class PeakSettings(Section):
    skip_classes: Labels = Field(
        ("univec", "rRNA"),
        description="Classes in which no peaks are called. Leave `rRNA` out to study rRNA fragments. Mature miRNAs, "
        "piRNAs and spike-ins are always counted whole.",
    )
    fold: float = Field(2.0, ge=1, description="How many times the local background a peak's reads must reach.")
    min_reads: int = Field(2, ge=1, description="Reads above background with which a sample supports a peak.")
    recurrence: Share = Field(
        0.05,
        description="The share of samples that must support a peak, and at least two where there are two. Keep it "
        "below the share of your smallest group.",
    )
