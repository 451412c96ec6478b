"""What the scores of held-out samples say."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd

from exmark.cohort.cohort import natural_order
from exmark.cohort.columns import design_matrix, indicators, is_described, subgroup_levels
from exmark.cohort.outcomes.base import Z_95, Floats, Indices, Outcome
from exmark.cohort.outcomes.metrics import Metrics, Ratio, Threshold, Use
from exmark.cohort.study import Study
from exmark.evaluation.baselines import refitted_scores, variable_columns
from exmark.evaluation.concordance import Pairs, Scored
from exmark.evaluation.confounding import Variable, examine
from exmark.evaluation.figures import (
    BatchAuc,
    CohortAuc,
    Comparison,
    CovariateGain,
    Finding,
    LeftOutBatches,
    LeftOutCohorts,
    Subgroup,
)
from exmark.evaluation.nested import Fold, pairs_of

PREDICTION_COLUMNS = ("sample", "repeat", "fold", "score", "label", "call", "batch", "subject")
Name = TypeVar("Name")
# A feature that leans one way in every cohort by chance is picked without each, and then works in it. That long tail
# needs this nominal level for a 95% interval. benchmarks/cohorts.py checks it.
COHORT_LEVEL = 0.98


@dataclass(frozen=True)
class HeldOut:
    """Every outer fold of every repeat or, for a locked model's new cohort, a single fold of all its samples."""

    study: Study
    folds: Sequence[Fold]
    cross_validated: bool = True

    @cached_property
    def pairs(self) -> Pairs:
        return self.pairs_of(fold.scores for fold in self.folds)

    def pairs_of(self, scores: Iterable[Floats]) -> Pairs:
        """The same pairs as another model scored them."""
        tests = [fold.scored(part) for fold, part in zip(self.folds, scores, strict=True)]
        return pairs_of(self.study, tests, cross_validated=self.cross_validated)

    def by(self, model: str) -> Self:
        return replace(self, folds=[fold.by(model) for fold in self.folds])

    def compared(self, other: Self) -> Comparison:
        estimate, difference = other.pairs.estimate(), other.pairs.gain_over(self.pairs)
        assert estimate
        return Comparison(
            auc=estimate.auc,
            auc_interval=estimate.interval,
            difference=difference.auc,
            difference_interval=difference.interval,
        )

    def by_subject(self) -> tuple[Study, Floats]:
        """One sample for each subject and outcome that was scored, with its mean score over samples and repeats."""
        units = [self.study.subjects[self._rows], self.study.outcome.target[self._rows]]
        means = pd.DataFrame(self._scores).groupby(units, sort=False).mean().to_numpy()
        rows = pd.Series(self._rows).groupby(units, sort=False).first().to_numpy()
        return self.study.take(rows), means if self._scores.ndim > 1 else means[:, 0]

    def adjusted_ratio(self, columns: list[str]) -> Ratio | None:
        """What the scores add to these columns of the sheet, within cohorts."""
        study, scores = self.by_subject()
        cohorts = indicators(study.samples["cohort"].to_numpy(str))[:, 1:]
        others = np.hstack([design_matrix(study.samples, columns), cohorts])
        return study.outcome.ratio(study.outcome.on_model_scale(scores), others)

    def in_use(self, threshold: float | None, use: Use) -> dict[str, Any]:
        study, scores = self.by_subject()
        return study.outcome.in_use(scores, threshold, use)

    def subgroups(self, columns: Sequence[str]) -> list[Subgroup]:
        """A group with no value in a column, as controls have no stage, is in each of its subgroups."""
        found = []
        for column in columns:
            levels, everywhere = subgroup_levels(self.study.samples, column), ~is_described(self.study.samples, column)
            for level in sorted(set(levels) - {""}, key=natural_order):
                members = (levels == level) | everywhere.to_numpy()
                estimate, sizes = self.pairs.among(members).estimate(), self.study.take(members).sizes()
                found.append(
                    Subgroup(
                        column,
                        level,
                        sizes,
                        estimate.auc if estimate else None,
                        estimate.interval if estimate else None,
                    )
                )
        return found

    def aucs(self, scores_in: Callable[[Fold], Mapping[Name, Floats]]) -> dict[Name, float]:
        names = [name for name in scores_in(self.folds[0]) if all(name in scores_in(fold) for fold in self.folds)]
        return {name: self.pairs_of(scores_in(fold)[name] for fold in self.folds).auc for name in names}

    def predictions(self) -> pd.DataFrame:
        rows = self._rows
        table = self._outcome.score_table(self._scores, self._calls).assign(
            sample=self.study.samples.index[rows],
            repeat=self._each(lambda fold: fold.repeat + 1),
            fold=self._each(lambda fold: fold.number + 1),
            label=self._outcome.observed,
            batch=self.study.batches[rows],
            subject=self.study.subjects[rows],
            **self._outcome.details,
            **({} if self.study.cohorts is None else {"cohort": self.study.cohorts[rows]}),
        )
        return table[list(dict.fromkeys([*PREDICTION_COLUMNS, *table.columns]))]

    def metrics(self) -> Metrics:
        return self._outcome.metrics(self._scores, self._calls, self._each(lambda fold: fold.repeat))

    def threshold(self, specificity: float | None) -> Threshold | None:
        return self._outcome.threshold(self._scores, specificity)

    def findings(self, variables: Sequence[Variable], flags: Mapping[str, list[str]]) -> list[Finding]:
        return [examine(one, self.study, self.pairs, self.from_variables([one]), flags) for one in variables]

    def from_variables(self, variables: Sequence[Variable], *, with_panel: bool = False) -> Pairs:
        """The pairs as scored by a model of these variables, refitted in each fold."""
        scores = []
        for fold in self.folds:
            training = self.study.outcome.take(fold.train)
            values = variable_columns(variables, training.target, fold.train, fold.test)
            values = np.hstack([values, fold.panel_values]) if with_panel and fold.panel_values is not None else values
            scores.append(refitted_scores(values, training))
        return self.pairs_of(scores)

    def covariate_gain(self, covariates: Sequence[Variable]) -> CovariateGain:
        alone, combined = self.from_variables(covariates), self.from_variables(covariates, with_panel=True)
        gain = combined.gain_over(alone)
        return CovariateGain([one.name for one in covariates], alone.auc, combined.auc, gain.auc, gain.interval)

    @cached_property
    def _rows(self) -> Indices:
        return np.concatenate([fold.test for fold in self.folds])

    @cached_property
    def _outcome(self) -> Outcome:
        return self.study.outcome.take(self._rows)

    @cached_property
    def _scores(self) -> Floats:
        return np.concatenate([fold.scores for fold in self.folds])

    @cached_property
    def _calls(self) -> Indices | None:
        """Each fold's calls use a threshold that its training samples alone decide."""
        calls = [self.study.outcome.take(fold.train).calls(fold.scores, None) for fold in self.folds]
        return np.concatenate(made) if (made := [part for part in calls if part is not None]) else None

    def _each(self, number: Callable[[Fold], int]) -> Indices:
        return np.repeat([number(fold) for fold in self.folds], [len(fold.test) for fold in self.folds])


