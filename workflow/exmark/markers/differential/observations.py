"""A contrast as independent observations in blocks, which is what every differential test is given."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from exmark.cohort.cohort import Cohort
from exmark.errors import UserError
from exmark.evaluation.design import Design
from exmark.preprocessing.base import Floats, Indices
from exmark.preprocessing.batch import BatchFit
from exmark.preprocessing.settings import PreprocessingSettings
from exmark.preprocessing.steps import filter_step


@dataclass(frozen=True)
class Observations:
    """Classes are compared within `blocks` only, so no batch difference can pass for a class difference."""

    counts: pd.DataFrame  # filtered; observations by features
    y: NDArray[Any]
    outcome: Floats  # an indicator for each class but the control, or the continuous outcome
    labels: list[str]  # of the outcome's columns
    blocks: Indices
    scope: str
    feature_classes: dict[str, str]

    @classmethod
    def of(cls, design: Design, cohort: Cohort, settings: PreprocessingSettings) -> Self:
        members = pd.DataFrame(
            [(member.name, member.target, member.batch, member.subject) for member in design.members],
            columns=["name", "target", "batch", "subject"],
        )
        if members["target"].nunique() < max(2, len(design.labels)) or not cohort.counts.shape[1]:
            raise UserError("A class has no sample with counts that passed QC.")
        if design.batch_is_class:
            raise UserError("No batch holds more than one class.")
        members, keys = _blocked(members, continuous=design.kind == "continuous")
        # A subject's samples of one class are not independent, so they are pooled.
        units = members.groupby(["subject", "target", "batch"], sort=False)
        counts = cohort.counts.loc[members["name"]]
        if units.ngroups < len(members):
            pooled = counts.groupby(units.ngroup().to_numpy())
            counts = pooled.mean() if settings.already_normalized else pooled.sum()
        members = units.head(1)

        classes = dict(zip(cohort.features.index, cohort.features["class"], strict=True))
        if design.kind == "continuous":
            y = members["target"].to_numpy(float)
            outcome, labels = y[:, None], design.labels
        else:
            y = members["target"].to_numpy(np.intp)
            outcome, labels = (y[:, None] == np.arange(1, len(design.labels))).astype(float), design.labels[1:]
        blocks = np.asarray(members.groupby(keys).ngroup(), dtype=np.intp)
        scope = " within subjects" if "subject" in keys else " within batches" if blocks.any() else ""
        return cls(filter_step(settings, classes).fit_transform(counts), y, outcome, labels, blocks, scope, classes)

    def linear_fit(self, values: Floats) -> BatchFit:
        return BatchFit.of(values, self.blocks.astype(str), self.outcome)

    def fold_change_columns(self, effects: Floats) -> dict[str, Floats]:
        """`effects` is outcome columns by features. With several classes, the largest comes first, then each."""
        largest = np.take_along_axis(effects, np.nan_to_num(np.abs(effects), nan=-1).argmax(axis=0)[None], axis=0)[0]
        each = zip(self.labels, effects, strict=True) if len(effects) > 1 else ()
        return {"log2_fold_change": largest} | {f"log2_fold_change_{label}": row for label, row in each}


def _blocked(members: pd.DataFrame, *, continuous: bool) -> tuple[pd.DataFrame, list[str]]:
    """The samples to use, and the columns that define a block. A study is paired if most subjects span classes."""
    spans = members.groupby(["subject", "batch"])["target"].nunique() > 1
    paired = spans.groupby("subject").any().mean() > 0.5
    # A subject resequenced in another batch counts once, in the batch that holds most of its samples.
    unit = ["subject"] if paired or continuous else ["subject", "target"]
    size = members.groupby([*unit, "batch"])["target"].transform("nunique" if paired else "size")
    main = members.loc[size.sort_values(ascending=False, kind="stable").index].groupby(unit)["batch"].transform("first")
    members = members[members["batch"] == main.sort_index()]
    if continuous and not paired:
        # Between subjects, one person's visits are one observation, however their outcomes differ.
        members = members.assign(target=members.groupby("subject")["target"].transform("mean"))
    return members, ["subject"] if paired else ["batch"]


def ranked_table(observations: Observations, columns: dict[str, Any], test: str) -> pd.DataFrame:
    table = pd.DataFrame({"feature": observations.counts.columns, **columns, "test": test + observations.scope})
    return table.sort_values("p_value", kind="stable", ignore_index=True)


def untested_table(cohort: Cohort, reason: str) -> pd.DataFrame:
    empty = dict.fromkeys(["mean_log2", "log2_fold_change", "p_value", "fdr"], np.nan)
    return pd.DataFrame({"feature": cohort.counts.columns, **empty, "test": f"Not tested. {reason}"})
