"""Parse a grid or a data frame into columns of labels and a block of numbers, whichever way round they are."""

import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from exmark.cohort.tables.names import FEATURE_NAME, heading_key, match_ids
from exmark.cohort.tables.numbers import NO_CT, NO_SIGNAL, decimal_mark, is_gap, looks_numeric, parse_number
from exmark.cohort.tables.rows import BLOCK_BYTES, MAX_CELLS, Grid, Row, cell_at, past_limit
from exmark.cohort.tables.settings import CountsFormat, Values
from exmark.cohort.tables.sheet_header import HEADINGS
from exmark.cohort.tables.workbook import as_text
from exmark.errors import UserError

Numbers = NDArray[np.float64]
Preview = list[tuple[int, list[str]]]

MAX_LABEL_BYTES = 1_000_000_000
FEATURE_HEADING = re.compile(
    r"(feature|gene|mirna|entrez|transcript|reference|entry|probe)(s|id|name)?|symbol|name|u?id"
)


@dataclass(frozen=True)
class Wanted:
    """What the caller knows of a matrix: the arguments of `read_matrix`."""

    samples: Sequence[str] | None
    values: Values
    format: CountsFormat
    features: Collection[str] = ()
    sample_columns: Collection[str] = ()


@dataclass(frozen=True)
class Table:
    """`numbers` has a column for each of `headings`, with NaN for a gap and infinity for a word.

    `labels` holds the heading and cells of the other columns. `place` says where rows are, and `cell` what one held.
    """

    source: str
    headings: list[str]
    numbers: Numbers
    labels: list[tuple[str, list[str]]]
    place: Callable[..., str]
    cell: Callable[[int, int], str]
    worksheet: str = ""
    notes: list[str] = field(default_factory=list)
    feature_kind: str = ""  # where the tool that wrote the table implies one


def table_of_grid(grid: Grid, wanted: Wanted) -> Table:
    preview = grid.preview()
    at = _header_row(preview, wanted.samples or ())
    number, written = preview[at]
    below = [cells for _, cells in preview[at + 1 :] if len(cells) > 1 and cells != written]
    below = [cells for cells in below if _is_data(cells)] or below
    headings = _aligned(grid, number, written, below, wanted.samples or ())
    labelled = _label_columns(headings, lambda column: [cell_at(cells, column) for cells in below[:20]], wanted)
    columns = sorted(set(range(len(headings))) - set(labelled))

    def body() -> Iterator[Row]:
        header = next(row for row in grid.rows() if row.number == number)
        return (row for row in grid.rows() if row.number > number and row.text != header.text)

    def cell(row: int, column: int) -> str:
        return cell_at(next(found for found in body() if found.number == lines[row]).cells(), columns[column])

    lines, size = [], 0
    labels: list[tuple[str, list[str]]] = [(headings[column], []) for column in labelled]
    for row in body():
        lines.append(row.number)
        start = row.cells(labelled[-1] + 1)
        for column, (_, cells) in zip(labelled, labels, strict=True):
            cells.append(cell_at(start, column))
            size += len(cells[-1]) + 50
        if len(lines) * len(headings) > MAX_CELLS or size > MAX_LABEL_BYTES:
            raise past_limit(grid, f"{MAX_CELLS:,} cells or {MAX_LABEL_BYTES // 10**6:,} MB of names")
    numbers = np.empty((len(lines), len(columns)))
    if numbers.size:
        _fill(numbers, grid, body, columns, len(headings), wanted)
    named = [headings[column] for column in columns]
    return Table(
        str(grid), named, numbers, labels, lambda *rows: grid.place(*(lines[at] for at in rows)), cell, grid.worksheet
    )


