"""What decides a fitted model, and how it is used. Each field of ModelSettings is a top-level key."""

from typing import Literal, Self

from pydantic import Field, model_validator

from exmark.preprocessing.settings import PreprocessingSettings
from exmark.section import Labels, Section
from exmark.selection.settings import SelectionSettings

BatchRule = Literal["new", "known", "adapt"]


class Assayable(Section):
    """Keeps the panel to what an assay can measure."""

    min_cpm: float = Field(0, ge=0, description="The least median counts per million, in the class that has most.")
    classes: Labels = Field((), description="The RNA classes to take markers from, such as `miRNA`. By default, all.")


class ModelSettings(PreprocessingSettings):
    adjust: Labels = Field(
        (),
        description="Sheet columns, such as age or CEA, that the markers must add to. The locked model holds them too.",
    )
    assayable: Assayable | None = Field(
        None, description="Choose markers only among these. The report shows what that costs in AUC."
    )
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
    controls: Labels = Field(
        (),
        description="Local controls on which to set the threshold anew: sample IDs, or a group of their own in the "
        "sheet. No validation counts them.",
    )
    specificity: float = Field(0.9, gt=0, lt=1, description="With `controls`: the share of controls to be cleared.")
    references: Labels = Field(
        (), description="For Ct values and a sequencing model: the reference RNAs. By default, the mean of all targets."
    )
