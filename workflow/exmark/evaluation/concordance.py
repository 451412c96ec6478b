"""The AUC and its interval, from pairs of samples that one model scored.

An AUC is the share of case-control pairs put in the right order. Keeping the pairs gives every variant from one
definition: the mean over folds, several classes (Hand and Till), a continuous outcome (the concordance index), and
the AUC over pairs that match on a confounder.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

# Two samples count as matched on a number when they lie within this many standard deviations of each other.
CALIPER = 0.5
# Folds are not independent: a chance likeness of two samples counts twice, when either is tested and the other trains.
# Without signal that doubles the variance; with it, less. benchmarks/evaluation_truth.py checks the coverage.
TRAINING_OVERLAP = 2.0


class Scored(NamedTuple):
    """The samples that one model scored. More than two classes have a column of scores each."""

    rows: Indices
    scores: Floats
    repeat: int = 0


@dataclass(frozen=True)
class Estimate:
    auc: float
    interval: tuple[float, float]
    pairs: int


@dataclass(frozen=True)
class Pairs:
    """Pairs of samples of which `upper` has the greater label. `credit` is 1 for the right order and 0.5 for a tie."""

    y: NDArray[Any]
    subjects: Indices
    upper: Indices
    lower: Indices
    repeat: Indices
    scored: NDArray[np.bool_]  # false where the model gave its whole test set one score
    credit: Floats
    weight: Floats

    @classmethod
    def within(
        cls, tests: Iterable[Scored], y: NDArray[Any], subjects: NDArray[Any] | None = None, *, by_size: bool = False
    ) -> Self:
        """The pairs inside each test set. `y` is 0..k-1, or float for a continuous outcome.

        Sets weigh the same or, `by_size`, by their pairs per sample, as in van Elteren's stratified test.
        """
        none = np.empty(0, np.intp)
        parts = [(none, none, none, none > 0, np.empty(0), np.empty(0))]
        for rows, scores, repeat in tests:
            truth = y[rows]
            upper, lower = np.nonzero(truth[:, None] > truth)
            if scores.ndim == 1:
                order = np.sign(scores[upper] - scores[lower])
            else:
                order = np.sign(scores[upper, truth[upper]] - scores[lower, truth[upper]]) / 2
                order += np.sign(scores[lower, truth[lower]] - scores[upper, truth[lower]]) / 2
            stratum = _class_pair(truth, upper, lower)
            weight = 1 / np.bincount(stratum)[stratum]
            weight *= (len(upper) / len(rows) if by_size else 1) / (weight.sum() or 1)
            scored = np.full(len(upper), order.any())
            parts.append((rows[upper], rows[lower], np.full(len(upper), repeat), scored, (order + 1) / 2, weight))
        codes = np.arange(len(y)) if subjects is None else np.unique(subjects, return_inverse=True)[1]
        return cls(y, codes, *(np.concatenate(column) for column in zip(*parts, strict=True)))

    def __len__(self) -> int:
        return len(self.credit)

    @property
    def auc(self) -> float:
        return round(float(self.credit @ self.weight / self.weight.sum()), 12) if len(self) else float("nan")

    def same(self, levels: NDArray[Any]) -> Self:
        """The pairs whose two samples share a level, such as a batch."""
        return self._weighted(self.weight * (levels[self.upper] == levels[self.lower]))

    def close(self, values: Floats) -> Self:
        """The pairs that nearly agree on a number, weighted so that the number itself has an AUC of exactly 0.5."""
        gap = values[self.upper] - values[self.lower]
        near = np.abs(gap) <= CALIPER * np.nanstd(values)
        weight = np.where(gap == 0, self.weight, 0.0)
        stratum = _class_pair(self.y, self.upper, self.lower)
        for classes in np.unique(stratum):
            sides = [near & (stratum == classes) & side for side in (gap > 0, gap < 0)]
            above, below = (self.weight[side].sum() for side in sides)
            if above and below:
                # The harmonic mean lets a side with few pairs lower the total, not only raise their weight.
                total = 2 * above * below / (above + below)
                weight += self.weight * total * (sides[0] / above + sides[1] / below)
        return self._weighted(weight)

    def estimate(self, *, cross_validated: bool = True, level: float = 0.95) -> Estimate | None:
        """The AUC with a score interval, which stays wide at an AUC of 1; None without pairs.

        Variance follows Newcombe's form of the Hanley-McNeil curve, scaled to DeLong's estimate over subjects.
        Repeats rescore the same subjects, so they steady that scale and add pairs, but earn no more than that.
        """
        if not len(self):
            return None
        auc, true = self.auc, np.arange(10_001) / 10_000
        # Constant scores do not vary, but that is no reason to be surer of the AUC.
        variance = self._weighted(self.weight * self.scored)._variance_scale() * self._variance_curve(true)
        if cross_validated:
            variance *= TRAINING_OVERLAP
        plausible = [auc, *true[(auc - true) ** 2 <= _quantile(level) ** 2 * variance]]
        return Estimate(auc, (float(min(plausible)), float(max(plausible))), len(self))

    def gain_over(self, baseline: Self) -> Estimate:
        """The cross-validated difference in AUC from another model's scores of the same pairs."""
        difference = replace(self, credit=self.credit - baseline.credit)
        gain = difference.auc
        variance = np.mean([part._delong_variance(part.credit - gain) for part in difference._each_repeat()])
        reach = _quantile(0.95) * float(np.sqrt(variance * TRAINING_OVERLAP))
        return Estimate(gain, (gain - reach, gain + reach), len(self))

    def _variance_scale(self) -> float:
        """DeLong's variance as a multiple of what the curve expects of it."""
        auc, repeats = self.auc, self._each_repeat()
        # A few subjects' worth of belief in the curve, since few discordant pairs say little about the variance.
        prior = sum(part._concentration[0] ** 2 / 8 for part in repeats)
        observed = sum(part._delong_variance(part.credit - auc) for part in repeats)
        # DeLong's estimate counts each pair's own variance twice, which matters in small folds.
        expected = sum(part._variance_curve(auc) + auc * (1 - auc) * part._concentration[1] for part in repeats)
        return (observed + prior) / (expected + prior) if repeats else 1.0

    def _delong_variance(self, residual: Floats) -> float:
        share, samples = residual * self.weight / self.weight.sum(), len(self.y)
        upper, lower = self.subjects[self.upper], self.subjects[self.lower]
        influence = np.bincount(upper, share, samples) + np.bincount(lower, share * (upper != lower), samples)
        return float(influence @ influence)

    def _variance_curve(self, true: Any) -> Any:
        by_unit, by_pair = self._concentration
        shared = ((1 - true) / (2 - true) + true / (1 + true)) / 2
        return true * (1 - true) * (by_pair + (by_unit - 2 * by_pair) * shared)

    @cached_property
    def _concentration(self) -> tuple[float, float]:
        """Summed squared weights by unit and by pair of units: 1/m + 1/n and 1/mn for m cases and n controls.

        A unit is the samples of one subject and label.
        """
        unit = np.unique(np.column_stack([self.subjects, self.y]), axis=0, return_inverse=True)[1]
        upper, lower, units, weight = unit[self.upper], unit[self.lower], len(unit), self.weight / self.weight.sum()
        by_unit = np.bincount(upper, weight, units) + np.bincount(lower, weight, units)
        by_pair = np.bincount(np.unique(upper * units + lower, return_inverse=True)[1], weight)
        return float(by_unit @ by_unit), float(by_pair @ by_pair)

    def _each_repeat(self) -> list[Self]:
        return [self._weighted(self.weight * (self.repeat == repeat)) for repeat in np.unique(self.repeat)]

    def _weighted(self, weight: Floats) -> Self:
        kept = weight > 0
        columns: tuple[Any, ...] = (self.upper, self.lower, self.repeat, self.scored, self.credit, weight)
        return type(self)(self.y, self.subjects, *(column[kept] for column in columns))


def auc_estimate(y: NDArray[Any], scores: Floats, subjects: NDArray[Any] | None = None) -> Estimate | None:
    """The AUC of a fixed model on samples that it has never seen."""
    return Pairs.within([Scored(np.arange(len(y)), scores)], y, subjects).estimate(cross_validated=False)


def _class_pair(y: NDArray[Any], upper: Indices, lower: Indices) -> Indices:
    if y.dtype.kind == "f":
        return np.zeros(len(upper), np.intp)
    return y[upper] * (y.max(initial=0) + 1) + y[lower]


def _quantile(level: float) -> float:
    return NormalDist().inv_cdf((1 + level) / 2)
