"""Newton's method for Cox's model and for logistic regression, with standard errors.

A library would serve for the few ratios that are reported, but every fold refits Cox's model many times, and its
import would cost each job more than the fits do. Tests hold both to R's.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
# From the weights: the log likelihood, its gradient and the information matrix.
Likelihood = Callable[[Floats], tuple[float, Floats, Floats]]


class Fit(NamedTuple):
    weights: Floats
    errors: Floats
    log_likelihood: float


def cox(values: Floats, time: Floats, event: NDArray[np.bool_], penalty: float = 0.0) -> Fit:
    """With Efron's handling of tied times. The penalty is on half the weights' sum of squares."""
    order = np.argsort(-time, kind="stable")
    values, time, event = (values - values.mean(axis=0))[order], time[order], event[order]
    died = np.flatnonzero(event)
    last_at_risk = np.searchsorted(-time, -time[died], "right") - 1
    _, first, tie, ties = np.unique(-time[died], return_index=True, return_inverse=True, return_counts=True)
    gone = (np.arange(len(died)) - first[tie]) / ties[tie]  # the share of its tie that counts as dead already

    def likelihood(weights: Floats) -> tuple[float, Floats, Floats]:
        scores = values @ weights
        risks = np.exp(scores - scores.max())
        weighted = np.column_stack([risks, risks[:, None] * values])
        sums = np.cumsum(weighted, axis=0)[last_at_risk] - gone[:, None] * np.add.reduceat(weighted[died], first)[tie]
        means = sums[:, 1:] / sums[:, :1]
        # Each sample's share of the events that it was at risk of.
        exposure = np.cumsum(np.bincount(last_at_risk, 1 / sums[:, 0], len(time))[::-1])[::-1]
        exposure[died] -= np.bincount(tie, gone / sums[:, 0])[tie]
        information = (values.T * risks * exposure) @ values - means.T @ means
        value = (scores[died] - scores.max() - np.log(sums[:, 0])).sum()
        return value, values[died].sum(axis=0) - means.sum(axis=0), information

    size = values.shape[1]
    return _maximum(likelihood, size, penalty) if len(died) else Fit(np.zeros(size), np.full(size, np.inf), 0.0)


def logistic(values: Floats, y: NDArray[np.intp]) -> Fit:
    """The intercept is fitted, and left out of the result."""
    design = np.column_stack([values - values.mean(axis=0), np.ones(len(y))])

    def likelihood(weights: Floats) -> tuple[float, Floats, Floats]:
        scores = design @ weights
        chances = (1 + np.tanh(scores / 2)) / 2
        value = y @ scores - np.logaddexp(0, scores).sum()
        return value, (y - chances) @ design, (design.T * chances * (1 - chances)) @ design

    weights, errors, best = _maximum(likelihood, design.shape[1], 0.0)
    return Fit(weights[:-1], errors[:-1], best)


def least_squares(values: Floats, y: Floats) -> Fit:
    design = np.column_stack([values, np.ones(len(y))])
    solver = np.linalg.pinv(design)
    weights, freedom = solver @ y, len(y) - np.linalg.matrix_rank(design)
    squares = np.sum((y - design @ weights) ** 2)
    errors = np.sqrt((squares / freedom if freedom else np.inf) * np.maximum((solver**2).sum(axis=1), 1e-300))
    return Fit(weights[:-1], errors[:-1], -len(y) / 2 * np.log(max(squares, 1e-300)))


def _maximum(likelihood: Likelihood, size: int, penalty: float) -> Fit:
    # A trace of penalty keeps the weights finite where the classes do not overlap, or two columns are one.
    penalty = max(penalty, 1e-9)
    covariance: np.ndarray = np.eye(size)
    weights, step, best = np.zeros(size), np.zeros(size), -np.inf
    for _ in range(100):
        with np.errstate(all="ignore"):
            value, gradient, information = likelihood(trial := weights + step)
        value -= float(penalty * trial @ trial / 2)
        if not value >= best - 1e-10:
            step /= 2
            continue
        weights, best, covariance = trial, value, np.linalg.inv(information + penalty * np.eye(size))
        step = covariance @ (gradient - penalty * weights)
        if step @ (gradient - penalty * weights) < 1e-14:
            break
    return Fit(weights, np.sqrt(np.abs(np.diag(covariance))), best)
