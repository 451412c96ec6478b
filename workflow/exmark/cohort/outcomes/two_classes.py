"""Cases against controls. `y` is 1 for a case, and a score is the probability of being one."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exmark.cohort.outcomes.base import Effect, Floats, Indices
from exmark.cohort.outcomes.classes import Classes, recalls
from exmark.cohort.outcomes.metrics import Calibration, CalibrationBin, Metrics, Threshold, mean_over

SAMPLES_PER_BIN = 15


class TwoClasses(Classes):
    @property
    def goal(self) -> str:
        return f"tells {self.labels[1]} from {self.labels[0]}"

    def threshold(self, scores: Floats, specificity: float | None = None) -> Threshold:
        """By default the share of cases, which weighs both classes alike. The best cut on the scores is noisier."""
        if specificity is None:
            return self.at_threshold(scores, self.y.mean(), "share of cases")
        value = decision_threshold(self.y, scores, specificity)
        return self.at_threshold(scores, value, f"specificity of {specificity:g}")

    def at_threshold(self, scores: Floats, value: float, rule: str) -> Threshold:
        specificity, sensitivity = recalls(self.y, self.calls(scores, value))
        return Threshold(value, rule, sensitivity, specificity)

    def calls(self, scores: Floats, threshold: float | None) -> Indices:
        # An empty panel scores the share of cases itself, give or take rounding.
        return (scores > (self.y.mean() if threshold is None else threshold) + 1e-9).astype(np.intp)

    def metrics(self, scores: Floats, calls: Indices | None, repeats: Indices) -> Metrics:
        from sklearn.metrics import average_precision_score

        def mean(metric: Any) -> float:
            return mean_over(repeats, metric, self.y, scores)

        return replace(
            super().metrics(scores, calls, repeats),
            average_precision=mean(average_precision_score),
            sensitivity_at_90_specificity=mean(partial(sensitivity_at, specificity=0.9)),
            sensitivity_at_95_specificity=mean(partial(sensitivity_at, specificity=0.95)),
            calibration=calibration(self.y, scores, len(set(repeats))),
        )

    def effect(self, values: Floats) -> Effect:
        effect = super().effect(values)
        if effect.direction == self.labels[1]:
            return effect._replace(direction="up")
        return effect._replace(direction="down", log2_fold_change=-effect.log2_fold_change)


def sensitivity_at(y: NDArray[Any], scores: Floats, specificity: float) -> float:
    """The best sensitivity of any threshold that reaches this specificity; nothing is interpolated."""
    return float(np.mean(scores[y == 1] >= decision_threshold(y, scores, specificity)))


def decision_threshold(y: NDArray[Any], scores: Floats, specificity: float) -> float:
    """The most sensitive score from which to call a case at this specificity, midway between two observed scores."""
    controls = np.sort(scores[y == 0])
    highest_cleared = controls[int(np.ceil(specificity * len(controls) - 1e-9)) - 1]
    called = scores[(y == 1) & (scores > highest_cleared)]
    if not len(called):
        return float(scores.max() + 1e-6)
    return float(called.min() + scores[scores < called.min()].max()) / 2


def calibration(y: NDArray[Any], probabilities: Floats, repeats: int = 1) -> Calibration:
    """With `repeats`, each sample occurs that many times."""
    count = int(np.clip(len(y) // (repeats * SAMPLES_PER_BIN), 3, 10))
    member = np.digitize(probabilities, np.quantile(probabilities, np.arange(1, count) / count))
    bins = [
        CalibrationBin(probabilities[inside].mean(), y[inside].mean(), max(1, round(inside.sum() / repeats)))
        for inside in (member == number for number in np.unique(member))
    ]
    return Calibration(float(np.mean((y - probabilities) ** 2)), _calibration_slope(y, probabilities), bins)


def _calibration_slope(y: NDArray[Any], probabilities: Floats) -> float | None:
    from sklearn.linear_model import LogisticRegression

    clipped = np.clip(probabilities, 1e-9, 1 - 1e-9)
    log_odds = np.log(clipped / (1 - clipped))
    cases, controls = log_odds[y == 1], log_odds[y == 0]
    if not (len(cases) and len(controls)) or cases.min() >= controls.max() or controls.min() >= cases.max():
        return None  # The classes do not overlap, so no finite slope fits best.
    standardised = (log_odds - log_odds.mean())[:, None] / log_odds.std()
    # Such weights leave no penalty, whose parameter's name differs between versions of scikit-learn.
    fitted = LogisticRegression(tol=1e-8, max_iter=1000).fit(standardised, y, sample_weight=np.full(len(y), 1e12))
    return float(fitted.coef_[0, 0] / log_odds.std())