def left_out_batches(study: Study, folds: Sequence[Fold]) -> LeftOutBatches | None:
    """The AUC within left-out batches, each weighing by its size, and each batch's own."""
    tests = {
        str(batch): Scored(fold.test[inside], fold.scores[inside])
        for fold in folds
        for batch in np.unique(study.batches[fold.test])
        for inside in [study.batches[fold.test] == batch]
    }
    names, sizes = np.unique(study.batches, return_counts=True)
    table = [
        BatchAuc(name, size, pairs_of(study, [tests[name]]).auc if name in tests else None)
        for name, size in zip(names.tolist(), sizes.tolist(), strict=True)
    ]
    estimate = Pairs.within(tests.values(), study.outcome, study.subjects, by_size=True).estimate()
    return LeftOutBatches(**vars(estimate), batches=table) if estimate else None


def left_out_cohorts(held_out: HeldOut) -> LeftOutCohorts | None:
    """The mean over cohorts. Where they disagree by more than chance, its interval is as wide as they are apart."""
    if (mean := held_out.pairs.estimate(COHORT_LEVEL)) is None:
        return None
    study, each = held_out.study, []
    for fold in held_out.folds:
        if own := pairs_of(study, [fold.scored()], cross_validated=False).estimate():
            each.append(CohortAuc(study.samples["cohort"].iloc[fold.test[0]], len(fold.test), own.auc, own.interval))
    reach = Z_95 * np.std([one.auc for one in each]) / np.sqrt(max(len(each) - 1, 1))
    low, high = min(mean.interval[0], max(mean.auc - reach, 0)), max(mean.interval[1], min(mean.auc + reach, 1))
    return LeftOutCohorts(mean.auc, (low, high), each)
