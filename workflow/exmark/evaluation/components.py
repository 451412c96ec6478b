"""Principal components: a baseline to compare panels with, not a selector, since a component needs every feature."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from exmark.preprocessing.ruv import leading_vectors
from exmark.selection.base import Floats


class PrincipalComponents(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """The first `size` components of samples-by-features data, or as many as exist; new samples use the same axes."""

    def __init__(self, size: int = 10) -> None:
        self.size = size

    def fit(self, X: Any, y: Any = None) -> Self:
        X = validate_data(self, X, dtype=np.float64, ensure_min_samples=2)
        self.mean_ = X.mean(axis=0)
        centered = X - self.mean_
        axes = leading_vectors(centered, self.size).T @ centered
        axes *= np.sign(np.take_along_axis(axes, np.abs(axes).argmax(axis=1)[:, None], axis=1))  # as scikit-learn does
        self.components_, self._n_features_out = axes / np.linalg.norm(axes, axis=1, keepdims=True), len(axes)
        return self

    def transform(self, X: Any) -> Floats:
        check_is_fitted(self)
        return (validate_data(self, X, dtype=np.float64, reset=False) - self.mean_) @ self.components_.T
