"""Scores of many candidate models on one inner fold. scikit-learn's scorers take longer than these fits do.

`decisions` is models by targets by samples, in log odds: one target for two classes, else one for each class.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax
from scipy.stats import rankdata

from exmark.selection.base import Floats, one_against_rest


def log_probabilities(decisions: Floats) -> Floats:
    """With a row for every class."""
    if decisions.shape[-2] == 1:
        return -np.logaddexp(0, np.concatenate([decisions, -decisions], axis=-2))
    return log_softmax(-np.logaddexp(0, -decisions), axis=-2)


def roc_auc(decisions: Floats, y: NDArray[Any]) -> Floats:
    """The mean over the targets that the fold can judge; 0.5 if there is none."""
    members = one_against_rest(y, max(decisions.shape[1], 2))
    sizes = members.sum(axis=1)
    pairs = sizes * (len(y) - sizes)
    if not pairs.any():
        return np.full(len(decisions), 0.5)
    wins = (rankdata(decisions, axis=2) * members).sum(axis=2) - sizes * (sizes + 1) / 2
    return (wins[:, pairs > 0] / pairs[pairs > 0]).mean(axis=1)


def accuracy(decisions: Floats, y: NDArray[Any]) -> Floats:
    calls = decisions[:, 0] > 0 if decisions.shape[1] == 1 else decisions.argmax(axis=1)
    return (calls == y).mean(axis=1)


def neg_log_loss(decisions: Floats, y: NDArray[Any]) -> Floats:
    return log_probabilities(decisions)[:, y, np.arange(len(y))].mean(axis=1)
