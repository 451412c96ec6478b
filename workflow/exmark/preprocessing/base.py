"""What every preprocessing step shares."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from exmark.estimators import checked_values

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]


class Step(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """A transformer of samples-by-features data. A DataFrame comes back as one, with the same index.

    Subclasses write `learn` and `apply` on arrays. `apply` must treat each row by itself and leave its input alone.
    """

    stored: ClassVar[tuple[str, ...]] = ()  # with the parameters, all that `transform` needs
    allows_gaps: ClassVar[bool] = False
    slow: ClassVar[bool] = False  # `auto` passes it over, and the comparison shows it fewer features

    def learn(self, values: Floats) -> None:
        """Set the stored attributes from training samples."""

    def apply(self, values: Floats) -> Floats:
        return values

    def for_features(self, feature_classes: Mapping[str, str]) -> Self:
        """Turn options that name features or RNA classes into this matrix's own feature names."""
        return self

    @property
    def control_features(self) -> Sequence[str]:
        """Features that this step needs, however few reads they have."""
        return ()

    def fit(self, X: Any, y: Any = None) -> Self:
        self.learn(self._values(X, reset=True))
        return self

    def transform(self, X: Any) -> Any:
        return self._like(X, self.apply(self._values(X, reset=False)))

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        values = self._values(X, reset=True)
        return self._like(X, self._learn_and_apply(values))

    def _learn_and_apply(self, values: Floats) -> Floats:
        self.learn(values)
        return self.apply(values)

    def _values(self, X: Any, *, reset: bool) -> Floats:
        if not reset:
            check_is_fitted(self)
        return checked_values(self, X, reset=reset, gaps=self.allows_gaps)

    def _like(self, X: Any, values: Floats) -> Any:
        if isinstance(X, pd.DataFrame):
            return pd.DataFrame(values, index=X.index, columns=self._columns_out(X.columns), copy=False)
        return values

    def _columns_out(self, columns: pd.Index) -> pd.Index:
        return columns

    def _named(self, features: Sequence[Any]) -> NDArray[np.bool_]:
        """A mask of the columns with these names, or at these positions when the data have no names."""
        columns = pd.Index(getattr(self, "feature_names_in_", np.arange(self.n_features_in_)))
        return columns.isin(features) if len(features) else np.zeros(self.n_features_in_, dtype=bool)


class Unchanged(Step):
    """For values that are already normalised."""
