"""Ridge regression on all features, at any penalty, from one decomposition of the matrix."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from exmark.selection.base import Floats, Indices

NEGLIGIBLE = 1e-6  # of the largest axis's variance: the rounding error of single precision


class Spectrum:
    """The principal axes of samples-by-features `values`, which are orthogonal to the orthonormal columns `free`.

    The regression fits `free` without a penalty. A `penalty` is relative to a sample's mean squared length, so that
    it suits any number of features.
    """

    def __init__(self, values: NDArray[Any], free: Floats) -> None:
        wide = values.shape[1] >= len(values)
        variances, axes = np.linalg.eigh((values @ values.T if wide else values.T @ values).astype(float))
        kept = variances > NEGLIGIBLE * variances.max(initial=0)
        self.values, self.free, self.variances = values, free, variances[kept]
        self.axes = axes[:, kept] if wide else values @ axes[:, kept] / np.sqrt(self.variances)

    def fitted(self, targets: Floats, penalty: float) -> Floats:
        root = self._root(penalty)
        return root @ (root.T @ targets)

    def weights(self, targets: Floats, penalty: float) -> Floats:
        """Targets by features."""
        return (targets.T @ self.axes * self._shares(penalty) / self.variances) @ self.axes.T @ self.values

    def held_out(self, targets: Floats, penalty: float, subjects: Indices) -> Floats:
        """Each sample's prediction from the samples of all other subjects, in closed form."""
        root = self._root(penalty)
        residuals = targets - root @ (root.T @ targets)
        errors = residuals / np.maximum(1 - np.square(root).sum(axis=1), 1e-4)[:, None]
        for subject in np.flatnonzero(np.bincount(subjects) > 1):
            rows = np.flatnonzero(subjects == subject)
            errors[rows] = np.linalg.solve((1 + 1e-6) * np.eye(len(rows)) - root[rows] @ root[rows].T, residuals[rows])
        return targets - errors

    def shared_variance(self, penalty: float) -> NDArray[Any]:
        """The part of each feature's variance that lies along axes which many features share."""
        loadings = (self.axes * np.sqrt(self._shares(penalty))).T.astype(self.values.dtype) @ self.values
        return np.einsum("ij,ij->j", loadings, loadings) / len(self.values)

    def _shares(self, penalty: float) -> Floats:
        return self.variances / (self.variances + penalty * self.variances.sum() / len(self.values))

    def _root(self, penalty: float) -> Floats:
        """Its product with its own transpose is the hat matrix."""
        return np.hstack([self.free, self.axes * np.sqrt(self._shares(penalty))])
