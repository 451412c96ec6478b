"""Build the cohort from a user's count matrix, or from the matrices that counting wrote."""

from collections.abc import Collection, Sequence
from pathlib import Path

import pandas as pd

from exmark.cohort.cohort import Cohort
from exmark.cohort.tables.features import FEATURE_COLUMNS, describe_features
from exmark.cohort.tables.matrix import read_indexed
from exmark.cohort.tables.matrix_index import index_matrix
from exmark.cohort.tables.results import read_result_matrix


def cohort_from_counts(
    path: Path, samples: Sequence[str], *, normalized: bool = False, sample_columns: Collection[str] = ()
) -> Cohort:
    index = index_matrix(path, samples, sample_columns=sample_columns)
    counts = read_indexed(index, normalized)
    return Cohort(counts, pd.DataFrame(describe_features(index), index=counts.columns))


def cohort_from_reads(matrix: Path, features: Path) -> Cohort:
    counts = read_result_matrix(matrix)
    known = pd.read_csv(features, sep="\t", dtype=str, na_filter=False).drop_duplicates("feature").set_index("feature")
    columns = list(dict.fromkeys([*FEATURE_COLUMNS, *known.columns]))
    return Cohort(counts, known.reindex(index=counts.columns, columns=columns, fill_value=""))
