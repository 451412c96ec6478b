"""The figures of performance.json, all from out-of-fold scores."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from exmark.evaluation.baselines import refitted_scores, variable_columns
from exmark.evaluation.concordance import Floats, Pairs, Scored
from exmark.evaluation.confounding import Variable
from exmark.evaluation.design import Design
from exmark.evaluation.metrics import calibration, decision_threshold, ranking_metrics, recalls, regression_metrics
from exmark.evaluation.nested import Fold, pairs_of
from exmark.evaluation.stability import kuncheva, nogueira
from exmark.evaluation.study import Study

PREDICTION_COLUMNS = ("sample", "repeat", "fold", "score", "label", "call", "batch", "subject")


@dataclass(frozen=True)
class OutOfFold:
    """Every outer fold of every repeat."""

    design: Design
    study: Study
    folds: Sequence[Fold]

    @cached_property
    def pairs(self) -> Pairs:
        return self._pairs(fold.scores for fold in self.folds)

    def predictions(self) -> pd.DataFrame:
        """Each fold's calls use a threshold that its training samples alone decide."""
        study, labels, (rows, scores) = self.study, np.array(self.design.labels), _pooled(self.folds)
        sizes = [len(fold.test) for fold in self.folds]
        table = pd.DataFrame(
            {
                "sample": study.counts.index[rows],
                "repeat": np.repeat([fold.repeat + 1 for fold in self.folds], sizes),
                "fold": np.repeat([fold.number + 1 for fold in self.folds], sizes),
                "score": scores if scores.ndim == 1 else scores.max(axis=1),
                "label": study.y[rows] if study.continuous else labels[study.y[rows]],
                "call": "" if study.continuous else labels[self._calls()],
                "batch": study.batches[rows],
                "subject": study.subjects[rows],
            }
        )
        if scores.ndim == 2:
            table[[f"score_{label}" for label in labels]] = scores
        return table

    def figures(self, specificity: float | None) -> dict[str, Any]:
        panels = [fold.panel for fold in self.folds]
        candidates = max(round(np.mean([fold.candidates for fold in self.folds])), len(set().union(*panels)))
        figures = {
            "stability": nogueira(panels, candidates),
            "kuncheva": kuncheva(panels, candidates),
            "fold_aucs": [pairs_of(self.study, [fold.scored()]).auc for fold in self.folds],
            "auc_by_size": [
                {"size": int(size), "auc": auc} for size, auc in self._aucs(lambda fold: fold.scores_by_size).items()
            ],
            "baselines": self._aucs(lambda fold: fold.baseline_scores),
        }
        rows, scores = _pooled(self.folds)
        y = self.study.y[rows]
        if self.study.continuous:
            return figures | {"regression": self._mean_over_repeats(regression_metrics)}
        figures["balanced_accuracy"] = recalls(y, self._calls()).mean()
        if self.design.kind == "multiclass":
            return figures
        # The cut with the best out-of-fold balanced accuracy is noisier than this, and does worse in new batches.
        threshold = y.mean() if specificity is None else decision_threshold(y, scores, specificity)
        reached = recalls(y, scores >= threshold)
        return figures | {
            **self._mean_over_repeats(ranking_metrics),
            "calibration": calibration(y, scores, len(y) // len(self.study.y)),
            "threshold": {
                "value": threshold,
                "rule": "share of cases" if specificity is None else f"specificity of {specificity:g}",
                "sensitivity": reached[1],
                "specificity": reached[0],
            },
        }

    def from_variables(self, variables: Sequence[Variable], *, with_panel: bool = False) -> Pairs:
        """The pairs as scored by a model of these variables, refitted in each fold."""
        scores = []
        for fold in self.folds:
            values = variable_columns(variables, self.study.y, fold.train, fold.test)
            values = np.hstack([values, fold.panel_values]) if with_panel else values
            scores.append(refitted_scores(values, self.study.y[fold.train]))
        return self._pairs(scores)

    def covariate_gain(self, covariates: Sequence[Variable]) -> dict[str, Any]:
        alone, combined = self.from_variables(covariates), self.from_variables(covariates, with_panel=True)
        gain = combined.gain_over(alone)
        return {
            "covariates": [variable.name for variable in covariates],
            "covariates_auc": alone.auc,
            "combined_auc": combined.auc,
            "gain": gain.auc,
            "gain_interval": gain.interval,
        }

    def _pairs(self, scores: Iterable[Floats]) -> Pairs:
        return pairs_of(self.study, [fold.scored(part) for fold, part in zip(self.folds, scores, strict=True)])

    def _aucs(self, scores_in: Callable[[Fold], dict[str, Floats]]) -> dict[str, float]:
        names = [name for name in scores_in(self.folds[0]) if all(name in scores_in(fold) for fold in self.folds)]
        return {name: self._pairs(scores_in(fold)[name] for fold in self.folds).auc for name in names}

    def _calls(self) -> NDArray[np.intp]:
        """For two classes, the training share of cases is the threshold that weighs both classes alike."""
        if self.design.kind == "multiclass":
            return _pooled(self.folds)[1].argmax(axis=1)
        calls = [fold.scores > self.study.y[fold.train].mean() + 1e-9 for fold in self.folds]
        return np.concatenate(calls).astype(np.intp)

    def _mean_over_repeats(self, metrics: Callable[[Any, Floats], dict[str, float]]) -> dict[str, float]:
        """One fold has too few controls to show a specificity of 95%, so each repeat's folds are pooled."""
        repeats = sorted({fold.repeat for fold in self.folds})
        pooled = (_pooled([fold for fold in self.folds if fold.repeat == repeat]) for repeat in repeats)
        results = [metrics(self.study.y[rows], scores) for rows, scores in pooled]
        return {name: float(np.mean([result[name] for result in results])) for name in results[0]}


def left_out_batches(study: Study, folds: Sequence[Fold]) -> tuple[Pairs, list[dict[str, Any]]]:
    """The pairs within each left-out batch, each batch weighing by its size, and each batch's own AUC."""
    tests = {
        str(batch): Scored(fold.test[inside], fold.scores[inside])
        for fold in folds
        for batch in np.unique(study.batches[fold.test])
        for inside in [study.batches[fold.test] == batch]
    }
    names, sizes = np.unique(study.batches, return_counts=True)
    table = [
        {"batch": name, "samples": size, "auc": pairs_of(study, [tests[name]]).auc if name in tests else None}
        for name, size in zip(names.tolist(), sizes.tolist(), strict=True)
    ]
    return Pairs.within(tests.values(), study.y, study.subjects, by_size=True), table


def estimate_figures(pairs: Pairs) -> dict[str, Any]:
    estimate = pairs.estimate()
    return asdict(estimate) if estimate else {"auc": None, "interval": None, "pairs": 0}


def _pooled(folds: Sequence[Fold]) -> tuple[NDArray[np.intp], Floats]:
    return np.concatenate([fold.test for fold in folds]), np.concatenate([fold.scores for fold in folds])
