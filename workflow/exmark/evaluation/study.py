"""A contrast's counts and labels as arrays."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from exmark.cohort.cohort import Cohort
from exmark.cohort.tables.sheet import Sample
from exmark.evaluation.concordance import Floats, Indices
from exmark.evaluation.design import Design
from exmark.preprocessing.design import design_matrix


@dataclass(frozen=True)
class Study:
    """`counts` is samples by features, and `y` is 0..k-1 for classes or float for a continuous outcome."""

    counts: pd.DataFrame
    feature_classes: Mapping[str, str]
    y: NDArray[Any]
    batches: NDArray[np.str_]
    subjects: NDArray[np.str_]
    protected: Floats | None = None

    @classmethod
    def of(cls, design: Design, cohort: Cohort) -> Self:
        members = design.members
        protected = list(members[0].protected) if members else []
        samples = [Sample(member.name, values=member.protected) for member in members]
        return cls(
            cohort.counts.loc[[member.name for member in members]],
            dict(zip(cohort.features.index, cohort.features["class"], strict=True)),
            np.array([member.target for member in members], float if design.kind == "continuous" else np.intp),
            np.array([member.batch for member in members], str),
            np.array([member.subject for member in members], str),
            design_matrix(samples, protected) if protected else None,
        )

    @property
    def continuous(self) -> bool:
        return self.y.dtype.kind == "f"

    @property
    def identities(self) -> set[str]:
        """Every name by which another task could know these samples or their subjects."""
        return {*self.subjects.tolist(), *self.counts.index}

    def subset(self, rows: Indices) -> Self:
        return replace(
            self,
            counts=self.counts.iloc[rows],
            y=self.y[rows],
            batches=self.batches[rows],
            subjects=self.subjects[rows],
            protected=None if self.protected is None else self.protected[rows],
        )

    def rows_apart_from(self, identities: Collection[str]) -> Indices:
        """The rows of the subjects that go by none of these names."""
        named = np.isin(self.subjects, list(identities)) | self.counts.index.isin(identities)
        return np.flatnonzero(~np.isin(self.subjects, self.subjects[named]))
