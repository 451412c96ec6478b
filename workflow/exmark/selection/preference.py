"""Which features make the likelier markers, before their link to the outcome is looked at."""

import numpy as np

from exmark.selection.base import Problem, Singles

SPREAD_POWER = 0.4  # a feature with twice the spread is preferred by about a third


def measurability(problem: Problem) -> Singles:
    """A mild preference for features that vary much and, in some class, are seldom at the detection floor."""
    X, at_floor = problem.X, problem.X.min(axis=0) == problem.X
    if problem.undetected is not None:
        at_floor |= problem.undetected
    classes = [slice(None)] if problem.continuous else [problem.y == label for label in np.unique(problem.y)]
    undetected = np.min([at_floor[rows].mean(axis=0) for rows in classes], axis=0)
    detectability = (1 - undetected**2) ** 3  # 0.97 with a tenth of the samples at the floor, and 0.42 with half
    return (X.std(axis=0) ** SPREAD_POWER * detectability).astype(np.float32)
