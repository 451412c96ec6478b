"""The whole config."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from exmark.assays.small_rna.reads.settings import ReadsSettings
from exmark.assays.small_rna.settings import CountingSettings, MappingSettings, PeakSettings
from exmark.cohort.tables.settings import CountsFormat, SheetColumns, Values
from exmark.evaluation.settings import Contrast, EvaluationSettings
from exmark.preprocessing.settings import DifferentialSettings, PreprocessingSettings
from exmark.qc.settings import QcSettings
from exmark.section import AsTyped, HomePath, Label, Labels, Section
from exmark.selection.settings import SelectionSettings

EXAMPLE_REFERENCE = Path("example/reference")
# Folders under `output` that a contrast's folder must not collide with.
OWN_FOLDERS = (
    *("figures", "logs", "mapping", "matrices", "normalization", "prediction", "provenance", "qc", "tracks", "work"),
    *("replaced", "report.html"),
)


def _usable_as_folder(name: str) -> str:
    if name.lower() in OWN_FOLDERS:
        raise ValueError(f"exmark writes its own {name!r}; give the contrast another name")
    if not name[:1].isalnum() or not all(letter.isalnum() or letter in "_-.+ " for letter in name):
        raise ValueError("a contrast names a folder, so use letters, digits, spaces and _ - . + only")
    if len(name.encode()) > 100:
        raise ValueError("a contrast names a folder and its figures, so keep the name within 100 letters")
    return name


ContrastName = Annotated[Label, AfterValidator(_usable_as_folder)]
UserPath = Annotated[HomePath, AsTyped]


class PredictSettings(Section):
    model: UserPath = Field(description="A `model.json` from an earlier run.")
    batches: Literal["new", "known", "adapt"] = Field(
        "new",
        description="`new`: no batch is taken for a training batch, and each sample scores the same alone or among "
        "others. `known`: a batch that has a training batch's name is that batch. `adapt`: learn each new batch's "
        "shift from its own samples, which needs a class mix like the training set's.",
    )
    absent_is_zero: bool = Field(
        False,
        description="Take a feature that `counts` lacks as having no reads. By default a missing marker stops the run.",
    )


class CohortSettings(Section):
    samples: UserPath = Field(
        description="The sample sheet: columns `sample` and `group`; optionally `fastq`, `batch`, `subject`, `kit`."
    )
    reference: UserPath | None = Field(None, description="To start from reads: a folder of `<class>.fa[.gz]` files.")
    counts: UserPath | None = Field(None, description="To start from a matrix: raw counts, features by samples.")
    values: Values | None = Field(
        None,
        description="What `counts` holds: `counts` (raw reads), `normalized` (such as CPM), `log` or `ct` (qPCR). "
        "Left out, it is raw counts, unless `normalization` is `none`.",
    )
    output: UserPath = Field(Path("results"), description="The folder for results; give each cohort its own.")
    seed: int = Field(0, ge=0, lt=2**31, description="Seeds every split and resample.")
    contrasts: dict[ContrastName, Contrast] = Field({}, description="The comparisons, each under its folder's name.")
    covariates: Labels = Field(
        (), description="Sheet columns to test as confounders, and to measure the panel's gain over."
    )
    features: Literal["combined", "full_length", "peaks", "isomirs"] = Field(
        "combined",
        description="The matrix that selection uses when starting from reads. `combined` holds miRNAs, piRNAs and "
        "peaks, each read counted once.",
    )
    columns: SheetColumns = SheetColumns()
    counts_format: CountsFormat = CountsFormat()
    reads: ReadsSettings = ReadsSettings()
    mapping: MappingSettings = MappingSettings()
    counting: CountingSettings = CountingSettings()
    peaks: PeakSettings = PeakSettings()
    qc: QcSettings = QcSettings()


class Config(DifferentialSettings, PreprocessingSettings, CohortSettings):
    selection: SelectionSettings = SelectionSettings()
    evaluation: EvaluationSettings = EvaluationSettings()
    predict: PredictSettings | None = Field(
        None, description="Score these samples with a locked model, in place of selecting markers."
    )

    @model_validator(mode="after")
    def one_starting_point(self) -> Self:
        if (self.reference is None) == (self.counts is None):
            raise ValueError("give exactly one of 'reference' (to start from reads) and 'counts' (from a matrix)")
        if self.predict and self.contrasts:
            raise ValueError("'predict' scores the model's own contrast, so leave 'contrasts' out")
        if len({name.casefold() for name in self.contrasts}) < len(self.contrasts):
            raise ValueError("two contrasts differ only in letter case, so some disks would give them one folder")
        return self

    @model_validator(mode="after")
    def scaling_suits_the_selector(self) -> Self:
        if "scaling" not in self.model_fields_set:
            object.__setattr__(self, "scaling", self.selection.usual_scaling)
        return self

    @property
    def is_example(self) -> bool:
        """Whether the workflow simulates its own inputs."""
        return self.reference == EXAMPLE_REFERENCE

    @property
    def preprocessing(self) -> PreprocessingSettings:
        return PreprocessingSettings(**{key: getattr(self, key) for key in PreprocessingSettings.model_fields})
