"""A cohort: its values, what is known of each sample, and what is known of each feature."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from exmark.cohort.tables.settings import Scale
from exmark.cohort.tables.sheet import Sheet

ROLES = ("group", "batch", "subject", "kit")
# Which of several cohorts a sample is from, and whether that is kept for validation.
ORIGIN: dict[str, Any] = {"cohort": "", "reserved": False}
# Ct values are kept as quantities, which double with each cycle before this one.
LAST_CYCLE = 60
LEAST_TOTAL = 1000  # of a sample's values, if they are on a scale like that of reads
# Sets the sheet's own columns apart from QC's, since a user's column may be called `depth` or `platelet`.
SHEET_PREFIX = "sheet:"


@dataclass(frozen=True)
class Cohort:
    """`counts` is samples by features. `samples` holds the sheet and then QC; `features` is "" where unknown.

    AnnData stands in for it at the Python interface only, because importing that would slow every short job.
    """

    counts: pd.DataFrame
    samples: pd.DataFrame
    features: pd.DataFrame
    values: Scale = "counts"
    notes: list[str] = field(default_factory=list)
    confounders: list[str] = field(default_factory=list)  # QC's columns of `samples` that could pass for a disease

    @property
    def feature_classes(self) -> dict[str, str]:
        return dict(zip(self.features.index.tolist(), self.features["class"].tolist(), strict=True))

    @property
    def is_linear(self) -> bool:
        """Whether the values are in proportion to the RNA, and not logarithms."""
        return self.values != "log"

    @property
    def has_reads(self) -> bool:
        """Whether a feature's share of a sample means anything."""
        return self.values not in ("log", "ct")

    @cached_property
    def unit(self) -> float:
        """The value that is as small as one read: 1, except among proportions and the like, where it is a millionth."""
        if self.values != "normalized" or not self.counts.size:
            return 1.0
        total = float(np.median(np.nansum(self.counts, axis=1)))
        return total / 1e6 if 0 < total < LEAST_TOTAL else 1.0

    @property
    def linear(self) -> pd.DataFrame:
        """Logarithms are taken to be to base 2."""
        return self.counts if self.is_linear else 2**self.counts

    @property
    def as_given(self) -> pd.DataFrame:
        return LAST_CYCLE - self.counts.apply(np.log2) if self.values == "ct" else self.counts

    def cpm(self, features: Iterable[str]) -> pd.DataFrame:
        """NaN for values that are no shares of a sample."""
        depth = np.nansum(self.counts, axis=1) / 1e6 if self.has_reads else np.nan
        return self.counts[list(features)].div(depth, axis=0)

    def take(self, rows: Any) -> Self:
        return replace(self, counts=self.counts.iloc[rows], samples=self.samples.iloc[rows])

    @property
    def passes(self) -> np.ndarray:
        """The samples that QC did not exclude, and that are not kept for validation."""
        return ((self.samples["verdict"] != "exclude") & ~self.samples["reserved"]).to_numpy()

    def passing(self) -> Self:
        return self.take(self.passes)

    def in_order(self) -> Self:
        """Sorted by name, so that no result depends on the order of a file's rows or columns."""
        samples, features = sorted(self.samples.index, key=natural_order), sorted(self.features.index)
        counts = self.counts.loc[samples, features]
        return replace(self, counts=counts, samples=self.samples.loc[samples], features=self.features.loc[features])

    def save(self, path: Path) -> None:
        values = self.counts.to_numpy()
        with np.errstate(invalid="ignore", over="ignore"):
            compact = values.astype(np.float32)
        # JSON, because an array of text gives every name the room of the longest.
        tables = [table.reset_index().to_dict("list") for table in (self.samples, self.features)]
        with Path(path).open("wb") as file:
            np.savez(
                file,
                counts=compact if np.array_equal(compact, values) else values,
                rest=np.frombuffer(
                    json.dumps([*tables, self.values, self.notes, self.confounders]).encode(), dtype=np.uint8
                ),
            )

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as stored:
            samples, features, *rest = json.loads(stored["rest"].tobytes())
            values = stored["counts"].astype(np.float64, copy=False)
        samples, features = (
            pd.DataFrame(table, dtype=None if table[name] else str).set_index(name)
            for table, name in ((samples, "sample"), (features, "feature"))
        )
        return cls(pd.DataFrame(values, samples.index, features.index, copy=False), samples, features, *rest)


def sample_table(sheet: Sheet) -> pd.DataFrame:
    """A row for each sample: its roles, and every cell of the sheet as text."""
    rows = [
        {role: getattr(sample, role) for role in ROLES}
        | {SHEET_PREFIX + heading: cell for heading, cell in sample.values.items()}
        for sample in sheet.samples
    ]
    return pd.DataFrame(
        rows, pd.Index(sheet.names, name="sample", dtype=str), None if rows else list(ROLES), str
    ).assign(**ORIGIN)


def natural_order(name: str) -> tuple[list[str], str]:
    """Sorts batch 2 before batch 10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)], name
