"""Whether the model named under `predict` can score this cohort."""

from collections.abc import Iterator

from exmark.config.schema import Config
from exmark.model.file import read_model
from exmark.tables.sheet import Sheet


def problems(config: Config, sheet: Sheet) -> Iterator[str]:
    if config.predict and read_model(config.predict.model)["feature_definition"] is None and config.reference:
        yield (
            f"{config.predict.model} was trained on a count matrix, so exmark does not know how its features were "
            "counted; count the new reads in the same way and give them as 'counts'."
        )
