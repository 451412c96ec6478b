"""Newton's method for Cox's model and for logistic regression, with standard errors.

A library would serve for the few ratios that are reported, but every fold refits these models many times, and its
import and checks would cost each job more than the fits do. Tests hold both to R's.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
# From the weights: the log likelihood, its gradient and the information matrix.
Likelihood = Callable[[Floats], tuple[float, Floats, Floats]]


class Fit(NamedTuple):
    weights: Floats
    errors: Floats
    log_likelihood: float
    freedom: float = np.inf  # of the errors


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
    fit = logistic_with_intercept(values - values.mean(axis=0), y, 0.0)
    return Fit(fit.weights[:-1], fit.errors[:-1], fit.log_likelihood)


def logistic_with_intercept(values: Floats, y: NDArray[np.intp], penalty: float) -> Fit:
    """The last weight is the intercept, which the penalty spares."""
    design = np.column_stack([values, np.ones(len(y))])

    def likelihood(weights: Floats) -> tuple[float, Floats, Floats]:
        scores = design @ weights
        chances = (1 + np.tanh(scores / 2)) / 2
        value = y @ scores - np.logaddexp(0, scores).sum()
        return value, (y - chances) @ design, (design.T * chances * (1 - chances)) @ design

    return _maximum(likelihood, design.shape[1], np.append(np.full(values.shape[1], penalty), 0))


def conditional_logistic(values: Floats, is_case: NDArray[np.bool_], sets: NDArray[Any]) -> Fit:
    """Which members of each set are its cases, given how many are. It is the exact likelihood, as R's `clogit` has it.

    The sum over all choices of k cases is built up a member at a time (Gail, Lubin and Rubinstein 1981).
    """
    codes, size = np.unique(sets, return_inverse=True)[1], values.shape[1]
    values, cases = centred_within(values, codes), np.bincount(codes, is_case).astype(np.intp)
    order = np.argsort(codes, kind="stable")
    place = np.arange(len(codes)) - np.searchsorted(codes[order], codes[order])
    members = [order[place == at] for at in range(place.max() + 1)]  # each set's first, its second, and so on

    def likelihood(weights: Floats) -> tuple[float, Floats, Floats]:
        scores, highest = values @ weights, np.full(len(cases), -np.inf)
        np.maximum.at(highest, codes, scores)
        scores -= highest[codes]
        # By set and number of cases: the sum, its gradient and its second derivatives.
        total, first, second = (np.zeros((len(cases), cases.max() + 1, *[size] * depth)) for depth in range(3))
        total[:, 0] = 1
        for rows in members:
            at, risk, x = codes[rows], np.exp(scores[rows])[:, None], values[rows][:, None]
            fewer, slope, curve = total[at, :-1], first[at, :-1], second[at, :-1]
            new_slope = slope + x * fewer[..., None]
            total[at, 1:] += risk * fewer
            first[at, 1:] += risk[..., None] * new_slope
            crossed = x[..., None] * new_slope[..., None, :] + slope[..., None] * x[..., None, :]
            second[at, 1:] += risk[..., None, None] * (curve + crossed)
        total, first, second = (one[np.arange(len(cases)), cases] for one in (total, first, second))
        means = first / total[:, None]
        information = (second / total[:, None, None]).sum(axis=0) - means.T @ means
        value = scores[is_case].sum() - np.log(total).sum() if total.all() else -np.inf
        return value, values[is_case].sum(axis=0) - means.sum(axis=0), information

    return _maximum(likelihood, size, 0.0)


def least_squares(values: Floats, y: Floats, sets: NDArray[Any] | None = None) -> Fit:
    """With an intercept, or one for each set."""
    sets = np.zeros(len(y)) if sets is None else sets
    design, y, levels = centred_within(values, sets), centred_within(y, sets), len(np.unique(sets))
    design[np.abs(design) < 1e-12] = 0
    solver = np.linalg.pinv(design)
    weights, freedom = solver @ y, len(y) - levels - (np.linalg.matrix_rank(design) if design.size else 0)
    squares = np.sum((y - design @ weights) ** 2)
    errors = np.sqrt((squares / freedom if freedom > 0 else np.inf) * np.maximum((solver**2).sum(axis=1), 1e-300))
    errors[~design.any(axis=0)] = np.inf
    return Fit(weights, errors, -(len(y) - levels + 1) / 2 * np.log(max(squares, 1e-300)), freedom)


def centred_within(values: NDArray[Any], sets: NDArray[Any]) -> Floats:
    """Each row less the mean of its set's rows."""
    _, codes, sizes = np.unique(sets, return_inverse=True, return_counts=True)
    if not len(values):
        return values.astype(float)
    sums = np.add.reduceat(values[np.argsort(codes, kind="stable")], np.cumsum(sizes) - sizes, dtype=float)
    return values - (sums.T / sizes).T[codes]


def _maximum(likelihood: Likelihood, size: int, penalty: float | Floats) -> Fit:
    # A trace of penalty keeps the weights finite where the classes do not overlap, or two columns are one.
    penalty = np.maximum(penalty, 1e-9)
    covariance: np.ndarray = np.eye(size)
    weights, step, best = np.zeros(size), np.zeros(size), -np.inf
    for _ in range(100):
        with np.errstate(all="ignore"):
            value, gradient, information = likelihood(trial := weights + step)
        value -= float(penalty * trial @ trial / 2)
        # A step far too long makes risks underflow, and the likelihood then seems infinite.
        if not (best - 1e-10 <= value < np.inf and np.isfinite(information).all()):
            step /= 2
            continue
        weights, best, covariance = trial, value, np.linalg.inv(information + penalty * np.eye(size))
        step = covariance @ (gradient - penalty * weights)
        if step @ (gradient - penalty * weights) < 1e-14:
            break
    return Fit(weights, np.sqrt(np.abs(np.diag(covariance))), best)
