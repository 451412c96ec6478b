"""Keeping one cohort from deciding a panel alone."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from exmark.selection.base import Floats, Problem, Resample
from exmark.selection.bounding import bounded
from exmark.selection.significance import without_replicates
from exmark.selection.splits import draw_resamples, subject_codes

CLEAR = 3.0  # standard errors
SUSPECT = 2.0
ALWAYS_COUNTED = 50  # samples of the largest cohort, so that a tiny second one cannot reduce it to noise


def cohort_weights(problem: Problem) -> Floats:
    """Each sample's weight: 1, except that no cohort counts for more than all the others together."""
    weights = np.ones(len(problem.y))
    if problem.cohorts is None:
        return weights
    # A cohort of one class shows no effect, so it outweighs nothing.
    sizes = np.array([members.sum() * (np.ptp(problem.y[members]) > 0) for members in problem.members.T > 0])
    if others := sizes.sum() - sizes.max():
        weights[problem.cohorts == sizes.argmax()] = min(1, max(others, ALWAYS_COUNTED) / sizes.max())
    return weights


def evened(problem: Problem, resample: Resample) -> Resample:
    """The resample with only as many of the largest cohort's subjects, drawn afresh, as its weight allows."""
    weights = cohort_weights(problem)
    if weights.min() == 1:
        return resample
    rows = resample.rows[weights[resample.rows] < 1]
    subjects = subject_codes(problem.subjects, len(weights))[rows]
    [kept] = draw_resamples(problem.y[rows], subjects, 1, resample.seed, "shuffle_split", 1 - weights.min())
    return replace(resample, rows=np.sort(np.append(resample.rows[weights[resample.rows] == 1], rows[kept.rows])))


def local_features(problem: Problem, margin: float = CLEAR) -> NDArray[np.bool_]:
    """Features whose effect in one cohort stands out by `margin` standard errors, and is not clear in the others."""
    if problem.cohorts is None:
        return np.zeros(problem.X.shape[1], dtype=bool)
    problem = without_replicates(problem)
    local = np.zeros(problem.X.shape[1], dtype=bool)
    values, strongest = problem.adjusted(bounded(problem.X)), np.zeros(len(local))
    for target in problem.adjusted(problem.targets).T:
        by_cohort = problem.members.T * target
        by_cohort = by_cohort[np.square(by_cohort).sum(axis=1) > 1e-9]  # a cohort of one class shows no effect
        if len(by_cohort) < 2:
            continue
        own = np.square(by_cohort).sum(axis=1, keepdims=True)
        others, products = own.sum() - own, by_cohort.astype(np.float32) @ values
        total = products.sum(axis=0)
        effect, elsewhere = np.sign(total) * products / own, np.sign(total) * (total - products) / others
        noise = np.maximum(np.square(values).sum(axis=0) - (products**2 / own).sum(axis=0), 1e-9) / len(values)
        stands_out = effect - elsewhere > margin * np.sqrt(noise * (1 / own + 1 / others))
        confirmed = elsewhere > CLEAR * np.sqrt(noise / others)
        # With several classes, a feature is judged on the one that it tells apart best.
        strength = total**2 / own.sum()
        local = np.where(strength > strongest, (stands_out & ~confirmed).any(axis=0), local)
        strongest = np.maximum(strength, strongest)
    return local
