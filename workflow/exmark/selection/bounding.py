"""A soft limit on standardised values, so that a few extreme samples cannot make or break a marker."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

LIMIT = 1.5  # standard deviations


def center_and_spread(values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Each column's mean and standard deviation. A constant column's is infinite, so that it scales to zero."""
    spread = values.std(axis=0)
    return values.mean(axis=0), np.where((np.ptp(values, axis=0) > 0) & (spread > 0), spread, np.inf)


def standardized(values: NDArray[Any]) -> NDArray[Any]:
    center, spread = center_and_spread(values)
    scaled = values - center
    scaled /= spread
    return scaled


def softly_limited(z_scores: NDArray[Any]) -> NDArray[Any]:
    return np.tanh(z_scores / LIMIT)


def bounded(values: NDArray[Any]) -> NDArray[np.float32]:
    """Columns softly limited, then brought back to mean 0 and variance 1."""
    return standardized(softly_limited(standardized(values.astype(np.float32))))
