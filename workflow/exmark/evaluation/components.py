"""Principal components: a baseline to compare panels with, not a selector, since a component needs every feature."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.decomposition import PCA
from sklearn.utils.validation import check_is_fitted, validate_data

from exmark.selection.base import Floats


class PrincipalComponents(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """The first `size` components of samples-by-features data, or as many as exist; new samples use the same axes."""

    def __init__(self, size: int = 10, random_state: int = 0) -> None:
        self.size = size
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        X = validate_data(self, X, dtype=np.float64, ensure_min_samples=2)
        self._n_features_out = min(self.size, len(X) - 1, X.shape[1])
        self.pca_ = PCA(self._n_features_out, random_state=self.random_state).fit(X)
        return self

    def transform(self, X: Any) -> Floats:
        check_is_fitted(self)
        return self.pca_.transform(validate_data(self, X, dtype=np.float64, reset=False))
