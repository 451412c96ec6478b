"""Exact polynomial quantile regression, for many points that share few x values.

SCnorm needs hundreds of fits on up to millions of points, with one x for each sample. A general linear programme
(scikit-learn) is too slow for that. Here the points at each x are sorted once, so a simplex step costs a
few binary searches for each x. The optimal curve passes through `degree + 1` points, so it is held as those points.
"""

import numpy as np
from numba import njit

from exmark.preprocessing.base import Floats, Indices

MAX_STEPS = 2000
# Counts tie often, and ties can stall the simplex. They are broken by this much while searching, not in the result.
JITTER = 1e-10


def _jitter(size: int) -> Floats:
    return JITTER * np.random.default_rng(0).random(size)


def median_slopes(x: Floats, rows: Floats) -> Floats:
    """For each row, the median-regression slope of its finite values on x. NaN where x does not vary."""
    order = np.argsort(x, kind="stable")
    return _median_slopes(x[order], np.ascontiguousarray(rows[:, order]), _jitter(len(x)))


def quantile_curves(x: Floats, columns: list[Floats], levels: Floats, max_degree: int) -> Floats:
    """Fitted values, degrees by levels by x, where `columns[i]` holds the y values at `x[i]`.

    They are NaN for a degree that x has too few values for.
    """
    used = np.array([at for at in np.argsort(x, kind="stable") if len(columns[at])], dtype=np.intp)
    distinct = [np.unique(columns[at], return_counts=True) for at in used]
    y = np.concatenate([values for values, _ in distinct])
    starts = np.cumsum([0, *(len(values) for values, _ in distinct)])
    weight_before = np.concatenate([[0.0], *(counts for _, counts in distinct)]).cumsum()
    return _quantile_curves(x, x[used], y, y + _jitter(len(y)), starts, weight_before, levels, max_degree)


@njit(cache=True, error_model="numpy")
def _median_slopes(x: Floats, rows: Floats, jitter: Floats) -> Floats:
    slopes = np.full(len(rows), np.nan)
    starts = np.arange(len(x) + 1)
    weight_before = starts.astype(np.float64)
    own_x, y, shaken = np.empty(len(x)), np.empty(len(x)), np.empty(len(x))
    for row in range(len(rows)):
        size = 0
        for at in range(len(x)):
            if np.isfinite(rows[row, at]):
                own_x[size], y[size], shaken[size] = x[at], rows[row, at], rows[row, at] + jitter[at]
                size += 1
        nodes = _first_nodes(own_x[:size], 2)
        if len(nodes) == 2:
            _simplex(own_x[:size], shaken, starts, weight_before, 0.5, nodes, nodes.copy())
            slopes[row] = (y[nodes[1]] - y[nodes[0]]) / (own_x[nodes[1]] - own_x[nodes[0]])
    return slopes


@njit(cache=True, error_model="numpy")
def _quantile_curves(
    wanted_x: Floats,
    x: Floats,
    y: Floats,
    shaken: Floats,
    starts: Indices,
    weight_before: Floats,
    levels: Floats,
    max_degree: int,
) -> Floats:
    curves = np.full((max_degree, len(levels), len(wanted_x)), np.nan)
    for degree in range(1, max_degree + 1):
        nodes = _first_nodes(x, degree + 1)
        if len(nodes) <= degree:
            break
        points = nodes.copy()
        for node in range(len(nodes)):
            points[node] = starts[nodes[node]]
        basis = np.empty((len(nodes), len(wanted_x)))
        for level in range(len(levels)):  # each starts from the last one's solution
            _simplex(x, shaken, starts, weight_before, levels[level], nodes, points)
            _lagrange(wanted_x, x, nodes, basis)
            _curve(basis, y, points, curves[degree - 1, level])
    return curves


