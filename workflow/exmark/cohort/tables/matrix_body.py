"""Read the numbers below a count table's header, a block of rows at a time."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from exmark.cohort.tables.matrix_layout import Layout
from exmark.cohort.tables.numbers import MISSING, decimal_mark, parse_number
from exmark.cohort.tables.rows import Row, cell_at
from exmark.errors import UserError

BLOCK_CHARACTERS = 1_000_000


class Body:
    """The numbers in some rows and columns of a table."""

    def __init__(self, layout: Layout, rows: Sequence[int], columns: Sequence[int]) -> None:
        self.layout = layout
        self.positions = {number: at for at, number in enumerate(rows)}
        self.columns = list(columns)

    def read(self) -> NDArray[np.float64]:
        """The numbers in the order asked for. Memory is the result and one block."""
        values = np.empty((len(self.positions), len(self.columns)))
        for block in self._blocks():
            numbers = self._in_bulk(block)
            if numbers is None:
                numbers = np.array([self._cell_by_cell(row) for row in block])
            values[[self.positions[row.number] for row in block]] = numbers
        return values

    def _rows(self) -> Iterator[Row]:
        return (row for row in self.layout.grid.rows() if row.number in self.positions)

    def _blocks(self) -> Iterator[list[Row]]:
        block, size = [], 0
        for row in self._rows():
            block.append(row)
            size += len(row.text)
            if size > BLOCK_CHARACTERS:
                yield block
                block, size = [], 0
        if block:
            yield block

    @cached_property
    def _decimal(self) -> str:
        def numbers(row: Row) -> tuple[str, list[str]]:
            cells = row.cells()
            return self.layout.grid.place(row.number), [cell_at(cells, at) for at in self.columns]

        return decimal_mark(map(numbers, self._rows()), next(self._rows()).delimiter)

    def _in_bulk(self, block: list[Row]) -> NDArray[np.float64] | None:
        """NumPy's parser on regular rows of plain numbers; None for anything else."""
        delimiter, width = block[0].delimiter, len(self.layout.headings)
        lines = [row.text.rstrip(delimiter) for row in block]
        if any(line.count(delimiter) != width - 1 or "\n" in line for line in lines):
            return None

        def parse(lines: list[str], dtype: type) -> NDArray[np.float64] | None:
            try:
                return np.loadtxt(
                    lines,
                    dtype=dtype,
                    delimiter=delimiter,
                    usecols=self.columns,
                    comments=None,
                    quotechar='"',
                    ndmin=2,
                )
            except ValueError:
                return None

        numbers = parse(lines, np.int64)  # twice as fast, and needs no decimal mark
        if numbers is None and self._decimal == ".":
            numbers = parse(lines, np.float64)
        elif numbers is None and delimiter != ",":
            # A point would group thousands here; spoiling it sends the block to the slow path.
            numbers = parse([line.replace(".", "?").replace(",", ".") for line in lines], float)
        if numbers is None or len(numbers) != len(block) or not np.isfinite(numbers).all():
            return None
        return numbers

    def _cell_by_cell(self, row: Row) -> list[float]:
        cells, headings = row.cells(), self.layout.headings
        place = self.layout.grid.place(row.number)
        if len(cells) > len(headings) and not self.layout.grid.worksheet:
            raise UserError(
                f"{place} has {len(cells)} cells under {len(headings)} headings; name every "
                "column, and quote any value that holds the delimiter."
            )
        numbers = []
        for at in self.columns:
            cell = cell_at(cells, at)
            plain = cell.isascii() and cell.isdecimal() and len(cell) < 20
            number = float(cell) if plain else parse_number(cell, self._decimal)
            if number is None:
                raise UserError(f"{place}, column '{headings[at]}': {self._fault(cell)}.")
            numbers.append(number)
        return numbers

    def _fault(self, cell: str) -> str:
        if cell.casefold() in MISSING:
            shown = f"'{cell}' marks a missing value" if cell else "the cell is empty"
            return f"{shown}; write 0 if no reads were seen, and check that the file is complete"
        if parse_number(cell, "." if self._decimal == "," else ",") is not None:
            return f"'{cell}' does not fit the decimal mark '{self._decimal}' of other cells"
        return f"'{cell[:50]}' is not a number; correct it"
