"""Tell a count table's rows of numbers from its comments, totals and footnotes."""

import re

from exmark.cohort.tables.matrix_layout import TOTALS, Layout
from exmark.cohort.tables.names import heading_key
from exmark.cohort.tables.numbers import MISSING, looks_numeric
from exmark.cohort.tables.rows import cell_at
from exmark.errors import UserError

MAX_CELLS = 200_000_000
MAX_NAME_BYTES = 200_000_000
# HTSeq's and STAR's tallies of reads that belong to no feature.
TALLY = re.compile(
    r"__(no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)"
    r"|N_(unmapped|multimapping|noFeature|ambiguous)"
)


def row_names(layout: Layout) -> dict[int, str]:
    """The name of each row of numbers, by row number; past the size limit, an error."""
    grid, size = layout.grid, 0
    names: dict[int, str] = {}
    footnotes: list[int] = []
    for count, row in enumerate(grid.rows()):
        if count * len(layout.headings) > MAX_CELLS or size > MAX_NAME_BYTES:
            raise UserError(
                f"{grid} has more than the limit of {MAX_CELLS:,} cells or "
                f"{MAX_NAME_BYTES // 10**6} MB of names; drop features that are rarely seen."
            )
        if row.number <= layout.header_number:
            continue
        start = row.cells(layout.name_column + 2)
        name = cell_at(start, layout.name_column)
        if heading_key(name) in TOTALS or TALLY.fullmatch(name):
            continue
        if not (start and looks_numeric(start[-1]) and name != layout.headings[layout.name_column]):
            cells = row.cells()
            if _is_aside(layout, cells, first=not names):
                continue
            if sum(map(bool, cells)) == 1 and " " in cells[-1]:
                footnotes.append(row.number)
        names[row.number] = name
        size += len(name)
    while footnotes and footnotes[-1] == next(reversed(names)):
        del names[footnotes.pop()]
    return names


def _is_aside(layout: Layout, cells: list[str], first: bool) -> bool:
    """A comment, a row of units, the header again, or a second header such as each sample's group."""
    if not cells or cells in (layout.headings, layout.headings[1:]):
        return True
    values = [cell_at(cells, at) for at in layout.number_columns]
    if any(map(looks_numeric, values)):
        return False
    words = bool(values) and all(value.casefold() not in MISSING for value in values)
    unnamed = not cell_at(cells, layout.name_column)
    return unnamed or cells[0].startswith("#") or (first and words and not values[0].startswith("#"))
