"""Keeping some features and dropping the rest."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from exmark.preprocessing.base import Floats, Step


class Keep(Step):
    """Keeps the named features, in the matrix's order. A panel is this, however it was chosen."""

    stored = ("kept_",)

    def __init__(self, features: Sequence[str] = ()) -> None:
        self.features = features

    def learn(self, values: Floats) -> None:
        self.kept_ = np.flatnonzero(self._named(self.features))

    def apply(self, values: Floats) -> Floats:
        return values.take(self.kept_, axis=1)

    def _columns_out(self, columns: pd.Index) -> pd.Index:
        return columns[self.kept_]

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        return super().get_feature_names_out(input_features)[self.kept_]
