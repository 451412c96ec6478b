"""Lasso and elastic-net logistic regression, ranked by absolute weight."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from exmark.selection.base import Floats, Indices, Problem
from exmark.selection.solvers.descent import solve_path
from exmark.selection.tuning import Cost, Grid, LinearPath, TunedRanker

# On the gradient, relative to the penalty.
TUNING_TOLERANCE = 1e-2
FINAL_TOLERANCE = 1e-5


class SparsePath(LinearPath):
    def __init__(self, problem: Problem, costs: Floats, l1_ratio: float) -> None:
        self.costs, self.l1_ratio, self.center = costs, l1_ratio, problem.X.mean(axis=0)
        self.features = np.ascontiguousarray((problem.X - self.center).T)
        self.targets = problem.targets.T

    def decisions(self, train: Indices, test: Indices, seed: int) -> Floats:
        weights, intercepts = self._solve(train, self.costs, TUNING_TOLERANCE)
        used = np.flatnonzero(weights.any(axis=(0, 1)))
        return weights[:, :, used] @ self.features[np.ix_(used, test)] + intercepts[:, :, None]

    def weights(self, rows: Indices, at: int) -> tuple[Floats, Floats]:
        weights, intercepts = self._solve(rows, self.costs[: at + 1], FINAL_TOLERANCE)
        return weights[-1], intercepts[-1] - weights[-1] @ self.center

    def _solve(self, rows: Indices, costs: Floats, tolerance: float) -> tuple[Floats, Floats]:
        fits = [solve_path(self.features, rows, y[rows], costs, self.l1_ratio, tolerance) for y in self.targets]
        return np.stack([fit[0] for fit in fits], axis=1), np.stack([fit[1] for fit in fits], axis=1)


@dataclass(eq=False, repr=False)
class Lasso(TunedRanker):
    """L1-penalised logistic regression; `grid` holds values of C. A feature of weight zero is never picked."""

    grid: Grid[Cost] = (0.003, 0.01, 0.03, 0.1, 0.3, 1, 3)

    def path(self, problem: Problem, grid: Floats) -> SparsePath:
        return SparsePath(problem, grid, 1.0)


@dataclass(eq=False, repr=False)
class ElasticNet(Lasso):
    """As the lasso, with `l1_ratio` of the penalty on absolute weights and the rest on squared ones."""

    l1_ratio: Annotated[float, Field(ge=0.01, le=1)] = 0.5

    def path(self, problem: Problem, grid: Floats) -> SparsePath:
        return SparsePath(problem, grid, float(self.l1_ratio))
