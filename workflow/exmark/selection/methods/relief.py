"""The Relief family: a feature scores when it differs more between near samples of unlike outcome than of like.

The members differ only in the weight they give each pair of samples. Written here because skrebate is measurably too
slow for resampling, and neither it nor fast-select can reuse distances between resamples. Every feature is treated
as continuous, however few distinct values it has.
"""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from exmark.options import Count
from exmark.selection.base import Floats, Problem, Resample, ScoringRanker
from exmark.selection.solvers.differences import Differences, nearest

Mask = NDArray[np.bool_]


class NeighbourRanker(ScoringRanker):
    @abstractmethod
    def pair_weights(self, distances: Floats, eligible: Mask, y: NDArray[Any]) -> Floats:
        """The weight of each sample's difference from each other; only `eligible` pairs may be neighbours."""

    def score_resamples(self, problem: Problem, resamples: Sequence[Resample]) -> Iterator[Floats]:
        differences = Differences(problem.X, power=1)
        subjects = np.arange(len(problem.y)) if problem.subjects is None else problem.subjects
        # A replicate or a bootstrap copy would always be the nearest hit, and make every noisy feature look steady.
        eligible = (subjects[:, None] != subjects) | (problem.y[:, None] != problem.y)
        for resample in resamples:
            rows = resample.rows
            geometry = differences.within(rows)
            weights = self.pair_weights(geometry.distances, eligible[np.ix_(rows, rows)], problem.y[rows])
            yield differences.weighted_sums(rows, weights) * geometry.scales


def _misses_less_hits(neighbours: Mask, y: NDArray[Any]) -> Floats:
    """Weights that average each class's neighbours: hits count -1, and misses share +1 by their class's size."""
    weights = np.zeros(neighbours.shape)
    class_sizes = np.bincount(y)
    for label in np.flatnonzero(class_sizes):
        members = neighbours & (y == label)
        share = np.where(y == label, -1, class_sizes[label] / np.maximum(len(y) - class_sizes[y], 1))
        weights += members * (share / np.maximum(members.sum(axis=1), 1))[:, None]
    return weights / len(y)


def _nearest_of_each_class(distances: Floats, eligible: Mask, y: NDArray[Any], count: int) -> Mask:
    neighbours = np.zeros_like(eligible)
    distances = np.where(eligible, distances, np.inf)
    for label in np.unique(y):
        members = np.flatnonzero(y == label)
        np.put_along_axis(neighbours, members[nearest(distances[:, members], count)], True, axis=1)
    return neighbours & eligible


class Relief(NeighbourRanker):
    """The nearest hit against the nearest miss (Kira and Rendell)."""

    def pair_weights(self, distances: Floats, eligible: Mask, y: NDArray[Any]) -> Floats:
        return _misses_less_hits(_nearest_of_each_class(distances, eligible, y, 1), y)


@dataclass(eq=False, repr=False)
class ReliefF(NeighbourRanker):
    """The nearest `neighbors` of each class (Kononenko)."""

    neighbors: Count = 10

    def pair_weights(self, distances: Floats, eligible: Mask, y: NDArray[Any]) -> Floats:
        return _misses_less_hits(_nearest_of_each_class(distances, eligible, y, self.neighbors), y)


class Surf(NeighbourRanker):
    """Every sample nearer than the mean distance, which, as in skrebate, counts the zero self-distances."""

    def pair_weights(self, distances: Floats, eligible: Mask, y: NDArray[Any]) -> Floats:
        return _misses_less_hits(eligible & (distances < distances.mean()), y)


class MultiSurf(NeighbourRanker):
    """Every sample nearer than the mean of a sample's own distances less half their standard deviation."""

    def pair_weights(self, distances: Floats, eligible: Mask, y: NDArray[Any]) -> Floats:
        radius = distances.mean(axis=1, where=eligible) - distances.std(axis=1, where=eligible) / 2
        return _misses_less_hits(eligible & (distances < radius[:, None]), y)


@dataclass(eq=False, repr=False)
class RReliefF(NeighbourRanker):
    """ReliefF for a continuous outcome. A neighbour's influence is exp(-(rank / sigma) ** 2)."""

    neighbors: Count = 10
    sigma: Annotated[float, Field(ge=1)] = 50.0

    supports_continuous = True
    supports_multiclass = False

    def pair_weights(self, distances: Floats, eligible: Mask, y: NDArray[Any]) -> Floats:
        order = nearest(np.where(eligible, distances, np.inf), self.neighbors)
        influence = np.zeros(distances.shape)
        np.put_along_axis(influence, order, np.exp(-((np.arange(1, order.shape[1] + 1) / self.sigma) ** 2)), axis=1)
        influence = _summing_to_one(influence * eligible, axis=1)
        unlike = influence * np.abs(y[:, None] - y) / (np.ptp(y) or 1)
        return _summing_to_one(unlike) - _summing_to_one(influence - unlike)


def _summing_to_one(weights: Floats, axis: int | None = None) -> Floats:
    totals = weights.sum(axis=axis, keepdims=True)
    return weights / np.where(totals > 0, totals, 1)
