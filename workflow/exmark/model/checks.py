"""Whether the model named under `predict` can score this cohort."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from exmark.cohort.checks import column_problems
from exmark.cohort.cohort import Cohort
from exmark.model.file import read_model

if TYPE_CHECKING:
    from exmark.config.schema import Config


def _assay_of(definition: dict[str, Any]) -> str:
    """A definition of microbes holds that of their host."""
    return definition.get("host", definition).get("assay", "small_rna")


def problems(config: "Config", cohort: Cohort) -> Iterator[str]:
    if not config.predict:
        return
    model = read_model(config.predict.model)
    adjust = [column for step in model["steps"] if step["role"] == "adjust" for column in step["options"]["columns"]]
    yield from column_problems("The model's clinical columns", adjust, cohort.samples.assign(group=""))
    if config.predict.against:
        read_model(config.predict.against)
    if config.reference and model["feature_definition"] is None:
        yield (
            f"{config.predict.model} was trained on a count matrix, so exmark does not know how its features were "
            "counted; count the new reads in the same way and give them as 'counts'."
        )
    elif config.reference and (assay := _assay_of(model["feature_definition"])) != config.assay:
        yield f"{config.predict.model} was trained on {assay} libraries; set 'assay: {assay}' and give their reference."
    elif config.reference and model["matrix"] != config.features:
        yield (
            f"{config.predict.model} was trained on the {model['matrix']} matrix, whose counts differ from those of "
            f"{config.features}; set 'features: {model['matrix']}'."
        )
