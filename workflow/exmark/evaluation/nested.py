"""Fitting the whole pipeline without some subjects, and scoring those."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from exmark.cohort.cohort import Cohort
from exmark.cohort.contrast import Contrast
from exmark.cohort.outcomes.base import Floats, Indices
from exmark.cohort.study import Study
from exmark.evaluation.baselines import baseline_scores, scores_by_size
from exmark.evaluation.concordance import Pairs, Scored
from exmark.evaluation.permutation import shuffled_rows
from exmark.evaluation.related import earlier_study
from exmark.evaluation.settings import DiscoverySettings
from exmark.evaluation.work import MOST_BATCH_FITS
from exmark.model.pipeline import Fitted, preprocess, select, unlabelled
from exmark.selection.base import RelatedTask
from exmark.selection.splits import stratified_folds


@dataclass(frozen=True)
class Fold:
    """What one fit leaves behind: enough for every later figure, so that none needs another fit."""

    train: Indices
    test: Indices
    scores: Floats
    panel: list[str] = field(default_factory=list)
    candidates: int = 0
    panel_values: Floats | None = None  # scaled: the training samples, then the test samples
    repeat: int = 0
    number: int = 0
    scores_by_size: dict[int, Floats] = field(default_factory=dict)
    baseline_scores: dict[str, Floats] = field(default_factory=dict)

    def scored(self, scores: Floats | None = None) -> Scored:
        return Scored(self.test, self.scores if scores is None else scores, self.repeat)


def pairs_of(study: Study, tests: Iterable[Scored]) -> Pairs:
    return Pairs.within(tests, study.outcome, study.subjects)


@dataclass(frozen=True)
class Experiment:
    """A contrast's study, the settings to be judged on it, and other studies that a selector may learn from."""

    name: str
    contrast: Contrast
    study: Study
    settings: DiscoverySettings
    related: Sequence[Study] = ()

    @classmethod
    def of(cls, cohort: Cohort, name: str, contrasts: Mapping[str, Contrast], settings: DiscoverySettings) -> Self:
        shared = [Study.of(cohort, contrasts[other]) for other in contrasts[name].share_with]
        earlier = [
            earlier_study(source, settings.columns, cohort.values) for source in settings.selection.prior.cohorts
        ]
        # A contrast whose classes are its batches could only teach batch effects.
        related = [study for study in shared if not study.batch_is_class] + earlier
        return cls(name, contrasts[name], Study.of(cohort, contrasts[name]), settings, related)

    @classmethod
    def load(cls, cohort: Path, name: str, contrasts: Mapping[str, Any], settings: Mapping[str, Any]) -> Self:
        """From a stored cohort, and settings as plain values."""
        parsed = {title: Contrast(**contrast) for title, contrast in contrasts.items()}
        return cls.of(Cohort.load(cohort), name, parsed, DiscoverySettings(**settings))

    def run(self, work: str, number: int) -> Any:
        """One of the fits that `work.totals` counts. None if too few samples are left for it."""
        if not self._can_be_fitted:
            return None
        return {"folds": self.outer_fold, "batches": self.batch_fold, "permutations": self.shuffled_auc}[work](number)

    def fit_all(self) -> Fitted:
        return select(preprocess(self.study, self.settings), self.settings, self._tasks_without(()), final=True)

    def outer_fold(self, index: int, *, detailed: bool = True) -> Fold:
        """The `index`th fold of all repeats, counted from 0."""
        folds = self.settings.evaluation.folds
        repeat, number = divmod(index, folds)
        seed = int(np.random.SeedSequence([self.settings.seed, repeat]).generate_state(1)[0] >> 1)
        train, test = stratified_folds(self.study.outcome.strata, self.study.subjects, folds, seed)[number]
        return replace(self.hold_out(train, test, detailed=detailed), repeat=repeat, number=number)

    def batch_fold(self, index: int) -> Fold | None:
        batches = self.study.batches
        return self._without(np.isin(batches, self.study.mixed(batches)[index::MOST_BATCH_FITS]))

    def shuffled_auc(self, index: int) -> float | None:
        """A whole nested evaluation with the labels shuffled."""
        study, evaluation = self.study, self.settings.evaluation
        rows = shuffled_rows(study.outcome.target, study.batches, study.subjects, [self.settings.seed, index])
        null = replace(self, study=replace(study, outcome=study.outcome.take(rows)))
        fits = (null.outer_fold(number, detailed=False) for number in range(evaluation.folds * evaluation.repeats))
        pairs = pairs_of(null.study, (fold.scored() for fold in fits))
        return pairs.auc if len(pairs) else None

    def hold_out(self, train: Indices, test: Indices, *, detailed: bool = False) -> Fold:
        """`detailed` adds the scores of other panel sizes and of the baselines."""
        training, held_out = self.study.take(train), self.study.take(test)
        scaled, known = preprocess(training, self.settings), unlabelled(held_out.samples)
        fitted = select(scaled, self.settings, self._tasks_without(held_out.identities))
        new = scaled.pipeline.transform(held_out.counts, known)
        values = np.vstack([part[fitted.panel] for part in (scaled.values, new)])
        fold = Fold(train, test, fitted.pipeline.after("scale").scores(new, known), fitted.panel, new.shape[1], values)
        if not detailed:
            return fold
        return replace(
            fold,
            scores_by_size=scores_by_size(fitted, scaled, new),
            baseline_scores=baseline_scores(scaled, training.outcome, new),
        )

    @cached_property
    def _can_be_fitted(self) -> bool:
        return self.study.can_be_fitted(self.settings.evaluation.folds)

    def _without(self, held_out: Any) -> Fold | None:
        """The held-out samples take their subjects along."""
        subjects, test = self.study.subjects, np.flatnonzero(held_out)
        train = np.flatnonzero(~np.isin(subjects, subjects[test]))
        return self.hold_out(train, test) if len(test) and self.study.take(train).can_train else None

    def _tasks_without(self, identities: Collection[str]) -> list[RelatedTask]:
        """A held-out subject leaves every related study, which is then preprocessed afresh."""
        studies = (study.take(study.rows_apart_from(identities)) for study in self.related)
        return [
            RelatedTask(preprocess(study, self.settings).values, study.outcome.target, study.subjects)
            for study in studies
            if len(set(study.outcome.target)) >= study.outcome.fewest_values
        ]
