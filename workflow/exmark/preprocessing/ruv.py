"""RUVg and RUVs (Risso et al. 2014), with the loadings frozen so that a new sample needs no label or replicate.

RUVSeq corrects one whole matrix. Done before cross-validation, RUVs writes the labels into the data.
"""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import PositiveInt
from scipy.linalg import eigh

from exmark.cohort.matching import features_chosen
from exmark.errors import UserError
from exmark.preprocessing.base import Floats, Indices
from exmark.preprocessing.batch import BatchRemover, Training, group_means, is_continuous
from exmark.section import Labels

EMPIRICAL_CONTROLS = 100


def leading_vectors(values: Floats, count: int) -> Floats:
    """Up to `count` left singular vectors, from the smaller Gram matrix. Those beyond the rank are left out."""
    wide = values.shape[0] <= values.shape[1]
    gram = values @ values.T if wide else values.T @ values
    squares, vectors = eigh(gram, subset_by_index=(max(len(gram) - count, 0), len(gram) - 1))
    real = np.flatnonzero(squares > max(1e-12 * squares[-1], 1e-16))[::-1]
    return vectors[:, real] if wide else values @ vectors[:, real] / np.sqrt(squares[real])


class Ruv(BatchRemover):
    """Estimates `k` unwanted factors of a sample from its control features, and subtracts their loadings."""

    stored = ("columns_", "center_", "projection_", "loadings_")
    columns_: Indices
    center_: Floats
    projection_: NDArray[np.floating]
    loadings_: Floats

    def __init__(self, k: PositiveInt = 1, controls: Labels = (), classes: Labels = ()) -> None:
        self.k = k
        self.controls = controls
        self.classes = classes

    def for_features(self, feature_classes: Mapping[str, str]) -> Self:
        return self.set_params(
            controls=features_chosen(self.controls, self.classes, feature_classes, "control features")
        )

    @property
    def control_features(self) -> Sequence[str]:
        return self.controls

    def unwanted_factors(self, values: Floats) -> Floats:
        """RUVSeq's W, samples by factors."""
        controls = values if len(self.columns_) == values.shape[1] else values[:, self.columns_]
        return controls @ self.projection_ - self.center_ @ self.projection_

    def remove(self, values: Floats, batch: NDArray[np.str_] | None) -> Floats:
        if not len(self.loadings_):
            return values
        unwanted = self.unwanted_factors(values) @ self.loadings_
        return np.subtract(values, unwanted, out=unwanted)

    def _named_controls(self) -> Indices:
        columns = np.flatnonzero(self._named(self.controls))
        if len(columns) < len(set(self.controls)):
            raise UserError(f"The matrix lacks some of the control features {', '.join(map(str, self.controls))}.")
        return columns


class RuvG(Ruv):
    """Factors are the controls' principal components. Unnamed, controls are the least variable abundant features."""

    def learn_batches(self, training: Training) -> None:
        values = training.values
        if len(self.controls):
            self.columns_ = self._named_controls()
        else:
            abundant = np.argsort(-values.mean(axis=0), kind="stable")[: (values.shape[1] + 1) // 2]
            steadiest = np.argsort(values.var(axis=0)[abundant], kind="stable")
            self.columns_ = np.sort(abundant[steadiest[: min(EMPIRICAL_CONTROLS, (len(abundant) + 1) // 2)]])
        controls = values[:, self.columns_]
        self.center_ = controls.mean(axis=0)
        controls -= self.center_
        factors = leading_vectors(controls, self.k)
        self.loadings_ = factors.T @ values
        self.projection_ = np.linalg.pinv(factors.T @ controls)


class RuvS(Ruv):
    """Factors come from variation within the training classes. Unnamed, every feature is a control."""

    def learn_batches(self, training: Training) -> None:
        values, y = training.values, training.y
        if y is None or is_continuous(y):
            raise UserError("ruvs takes classes as replicates, so it cannot serve a continuous outcome; use ruvg.")
        _, codes = np.unique(y, return_inverse=True)
        residuals = values - group_means(values, codes)[codes]
        self.columns_ = self._named_controls() if len(self.controls) else np.arange(values.shape[1])
        self.center_ = np.zeros(len(self.columns_))
        self.loadings_ = leading_vectors(residuals, min(self.k, len(self.columns_))).T @ residuals
        self.projection_ = np.linalg.pinv(self.loadings_[:, self.columns_])