@njit(cache=True)
def _first_nodes(x: Floats, count: int) -> Indices:
    """`count` positions with different x, evenly spread over the sorted x; none if there are too few."""
    firsts, size = np.empty(len(x), np.intp), 0
    for at in range(len(x)):
        if at == 0 or x[at] > x[at - 1]:
            firsts[size] = at
            size += 1
    nodes = np.empty(count if size >= count else 0, np.intp)
    for node in range(len(nodes)):
        nodes[node] = firsts[(2 * node + 1) * size // (2 * count)]
    return nodes


@njit(cache=True, error_model="numpy")
def _lagrange(wanted_x: Floats, x: Floats, nodes: Indices, basis: Floats) -> None:
    """Row j becomes the polynomial that is 1 at node j and 0 at the other nodes."""
    for node in range(len(nodes)):
        for at in range(len(wanted_x)):
            basis[node, at] = 1.0
        for other in range(len(nodes)):
            if other != node:
                root, scale = x[nodes[other]], 1 / (x[nodes[node]] - x[nodes[other]])
                for at in range(len(wanted_x)):
                    basis[node, at] *= (wanted_x[at] - root) * scale


@njit(cache=True)
def _curve(basis: Floats, y: Floats, points: Indices, fitted: Floats) -> None:
    for at in range(len(fitted)):
        fitted[at] = 0.0
    for node in range(len(points)):
        for at in range(len(fitted)):
            fitted[at] += basis[node, at] * y[points[node]]


@njit(cache=True, inline="always")
def _first_at_least(y: Floats, low: int, high: int, value: float) -> int:
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if y[middle] < value else (low, middle)
    return low


@njit(cache=True, error_model="numpy")
def _simplex(
    x: Floats, y: Floats, starts: Indices, weight_before: Floats, level: float, nodes: Indices, points: Indices
) -> None:
    """Swap the points that the curve passes through, one at a time, until no swap lowers the loss."""
    size = len(x)
    basis, fitted, pull = np.empty((len(nodes), size)), np.empty(size), np.empty(size)
    above = np.empty(size, np.intp)  # at each x, the first point that is not below the curve
    scratch = np.empty((4, size), np.intp)
    for step in range(MAX_STEPS):
        _lagrange(x, x, nodes, basis)
        _curve(basis, y, points, fitted)
        if step == 0:
            for at in range(size):
                above[at] = _first_at_least(y, starts[at], starts[at + 1], fitted[at])
        for node in range(len(nodes)):
            above[nodes[node]] = points[node]
        for at in range(size):
            first, last = weight_before[starts[at]], weight_before[starts[at + 1]]
            pull[at] = weight_before[above[at]] - first - level * (last - first)

        steepest, leaving, sign = -1e-9, -1, 1.0
        for node in range(len(nodes)):
            slope = 0.0
            for at in range(size):
                slope += pull[at] * basis[node, at]
            upward = slope + weight_before[points[node] + 1] - weight_before[points[node]]
            if min(upward, -slope) < steepest:
                steepest, leaving, sign = min(upward, -slope), node, 1.0 if upward < -slope else -1.0
        if leaving < 0:
            return
        if sign > 0:
            above[nodes[leaving]] += 1
        direction = basis[leaving]
        for at in range(size):
            direction[at] *= sign
        node, point = _line_search(y, starts, weight_before, fitted, direction, -steepest, above, scratch)
        if node < 0:
            return
        nodes[leaving], points[leaving] = node, point


@njit(cache=True, error_model="numpy")
def _line_search(
    y: Floats,
    starts: Indices,
    weight_before: Floats,
    fitted: Floats,
    direction: Floats,
    descent: float,
    above: Indices,
    scratch: Indices,
) -> tuple[int, int]:
    """The point at which a moving curve has crossed enough weight to stop descending. Updates `above`.

    A weighted quickselect: `low` and `high` bracket, at each x, the points that may yet be crossed.
    """
    low, high, cut, active = scratch[0], scratch[1], scratch[2], scratch[3]
    count = 0
    for at in range(len(fitted)):
        low[at], high[at] = (above[at], starts[at + 1]) if direction[at] > 0 else (starts[at], above[at])
        if direction[at] != 0 and low[at] < high[at]:
            active[count] = at
            count += 1
    while count:
        node = active[count // 2]
        point = (low[node] + high[node]) // 2
        distance = (y[point] - fitted[node]) / direction[node]
        crossed = 0.0
        for at in active[:count]:
            if at == node:
                cut[at] = point + (direction[at] < 0)
            else:
                cut[at] = _first_at_least(y, low[at], high[at], fitted[at] + distance * direction[at])
            crossed += direction[at] * (weight_before[cut[at]] - weight_before[above[at]])
        too_far = crossed >= descent
        if not too_far:
            descent -= crossed + abs(direction[node]) * (weight_before[point + 1] - weight_before[point])
            cut[node] = point + (direction[node] > 0)
        remaining = 0
        for at in active[:count]:
            if not too_far:
                above[at] = cut[at]
            if too_far == (direction[at] > 0):
                high[at] = cut[at]
            else:
                low[at] = cut[at]
            if low[at] < high[at]:
                active[remaining] = at
                remaining += 1
        if not too_far and descent <= 1e-11:
            return node, point
        count = remaining
    return -1, -1
