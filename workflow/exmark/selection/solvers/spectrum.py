"""Ridge regression on all features, at any penalty, from one decomposition of the matrix."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh

from exmark.selection.base import Floats, Indices

NEGLIGIBLE = 1e-6  # of the largest axis's variance: the rounding error of single precision
MAIN_AXES_PENALTY = 1.0  # a ridge fit this strong follows only the axes of more than average variance
LARGE = 1000  # axes, beyond which the decomposition takes most of a fit, and so is in single precision


class Spectrum:
    """The principal axes of samples-by-features `values`, which are orthogonal to the orthonormal columns `free`.

    The regression fits `free` without a penalty. A `penalty` is relative to a sample's mean squared length, so that
    it suits any number of features.
    """

    def __init__(self, values: NDArray[Any], free: Floats) -> None:
        wide = values.shape[1] >= len(values)
        products = values @ values.T if wide else values.T @ values
        variances, axes = eigh(products.astype(float if len(products) <= LARGE else np.float32), driver="evd")
        kept = variances > NEGLIGIBLE * variances.max(initial=0)
        self.values, self.free, self.variances = values, free, variances[kept].astype(float)
        # Samples by axes, the largest last.
        self.axes = axes[:, kept] if wide else values @ (axes[:, kept] / np.sqrt(variances[kept]))

    def weights(self, targets: Floats, penalty: float) -> Floats:
        """Targets by features."""
        by_sample = self._along_axes(targets, self.shares(penalty) / self.variances)
        return (by_sample.T.astype(self.values.dtype) @ self.values).astype(float)

    def held_out(self, targets: Floats, penalty: float, subjects: Indices) -> Floats:
        """Each sample's prediction from the samples of all other subjects, in closed form."""
        shares = self.shares(penalty)
        residuals = targets - self.free @ (self.free.T @ targets) - self._along_axes(targets, shares)
        leverages = np.square(self.free).sum(axis=1) + self._squared_axes @ shares.astype(self.axes.dtype)
        errors = residuals / np.maximum(1 - leverages, 1e-4)[:, None]
        for subject in np.flatnonzero(np.bincount(subjects) > 1):
            rows = np.flatnonzero(subjects == subject)
            root = np.hstack([self.free[rows], self.axes[rows] * np.sqrt(shares)])  # of their part of the hat matrix
            errors[rows] = _left_out_errors(root, residuals[rows])
        return targets - errors

    def along_main_axes(self, links: Floats) -> Floats:
        """Samples by targets: what a strong ridge regression makes of `links`, which are axes by targets."""
        return self.axes @ (self.shares(MAIN_AXES_PENALTY)[:, None] * links)

    def shared_variance(self) -> NDArray[Any]:
        """The part of each feature's variance that lies along axes which many features share."""
        return self.shares(MAIN_AXES_PENALTY).astype(self.values.dtype) @ self.squared_loadings / len(self.values)

    @cached_property
    def squared_loadings(self) -> NDArray[Any]:
        """Axes by features. Each row sums to its axis's variance."""
        loadings = self.axes.T.astype(self.values.dtype) @ self.values
        return np.square(loadings, out=loadings)

    def shares(self, penalty: float) -> Floats:
        """How much of a target's link to each axis the regression fits."""
        return self.variances / (self.variances + penalty * self.variances.sum() / len(self.values))

    def _along_axes(self, targets: Floats, factors: Floats) -> NDArray[Any]:
        """The sum of the targets' parts along the axes, each times its factor."""
        precision = self.axes.dtype
        return self.axes @ (factors[:, None] * (self.axes.T @ targets.astype(precision))).astype(precision)

    @cached_property
    def _squared_axes(self) -> NDArray[Any]:
        return np.square(self.axes)


def _left_out_errors(root: Floats, residuals: Floats) -> NDArray[Any]:
    """Solves (I - root root') errors = residuals, in the smaller of the two dimensions."""
    rows, columns = root.shape
    one = 1 + 1e-6  # These rows alone may decide a column, as a cohort's do its level.
    if rows <= columns:
        return np.linalg.solve(one * np.eye(rows) - root @ root.T, residuals)
    return (residuals + root @ np.linalg.solve(one * np.eye(columns) - root.T @ root, root.T @ residuals)) / one
