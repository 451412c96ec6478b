"""The study's design as batch removal sees it: covariates to protect, and how far batch and class overlap."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from exmark.cohort.tables.columns import covariate_column
from exmark.cohort.tables.sheet import Sample
from exmark.methods import BATCH_REMOVERS, method_class
from exmark.preprocessing.base import Floats
from exmark.preprocessing.batch import class_share_in_batch, outcome_columns
from exmark.preprocessing.settings import AUTO, PreprocessingSettings

NOTABLE_SHARE = 0.1


def design_matrix(samples: Sequence[Sample], covariates: Sequence[str]) -> Floats:
    """Samples by columns: numbers, with the mean for a missing one; an indicator for each category but the first."""
    columns: list[Floats] = [np.empty((len(samples), 0))]
    for covariate in covariates:
        cells = covariate_column(samples, covariate)
        if all(isinstance(cell, str) for cell in cells):
            columns.append(outcome_columns(np.array(cells, dtype=str)))
        else:
            numbers = np.array(cells, dtype=np.float64)
            columns.append(np.nan_to_num(numbers, nan=float(np.nanmean(numbers))))
    return np.column_stack(columns)


def erasure_warning(settings: PreprocessingSettings, y: Any, batch: Any) -> str | None:
    """What uneven batches do to a result under these settings, in plain words; None when they are even enough."""
    share = class_share_in_batch(y, batch)
    if share < NOTABLE_SHARE:
        return None
    method = settings.batch_removal
    start = f"Batch accounts for {share:.0%} of the variation in the labels"
    if method.method != AUTO and (
        not method_class(BATCH_REMOVERS, method.method).uses_batch or method.options.get("protect_class")
    ):
        return f"{start}, and this batch_removal setting can leave batch effects that pass for markers."
    return (
        f"{start}, so removing it also removes about {share:.0%} of every true difference. Fold changes and the AUC "
        "are understated and weak markers may be missed; the same-batch AUC suffers least."
    )
