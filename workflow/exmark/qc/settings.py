"""Sample quality control."""

from typing import Self

from pydantic import Field, model_validator

from exmark.section import Labels, Section


class QcSettings(Section):
    exclude: Labels = Field(default=(), description="Samples to leave out of modelling.")
    keep: Labels = Field((), description="Samples to model even if they fail QC.")
    automatic: bool = Field(
        default=True, description="Exclude failed libraries. `false` only warns, unless they are empty."
    )
    failed_depth: float = Field(
        default=0.05, ge=0, lt=1, description="The share of the median depth under which a library may fail."
    )
    warn_depth: float = Field(default=100_000, ge=0, description="Warn under this many counted reads.")
    warn_haemolysis: float = Field(default=1.9, description="Warn from this haemolysis score.")

    @model_validator(mode="after")
    def overrides_agree(self) -> Self:
        if both := sorted(set(self.exclude) & set(self.keep)):
            raise ValueError(f"sample {both[0]!r} is under both 'exclude' and 'keep'")
        return self
