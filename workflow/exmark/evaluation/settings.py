"""How a panel's performance is estimated. Each field of DiscoverySettings is a top-level key."""

from typing import Annotated

from pydantic import Field, PositiveFloat

from exmark.cohort.outcomes.metrics import Use
from exmark.cohort.tables.settings import SheetColumns
from exmark.model.settings import ModelSettings
from exmark.section import FileName, Labels, OneOrMany, Section


class EvaluationSettings(Section):
    folds: int = Field(
        5, ge=2, le=50, description="Outer cross-validation folds. Every class needs at least this many subjects."
    )
    repeats: int = Field(
        3, ge=1, le=100, description="Times the folds are redrawn. More repeats steady the AUC of a small cohort."
    )
    leave_one_batch_out: bool = Field(
        True, description="Also score each batch with a panel found without it. This costs one fit a batch."
    )
    permutations: int = Field(
        0,
        ge=0,
        le=10_000,
        description="Times the whole nested evaluation is repeated with labels shuffled within batches, for a "
        "p-value. The smallest p-value is 1 / (permutations + 1), so use 99 or more.",
    )
    specificity: float | None = Field(
        None,
        gt=0,
        lt=1,
        description="Set the decision threshold to reach this specificity on out-of-fold scores, such as 0.95 for "
        "screening. By default it is the cohort's share of cases, which weighs both classes alike.",
    )
    prevalence: float | None = Field(
        None,
        gt=0,
        lt=1,
        description="The share of cases among those who would be tested, for predictive values and the decision curve. "
        "By default it is the cohort's, which flatters a screening test.",
    )
    times: Annotated[tuple[PositiveFloat, ...], OneOrMany] = Field(
        (), description="For a censored time: the times at which to give the AUC. By default, the median event's."
    )
    qpcr_references: int = Field(3, ge=1, le=20, description="How many reference RNAs to suggest for a qPCR assay.")
    fits_per_job: int | None = Field(
        None,
        ge=1,
        description="Pipeline fits in one job; results do not depend on it. By default, fewer for larger cohorts. "
        "Set it to 1 to spread a slow selector over many cores or cluster nodes.",
    )

    @property
    def use(self) -> Use:
        return Use(self.prevalence, self.times)


class DiscoverySettings(ModelSettings):
    evaluation: EvaluationSettings = EvaluationSettings()
    covariates: Labels = Field(
        (), description="Sheet columns to test as confounders, and to measure the panel's gain over."
    )
    subgroups: Labels = Field(
        (), description="Sheet columns, such as stage or sex, to give the AUC by. Numbers are split at their median."
    )
    panels: dict[FileName, Annotated[Labels, Field(min_length=1)]] = Field(
        {},
        description="Panels to evaluate and lock exactly as named, as in `{published: [hsa-miR-21-5p, "
        "hsa-miR-16-5p]}`.",
    )
    columns: SheetColumns = SheetColumns()
