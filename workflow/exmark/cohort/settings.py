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
    values: Values | None = Field(None, description="What its matrix holds. Left out, it is the top-level `values`.")
    groups: dict[Label, Label] = Field(
        {}, description="Its own names for groups, each with the contrasts' name, as in `{Healthy donor: healthy}`."
    )
    headings: dict[Label, Label] = Field(
        {}, description="Its own headings for other columns, each with the shared one, as in `{Age at draw: age}`."
    )
    role: Literal["discovery", "validation"] = Field(
        "discovery", description="A `validation` cohort is never trained on. The locked model scores it once."
    )
    columns: SheetColumns = SheetColumns()
    counts_format: CountsFormat = CountsFormat()

    def matrix(self, features: str) -> Path:
        """`features` names the one to take from an earlier run."""
        return self.counts / f"matrices/{features}.tsv" if (self.counts / "matrices").is_dir() else self.counts
