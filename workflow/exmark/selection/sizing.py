"""Choosing the panel's size from the training samples alone."""

from dataclasses import replace

import numpy as np
from scipy.stats import rankdata

from exmark.selection.base import Floats, Indices, Problem
from exmark.selection.bounding import standardized
from exmark.selection.classifier import PanelClassifier
from exmark.selection.consensus import Consensus
from exmark.selection.scoring import roc_auc
from exmark.selection.splits import stratified_folds

FOLDS = 5
LEAST_RESAMPLES = 10


def smallest_good_size(consensus: Consensus, problem: Problem, largest: int) -> int:
    """The smallest size whose cross-validated score is within one standard error of the best."""
    brief = replace(consensus, resamples=max(consensus.resamples // FOLDS, min(consensus.resamples, LEAST_RESAMPLES)))
    scores = []
    for train, test in stratified_folds(problem.y, problem.subjects, FOLDS, consensus.seed):
        if len(np.unique(problem.y[test])) < 2 or not _teaches_all(problem, train):
            continue
        known = problem.subset(train)
        panels = brief.panels(known, brief.votes(known, largest, largest), brief.eligibility(known), largest)
        scores.append([_score(known, problem.X[np.ix_(test, panel)], problem.y[test], panel) for panel in panels])
    if len(scores) < 2:
        return largest
    means, errors = np.mean(scores, axis=0), np.std(scores, axis=0, ddof=1) / np.sqrt(len(scores))
    return 1 + int(np.argmax(means >= means.max() - errors[means.argmax()] - 1e-12))


def _teaches_all(problem: Problem, train: Indices) -> bool:
    return len(np.unique(problem.y[train])) >= (3 if problem.continuous else len(np.unique(problem.y)))


def _score(known: Problem, X: Floats, y: Floats | Indices, panel: Indices) -> float:
    """The AUC, or Spearman's correlation for a continuous outcome."""
    model = PanelClassifier().fit(known.X[:, panel], known.y)
    if known.continuous:
        return float(standardized(rankdata([model.predict(X), y], axis=1).T).prod(axis=1).mean())
    chances = model.predict_proba(X).T
    return float(roc_auc(chances[None, 1:] if len(chances) == 2 else chances[None], y)[0])
