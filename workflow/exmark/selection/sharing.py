"""Base classes for selectors that work on all resamples of a matrix at once."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from sklearn.utils._param_validation import Interval

from exmark.selection.base import Floats, Indices, Problem, Ranker, RelatedTask, Resample, top, with_progress

Constraints = dict[str, list[Any]]


def whole_number(least: int, most: int | None = None) -> Any:
    return Interval(Integral, least, most, closed="left" if most is None else "both")


def every_row(problem: Problem, seed: int = 0) -> Resample:
    return Resample(np.arange(len(problem.y)), seed)


def multiplicities(problem: Problem, resamples: Sequence[Resample]) -> Floats:
    """How often each resample holds each sample: resamples by samples."""
    return np.array([np.bincount(resample.rows, minlength=len(problem.y)) for resample in resamples], dtype=float)


def related_to(problem: Problem, rows: Indices) -> list[RelatedTask]:
    """The related tasks without the subjects that a resample leaves out. An untouched task is the same object."""
    if problem.subjects is None:
        return list(problem.related)
    left_out = np.setdiff1d(problem.subjects, problem.subjects[rows])
    tasks = []
    for task in problem.related:
        if task.subjects is not None and not (kept := ~np.isin(task.subjects, left_out)).all():
            task = RelatedTask(task.X[kept], task.y[kept], task.subjects[kept])
        if len(np.unique(task.y)) > 1:
            tasks.append(task)
    return tasks


@dataclass(eq=False, repr=False)
class SharingRanker(Ranker):
    """A selector for which one fit is the special case of one resample."""

    size: int = 10
    random_state: int = 0

    _parameter_constraints: ClassVar[Constraints] = {"size": [whole_number(1)], "random_state": [whole_number(0)]}

    @abstractmethod
    def rankings(self, problem: Problem, resamples: Sequence[Resample]) -> Iterator[Indices]:
        """At most `size` columns for each resample, best first."""

    def rank(self, problem: Problem, seed: int) -> Indices:
        return self.rank_resamples(problem, [every_row(problem, seed)])[0]

    def rank_resamples(self, problem: Problem, resamples: Sequence[Resample]) -> list[Indices]:
        self._validate_params()
        return list(with_progress(self.rankings(problem, resamples), len(resamples), type(self).__name__))


class ScoringRanker(SharingRanker):
    """A selector that keeps the features with the highest scores."""

    @abstractmethod
    def score_resamples(self, problem: Problem, resamples: Sequence[Resample]) -> Iterator[Floats]:
        """Each feature's score in each resample; NaN for a feature that is constant there."""

    def scores(self, problem: Problem) -> Floats:
        return next(self.score_resamples(problem, [every_row(problem)]))

    def rankings(self, problem: Problem, resamples: Sequence[Resample]) -> Iterator[Indices]:
        return (top(scores, self.size) for scores in self.score_resamples(problem, resamples))
