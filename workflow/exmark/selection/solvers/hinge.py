"""A hinge-loss support vector machine with a free intercept, solved on a Gram matrix from a warm start.

L2-AROM refits it dozens of times on slowly changing data. scikit-learn's SVC, the oracle in the tests, cannot start
from the last solution, and its overhead per call is many times the solve.
"""

import numpy as np
from numba import njit

from exmark.selection.base import Floats

TOLERANCE = 1e-5
MOST_STEPS_PER_SAMPLE = 2000


@njit(cache=True)
def solve_hinge(gram: Floats, signs: Floats, costs: Floats, duals: Floats) -> None:
    """Optimise `duals` (alpha times sign, summing to zero) in place, a pair at a time. A cost of 0 omits a sample."""
    samples = len(signs)
    lowest, highest = np.minimum(signs * costs, 0.0), np.maximum(signs * costs, 0.0)
    outputs = np.zeros(samples)
    for i in range(samples):
        for k in range(samples):
            outputs[k] += duals[i] * gram[i, k]
    # A start from a much smaller Gram matrix overshoots, and pairwise steps would take too long to bring it back.
    gain, penalty = (duals * signs).sum(), (duals * outputs).sum()
    shrinkage = gain / penalty if penalty > gain else 1.0
    duals *= shrinkage
    gradient = signs - shrinkage * outputs
    for _ in range(MOST_STEPS_PER_SAMPLE * samples):
        up, steepest = -1, -np.inf
        for k in range(samples):
            if duals[k] < highest[k] and gradient[k] > steepest:
                up, steepest = k, gradient[k]
        if up < 0:
            return
        # Its partner is the sample that promises the largest gain, as in LIBSVM.
        down, best_gain, step = -1, 0.0, 0.0
        for k in range(samples):
            slope = steepest - gradient[k]
            if duals[k] > lowest[k] and slope > TOLERANCE:
                curvature = max(gram[up, up] + gram[k, k] - 2 * gram[up, k], 1e-12)
                if slope * slope > best_gain * curvature:
                    down, step = k, slope / curvature
                    best_gain = slope * step
        if down < 0:
            return
        step = min(step, highest[up] - duals[up], duals[down] - lowest[down])
        duals[up] += step
        duals[down] -= step
        for k in range(samples):
            gradient[k] -= step * (gram[up, k] - gram[down, k])
