"""A number to predict, such as age or a tumour's size."""

from typing import Self

import numpy as np
import pandas as pd

from exmark.cohort.columns import numbers
from exmark.cohort.contrast import Contrast
from exmark.cohort.outcomes.base import Floats, Indices, Outcome
from exmark.cohort.outcomes.metrics import Metrics, Regression, mean_over


class Number(Outcome):
    @classmethod
    def read(cls, contrast: Contrast, samples: pd.DataFrame) -> tuple[Indices, Self]:
        values = numbers(samples, contrast.labels[0])
        rows = np.flatnonzero(~np.isnan(values))
        return rows, cls(contrast.labels, values[rows])

    def metrics(self, scores: Floats, calls: Indices | None, repeats: Indices) -> Metrics:
        figures = (mean_over(repeats, metric, self.y, scores) for metric in (_r2, _spearman, _rmse))
        return Metrics(regression=Regression(*figures))


def _rmse(y: Floats, predicted: Floats) -> float:
    return float(np.sqrt(np.mean((y - predicted) ** 2)))


def _r2(y: Floats, predicted: Floats) -> float:
    return 1 - _rmse(y, predicted) ** 2 / y.var()


def _spearman(y: Floats, predicted: Floats) -> float:
    return pd.Series(y).rank().corr(pd.Series(predicted).rank()) if np.ptp(predicted) else 0.0
