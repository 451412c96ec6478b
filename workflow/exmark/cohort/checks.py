"""Whether the count matrix and the QC overrides fit the sample sheet."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from exmark.cohort.tables.names import with_nearest
from exmark.cohort.tables.sheet import Sheet
from exmark.model.file import read_model, takes_counts

if TYPE_CHECKING:
    from exmark.cohort.tables.matrix import Matrix
    from exmark.config.schema import Config


def takes_normalized(config: "Config") -> bool:
    """Whether the matrix may hold values other than counts: the config says so or, when predicting, the model."""
    if config.predict:
        return not takes_counts(read_model(config.predict.model))
    return config.already_normalized


def configured_matrix(config: "Config", sheet: Sheet) -> "Matrix":
    from exmark.cohort.tables.matrix import read_matrix

    assert config.counts
    values = config.values or ("normalized" if takes_normalized(config) else "counts")
    return read_matrix(
        config.counts, sheet.names, values=values, format=config.counts_format, sample_columns=sheet.cells
    )


def problems(config: "Config", sheet: Sheet) -> Iterator[str]:
    for key, names in (("exclude", config.qc.exclude), ("keep", config.qc.keep)):
        if unknown := sorted(set(names) - set(sheet.names)):
            yield f"'qc.{key}' names {with_nearest(unknown, sheet.names)}, which {sheet.path} does not list."
    if config.counts:
        configured_matrix(config, sheet)
