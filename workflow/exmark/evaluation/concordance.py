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

from exmark.cohort.columns import is_known
from exmark.cohort.outcomes.base import Floats, Indices, Outcome
from exmark.evaluation.figures import Estimate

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
class Pairs:
    """Pairs of samples of which `upper` should score higher. `credit` is 1 for the right order and 0.5 for a tie."""

    y: NDArray[Any]
    subjects: Indices
    cross_validated: bool
    upper: Indices
    lower: Indices
    stratum: Indices
    repeat: Indices
    scored: NDArray[np.bool_]  # false where the model gave its whole test set one score
    credit: Floats
    weight: Floats

    @classmethod
    def within(
        cls,
        tests: Iterable[Scored],
        outcome: Outcome,
        subjects: NDArray[Any] | None = None,
        *,
        by_size: bool = False,
        cross_validated: bool = True,
    ) -> Self:
        """The pairs inside each test set.

        Sets weigh the same or, `by_size`, by their pairs per sample, as in van Elteren's stratified test.
        """
        none = np.empty(0, np.intp)
        parts = [(none, none, none, none, none > 0, np.empty(0), np.empty(0))]
        for rows, scores, repeat in tests:
            truth = outcome.take(rows)
            upper, lower, stratum = truth.comparable()
            order = truth.order(scores, upper, lower)
            weight = 1 / np.bincount(stratum)[stratum]
            weight *= (len(upper) / len(rows) if by_size else 1) / (weight.sum() or 1)
            repeats, scored = np.full(len(upper), repeat), np.full(len(upper), order.any())
            parts.append((rows[upper], rows[lower], stratum, repeats, scored, (order + 1) / 2, weight))
        codes = np.arange(len(outcome)) if subjects is None else np.unique(subjects, return_inverse=True)[1]
        columns: Iterable[Any] = (np.concatenate(column) for column in zip(*parts, strict=True))
        return cls(outcome.target, codes, cross_validated, *columns)

    @classmethod
    def of_fixed(cls, outcome: Outcome, scores: Floats, subjects: NDArray[Any] | None = None) -> Self:
        """As scored by one model that saw none of these samples."""
        return cls.within([Scored(np.arange(len(outcome)), scores)], outcome, subjects, cross_validated=False)

    def __len__(self) -> int:
        return len(self.credit)

    @property
    def auc(self) -> float:
        return round(float(self.credit @ self.weight / self.weight.sum()), 12) if len(self) else float("nan")

    def same(self, levels: NDArray[Any]) -> Self:
        """The pairs whose two samples share a level, such as a batch."""
        return self._weighted(self.weight * ((levels[self.upper] == levels[self.lower]) & is_known(levels)[self.upper]))

    def among(self, members: NDArray[np.bool_]) -> Self:
        return self._weighted(self.weight * (members[self.upper] & members[self.lower]))

    def close(self, values: Floats) -> Self:
        """The pairs that nearly agree on a number, weighted so that the number itself has an AUC of exactly 0.5."""
        gap = values[self.upper] - values[self.lower]
        near = np.abs(gap) <= CALIPER * np.nanstd(values)
        weight = np.where(gap == 0, self.weight, 0.0)
        for stratum in np.unique(self.stratum):
            sides = [near & (self.stratum == stratum) & side for side in (gap > 0, gap < 0)]
            above, below = (self.weight[side].sum() for side in sides)
            if above and below:
                # The harmonic mean lets a side with few pairs lower the total, not only raise their weight.
                total = 2 * above * below / (above + below)
                weight += self.weight * total * (sides[0] / above + sides[1] / below)
        return self._weighted(weight)

    def estimate(self, level: float = 0.95) -> Estimate | None:
        """The AUC with a score interval, which stays wide at an AUC of 1; None without pairs.

        Variance follows Newcombe's form of the Hanley-McNeil curve, scaled to DeLong's estimate over subjects.
        Repeats rescore the same subjects, so they steady that scale and add pairs, but earn no more than that.
        """
        if not len(self):
            return None
        auc, true = self.auc, np.arange(10_001) / 10_000
        # Constant scores do not vary, but that is no reason to be surer of the AUC.
        variance = self._weighted(self.weight * self.scored)._variance_scale() * self._variance_curve(true)
        variance *= self._overlap
        plausible = [auc, *true[(auc - true) ** 2 <= _quantile(level) ** 2 * variance]]
        return Estimate(auc, (float(min(plausible)), float(max(plausible))), len(self))

    def gain_over(self, baseline: Self) -> Estimate:
        """The difference in AUC from another model's scores of the same pairs."""
        difference = replace(self, credit=self.credit - baseline.credit)
        gain = difference.auc
        variance = np.mean(
            [part._delong_variance(part.credit - gain, unbiased=True) for part in difference._each_repeat()]
        )
        reach = _quantile(0.95) * float(np.sqrt(variance * self._overlap))
        return Estimate(gain, (gain - reach, gain + reach), len(self))

    @property
    def _overlap(self) -> float:
        return TRAINING_OVERLAP if self.cross_validated else 1.0

    def _variance_scale(self) -> float:
        """DeLong's variance as a multiple of what the curve expects of it."""
        auc, repeats = self.auc, self._each_repeat()
        # A few subjects' worth of belief in the curve, since few discordant pairs say little about the variance.
        prior = sum(part._concentration[0] ** 2 / 8 for part in repeats)
        observed = sum(part._delong_variance(part.credit - auc) for part in repeats)
        # DeLong's estimate counts each pair's own variance twice, which matters in small folds.
        expected = sum(part._variance_curve(auc) + auc * (1 - auc) * part._concentration[1] for part in repeats)
        return (observed + prior) / (expected + prior) if repeats else 1.0

    def _delong_variance(self, residual: Floats, *, unbiased: bool = False) -> float:
        share, samples = residual * self.weight / self.weight.sum(), len(self.y)
        upper, lower = self.subjects[self.upper], self.subjects[self.lower]
        influence = np.bincount(upper, share, samples) + np.bincount(lower, share * (upper != lower), samples)
        if unbiased:  # One of m cases has a weight of 1/m, so this divides by m - 1 in place of m.
            weight = self.weight / self.weight.sum()
            own = np.bincount(upper, weight, samples) + np.bincount(lower, weight * (upper != lower), samples)
            return float(influence @ (influence / np.maximum(1 - own, 0.5)))
        return float(influence @ influence)

    def _variance_curve(self, true: Any) -> Any:
        return auc_variance(true, *self._concentration)

    @cached_property
    def _concentration(self) -> tuple[float, float]:
        """Summed squared weights by unit and by pair of units: 1/m + 1/n and 1/mn for m cases and n controls.

        A unit is the samples of one subject and label.
        """
        unit = np.unique(self.subjects + 1j * self.y, return_inverse=True)[1]
        upper, lower, units, weight = unit[self.upper], unit[self.lower], len(unit), self.weight / self.weight.sum()
        by_unit = np.bincount(upper, weight, units) + np.bincount(lower, weight, units)
        by_pair = np.bincount(np.unique(upper * units + lower, return_inverse=True)[1], weight)
        return float(by_unit @ by_unit), float(by_pair @ by_pair)

    def _each_repeat(self) -> list[Self]:
        return [self._weighted(self.weight * (self.repeat == repeat)) for repeat in np.unique(self.repeat)]

    def _weighted(self, weight: Floats) -> Self:
        kept = weight > 0
        columns: tuple[Any, ...] = (self.upper, self.lower, self.stratum, self.repeat, self.scored, self.credit, weight)
        return type(self)(self.y, self.subjects, self.cross_validated, *(column[kept] for column in columns))


def auc_variance(true: Any, by_unit: Any, by_pair: Any) -> Any:
    """Newcombe's form of Hanley and McNeil's. For m cases and n controls, the last two are 1/m + 1/n and 1/mn."""
    shared = ((1 - true) / (2 - true) + true / (1 + true)) / 2
    return true * (1 - true) * (by_pair + (by_unit - 2 * by_pair) * shared)


def _quantile(level: float) -> float:
    return NormalDist().inv_cdf((1 + level) / 2)
