"""Whether the count matrix and the QC overrides fit the sample sheet."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from exmark.cohort.tables.names import with_nearest
from exmark.cohort.tables.sheet import Sheet
from exmark.model.file import read_model, takes_counts

if TYPE_CHECKING:
    from exmark.config.schema import Config

MOST_CELLS_CHECKED = 10_000_000  # a larger matrix's numbers are left to the first job, so that checks take seconds


def takes_normalized(config: "Config") -> bool:
    """Whether the matrix may hold values other than counts: the config says so or, when predicting, the model."""
    if config.predict:
        return not takes_counts(read_model(config.predict.model))
    return config.already_normalized


def problems(config: "Config", sheet: Sheet) -> Iterator[str]:
    for key, names in (("exclude", config.qc.exclude), ("keep", config.qc.keep)):
        if unknown := sorted(set(names) - set(sheet.names)):
            yield f"'qc.{key}' names {with_nearest(unknown, sheet.names)}, which {sheet.path} does not list."
    if config.counts:
        from exmark.cohort.tables.matrix_index import index_matrix
        from exmark.cohort.tables.matrix_values import read_values

        index = index_matrix(config.counts, sheet.names, sample_columns=sheet.columns)
        if len(index.samples) * len(index.features) <= MOST_CELLS_CHECKED:
            read_values(index, takes_normalized(config))
