"""Other contrasts and earlier cohorts that a selector may learn from. A held-out subject leaves them all."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from exmark.cohort.cohort import Cohort
from exmark.cohort.tables.features import describe_feature
from exmark.cohort.tables.matrix import read_matrix
from exmark.cohort.tables.settings import SheetColumns
from exmark.evaluation.earlier import earlier_design, earlier_sheet
from exmark.evaluation.pipeline import Recipe
from exmark.evaluation.study import Study
from exmark.selection.base import RelatedTask
from exmark.selection.settings import PriorCohort


@dataclass
class RelatedStudy:
    study: Study
    recipe: Recipe
    _whole: RelatedTask | None = field(default=None, repr=False)

    def without(self, identities: Collection[str]) -> RelatedTask | None:
        """Preprocessed afresh from the remaining subjects. None if they no longer make a task."""
        rows = self.study.rows_apart_from(identities)
        if len(rows) < len(self.study.y):
            return self._task(self.study.subset(rows))
        self._whole = self._whole or self._task(self.study)
        return self._whole

    def _task(self, study: Study) -> RelatedTask | None:
        if len(set(study.y)) < 2 + study.continuous:
            return None
        return RelatedTask(self.recipe.preprocess(study)[1], study.y, study.subjects)


def tasks_without(related: Sequence[RelatedStudy], identities: Collection[str]) -> list[RelatedTask]:
    return [task for source in related if (task := source.without(identities)) is not None]


def earlier_study(source: PriorCohort, columns: SheetColumns, *, normalized: bool) -> Study:
    """An earlier cohort has had no QC, so only its empty libraries are left out."""
    sheet = earlier_sheet(source, columns)
    design = earlier_design(source, sheet)
    names = [member.name for member in design.members]
    counts = read_matrix(
        source.counts, names, values="normalized" if normalized else "counts", sample_columns=sheet.columns
    ).values
    features = pd.DataFrame([describe_feature(name, {}) for name in counts.columns], index=counts.columns)
    study = Study.of(design, Cohort(counts, features))
    return study.subset(np.flatnonzero(study.counts.to_numpy().any(axis=1)))
