"""The signature: a model of all the features, for a lab that validates by sequencing."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax

from exmark.selection.base import Floats, Indices, Problem
from exmark.selection.bounding import center_and_spread
from exmark.selection.classifier import PanelClassifier
from exmark.selection.cohorts import support, without_handling
from exmark.selection.preference import measurability
from exmark.selection.settings import DEFAULT_CLASSIFIER
from exmark.selection.solvers.spectrum import Spectrum
from exmark.selection.splits import subject_codes

PENALTIES = (0.03, 0.1, 0.3, 1, 3, 10)
MOST_COHORT_FOLDS = 3  # Each is a fit of its own, so more cohorts are left out several at a time.
SCALES = (0.1, 10.0)
STEEPEST = 30.0  # log odds between a typical control's score and a typical case's


class Signature(PanelClassifier):
    """Ridge regression on every feature's softly limited z-score, stored and scored as the default classifier is.

    Predictions for subjects or cohorts that are left out choose the penalty, and turn scores into probabilities.
    """

    model = DEFAULT_CLASSIFIER

    def __init__(self) -> None:
        """It has no options."""

    def _fit_bounded(self, problem: Problem, clinical_terms: int) -> None:
        limited = self._limited(problem.X)
        center, spread = center_and_spread(limited)
        outcome = problem.y[:, None] if problem.continuous else np.eye(len(self.classes_))[problem.y]
        spectrum = Spectrum((problem.adjusted(limited) / spread).astype(np.float32), problem.known)
        fit = _in_one_cohort if problem.cohorts is None else _across_cohorts
        weights, held_out = fit(problem, spectrum, problem.adjusted(outcome))
        weights, levels = weights / spread, outcome.mean(axis=0)
        if not problem.continuous:
            slope, levels = _calibration(held_out, outcome, problem.members)
            weights *= slope
            if len(levels) == 2:
                weights, levels = np.diff(weights, axis=0), np.diff(levels)
        self.coef_, self.intercept_ = weights, levels - weights @ center


def _in_one_cohort(problem: Problem, spectrum: Spectrum, targets: Floats) -> tuple[Floats, Floats]:
    """Weights, as targets by features, and each sample's scores when it is left out."""
    subjects = subject_codes(problem.subjects, len(targets))
    scores = np.array([spectrum.held_out(targets, penalty, subjects) for penalty in PENALTIES])
    best = np.square(scores - targets).sum(axis=(1, 2)).argmin()
    return spectrum.weights(targets, PENALTIES[best]), scores[best]


def _across_cohorts(problem: Problem, spectrum: Spectrum, targets: Floats) -> tuple[Floats, Floats]:
    """The same, where features count as far as the cohorts agree on them, as they do for the default panel."""
    values, cleaned = spectrum.values, without_handling(problem, targets, spectrum)
    preference = measurability(problem) * spectrum.shared_variance() * support(problem, values, cleaned)
    cohorts = problem.members.argmax(axis=1)

    def weights_from(rows: NDArray[np.bool_]) -> Floats:
        """Penalties by targets by features. A feature is penalised less, the more it follows the target."""
        own = values[rows]
        emphasis = np.linalg.norm(cleaned[rows].T.astype(np.float32) @ own, axis=0) * preference / len(own)
        emphasised = Spectrum(own * emphasis.astype(np.float32), spectrum.free[rows])
        return np.array([emphasised.weights(cleaned[rows], penalty) for penalty in PENALTIES]) * emphasis

    scores, folds = np.empty((len(PENALTIES), *targets.shape)), cohorts % MOST_COHORT_FOLDS
    for fold in np.unique(folds):
        scores[:, folds == fold] = values[folds == fold] @ weights_from(folds != fold).swapaxes(1, 2)
    best = np.argmax([_transfer(own, targets, cohorts) for own in scores])
    # Cleaning shortens the target, so the left-out cohorts set the scale. Where they see nothing, little is left.
    fitted = np.vdot(scores[best], targets) / max(np.vdot(scores[best], scores[best]), 1e-9)
    scale = np.clip(fitted, *SCALES)
    return scale * weights_from(np.ones(len(values), dtype=bool))[best], scale * scores[best]


def _transfer(scores: Floats, targets: Floats, cohorts: Indices) -> float:
    """The correlation of each left-out cohort's scores with its outcome, summed. Their scale is its own."""
    pairs = ((scores[cohorts == cohort], targets[cohorts == cohort]) for cohort in np.unique(cohorts))
    return sum(np.vdot(own, truth) / max(np.linalg.norm(own) * np.linalg.norm(truth), 1e-9) for own, truth in pairs)


def _calibration(scores: Floats, indicators: Floats, members: Floats) -> tuple[float, Floats]:
    """The slope and the classes' levels that turn scores into log probabilities. The slope never reverses them."""
    samples, classes = indicators.shape
    truth = (samples * indicators + 1) / (samples + classes)  # as Platt does, so that none comes out certain
    mixes = members @ np.log(members.T @ truth)  # each cohort's own class mix, which the scores cannot see
    mixes -= mixes.mean(axis=0)

    def loss(point: Floats) -> tuple[float, Floats]:
        logs = log_softmax(point[0] * scores + point[1:] + mixes, axis=1)
        errors = np.exp(logs) - truth
        return -np.vdot(truth, logs), np.append(np.vdot(errors, scores), errors.sum(axis=0))

    bounds = [(0.5, STEEPEST / 2), *[(None, None)] * classes]
    point = minimize(loss, np.append(2, np.zeros(classes)), jac=True, bounds=bounds).x
    return point[0], point[1:]
