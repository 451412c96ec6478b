"""Read numbers written with a decimal point or comma, and with or without grouped thousands."""

import math
import re
from collections.abc import Iterable

from exmark.errors import UserError

MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "."})
GAPS = " '\u2019\u00a0\u2009\u202f"

NUMBER_LIKE = re.compile(rf"[-+\u2212]?(\d[\d.,{GAPS}]*|[.,]\d+)([eE][-+]?\d+)?", re.ASCII)
EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
GROUPED = {
    decimal: re.compile(rf"[-+]?[1-9]\d{{0,2}}([{group}{GAPS}]\d{{3}})+([{decimal}]\d*)?")
    for decimal, group in (".,", ",.")
}
UNGROUP = {decimal: str.maketrans(decimal, ".", group + GAPS) for decimal, group in (".,", ",.")}


def looks_numeric(cell: str) -> bool:
    """Whether a cell is a number in some locale."""
    return cell.isdecimal() or NUMBER_LIKE.fullmatch(cell) is not None


def parse_number(cell: str, decimal: str) -> float | None:
    """A finite number written with this decimal mark, or None."""
    if not looks_numeric(cell):
        return None
    cell = cell.replace("\u2212", "-")
    if GROUPED[decimal].fullmatch(cell):
        cell = cell.translate(UNGROUP[decimal])
    elif decimal == ",":
        cell = cell.replace(".", "?").replace(",", ".")
    try:
        value = float(cell)
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def decimal_mark(rows: Iterable[tuple[str, list[str]]], delimiter: str) -> str:
    """The decimal mark that a table's cells prove; `rows` gives each row's place and numbers.

    `1,234` alone proves nothing, but `0,5`, `1,234,567` or `1,234.5` elsewhere does. So does
    `1,230` beside `7`: what writes 7 without decimals would have written 1,23.
    """
    doubtful: tuple[str, str] | None = None
    whole = long_whole = padded = False
    for place, cells in rows:
        for cell in cells:
            if cell.isdecimal():
                whole, long_whole = True, long_whole or len(cell) > 3
            elif EITHER_WAY.fullmatch(cell):
                doubtful, padded = doubtful or (place, cell), padded or cell.endswith("0")
            elif len(fits := [mark for mark in ".," if parse_number(cell, mark) is not None]) == 1:
                return fits[0]
    if doubtful is None:
        return "."
    place, cell = doubtful
    mark, other = ".," if "." in cell else ",."
    if whole and padded and not long_whole:
        return other
    if delimiter == "," or (mark == "." and long_whole):
        return "."
    raise UserError(
        f"{place}: '{cell}' could be {cell.replace(mark, '')} or a fraction, and no other cell "
        "tells which; save the table without thousands separators, or as .xlsx."
    )
