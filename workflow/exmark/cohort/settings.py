"""Where a cohort's files are, and how they are to be read."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from exmark.cohort.tables.settings import CountsFormat, SheetColumns, Values
from exmark.section import AsTyped, HomePath, Label, Section

UserPath = Annotated[HomePath, AsTyped]


class CohortSource(Section):
    samples: UserPath = Field(description="Its sample sheet.")
    counts: UserPath = Field(description="Its matrix, or the `output` folder of a run on its reads.")
    values: Values | None = Field(None, description="As the top-level key, which is its default.")
    groups: dict[Label, Label] = Field({}, description="Renames its groups.")
    headings: dict[Label, Label] = Field({}, description="Renames its other columns.")
    role: Literal["discovery", "validation"] = Field(
        "discovery", description="Or `validation`, which is never trained on."
    )
    columns: SheetColumns = SheetColumns()
    counts_format: CountsFormat = CountsFormat()

    def matrix(self, features: str) -> Path:
        """`features` names the one to take from an earlier run."""
        return self.counts / f"matrices/{features}.tsv" if (self.counts / "matrices").is_dir() else self.counts
