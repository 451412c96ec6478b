"""What every kind of outcome answers for, so that no other code asks which kind it has."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from exmark.cohort.contrast import Contrast
from exmark.cohort.outcomes.metrics import Metrics, Ratio, Threshold, Use
from exmark.cohort.outcomes.regression import Fit, least_squares

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

Z_95 = 1.959964


class Comparable(NamedTuple):
    """Pairs of rows of which `upper` should score higher. Each `stratum` of pairs weighs the same."""

    upper: Indices
    lower: Indices
    stratum: Indices


class Effect(NamedTuple):
    direction: str
    log2_fold_change: float
    scores: Floats  # the marker as a score in its own direction
    outcome: "Outcome"  # what those scores are to be judged against
    rows: Indices


@dataclass(frozen=True)
class Outcome(ABC):
    """`y` has a row for each sample. `labels` are the classes, control first, or the one column that is predicted."""

    labels: list[str]
    y: NDArray[Any]

    measure: ClassVar[str] = "concordance index"
    unit: ClassVar[str] = "value of the outcome"
    as_subject: ClassVar[str] = "The outcome is"
    ratio_name: ClassVar[str] = "slope"
    # How many classes' worth of subjects each label needs.
    weight: ClassVar[int] = 2
    fewest_values: ClassVar[int] = 3

    @classmethod
    @abstractmethod
    def read(cls, contrast: Contrast, samples: pd.DataFrame) -> tuple[Indices, Self]:
        """The rows of the sample table that take part, and their outcome."""

    @abstractmethod
    def metrics(self, scores: Floats, calls: Indices | None, repeats: Indices) -> Metrics:
        """Figures besides the AUC. Each sample is scored once in each of the `repeats`."""

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Any) -> Self:
        return replace(self, y=self.y[rows])

    @property
    def classes(self) -> list[str]:
        """The names that a sample can be called by; none if the outcome is a quantity."""
        return []

    @property
    def codes(self) -> Indices:
        """Each sample's place in `labels`."""
        return np.zeros(len(self), np.intp)

    @property
    def target(self) -> NDArray[Any]:
        """What selection fits: whole numbers for classes, and otherwise floats."""
        return self.y

    @property
    def strata(self) -> NDArray[Any]:
        """What folds are balanced on."""
        return self.target

    @property
    def observed(self) -> NDArray[Any]:
        """The outcome as a table shows it."""
        return self.y

    @property
    def details(self) -> dict[str, NDArray[Any]]:
        """Further columns that a table needs to show it."""
        return {}

    @property
    def plain(self) -> "Outcome":
        """The outcome as one value a sample, which can be averaged over a subject."""
        return self

    @property
    def columns(self) -> pd.DataFrame:
        """The outcome in a linear model."""
        return pd.DataFrame({self.labels[0]: self.target})

    @property
    def goal(self) -> str:
        return f"predicts {self.labels[0]}"

    def refusal(self) -> str | None:
        """Why no model could be fitted, however many samples there are."""
        return None

    def regress(self, values: Floats) -> Fit | None:
        """The outcome's usual model of these columns."""
        return least_squares(values, self.y)

    def on_model_scale(self, scores: Floats) -> Floats:
        return scores

    def ratio(self, scores: Floats, others: Floats | None = None, *, per_deviation: bool = True) -> Ratio | None:
        """What a score adds to the `others` in the outcome's usual model."""
        if scores.ndim > 1 or not np.ptp(scores):
            return None
        scores = scores / scores.std(ddof=1) if per_deviation else scores
        others = np.empty((len(self), 0)) if others is None else others
        fit, without = self.regress(np.column_stack([scores, others])), self.regress(others)
        if fit is None or without is None:
            return None
        values = fit.weights[0] + fit.errors[0] * np.array([0, -Z_95, Z_95])
        value, low, high = values if self.ratio_name == "slope" else np.exp(np.clip(values, -50, 50))
        # By the likelihood ratio: a weight over its standard error falls to 0 as the classes stop overlapping.
        z = math.copysign(math.sqrt(2 * max(fit.log_likelihood - without.log_likelihood, 0)), fit.weights[0])
        return Ratio(self.ratio_name, value, (low, high), z, math.erfc(abs(z) / 2**0.5))

    def in_use(self, scores: Floats, threshold: float | None, use: Use) -> dict[str, Any]:
        """Those fields of Metrics that take one score a subject."""
        return {}

    def comparable(self) -> Comparable:
        upper, lower = np.nonzero(self.y[:, None] > self.y)
        return Comparable(upper, lower, np.zeros(len(upper), np.intp))

    def order(self, scores: Floats, upper: Indices, lower: Indices) -> Floats:
        """For each pair, from 1 if the scores put it in the right order to -1 if in the wrong one."""
        return np.sign(scores[upper] - scores[lower])

    def threshold(self, scores: Floats, specificity: float | None = None) -> Threshold | None:
        """The cut-off to lock, for an outcome that has one."""
        return None

    def at_threshold(self, scores: Floats, value: float, rule: str) -> Threshold | None:
        return None

    def calls(self, scores: Floats, threshold: float | None) -> Indices | None:
        """Places in `classes`."""
        return None

    def score_table(self, scores: Floats, calls: Indices | None) -> pd.DataFrame:
        return pd.DataFrame({"score": scores, "call": "" if calls is None else np.array(self.classes)[calls]})

    def effect(self, values: Floats) -> Effect:
        """One marker's change for a standard deviation of the outcome."""
        change = float(np.polyfit(self.target / self.target.std(), values, 1)[0])
        return Effect("up" if change > 0 else "down", change, np.sign(change) * values, self, np.arange(len(self)))
