"""The signature: a model of all the features, for a lab that validates by sequencing."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from exmark.selection.base import Floats, Indices, Problem, Singles
from exmark.selection.bounding import center_and_spread
from exmark.selection.classifier import PanelClassifier
from exmark.selection.cohorts import support, without_handling
from exmark.selection.preference import measurability
from exmark.selection.settings import DEFAULT_CLASSIFIER
from exmark.selection.solvers.spectrum import Spectrum
from exmark.selection.splits import subject_codes

PENALTIES = (0.03, 0.1, 0.3, 1, 3, 10)
MOST_COHORT_FOLDS = 3  # Each is a fit of its own, so more cohorts are left out several at a time.
STRETCHES = (0.1, 10.0)  # the least and the most by which left-out cohorts may multiply the scores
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
        values = (problem.adjusted(limited) / spread).astype(np.float32)
        fit = _in_one_cohort if problem.cohorts is None else _across_cohorts
        weights, held_out = fit(problem, values, problem.adjusted(outcome))
        weights, levels = weights / spread, outcome.mean(axis=0)
        if not problem.continuous:
            slope, levels = _calibration(held_out, outcome, problem.members)
            weights *= slope
            if len(levels) == 2:
                weights, levels = np.diff(weights, axis=0), np.diff(levels)
        self.coef_, self.intercept_ = weights, levels - weights @ center


def _in_one_cohort(problem: Problem, values: Singles, targets: Floats) -> tuple[Floats, Floats]:
    """Weights, as targets by features, and each sample's scores when it is left out."""
    spectrum, subjects = Spectrum(values, problem.known), subject_codes(problem.subjects, len(targets))
    scores = np.array([spectrum.held_out(targets, penalty, subjects) for penalty in PENALTIES])
    best = np.square(scores - targets).sum(axis=(1, 2)).argmin()
    return spectrum.weights(targets, PENALTIES[best]), scores[best]


def _across_cohorts(problem: Problem, values: Singles, targets: Floats) -> tuple[Floats, Floats]:
    """The same, with whole cohorts left out."""
    cohorts, unit = problem.members.argmax(axis=1), targets.std() or 1.0
    scores, folds, targets = np.empty((len(PENALTIES), *targets.shape)), cohorts % MOST_COHORT_FOLDS, targets / unit
    for fold in np.unique(folds):
        rows = np.flatnonzero(folds != fold)
        weights = _agreed_weights(problem.subset(rows), values[rows], targets[rows])
        scores[:, folds == fold] = values[folds == fold] @ weights.swapaxes(1, 2)
    best = np.argmax([_transfer(own, targets, cohorts) for own in scores])
    # Taking out handling shortens the target, so the left-out cohorts set the scale.
    stretch = np.vdot(scores[best], targets) / max(np.vdot(scores[best], scores[best]), 1e-9)
    scale = unit * np.clip(stretch, *STRETCHES)
    return scale * _agreed_weights(problem, values, targets)[best], scale * scores[best]


def _agreed_weights(problem: Problem, values: Singles, targets: Floats) -> Floats:
    """Penalties by targets by features. A feature is penalised less, the better it would do in the default panel."""
    spectrum = Spectrum(values, problem.known)
    targets = without_handling(problem, targets, spectrum)
    preference = measurability(problem) * spectrum.shared_variance() * support(problem, values, targets)
    emphasis = np.linalg.norm(targets.T.astype(np.float32) @ values, axis=0) * preference / len(values)
    emphasised = Spectrum(values * emphasis.astype(np.float32), problem.known)
    return np.array([emphasised.weights(targets, penalty) for penalty in PENALTIES]) * emphasis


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
