"""Build the cohort from a user's count matrix, or from the matrices that counting wrote."""

import logging
from collections.abc import Collection, Sequence
from pathlib import Path

import pandas as pd

from exmark.cohort.cohort import Cohort
from exmark.cohort.tables.features import FEATURE_COLUMNS, describe_feature
from exmark.cohort.tables.matrix import read_matrix
from exmark.cohort.tables.results import read_result_matrix
from exmark.cohort.tables.settings import CountsFormat
from exmark.cohort.tables.writing import unescaped


def cohort_from_counts(
    path: Path,
    samples: Sequence[str],
    *,
    normalized: bool = False,
    sample_columns: Collection[str] = (),
    format: CountsFormat | None = None,
) -> Cohort:
    matrix = read_matrix(
        path,
        samples,
        values="normalized" if normalized else "counts",
        format=format or CountsFormat(),
        sample_columns=sample_columns,
    )
    for note in matrix.notes:
        logging.getLogger(__name__).info("%s", note)
    known = matrix.annotations
    features = [
        describe_feature(name, dict(zip(known.columns, cells, strict=True))) for name, *cells in known.itertuples()
    ]
    return Cohort(matrix.values, pd.DataFrame(features, index=known.index))


def cohort_from_reads(matrix: Path, features: Path) -> Cohort:
    counts = read_result_matrix(matrix)
    known = (
        pd.read_csv(features, sep="\t", dtype=str, na_filter=False)
        .map(unescaped)
        .drop_duplicates("feature")
        .set_index("feature")
    )
    columns = list(dict.fromkeys([*FEATURE_COLUMNS, *known.columns]))
    return Cohort(counts, known.reindex(index=counts.columns, columns=columns, fill_value=""))
