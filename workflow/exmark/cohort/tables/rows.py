"""Turn delimited text or a workbook into numbered rows, streamed and within stated limits."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from xopen import xopen

from exmark.errors import UserError

MAX_LINE_CHARACTERS = 16_000_000
MAX_COLUMNS = 1_000_000
MAX_LINES = 2_000_000
PREVIEW_ROWS = 100
PREVIEW_CHARACTERS = 2_000_000

# A tab is never part of a value, a comma or semicolon sometimes, a bar or space often.
DELIMITER_TIERS = ("\t", ";,", " |")
QUOTED = re.compile(r'"[^"]*"')
PADDING = " \t\r\n\u00a0\u2007\u2009\u202f\u3000\u200b\ufeff"

csv.field_size_limit(MAX_LINE_CHARACTERS)


@dataclass(frozen=True, slots=True)
class Row:
    """One record, split only on request: a large matrix is parsed from `text` in bulk."""

    number: int
    text: str
    delimiter: str

    def cells(self, first: int | None = None) -> list[str]:
        """The cells without padding or trailing empty ones; only the `first` few if given."""
        if '"' in self.text or self.delimiter == " ":
            cells = next(_reader([self.text], self.delimiter), [])
        else:
            cells = self.text.split(self.delimiter, first or -1)
        cells = [cell.strip(PADDING) for cell in cells[:first]]
        while cells and not cells[-1]:
            cells.pop()
        return cells


@dataclass(frozen=True)
class Grid:
    """A text file or one worksheet. Each call of `rows` starts again at the top."""

    path: Path
    rows: Callable[[], Iterator[Row]]
    worksheet: str = ""

    def __str__(self) -> str:
        return f"{self.path}, worksheet '{self.worksheet}'" if self.worksheet else str(self.path)

    def place(self, *numbers: int) -> str:
        """Where rows are, as the user's editor numbers them."""
        unit = ("row" if self.worksheet else "line") + "s" * (len(numbers) > 1)
        return f"{self}, {unit} {' and '.join(map(str, numbers))}"

    def preview(self) -> list[tuple[int, list[str]]]:
        """The first rows' numbers and cells: enough to find the header."""
        return [(row.number, row.cells()) for row in _first_rows(self.rows())]


def open_grids(path: Path) -> list[Grid]:
    """The one grid of a text file, or a grid for each worksheet that holds anything."""
    path = Path(path)
    if not path.is_file():
        cause = "is a folder, not a table" if path.is_dir() else "does not exist"
        raise UserError(f"{path} {cause}; check the path.")
    if path.suffix.lower() in {".xls", ".xlsb", ".ods", ".numbers", ".rds", ".rdata", ".zip"}:
        raise UserError(f"{path} is a {path.suffix} file; save the table as .xlsx, .csv or .tsv.")
    if path.suffix.lower() in {".xlsx", ".xlsm"}:
        from exmark.cohort.tables.workbook import read_worksheets

        grids = [Grid(path, partial(_rows, path, lines, "\t"), name) for name, lines in read_worksheets(path).items()]
    else:
        delimiter = _delimiter(path)
        grids = [Grid(path, lambda: _rows(path, _lines(path), delimiter))]
    grids = [grid for grid in grids if next(grid.rows(), None)]
    if not grids:
        raise UserError(f"{path} is empty; check that it was saved or copied in full.")
    return grids


def cell_at(cells: list[str], column: int) -> str:
    """A cell of a row whose trailing empty cells were dropped."""
    return cells[column] if column < len(cells) else ""


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    try:
        with xopen(path, "rt", encoding="utf-8-sig", threads=0) as file:
            lines = iter(partial(file.readline, MAX_LINE_CHARACTERS + 1), "")
            for number, line in enumerate(lines, 1):
                if len(line) > MAX_LINE_CHARACTERS:
                    raise _too_long(path, number)
                if number > MAX_LINES:
                    raise UserError(
                        f"{path} has more than the limit of {MAX_LINES:,} lines; "
                        "check that it is the right file, or drop features that are rarely seen."
                    )
                if "\0" in line:
                    raise UnicodeError
                yield number, line
    except UnicodeError:
        raise UserError(f"{path} is not UTF-8 text; save it again as 'CSV UTF-8' or as an .xlsx workbook.") from None
    except PermissionError:
        raise UserError(f"{path} may not be read; check its permissions.") from None
    except UserError:
        raise
    except Exception as error:  # each compression library has errors of its own
        raise UserError(f"{path} is damaged or cut short ({error}); copy it again.") from None


def _too_long(path: Path, number: int) -> UserError:
    return UserError(
        f"{path}, line {number} is past the limit of {MAX_LINE_CHARACTERS:,} characters or "
        f"{MAX_COLUMNS:,} columns; check that it is a table, and put features in rows."
    )


def _reader(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _rows(path: Path, lines: Iterable[tuple[int, str]], delimiter: str) -> Iterator[Row]:
    """The rows that hold anything."""
    remaining = iter(lines)
    blank = PADDING + delimiter + '"'
    for number, line in remaining:
        if line.count(delimiter) >= MAX_COLUMNS:
            raise _too_long(path, number)
        if '"' in line and not line.startswith("#") and _quote_is_open(line, delimiter):
            line = _close_quote(path, number, line, remaining, delimiter)
        if line.lstrip(blank):
            yield Row(number, line.rstrip("\n"), delimiter)


def _quote_is_open(text: str, delimiter: str) -> bool:
    """Whether a quoted cell runs on past this text. A quote inside a cell, as in 5", opens none."""
    following = iter([text[: text.rindex('"') + 1] + "\n", "next"])
    next(_reader(following, delimiter))
    return next(following, None) is None


def _close_quote(path: Path, number: int, text: str, lines: Iterator[tuple[int, str]], delimiter: str) -> str:
    """Join the lines of a cell that holds line breaks."""
    for _, (_, line) in zip(range(PREVIEW_ROWS), lines, strict=False):
        text += line
        if len(text) > MAX_LINE_CHARACTERS:
            break
        if '"' in line and not _quote_is_open(text, delimiter):
            try:  # a stray quote that met a later cell's quote would swallow the rows between
                next(csv.reader([text], delimiter=delimiter, skipinitialspace=True, strict=True))
            except csv.Error:
                break
            return text
    raise UserError(f'{path}, line {number} opens a quote (") that never closes; remove it.')


def _first_rows(rows: Iterator[Row]) -> Iterator[Row]:
    size = 0
    for count, row in enumerate(rows, 1):
        yield row
        size += len(row.text)
        if count >= PREVIEW_ROWS or (size > PREVIEW_CHARACTERS and count >= 3):
            return


def _delimiter(path: Path) -> str:
    """The delimiter that splits the first lines most evenly, whatever the file is called."""
    rows = _first_rows(Row(number, line, "") for number, line in _lines(path) if line.strip())
    texts = [row.text for row in rows]
    lines = [QUOTED.sub("q", line).strip(" \n") for line in texts if not line.startswith("#")]

    def present(mark: str) -> int:
        return sum(mark in line for line in lines)

    def even(mark: str) -> int:
        return max(Counter(line.count(mark) for line in lines if mark in line).values())

    for tier in DELIMITER_TIERS:
        marks = [mark for mark in tier if 2 * present(mark) > len(lines)]
        if " " in tier:  # one column of names with spaces is not a table split by spaces
            marks = [mark for mark in marks if mark in lines[0] and 2 * even(mark) > len(lines)]
        if marks:
            return max(marks, key=even)
    return max("\t;,", key=present)
