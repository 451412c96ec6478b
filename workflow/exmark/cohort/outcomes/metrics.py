"""The figures that an outcome can give besides the AUC. One that does not apply is None."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Threshold:
    value: float
    rule: str
    sensitivity: float
    specificity: float


@dataclass(frozen=True)
class CalibrationBin:
    predicted: float
    observed: float
    samples: int


@dataclass(frozen=True)
class Calibration:
    brier: float
    slope: float | None  # under 1: overconfident
    bins: list[CalibrationBin]


@dataclass(frozen=True)
class Regression:
    r2: float
    spearman: float
    rmse: float


@dataclass(frozen=True, kw_only=True)
class Metrics:
    average_precision: float | None = None
    sensitivity_at_90_specificity: float | None = None
    sensitivity_at_95_specificity: float | None = None
    balanced_accuracy: float | None = None
    calibration: Calibration | None = None
    regression: Regression | None = None


def mean_over(repeats: NDArray[np.intp], metric: Callable[..., float], *columns: np.ndarray) -> float:
    """One fold has too few controls to show a specificity of 95%, so each repeat's folds are pooled."""
    return float(np.mean([metric(*(column[repeats == one] for column in columns)) for one in np.unique(repeats)]))
