"""One test of association for any two variables, whether categories or numbers.

It is the sum of squared canonical correlations between the two. That is the chi-square test for two sets of
categories, the Kruskal-Wallis test for categories and numbers, and Spearman's test for two sets of numbers.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import chi2, rankdata

from exmark.cohort.columns import indicators, is_known, is_numeric
from exmark.cohort.outcomes.base import Floats


@dataclass(frozen=True)
class Association:
    """`strength` runs from 0 to 1 like a correlation, less what the number of categories gives by chance."""

    strength: float
    p_value: float


def association(first: NDArray[Any], second: NDArray[Any], given: NDArray[Any] | None = None) -> Association:
    """How closely two variables go together, beyond what both owe to `given`."""
    known = is_known(first) & is_known(second)
    if known.sum() < 3:
        return Association(0.0, 1.0)
    held = np.ones((known.sum(), 1))
    held = _basis(held if given is None else np.hstack([held, _columns(given[known])]))
    one, other = (
        _basis(columns - held @ (held.T @ columns)) for columns in (_columns(first[known]), _columns(second[known]))
    )
    freedom, residual = one.shape[1] * other.shape[1], len(held) - held.shape[1]
    if not freedom:
        return Association(0.0, 1.0)
    shared, chance = float(np.sum((one.T @ other) ** 2)), freedom / residual
    room = min(one.shape[1], other.shape[1]) - chance
    strength = np.sqrt(np.clip((shared - chance) / room, 0, 1)) if room > 1e-9 else 0.0
    return Association(float(strength), float(chi2.sf(residual * shared, freedom)))


def _columns(values: NDArray[Any]) -> Floats:
    return rankdata(values)[:, None] / len(values) if is_numeric(values) else indicators(values)


def _basis(columns: Floats) -> Floats:
    vectors, lengths, _ = np.linalg.svd(columns, full_matrices=False)
    return vectors[:, lengths > 1e-9]
