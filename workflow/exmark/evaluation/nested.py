"""Fitting the whole pipeline without some subjects, and scoring those."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from exmark.evaluation.baselines import baseline_scores, scores_by_size
from exmark.evaluation.chunks import MOST_BATCH_FITS
from exmark.evaluation.concordance import Floats, Indices, Pairs, Scored
from exmark.evaluation.design import FEWEST_TO_TRAIN
from exmark.evaluation.permutation import shuffled_labels
from exmark.evaluation.pipeline import Fitted, Recipe, scores_of
from exmark.evaluation.related import RelatedStudy, tasks_without
from exmark.evaluation.study import Study
from exmark.selection.splits import stratified_folds


@dataclass(frozen=True)
class Fold:
    """What one fit leaves behind: enough for every later figure, so that none needs another fit."""

    repeat: int
    number: int
    train: Indices
    test: Indices
    scores: Floats
    panel: list[str]
    candidates: int
    panel_values: Floats  # scaled: the training samples, then the test samples
    scores_by_size: dict[str, Floats] = field(default_factory=dict)
    baseline_scores: dict[str, Floats] = field(default_factory=dict)

    def scored(self, scores: Floats | None = None) -> Scored:
        return Scored(self.test, self.scores if scores is None else scores, self.repeat)

    @classmethod
    def from_plain(cls, stored: dict[str, Any]) -> Self:
        arrays = {key: np.array(stored[key]) for key in ("train", "test", "scores", "panel_values")}
        by_name = {
            key: {name: np.array(scores) for name, scores in stored[key].items()}
            for key in ("scores_by_size", "baseline_scores")
        }
        return cls(**{**stored, **arrays, **by_name})


def save_folds(path: Path, folds: Iterable[Fold]) -> None:
    path.write_text(json.dumps([asdict(fold) for fold in folds], default=np.ndarray.tolist), encoding="utf-8")


def load_folds(paths: Iterable[Path]) -> list[Fold]:
    return [Fold.from_plain(stored) for path in paths for stored in json.loads(Path(path).read_bytes())]


def pairs_of(study: Study, tests: Iterable[Scored]) -> Pairs:
    return Pairs.within(tests, study.y, study.subjects)


@dataclass(frozen=True)
class Experiment:
    """A study, and the recipe to be judged on it."""

    study: Study
    recipe: Recipe
    related: Sequence[RelatedStudy] = ()

    def fit_all(self) -> Fitted:
        return self.recipe.fit(self.study, tasks_without(self.related, ()), final=True)

    def outer_fold(self, index: int, folds: int, *, detailed: bool = True) -> Fold:
        """The `index`th fold of all repeats, counted from 0."""
        repeat, number = divmod(index, folds)
        seed = int(np.random.SeedSequence([self.recipe.seed, repeat]).generate_state(1)[0] >> 1)
        train, test = stratified_folds(self.study.y, self.study.subjects, folds, seed)[number]
        return self.hold_out(train, test, repeat, number, detailed=detailed)

    def batch_fold(self, index: int, batches: Sequence[str]) -> Fold | None:
        """Leave out the `index`th of `batches`, with its subjects. None if too few samples remain to train on."""
        study = self.study
        test = np.flatnonzero(np.isin(study.batches, batches[index::MOST_BATCH_FITS]))
        train = np.flatnonzero(~np.isin(study.subjects, study.subjects[test]))
        classes = np.zeros(len(study.y), int) if study.continuous else study.y
        fewest = min(len(set(study.subjects[train][classes[train] == label])) for label in np.unique(classes))
        if (
            not len(test)
            or fewest < FEWEST_TO_TRAIN * (1 + study.continuous)
            or len(set(study.y[train])) < 2 + study.continuous
        ):
            return None
        return self.hold_out(train, test)

    def shuffled(self, index: int) -> Self:
        study = self.study
        y = shuffled_labels(study.y, study.batches, study.subjects, [self.recipe.seed, index])
        return replace(self, study=replace(study, y=y))

    def nested_pairs(self, folds: int, repeats: int) -> Pairs:
        """The out-of-fold pairs of a whole nested evaluation, and nothing else."""
        fits = (self.outer_fold(index, folds, detailed=False) for index in range(folds * repeats))
        return pairs_of(self.study, (fold.scored() for fold in fits))

    def hold_out(
        self, train: Indices, test: Indices, repeat: int = 0, number: int = 0, *, detailed: bool = False
    ) -> Fold:
        """`detailed` adds the scores of other panel sizes and of the baselines."""
        training, held_out = self.study.subset(train), self.study.subset(test)
        fitted = self.recipe.fit(training, tasks_without(self.related, held_out.identities))
        scaled = fitted.transform(held_out.counts, held_out.batches)
        values = np.vstack([part.to_numpy()[:, fitted.selector.panel_] for part in (fitted.scaled, scaled)])
        scores = scores_of(fitted.pipeline[-2:], scaled)
        fold = Fold(repeat, number, train, test, scores, fitted.panel, scaled.shape[1], values)
        if not detailed:
            return fold
        return replace(
            fold,
            scores_by_size=scores_by_size(fitted, training, scaled),
            baseline_scores=baseline_scores(fitted, training, scaled),
        )
