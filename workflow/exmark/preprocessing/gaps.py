"""Filling the gaps in values that are not counts. A zero count is no gap, and is never filled."""

from typing import Literal

import numpy as np
import pandas as pd

from exmark.preprocessing.base import Floats, Step


class FillGaps(Step):
    """A gap gets the feature's training `median` or, where it means no signal, one cycle below its `lowest`."""

    stored = ("fill_",)
    allows_gaps = True

    def __init__(self, level: Literal["median", "lowest"] = "median") -> None:
        self.level = level

    def learn(self, values: Floats) -> None:
        frame = pd.DataFrame(values, copy=False)
        fill = frame.median() if self.level == "median" else frame.min() / 2
        self.fill_ = fill.fillna(fill.min()).to_numpy()

    def apply(self, values: Floats) -> Floats:
        return np.where(np.isnan(values), self.fill_, values)