def table_of_frame(frame: pd.DataFrame, source: str, wanted: Wanted, notes: Sequence[str] = ()) -> Table:
    def texts(cells: "pd.Series[Any] | pd.Index[Any]") -> list[str]:
        return ["" if gap else as_text(cell).strip() for cell, gap in zip(cells, cells.isna(), strict=True)]

    headings = [str(frame.index.name or ""), *texts(frame.columns)]
    is_number = [False, *map(pd.api.types.is_any_real_numeric_dtype, frame.dtypes)]

    def top(at: int) -> list[str]:
        return ["0"] if is_number[at] else texts(frame.iloc[:20, at - 1] if at else frame.index[:20])

    labelled = {0, *_label_columns(headings, top, wanted)}
    labels = [(headings[at], texts(frame.iloc[:, at - 1] if at else frame.index)) for at in sorted(labelled)]
    kept = [at for at in range(len(headings)) if at not in labelled]
    body = frame.iloc[:, [at - 1 for at in kept]]
    parsed = body.copy(deep=False)
    for column, at in enumerate(kept):
        if not is_number[at]:
            cells = texts(body.iloc[:, column])
            parsed.isetitem(column, np.array([parse_cell(cell, ".", wanted.values) for cell in cells], float))
    numbers = parsed.to_numpy(np.float64, na_value=np.nan, copy=True)
    named = [headings[at] for at in kept]
    return Table(
        source, named, numbers, labels, lambda *_: source, lambda *at: texts(body.iloc[:, at[1]])[at[0]], "", [*notes]
    )


def described_by(table: Table, features: pd.DataFrame) -> Table:
    """With more columns of labels, from a frame that has the table's rows."""
    cells = features.astype(object).fillna("").astype(str)
    return replace(table, labels=[*table.labels, *((str(name), list(column)) for name, column in cells.items())])


def parse_cell(cell: str, decimal: str, values: Values | None = None) -> float:
    """NaN for a gap, and infinity for other words. Among Ct values, a word for no signal is told from a gap."""
    if (number := parse_number(cell, decimal)) is not None:
        return number
    if values == "ct" and cell.casefold() in NO_SIGNAL:
        return NO_CT
    return math.nan if is_gap(cell) else math.inf


def _is_data(cells: list[str]) -> bool:
    """Mostly numbers, or numbers at the end after annotations."""
    some = cells[1:][-50:]
    return bool(some) and (2 * sum(map(looks_numeric, some)) > len(some) or looks_numeric(some[-1]))


def _is_text(cells: list[str]) -> bool:
    """Mostly words: a column of counts with one bad cell must be refused, not passed over."""
    return sum(not is_gap(cell) for cell in cells) > 2 * sum(map(looks_numeric, cells))


def _header_row(rows: Preview, samples: Sequence[str]) -> int:
    """The row with the most sample IDs; failing that, the fullest row above the numbers."""
    width = Counter(len(cells) for _, cells in reversed(rows)).most_common(1)[0][0]
    wide = [at for at, (_, cells) in enumerate(rows) if len(cells) >= max(width - 1, min(width, 2))]
    data = next((at for at in wide[1:] if _is_data(rows[at][1])), wide[-1] + 1)

    # A first row whose only number is mistyped looks like a header, but its names recur among the data.
    in_data = {cell for _, cells in rows[data:] if _is_data(cells) for cell in cells[:5]}

    def fullness(at: int) -> tuple[int, int, int]:
        cells = set(rows[at][1]) - {""}
        words = {cell for cell in cells if not looks_numeric(cell) and not is_gap(cell)}
        return len(cells), len(words), -len(words & in_data)

    plain = max((at for at in reversed(wide) if at < data), key=fullness)
    if data < len(rows) and 2 * fullness(plain)[0] <= fullness(data)[0]:
        plain = data  # sample IDs that are numbers make the header itself look like data
    # The IDs 1, 2 and 3 must not be found among the counts.
    others = [at for at, (_, cells) in enumerate(rows) if at < plain or (at > plain and not _is_data(cells))]
    found = {at: len(match_ids(samples, rows[at][1])) for at in (plain, *others)}
    best = max(found, key=found.__getitem__)
    return best if found[best] >= min(2, len(samples)) else plain


