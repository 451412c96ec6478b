"""Cases against controls. `y` is 1 for a case, and a score is the probability of being one."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exmark.cohort.outcomes.base import Z_95, Effect, Floats, Indices
from exmark.cohort.outcomes.classes import Classes, recalls
from exmark.cohort.outcomes.metrics import (
    Accuracy,
    Calibration,
    CalibrationBin,
    Metrics,
    NetBenefit,
    Share,
    Threshold,
    Use,
    mean_over,
)
from exmark.cohort.outcomes.regression import Fit, logistic

SAMPLES_PER_BIN = 15
RISKS = np.array([0.001, 0.002, 0.005, *np.arange(1, 10) / 100, *np.arange(2, 19) / 20])


class TwoClasses(Classes):
    ratio_name = "odds ratio"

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

    def regress(self, values: Floats) -> Fit:
        return logistic(values, self.y)

    def on_model_scale(self, scores: Floats) -> Floats:
        return _log_odds(scores)

    def in_use(self, scores: Floats, threshold: float | None, use: Use) -> dict[str, Any]:
        cases, called = self.y == 1, self.calls(scores, threshold) == 1
        found, cleared = int(called[cases].sum()), int((~called)[~cases].sum())
        sensitivity, specificity = wilson(found, cases.sum()), wilson(cleared, (~cases).sum())
        prevalence = use.prevalence or cases.mean()
        positive, negative = prevalence * sensitivity.value, (1 - prevalence) * specificity.value
        all_called = positive + 1 - prevalence - negative
        # The odds are moved from this cohort's share of cases to the prevalence.
        risks = _log_odds(scores) + _log_odds(np.array(prevalence)) - _log_odds(cases.mean())
        accuracy = Accuracy(
            found,
            int(cases.sum()) - found,
            cleared,
            int((~cases).sum()) - cleared,
            sensitivity,
            specificity,
            prevalence,
            positive / all_called if called.any() else None,
            negative / (1 - all_called) if not called.all() else None,
            [_net_benefit(risk, risks >= _log_odds(risk), cases, prevalence) for risk in RISKS],
        )
        return {"accuracy": accuracy}

    def effect(self, values: Floats) -> Effect:
        effect = super().effect(values)
        if effect.direction == self.labels[1]:
            return effect._replace(direction="up")
        return effect._replace(direction="down", log2_fold_change=-effect.log2_fold_change)


def wilson(hits: int, total: int) -> Share:
    share, widen = hits / total, Z_95**2 / total
    middle, reach = share + widen / 2, np.sqrt(widen * (share * (1 - share) + widen / 4))
    return Share(share, (max((middle - reach) / (1 + widen), 0), min((middle + reach) / (1 + widen), 1)))


def _net_benefit(risk: float, treated: NDArray[np.bool_], cases: NDArray[np.bool_], prevalence: float) -> NetBenefit:
    """Vickers and Elkin 2006: true positives, less false ones weighed by the odds at which one would act."""
    harm = (1 - prevalence) * risk / (1 - risk)
    return NetBenefit(risk, prevalence * treated[cases].mean() - harm * treated[~cases].mean(), prevalence - harm)


def _log_odds(probabilities: Floats) -> Floats:
    clipped = np.clip(probabilities, 1e-9, 1 - 1e-9)
    return np.log(clipped / (1 - clipped))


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
    log_odds = _log_odds(probabilities)
    cases, controls = log_odds[y == 1], log_odds[y == 0]
    if not (len(cases) and len(controls)) or cases.min() >= controls.max() or controls.min() >= cases.max():
        return None  # The classes do not overlap, so no finite slope fits best.
    return float(logistic(log_odds[:, None], y).weights[0])
