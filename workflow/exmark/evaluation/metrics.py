"""Figures besides the AUC, for out-of-fold scores or a new cohort's. For two classes, `y` is 1 for a case."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit
from scipy.stats import spearmanr
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, brier_score_loss, r2_score, roc_curve, root_mean_squared_error

from exmark.evaluation.concordance import Floats

SAMPLES_PER_BIN = 15


def ranking_metrics(y: NDArray[Any], scores: Floats) -> dict[str, float]:
    return {
        "average_precision": float(average_precision_score(y, scores)),
        "sensitivity_at_90_specificity": sensitivity_at(y, scores, 0.90),
        "sensitivity_at_95_specificity": sensitivity_at(y, scores, 0.95),
    }


def regression_metrics(y: Floats, predicted: Floats) -> dict[str, float]:
    return {
        "r2": float(r2_score(y, predicted)),
        "spearman": float(spearmanr(y, predicted).statistic) if np.ptp(predicted) else 0.0,
        "rmse": float(root_mean_squared_error(y, predicted)),
    }


def sensitivity_at(y: NDArray[Any], scores: Floats, specificity: float) -> float:
    """The best sensitivity of any threshold that reaches this specificity; nothing is interpolated."""
    return float(np.mean(scores[y == 1] >= decision_threshold(y, scores, specificity)))


def decision_threshold(y: NDArray[Any], scores: Floats, specificity: float) -> float:
    """The most sensitive score from which to call a case at this specificity, midway between two observed scores."""
    false_positive, sensitivity, cuts = roc_curve(y, scores, drop_intermediate=False)
    chosen = int(np.argmax(np.where(false_positive <= 1 - specificity + 1e-9, sensitivity, -1)))
    if chosen == 0:  # No sample is called a case.
        return float(cuts[1] + 1e-6)
    return float(cuts[chosen : chosen + 2].mean())


def recalls(y: NDArray[Any], calls: NDArray[Any]) -> Floats:
    """The share of each class in `y` that is called rightly: for two classes, specificity and then sensitivity."""
    return np.array([np.mean(calls[y == label] == label) for label in np.unique(y)])


def calibration(y: NDArray[Any], probabilities: Floats, repeats: int = 1) -> dict[str, Any]:
    """The Brier score, the calibration slope (under 1: overconfident) and a reliability curve.

    With `repeats`, each sample occurs that many times.
    """
    bins = int(np.clip(len(y) // (repeats * SAMPLES_PER_BIN), 3, 10))
    member = np.digitize(probabilities, np.quantile(probabilities, np.arange(1, bins) / bins))
    return {
        "brier": float(brier_score_loss(y, probabilities, pos_label=1)),
        "slope": _calibration_slope(y, probabilities),
        "bins": [
            {
                "predicted": float(probabilities[inside].mean()),
                "observed": float(y[inside].mean()),
                "samples": max(1, round(inside.sum() / repeats)),
            }
            for inside in (member == number for number in np.unique(member))
        ],
    }


def _calibration_slope(y: NDArray[Any], probabilities: Floats) -> float | None:
    log_odds = logit(np.clip(probabilities, 1e-9, 1 - 1e-9))
    cases, controls = log_odds[y == 1], log_odds[y == 0]
    if not (len(cases) and len(controls)) or cases.min() >= controls.max() or controls.min() >= cases.max():
        return None  # The classes do not overlap, so no finite slope fits best.
    spread = log_odds.std()
    fitted = LogisticRegression(C=np.inf, tol=1e-8, max_iter=1000).fit(
        (log_odds - log_odds.mean())[:, None] / spread, y
    )
    return float(fitted.coef_[0, 0] / spread)
