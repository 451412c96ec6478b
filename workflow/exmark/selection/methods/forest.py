"""Random forest, ranked by impurity importance, with the depth tuned by cross-validation."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field
from scipy.special import logit

from exmark.selection.base import Floats, Indices, Problem
from exmark.selection.solvers.trees import grow_forest
from exmark.selection.tuning import Grid, Path, TunedRanker


class ForestPath(Path):
    def __init__(self, problem: Problem, depths: Floats, trees: int) -> None:
        self.depths, self.trees, self.y = depths.astype(np.intp), trees, problem.y.astype(np.intp)
        self.features = np.ascontiguousarray(problem.X.T)
        self.places = np.argsort(np.argsort(self.features, axis=1), axis=1).astype(np.int32)

    def decisions(self, train: Indices, test: Indices, seed: int) -> Floats:
        chances = self._grow(train, test, self.depths[-1], seed)[0][self.depths]
        return logit(np.clip(chances[:, 1:] if chances.shape[1] == 2 else chances, 1e-6, 1 - 1e-6))

    def importances(self, rows: Indices, at: int, seed: int) -> Floats:
        return self._grow(rows, rows[:0], self.depths[at], seed)[1]

    def _grow(self, train: Indices, test: Indices, depth: int, seed: int) -> tuple[Floats, Floats]:
        return grow_forest(self.features, self.places, self.y, train, test, depth, self.trees, seed)


@dataclass(eq=False, repr=False)
class RandomForest(TunedRanker):
    """A forest of `trees` trees; `grid` holds the greatest depths to try."""

    grid: Grid[Annotated[float, Field(ge=1, le=100)]] = (2, 3, 4, 5, 6, 7, 8, 9)
    trees: Annotated[int, Field(ge=1, le=10_000)] = 100

    def path(self, problem: Problem, grid: Floats) -> ForestPath:
        return ForestPath(problem, grid, int(self.trees))
