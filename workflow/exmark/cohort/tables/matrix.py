"""Read a count matrix as any common tool or spreadsheet saves it.

pandas' reader is not used: it cannot name the cell at fault, nor tell `1,234` from `1,5`.
"""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from exmark.cohort.tables.features import FEATURE_COLUMNS, _annotations
from exmark.cohort.tables.matrix_index import MatrixIndex, index_matrix
from exmark.cohort.tables.matrix_values import read_values
from exmark.cohort.tables.settings import CountsFormat, Values

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Matrix:
    """Values as samples by features, what the file says of each feature, and what was set aside."""

    values: pd.DataFrame
    annotations: pd.DataFrame
    notes: list[str]


def read_matrix(
    path: Path,
    samples: Sequence[str] | None = None,
    *,
    values: Values = "counts",
    format: CountsFormat = CountsFormat(),  # noqa: B008
    features: Collection[str] = (),
    sample_columns: Collection[str] = (),
) -> Matrix:
    """Read a matrix, whichever way round the file has it."""
    index = index_matrix(path, samples, features, sample_columns)
    frame = read_indexed(index, values != "counts")
    known = _annotations(index)
    rows = [known.get(at, {}) for at in index.features.values()]
    annotations = pd.DataFrame(rows, index=frame.columns, columns=list(FEATURE_COLUMNS)).fillna("").astype(str)
    return Matrix(frame, annotations, index.notes)


def read_counts(
    path: Path,
    samples: Sequence[str] | None = None,
    *,
    normalized: bool = False,
    features: Collection[str] = (),
    sample_columns: Collection[str] = (),
) -> pd.DataFrame:
    """Counts as floats, samples by features, whichever way round the file has them.

    Given `samples`, exactly those are returned, in that order and spelling. Without them, any
    known `features` help to tell which way round the table is. `sample_columns` are headings that
    describe samples and so are never features. `normalized` allows negative and log values.
    """
    return read_indexed(index_matrix(path, samples, features, sample_columns), normalized)


def read_indexed(index: MatrixIndex, normalized: bool = False) -> pd.DataFrame:
    """The numbers of a table whose samples and features have been located."""
    for note in index.notes:
        logger.info("%s", note)
    values = read_values(index, normalized)
    return pd.DataFrame(
        values if index.layout.samples_in_rows else values.T,
        index=pd.Index(list(index.samples), name="sample"),
        columns=pd.Index(list(index.features), name="feature"),
        copy=False,
    )
