"""Filtering, normalisation, batch removal and scaling. Every field of PreprocessingSettings is a top-level key."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from exmark.cohort.tables.settings import Scale
from exmark.methods import BATCH_REMOVERS, NORMALIZERS
from exmark.section import Method, OneOrMany, Section, one_of

AUTO = "auto"
DEFAULT_MIN_READS = 5.0
USUAL_FRACTION = 0.2
Scaling = Literal["zscore", "pareto", "minmax", "robust", "none"]


def _lower_case(given: Any) -> Any:
    return given.lower() if isinstance(given, str) else given


AnyCase = BeforeValidator(_lower_case)


class FilterSettings(Section):
    min_reads: float | None = Field(
        default=None,
        ge=0,
        description="A feature counts as detected in a sample with this many reads. Left out, it is 5; with "
        "`normalization: none` there are no reads, so any value but zero counts. 0 keeps every feature.",
    )
    min_fraction: float | None = Field(
        default=None,
        ge=0,
        le=1,
        description=f"Keep features detected in this share of the training samples. Left out, it is {USUAL_FRACTION}, "
        "or half the smallest class's share if that is less, so that a marker of a rare class is kept.",
    )


class PreprocessingSettings(Section):
    filter: FilterSettings = FilterSettings()
    normalization: Method = Field(
        default=Method(method="tmm"),
        description="`tmm` suits most cohorts. Others: `cpm`, `cpm_top`, `cpm_without`, `reference` (spike-ins or "
        "reference RNAs), `upper_quartile`, `rle`, `scnorm`, `none` (values already normalised), and `auto`, which "
        "chooses inside each training fold. Options go as `{method: reference, features: [hsa-miR-16-5p]}`.",
    )
    batch_removal: Method = Field(
        default=Method(method="combat"),
        description="`combat` and `limma` remove the sheet's `batch`, and do nothing without one. `ruvs` and `ruvg` "
        "estimate unrecorded variation. Also `none`, and `auto`, which chooses inside each training fold. Options "
        "go as `{method: ruvs, k: 2}`. With several `cohorts`, the default is `limma`.",
    )
    fill_gaps: Literal["auto", "median", "lowest", "none"] = Field(
        default="auto",
        description="What a missing value gets, from the training samples. `auto` gives a missing Ct one cycle past "
        "the "
        "target's `lowest` level, and other values the `median`. Counts have no gaps, and zeros are never filled.",
    )
    log_transform: bool | Literal["auto"] = Field(
        default="auto",
        description="Whether to take log2 after normalising. `auto` does, unless the values are logarithms "
        "already; see `values`.",
    )
    pseudocount: float = Field(
        default=1.0, gt=0, description="Added to counts per million before the logarithm. More damps rare features."
    )
    scaling: Annotated[Scaling, AnyCase] = Field(
        default="zscore",
        description="Puts features on one scale before selection: `zscore` (mean and standard deviation), `pareto` "
        "(the root of the standard deviation, so that variable features weigh more), `minmax` (0 to 1), `robust` "
        "(median and interquartile range) or `none`. Left out, it is `pareto` for the default selector, and "
        "otherwise `zscore`.",
    )

    @field_validator("normalization")
    @classmethod
    def known_normalizer(cls, given: Method) -> Method:
        return _known(given, list(NORMALIZERS))

    @field_validator("batch_removal")
    @classmethod
    def known_batch_remover(cls, given: Method) -> Method:
        return _known(given, list(BATCH_REMOVERS))

    @property
    def already_normalized(self) -> bool:
        return self.normalization.method == "none"

    def for_values(self, values: Scale) -> Self:
        """With what was left to the kind of values settled."""
        settled: dict[str, Any] = {}
        if self.log_transform == "auto":
            settled["log_transform"] = values != "log"
        if self.fill_gaps == "auto":
            settled["fill_gaps"] = {"counts": "none", "ct": "lowest"}.get(values, "median")
        if values == "ct":  # No quantity is zero, and adding to them would shrink a scarce target's fold change.
            settled["pseudocount"] = 1e-12
        return self.model_copy(update=settled)

    @property
    def batch_covariates(self) -> list[str]:
        """The sheet columns whose effect batch removal is to leave in the data."""
        given = self.batch_removal.options.get("covariates") or []
        return [str(name) for name in (given if isinstance(given, list | tuple) else [given])]


def _known(given: Method, names: list[str]) -> Method:
    name = one_of(given.method.lower(), [*names, AUTO])
    if name == AUTO and given.options:
        raise ValueError("'auto' takes no options")
    return given.model_copy(update={"method": name})


class DifferentialSettings(Section):
    """Further top-level keys, which no fitted pipeline depends on."""

    compare_methods: bool = Field(
        default=True,
        description="Score every pair of normaliser and batch remover on this cohort, for the report. With `false`, "
        "only the configured pair is scored.",
    )
    differential: Annotated[tuple[Annotated[Literal["edger", "deseq2", "limma"], AnyCase], ...], OneOrMany] = Field(
        default=(),
        description="Differential expression tables from R, beside the rank-test table that is always written: any "
        "of `edger`, `deseq2` and `limma`.",
    )
    export: Annotated[tuple[Annotated[Literal["normalized", "combat_seq"], AnyCase], ...], OneOrMany] = Field(
        default=(),
        description="Matrices for other tools: `normalized` (log2, batch removed) and `combat_seq` (batch-corrected "
        "counts, from R). They are fitted on all samples, so do not cross-validate on them.",
    )

    @model_validator(mode="after")
    def each_once(self) -> Self:
        if len(set(self.differential)) < len(self.differential):
            raise ValueError("'differential' names a method twice")
        return self
