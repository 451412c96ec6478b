"""Classes to tell apart. `y` is 0 for the control; with several classes, scores have a column for each."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from exmark.cohort.contrast import Contrast
from exmark.cohort.outcomes.base import Comparable, Effect, Floats, Indices, Outcome
from exmark.cohort.outcomes.metrics import Metrics
from exmark.cohort.outcomes.regression import Fit
from exmark.words import joined


class Classes(Outcome):
    measure = "AUC"
    unit = "class"
    as_subject = "The classes are"
    weight = 1
    fewest_values = 2

    @classmethod
    def read(cls, contrast: Contrast, samples: pd.DataFrame) -> tuple[Indices, Self]:
        code_of = {group: code for code, pool in enumerate(contrast.pools) for group in pool}
        codes = np.array([code_of.get(group, -1) for group in samples["group"]], np.intp)
        rows = np.flatnonzero(codes >= 0)
        return rows, cls(contrast.labels, codes[rows])

    @property
    def classes(self) -> list[str]:
        return self.labels

    @property
    def codes(self) -> Indices:
        return self.y

    @property
    def observed(self) -> NDArray[Any]:
        return np.array(self.labels)[self.y]

    @property
    def columns(self) -> pd.DataFrame:
        return pd.DataFrame(self.y[:, None] == np.arange(1, len(self.labels)), columns=self.labels[1:], dtype=float)

    @property
    def goal(self) -> str:
        return f"tells {joined(self.labels)} apart"

    def regress(self, values: Floats) -> Fit | None:
        return None

    def comparable(self) -> Comparable:
        upper, lower, _ = super().comparable()
        return Comparable(upper, lower, self.y[upper] * len(self.labels) + self.y[lower])

    def order(self, scores: Floats, upper: Indices, lower: Indices) -> Floats:
        """Hand and Till's: each of the pair is judged by its own class's score."""
        if scores.ndim == 1:
            return super().order(scores, upper, lower)
        high, low = self.y[upper], self.y[lower]
        return (
            np.sign(scores[upper, high] - scores[lower, high]) + np.sign(scores[lower, low] - scores[upper, low])
        ) / 2

    def calls(self, scores: Floats, threshold: float | None) -> Indices | None:
        return scores.argmax(axis=1)

    def score_table(self, scores: Floats, calls: Indices | None) -> pd.DataFrame:
        if scores.ndim == 1:
            return super().score_table(scores, calls)
        each = pd.DataFrame(scores, columns=[f"score_{label}" for label in self.labels])
        return super().score_table(scores.max(axis=1), calls).join(each)

    def metrics(self, scores: Floats, calls: Indices | None, repeats: Indices) -> Metrics:
        return Metrics(balanced_accuracy=None if calls is None else recalls(self.y, calls).mean())

    def effect(self, values: Floats) -> Effect:
        """The highest class, and its lead over the lowest."""
        means = np.bincount(self.y, values) / np.bincount(self.y)
        low, high = np.argsort(means, kind="stable")[[0, -1]]
        rows = np.flatnonzero(np.isin(self.y, [high, low]))
        pair = Classes([self.labels[low], self.labels[high]], (self.y[rows] == high).astype(np.intp))
        return Effect(self.labels[high], means[high] - means[low], values[rows], pair, rows)


def recalls(y: NDArray[Any], calls: NDArray[Any]) -> Floats:
    """The share of each class in `y` that is called rightly: for two classes, specificity and then sensitivity."""
    return np.array([np.mean(calls[y == label] == label) for label in np.unique(y)])
