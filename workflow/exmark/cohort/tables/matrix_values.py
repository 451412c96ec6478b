"""A located table's values, and whether they can be counts."""

import numpy as np
from numpy.typing import NDArray

from exmark.cohort.tables.matrix_body import Body
from exmark.cohort.tables.matrix_index import MatrixIndex
from exmark.errors import UserError

MAX_COUNT = 1e15
LARGEST_LOG = 32  # log2 of four thousand million reads


def read_values(index: MatrixIndex, normalized: bool) -> NDArray[np.float64]:
    """The numbers, the same way round as in the file. Unless `normalized`, they must be able to be counts."""
    values = Body(index.layout, index.rows, index.columns).read()
    if index.further_rows:
        position = {name: at for at, name in enumerate(index.features)}
        further = Body(index.layout, list(index.further_rows), index.columns).read()
        # The same reads again, so they must not be added up.
        np.maximum.at(values, [position[name] for name in index.further_rows.values()], further)
    if not normalized:
        _require_counts(index, values)
    return values


def could_be_counts(values: NDArray[np.float64]) -> bool:
    return not values.size or (values.min() >= 0 and not _look_like_logs(values))


def _look_like_logs(values: NDArray[np.float64]) -> bool:
    if values.max() >= LARGEST_LOG:
        return False
    some = values[:: max(1, values.size // 10**6)]
    # Reads shared between a few places leave twelfths; logarithms do not.
    odd = np.abs(some * 12 - np.round(some * 12)) > 0.01
    return bool(odd.sum() > max(3, 0.4 * np.count_nonzero(some)))


def _require_counts(index: MatrixIndex, values: NDArray[np.float64]) -> None:
    def describe(flat: np.intp) -> str:
        row, column = np.unravel_index(flat, values.shape)
        heading = index.layout.headings[index.columns[column]]
        place = index.layout.grid.place(index.rows[row])
        return f"{place}, column '{heading}': {values[row, column]:g}"

    hint = "give raw counts, or set `normalization: none` for values that are already normalised"
    if values.min() < 0:
        raise UserError(f"{describe(values.argmin())} is negative, so it is no count; {hint}.")
    if values.max() > MAX_COUNT:
        raise UserError(f"{describe(values.argmax())} is too large to be a count; correct it.")
    if _look_like_logs(values):
        raise UserError(
            f"{describe(values.argmax())} is the largest value and most are fractions, so they look like log values "
            f"or proportions; {hint}."
        )
