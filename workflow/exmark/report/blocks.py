"""What a page is made of, besides charts. All text is plain: the template escapes it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd

from exmark.report.chart import Chart


class Column(NamedTuple):
    heading: str
    number_format: str = ""  # Empty for text.


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[str]]
    caption: str = ""
    folded: bool = False
    half_width: bool = False


def table_of(frame: pd.DataFrame, columns: Mapping[str, Column], title: str = "", **look: Any) -> Table:
    """The named columns that `frame` has, without those that are empty throughout."""
    cells = {
        column: ["" if pd.isna(cell) or cell == "" else format(cell, column.number_format) for cell in frame[name]]
        for name, column in columns.items()
        if name in frame
    }
    filled = {column: texts for column, texts in cells.items() if any(texts)}
    return Table(title, list(filled), list(zip(*filled.values(), strict=True)), **look)


class Figure(NamedTuple):
    """A headline number."""

    value: str
    meaning: str


@dataclass(frozen=True)
class Verdict:
    title: str
    subtitle: str
    outcome: str  # In two or three words.
    tone: str  # good, doubtful, bad or neutral
    summary: str
    figures: Sequence[Figure] = ()
    warnings: Sequence[str] = ()
    tables: Sequence[Table] = ()


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Chart | Table | Verdict | str] = field(default_factory=list)
