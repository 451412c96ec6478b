"""Rewrite two tools' outputs that hold counts but are not laid out as a matrix."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from exmark.cohort.tables.rows import Grid, Row, cell_at
from exmark.errors import UserError

ISOMIR_HEADINGS = ["UID", "Read", "miRNA"]
EXCERPT_COUNT = "multimapAdjustedReadCount"


def as_matrix(grid: Grid) -> Grid:
    """mirGFF3, or exceRpt's counts of one sample, as a matrix; any other grid as it is."""
    first = next(grid.rows())
    if re.match(r"## ?mirGFF3", first.text):
        return replace(grid, rows=partial(_mirgff_rows, grid))
    if first.text.startswith("ReferenceID") and EXCERPT_COUNT in first.cells():
        return replace(grid, rows=partial(_excerpt_rows, grid, first.cells().index(EXCERPT_COUNT)))
    return grid


def _row(number: int, cells: list[str]) -> Row:
    return Row(number, "\t".join(cells), "\t")


def _mirgff_rows(grid: Grid) -> Iterator[Row]:
    for row in grid.rows():
        if samples := re.match(r"## ?COLDATA:(.*)", row.text):
            yield _row(row.number, [*ISOMIR_HEADINGS, *samples[1].split(",")])
        elif not row.text.startswith("#"):
            found = dict(re.findall(r"(?:^|;) *(\w+)[ =]([^;]*)", row.text.rpartition("\t")[2]))
            if "UID" not in found or "Expression" not in found:
                raise UserError(f"{grid.place(row.number)} has no UID or no Expression; export the mirGFF3 file again.")
            names = [found["UID"], found.get("Read", ""), found.get("Name", "")]
            yield _row(row.number, [*names, *found["Expression"].split(",")])


def _excerpt_rows(grid: Grid, column: int) -> Iterator[Row]:
    rows = grid.rows()
    sample = grid.path.name.partition("readCounts")[0].rstrip("._") or grid.path.absolute().parent.name
    yield _row(next(rows).number, ["feature", sample])
    for row in rows:
        yield _row(row.number, [cell_at(row.cells(), 0), cell_at(row.cells(), column)])
