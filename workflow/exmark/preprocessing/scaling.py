"""The logarithm, and putting features on one scale."""

from collections.abc import Sequence

import numpy as np

from exmark.errors import UserError
from exmark.preprocessing.base import Floats, Step
from exmark.preprocessing.settings import Scaling

ROUNDING_ERROR = 1e-10


class Log2(Step):
    """log2(value + pseudocount). Unless `active`, values pass through."""

    stored = ("active_",)

    def __init__(self, pseudocount: float = 1.0, active: bool = True) -> None:
        self.pseudocount = pseudocount
        self.active = active

    def learn(self, values: Floats) -> None:
        self.active_ = bool(self.active)

    def apply(self, values: Floats) -> Floats:
        if not self.active_:
            return values
        if values.min() < 0:
            raise UserError("Negative values have no logarithm; set 'log_transform: false' if they are logged already.")
        shifted = values + self.pseudocount
        return np.log2(shifted, out=shifted)


class Scaler(Step):
    """scikit-learn's standard, min-max and robust scalers, and Pareto scaling, as one step that a model can store.

    A feature that is constant in training, or is named in `muted`, becomes zero, so that no selector picks it.
    """

    stored = ("center_", "weight_")

    def __init__(self, method: Scaling = "zscore", muted: Sequence[str] = ()) -> None:
        self.method = method
        self.muted = muted

    def learn(self, values: Floats) -> None:
        low, high = values.min(axis=0), values.max(axis=0)
        noise = ROUNDING_ERROR * np.maximum(np.abs(low), np.abs(high))
        match self.method:
            case "zscore":
                center, spread = values.mean(axis=0), values.std(axis=0)
            case "pareto":
                center, spread = values.mean(axis=0), np.sqrt(values.std(axis=0))
            case "minmax":
                center, spread = low, high - low
            case "robust":
                lower, center, upper = np.quantile(values, [0.25, 0.5, 0.75], axis=0)
                spread = upper - lower
            case "none":
                center, spread = np.zeros_like(low), np.ones_like(low)
            case _:
                raise ValueError(f"unknown scaling {self.method!r}")
        self.center_ = center
        self.weight_ = 1 / np.where(spread > noise, spread, 1)
        self.weight_[(high - low <= noise) | self._named(self.muted)] = 0

    def apply(self, values: Floats) -> Floats:
        scaled = values - self.center_
        scaled *= self.weight_
        return scaled
