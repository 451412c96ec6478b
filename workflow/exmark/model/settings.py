"""What decides a fitted model, and how it is used. Each field of ModelSettings is a top-level key."""

from typing import Literal, Self

from pydantic import Field, model_validator

from exmark.preprocessing.settings import PreprocessingSettings
from exmark.section import Section
from exmark.selection.settings import SelectionSettings

BatchRule = Literal["new", "known", "adapt"]


class ModelSettings(PreprocessingSettings):
    selection: SelectionSettings = SelectionSettings()
    seed: int = Field(0, ge=0, lt=2**31, description="Seeds every split and resample.")

    @model_validator(mode="after")
    def scaling_suits_the_selector(self) -> Self:
        if "scaling" not in self.model_fields_set:
            object.__setattr__(self, "scaling", self.selection.usual_scaling)
        return self


class ScoringSettings(Section):
    batches: BatchRule = Field(
        "new",
        description="`new`: no batch is taken for a training batch, and each sample scores the same alone or among "
        "others. `known`: a batch that has a training batch's name is that batch. `adapt`: learn each new batch's "
        "shift from its own samples, which needs a class mix like the training set's.",
    )
    absent_is_zero: bool = Field(
        False,
        description="Take a feature that `counts` lacks as having no reads. By default a missing marker stops the run.",
    )
