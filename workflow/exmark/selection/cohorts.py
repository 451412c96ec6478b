"""Letting several cohorts say what is the disease, and what is one lab's own.

Handling makes some of a matrix's main axes, and each lab ties it to the outcome in its own way. But a disease can make
a main axis too. What tells them apart is that the cohorts agree on the disease. So one rule serves for axes and for
single features: a cohort's link to the outcome counts only as far as the other cohorts bear it out.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from exmark.selection.base import Floats, Problem
from exmark.selection.significance import without_replicates
from exmark.selection.solvers.spectrum import Spectrum

VARIES = 1e-9  # a sum of squares that is more than rounding
# In standard errors: to believe an axis's link, for a feature's slopes to differ by chance, and to bar a feature.
CLEAR, ALLOWANCE, CLEAR_FOR_A_BAN = 2.0, 1.5, 3.0


@dataclass(frozen=True)
class Links:
    """The slopes of columns on one target, cohort by cohort. A slope is `products` / `weights`."""

    products: Floats  # cohorts by columns
    weights: Floats  # the target's sum of squares, as far as the cohort measured the column
    noise: Floats  # each column's variance around its slopes

    @classmethod
    def of(cls, problem: Problem, values: NDArray[Any], target: Floats, coverage: NDArray[Any]) -> Self:
        """`values` and `target` are centred within cohorts. `coverage` is cohorts by columns, from 0 to 1."""
        by_cohort = problem.members.T * target
        weights = np.maximum(np.square(by_cohort).sum(axis=1, keepdims=True) * coverage, VARIES)
        products = np.where(weights > VARIES, by_cohort.astype(values.dtype) @ values, 0).astype(float)
        squares = np.einsum("ij,ij->j", values, values) - (products**2 / weights).sum(axis=0)
        samples = np.maximum(problem.members.sum(axis=0) @ coverage, 1)
        return cls(products, weights, np.maximum(squares, VARIES) / samples)

    @cached_property
    def pooled(self) -> Floats:
        return self.products.sum(axis=0)

    @cached_property
    def other_weights(self) -> Floats:
        return np.maximum(self.weights.sum(axis=0) - self.weights, VARIES)

    @cached_property
    def elsewhere(self) -> Floats:
        """The slope in all cohorts but one, in the pooled direction."""
        return np.sign(self.pooled) * (self.pooled - self.products) / self.other_weights

    def excess(self, errors: float) -> Floats:
        """How far each cohort's slope is above that of the others, or above 0, beyond so many standard errors."""
        own = np.sign(self.pooled) * self.products / self.weights
        chance = errors * np.sqrt(self.noise * (1 / self.weights + 1 / self.other_weights))
        return np.maximum(own - np.maximum(self.elsewhere, 0) - chance, 0)

    def borne_out(self, errors: float) -> Floats:
        """The size of the pooled product without any cohort's excess."""
        return np.maximum(np.abs(self.pooled) - (self.weights * self.excess(errors)).sum(axis=0), 0)


def without_handling(problem: Problem, targets: Floats, spectrum: Spectrum) -> Floats:
    """`targets` less what each cohort's own main axes explain of them, but for the part that the cohorts share."""
    shared, cleaned = spectrum.along_main_axes(_shared_links(problem, targets, spectrum)), targets.copy()
    for rows, compared in zip(problem.members.T > 0, _compared(problem, targets), strict=True):
        own = Spectrum(spectrum.values[rows], spectrum.free[rows])
        cleaned[rows] -= own.along_main_axes(own.axes.T @ (targets - shared)[rows]) * compared
    return cleaned


def support(problem: Problem, values: NDArray[Any], targets: Floats) -> Floats:
    """The share of what each feature explains that the cohorts bear out. Among thousands, chance is allowed for."""
    each = [Links.of(problem, values, target, problem.measured) for target in targets.T]
    kept = np.square([links.borne_out(ALLOWANCE) for links in each]).sum(axis=0)
    whole = np.square([links.pooled for links in each]).sum(axis=0)
    return (kept + VARIES) / (whole + VARIES)


def local_features(problem: Problem) -> NDArray[np.bool_]:
    """Features whose effect clearly stands out in one cohort, and is not clear in the others that measured them."""
    local = np.zeros(problem.X.shape[1], dtype=bool)
    if problem.cohorts is None:
        return local
    problem = without_replicates(problem)
    values, strongest = problem.adjusted(problem.bounded), np.zeros(len(local))
    for target in problem.adjusted(problem.targets).T:
        links = Links.of(problem, values, target, problem.measured)
        confirmed = links.elsewhere > CLEAR_FOR_A_BAN * np.sqrt(links.noise / links.other_weights)
        # With several classes, a feature is judged on the one that it tells apart best.
        strength = links.pooled**2 / links.weights.sum(axis=0)
        local = np.where(strength > strongest, ((links.excess(CLEAR_FOR_A_BAN) > 0) & ~confirmed).any(axis=0), local)
        strongest = np.maximum(strength, strongest)
    return local


def _shared_links(problem: Problem, targets: Floats, spectrum: Spectrum) -> Floats:
    """Axes by targets. A cohort has a say on an axis as far as it measured the features that make it."""
    coverage = problem.measured.astype(np.float32) @ spectrum.squared_loadings.T / spectrum.variances
    shared = []
    for target in targets.T:
        links = Links.of(problem, spectrum.axes, target, coverage)
        explained = np.maximum(links.pooled**2, VARIES)
        # Breiman's garrote: a link that is not clear of chance goes whole, and a clearer one ever less.
        beyond_chance = np.maximum(1 - CLEAR**2 * links.noise * links.weights.sum(axis=0) / explained, 0)
        shared.append(links.pooled * beyond_chance * links.borne_out(0) ** 2 / explained)
    return np.transpose(shared)


def _compared(problem: Problem, targets: Floats) -> NDArray[np.bool_]:
    """Cohorts by targets: whether the target varies there, and in another cohort too."""
    varies = problem.members.T @ np.square(targets) > VARIES
    return varies & (varies.sum(axis=0) > 1)
