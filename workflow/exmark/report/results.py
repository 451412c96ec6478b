"""What the report is made from: the config, the sheet's labels, and the result files that the rule declared."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from exmark.cohort.tables.results import read_result
from exmark.config.schema import Config
from exmark.report.style import TOL_MUTED, Styles, styles_for

OTHER_TEXT_COLUMNS = ("name", "order", "other", "note", "notes", "layout", "direction", "call", "version", "unique")


def _natural(name: str) -> list[str]:
    """Sorts batch 2 before batch 10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


@dataclass(frozen=True)
class Results:
    config: Config
    sheet: Sequence[Sequence[str]]  # Each sample's name, group and batch.
    files: Mapping[str, Path]  # By their place under the output folder.

    def table(self, name: str) -> pd.DataFrame:
        return read_result(self.files[name], OTHER_TEXT_COLUMNS)

    def performance(self, contrast: str) -> dict[str, Any]:
        return json.loads(self.files[f"{contrast}/performance.json"].read_bytes())

    @cached_property
    def samples(self) -> pd.DataFrame:
        return pd.DataFrame(list(self.sheet), columns=["sample", "group", "batch"]).set_index("sample")

    @cached_property
    def qc(self) -> pd.DataFrame:
        return self.samples.join(self.table("qc/samples.tsv").set_index("sample"))

    @cached_property
    def label_styles(self) -> Styles:
        """A group keeps its colour throughout; the first contrast's control and case come first."""
        contrasts = self.config.contrasts.values()
        named = [group for contrast in contrasts for pool in contrast.pools for group in pool]
        pooled = [label for contrast in contrasts if contrast.pools for label in contrast.labels]
        return styles_for([*named, *sorted(set(self.samples["group"]), key=_natural), *pooled])

    @cached_property
    def group_styles(self) -> Styles:
        groups = set(self.samples["group"])
        return {name: style for name, style in self.label_styles.items() if name in groups}

    @cached_property
    def groups(self) -> pd.Series:
        """Each sample's group, with the groups in the order of their colours."""
        order = {group: place for place, group in enumerate(self.group_styles)}
        return self.samples["group"].sort_values(key=lambda groups: groups.map(order), kind="stable")

    @cached_property
    def batch_styles(self) -> Styles:
        return styles_for(sorted(set(self.samples["batch"]), key=_natural), TOL_MUTED)

    @cached_property
    def peaks(self) -> pd.DataFrame:
        """Each peak's place, and the coverage round it."""
        return self.table("matrices/features.tsv").merge(self.table("matrices/peak_coverage.tsv"), on="feature")
