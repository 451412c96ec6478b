"""Shuffling labels so that whatever batch and subject explain stays in place."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray


def shuffled_rows(
    y: NDArray[Any], batches: NDArray[Any], subjects: NDArray[Any], seed: Sequence[int]
) -> NDArray[np.intp]:
    """The row whose label each sample takes.

    Subjects from the same batches trade labels; one with several labels also shuffles its own, within batch.
    """
    random = np.random.default_rng(seed)
    rows_of = defaultdict(list)
    for row in np.lexsort((random.random(len(y)), batches)):
        rows_of[subjects[row]].append(row)
    alike = defaultdict(list)
    for _, rows in sorted(rows_of.items()):
        varies = len(set(y[rows])) > 1
        alike[varies, tuple(batches[rows] if varies else np.unique(batches[rows]))].append(rows)
    shuffled = np.arange(len(y))
    for (varies, _), members in alike.items():
        for rows, donor in zip(members, random.permutation(len(members)), strict=True):
            given = np.array(members[donor])
            shuffled[rows] = given[np.lexsort((random.random(len(given)), batches[given]))] if varies else given[0]
    return shuffled


def p_value(observed: float, null: Sequence[float]) -> float:
    """The observed labels count as one permutation, so this is never 0."""
    return (1 + sum(value >= observed - 1e-12 for value in null)) / (1 + len(null))
