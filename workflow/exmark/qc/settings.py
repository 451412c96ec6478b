"""Sample quality control."""

from typing import Self

from pydantic import Field, model_validator

from exmark.section import Labels, Section


class QcSettings(Section):
    exclude: Labels = Field(
        default=(),
        description="Samples to leave out of modelling whatever QC finds. Decide before you see the results.",
    )
    keep: Labels = Field((), description="Samples to model even if QC would exclude them. An empty library cannot be.")
    automatic: bool = Field(
        default=True,
        description="Exclude failed libraries. With `false` they only get a warning, unless they are empty.",
    )
    failed_depth: float = Field(
        default=0.05,
        ge=0,
        lt=1,
        description="A library under this share of the cohort's median depth has failed if it also lacks a fifth of "
        "the cohort's most abundant features. Raise it to be stricter.",
    )
    warn_depth: float = Field(
        default=100_000,
        ge=0,
        description="Warn under this many counted reads. The default is exceRpt's; 0 turns it off.",
    )
    warn_haemolysis: float = Field(
        default=1.9, description="Warn from this haemolysis score. The default is DraculR's, for human plasma."
    )

    @model_validator(mode="after")
    def overrides_agree(self) -> Self:
        if both := sorted(set(self.exclude) & set(self.keep)):
            raise ValueError(f"sample {both[0]!r} is under both 'exclude' and 'keep'")
        return self