def _names_rows(heading: str) -> bool:
    key = heading_key(heading)
    return bool(FEATURE_HEADING.fullmatch(key)) or key in (*HEADINGS["sample"], *HEADINGS["subject"])


def _aligned(grid: Grid, number: int, headings: list[str], below: list[list[str]], samples: Sequence[str]) -> list[str]:
    """A header one cell short lacks its first heading, as R writes it, or else its last."""
    if 2 * sum(len(cells) == len(headings) + 1 for cells in below) <= len(below):
        return headings
    if not headings[0] or _is_text([cell_at(cells, len(headings)) for cells in below]):
        return [*headings, ""]
    row = next(row for row in grid.rows() if row.number == number)
    if _names_rows(headings[0]):
        from_r = _is_text([cells[1] for cells in below])
    else:  # once a spreadsheet has padded the header, only its first heading can tell
        padded = row.text.endswith(row.delimiter)
        from_r = not padded or bool(match_ids(samples, headings[:1]) or FEATURE_NAME.search(headings[0][:200]))
    return ["", *headings] if from_r else [*headings, ""]


def _label_columns(headings: list[str], top: Callable[[int], list[str]], wanted: Wanted) -> list[int]:
    """Columns of words or of IDs; failing those, the first. A sample's column is never one, whatever it holds."""
    samples = set(match_ids(wanted.samples or (), headings).positions.values())
    others = [at for at in range(len(headings)) if at not in samples]
    labels = [at for at in others if _names_rows(headings[at]) or _is_text(top(at))]
    first = next((at for at in others if any(top(at))), 0)
    if not labels or (first < labels[0] and (not headings[first] or headings[first] in wanted.sample_columns)):
        labels.insert(0, first)
    return labels


def _fill(
    numbers: Numbers, grid: Grid, body: Callable[[], Iterator[Row]], columns: list[int], width: int, wanted: Wanted
) -> None:
    """Parse a block of rows at a time, so that memory is the result and one block."""
    delimiter = next(body()).delimiter

    def picked(cells: list[str]) -> list[str]:
        cells += [""] * (width - len(cells))
        return [cells[at] for at in columns]

    @cache
    def decimal() -> str:
        rows = ((grid.place(row.number), picked(row.cells())) for row in body())
        return wanted.format.decimal or decimal_mark(rows, delimiter, wanted.values)

    def in_bulk(lines: list[str], dtype: type) -> Numbers | None:
        try:
            return np.loadtxt(lines, dtype, None, delimiter, usecols=columns, ndmin=2, quotechar='"')
        except ValueError:
            return None

    def cell_by_cell(row: Row, parse: Callable[[str], float]) -> list[float]:
        cells = row.cells()
        values = list(map(parse, picked(cells)))
        if not grid.worksheet and any(map(math.isfinite, values)):
            if len(cells) > width:
                raise UserError(
                    f"{grid.place(row.number)} has {len(cells)} cells under {width} headings; name every "
                    "column, and quote any value that holds the delimiter."
                )
            if done + len(block) == len(numbers) and row is block[-1]:  # a file cut short has no gaps there
                written = row.text.count(delimiter)
                return [value if at <= written else math.inf for at, value in zip(columns, values, strict=True)]
        return values

    done, rows = 0, body()
    while block := _block(rows):
        lines, values = [row.text.rstrip(delimiter) for row in block], None
        if all(line.count(delimiter) == width - 1 and "\n" not in line for line in lines):
            values = in_bulk(lines, np.int64)  # twice as fast, and needs no decimal mark
            if values is None and decimal() == ".":
                values = in_bulk(lines, np.float64)
        if values is None or len(values) != len(block):
            parse = lru_cache(10_000)(partial(parse_cell, decimal=decimal(), values=wanted.values))
            values = np.array([cell_by_cell(row, parse) for row in block])
        numbers[done : done + len(block)] = values
        done += len(block)


def _block(rows: Iterator[Row]) -> list[Row]:
    block, size = [], 0
    while size < BLOCK_BYTES // 2 and (row := next(rows, None)):
        block.append(row)
        size += len(row.text)
    return block
