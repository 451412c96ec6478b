"""Sheet columns as outcomes and covariates. NumPy is not imported, because planning and checks use this."""

from collections.abc import Sequence

from exmark.cohort.tables.names import spelling_key
from exmark.cohort.tables.numbers import MISSING, decimal_mark, looks_numeric, parse_number
from exmark.cohort.tables.sheet import Sample
from exmark.errors import UserError

Column = list[float | None] | list[str]

# Whole numbers with no more values than this, each in several samples, are codes such as site 1, 2 and 3.
MOST_CODES = 10
SAMPLES_PER_CODE = 5


def numeric_column(samples: Sequence[Sample], column: str) -> list[float | None]:
    """The numbers under a heading, None where a cell is empty or says `NA`."""
    cells = {f"Column {column!r} of sample {sample.name!r}": sample.value(column) for sample in samples}
    # Without any comma in the column, a point is a decimal point, as it is in a comma-separated file.
    delimiter = "\t" if any("," in cell for cell in cells.values()) else ","
    decimal = decimal_mark(((place, [cell]) for place, cell in cells.items()), delimiter)
    numbers = [parse_number(cell, decimal) for cell in cells.values()]
    for (place, cell), number in zip(cells.items(), numbers, strict=True):
        if number is None and cell.lower() not in MISSING:
            raise UserError(f"{place} is {cell!r} where a number is needed; write a plain number, or leave it empty.")
    return numbers


def covariate_column(samples: Sequence[Sample], column: str) -> Column:
    """Numbers if most of the column's values are; otherwise categories, in which a missing value is one more."""
    cells = ["" if (cell := sample.value(column)).lower() in MISSING else cell for sample in samples]
    distinct = set(cells) - {""}
    numbers = {cell for cell in distinct if looks_numeric(cell)}
    few = len(distinct) <= min(MOST_CODES, len(cells) // SAMPLES_PER_CODE)
    if len(numbers) > len(distinct) / 2 and not (few and all(map(str.isdecimal, numbers))):
        return numeric_column(samples, column)
    return [spelling_key(cell) for cell in cells]
