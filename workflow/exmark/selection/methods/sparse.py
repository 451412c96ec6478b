"""Lasso and elastic-net logistic regression, ranked by absolute weight.

scikit-learn's solver for them (saga) visits every feature in every pass and takes seconds a fit on wide data. This is
coordinate descent on a working set, warm-started along the costs, with scikit-learn's objective.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import ClassVar

import numpy as np
from numba import njit
from sklearn.utils._param_validation import Interval

from exmark.selection.base import Floats, Indices, Problem
from exmark.selection.scoring import one_against_rest
from exmark.selection.sharing import Constraints
from exmark.selection.tuning import LinearPath, TunedRanker

# On the gradient, relative to the penalty.
TUNING_TOLERANCE = 1e-2
FINAL_TOLERANCE = 1e-5
MOST_ROUNDS = 200
LEAST_NEWCOMERS = 30


class SparsePath(LinearPath):
    def __init__(self, problem: Problem, costs: Floats, l1_ratio: float) -> None:
        self.costs, self.l1_ratio, self.center = costs, l1_ratio, problem.X.mean(axis=0)
        self.features = np.ascontiguousarray((problem.X - self.center).T)
        self.targets = one_against_rest(problem.y, problem.y.max() + 1).astype(float)

    def decisions(self, train: Indices, test: Indices, seed: int) -> Floats:
        weights, intercepts = self._solve(train, self.costs, TUNING_TOLERANCE)
        used = np.flatnonzero(weights.any(axis=(0, 1)))
        return weights[:, :, used] @ self.features[np.ix_(used, test)] + intercepts[:, :, None]

    def weights(self, rows: Indices, at: int) -> tuple[Floats, Floats]:
        weights, intercepts = self._solve(rows, self.costs[: at + 1], FINAL_TOLERANCE)
        return weights[-1], intercepts[-1] - weights[-1] @ self.center

    def _solve(self, rows: Indices, costs: Floats, tolerance: float) -> tuple[Floats, Floats]:
        fits = [_solve_path(self.features, rows, y[rows], costs, self.l1_ratio, tolerance) for y in self.targets]
        return np.stack([fit[0] for fit in fits], axis=1), np.stack([fit[1] for fit in fits], axis=1)


@dataclass(eq=False, repr=False)
class Lasso(TunedRanker):
    """L1-penalised logistic regression; `grid` holds values of C. A feature of weight zero is never picked."""

    grid: Sequence[float] | float = (0.003, 0.01, 0.03, 0.1, 0.3, 1, 3)

    def path(self, problem: Problem, grid: Floats) -> SparsePath:
        return SparsePath(problem, grid, 1.0)


@dataclass(eq=False, repr=False)
class ElasticNet(Lasso):
    """As the lasso, with `l1_ratio` of the penalty on absolute weights and the rest on squared ones."""

    l1_ratio: float = 0.5

    _parameter_constraints: ClassVar[Constraints] = {
        **Lasso._parameter_constraints,
        "l1_ratio": [Interval(Real, 0.01, 1, closed="both")],
    }

    def path(self, problem: Problem, grid: Floats) -> SparsePath:
        return SparsePath(problem, grid, float(self.l1_ratio))


@njit(cache=True)
def _solve_path(
    features: Floats, rows: Indices, y: Floats, costs: Floats, l1_ratio: float, tolerance: float
) -> tuple[Floats, Floats]:
    path, intercepts = np.zeros((len(costs), len(features))), np.empty(len(costs))
    weights, intercept = np.zeros(len(features)), np.log((y.sum() + 1e-9) / (len(y) - y.sum() + 1e-9))
    pull = _pull(features, rows, y, np.full(len(y), intercept))
    for at, cost in enumerate(costs):
        l1, l2 = l1_ratio / cost, (1 - l1_ratio) / cost
        for attempt in range(MOST_ROUNDS):
            used = np.flatnonzero(weights)
            wanting = np.flatnonzero((pull > l1 * (1 + tolerance)) & (weights == 0))
            if not len(wanting) and (attempt or not len(used)):
                break
            newcomers = wanting[np.argsort(-pull[wanting])[: max(LEAST_NEWCOMERS, len(used))]]
            working = np.concatenate((used, newcomers))
            block, point = np.ascontiguousarray(features[working][:, rows]), weights[working]
            intercept = _descend(block, y, point, intercept, l1, l2, tolerance / 2 * l1)
            weights[working] = point
            pull = _pull(features, rows, y, point @ block + intercept)
        path[at], intercepts[at] = weights, intercept
    return path, intercepts


@njit(cache=True)
def _pull(features: Floats, rows: Indices, y: Floats, fitted: Floats) -> Floats:
    """The size of the loss's gradient for every feature."""
    residuals = np.zeros(features.shape[1])
    for at, row in enumerate(rows):
        residuals[row] += y[at] - 1 / (1 + np.exp(-fitted[at]))
    return np.abs(features @ residuals)


@njit(cache=True)
def _objective(y: Floats, fitted: Floats, point: Floats, l1: float, l2: float) -> float:
    return (np.logaddexp(0, fitted) - y * fitted).sum() + l1 * np.abs(point).sum() + l2 / 2 * (point @ point)


@njit(cache=True)
def _descend(block: Floats, y: Floats, point: Floats, intercept: float, l1: float, l2: float, slack: float) -> float:
    """Proximal Newton steps on `point`, in place. Returns the intercept."""
    fitted = point @ block + intercept
    for _ in range(MOST_ROUNDS):
        chance = 1 / (1 + np.exp(-fitted))
        curvature = np.maximum(chance * (1 - chance), 1e-9)
        # Centring by the curvature separates the intercept from the weights.
        center, shift = block @ curvature / curvature.sum(), (y - chance).sum() / curvature.sum()
        roots, proposal = np.sqrt(curvature), point.copy()
        design = (block - center.reshape(-1, 1)) * roots
        gap = _sweeps(design, (y - chance) / roots - shift * roots, proposal, l1, l2, slack)
        move = proposal - point
        shift -= center @ move
        change, before, length = move @ block + shift, _objective(y, fitted, point, l1, l2), 1.0
        while length > 1e-6 and _objective(y, fitted + length * change, point + length * move, l1, l2) > before + 1e-12:
            length /= 2
        point += length * move
        fitted += length * change
        intercept += length * shift
        if gap < slack and abs((y - chance).sum()) < slack:
            break
    return intercept


@njit(cache=True, fastmath={"reassoc", "contract"})
def _sweeps(design: Floats, residuals: Floats, point: Floats, l1: float, l2: float, slack: float) -> float:
    """Coordinate descent on a penalised least squares. Returns how far from optimal the first sweep found it."""
    squares, first = (design * design).sum(axis=1), 0.0
    for sweep in range(MOST_ROUNDS):
        gap = 0.0
        for feature in range(len(point)):
            values, pull = design[feature], squares[feature] * point[feature]
            for at in range(len(values)):
                pull += values[at] * residuals[at]
            step = (np.sign(pull) * (abs(pull) - l1) / (squares[feature] + l2) if abs(pull) > l1 else 0) - point[
                feature
            ]
            if step != 0:
                for at in range(len(values)):
                    residuals[at] -= step * values[at]
                point[feature] += step
                gap = max(gap, abs(step) * (squares[feature] + l2))
        first = first if sweep else gap
        if gap < max(slack, first / 50):
            break
    return first
