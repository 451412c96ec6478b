"""What every selector shares: it ranks features, alone or on many resamples of one matrix."""

import logging
import time
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import orth
from scipy.stats import rankdata
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, check_X_y

from exmark.estimators import checked_values
from exmark.options import Count, check_options
from exmark.selection.bounding import bounded, standardized

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Indices = NDArray[np.intp]
OutcomeKind = Literal["auto", "classes", "number"]

SECONDS_BETWEEN_REPORTS = 10


@dataclass(frozen=True)
class Resample:
    """The rows to fit on (a bootstrap repeats some), and a seed for whatever is random in that fit."""

    rows: Indices
    seed: int


@dataclass(frozen=True)
class Problem:
    """Scaled samples-by-features data. `y` is 0..k-1 for classes and float for a continuous outcome.

    `cohorts` numbers each sample's cohort from 0, and is None unless there are several.
    """

    X: Floats
    y: NDArray[Any]
    subjects: NDArray[Any] | None = None
    related: Sequence["Problem"] = ()
    cohorts: Indices | None = None
    covariates: Floats | None = None
    paired: bool = False  # whether each subject's own mean was taken out, so that only change within them is left
    undetected: NDArray[np.bool_] | None = None  # like `X`: where there were no reads, which corrections hide

    @property
    def continuous(self) -> bool:
        return self.y.dtype.kind == "f"

    @property
    def kind(self) -> str:
        if self.continuous:
            return "continuous"
        return "multiclass" if self.y.max() > 1 else "binary"

    @property
    def targets(self) -> Floats:
        """The outcome as columns: a number's ranks, one indicator for two classes, or one for each of several."""
        rows = rankdata(self.y)[None] if self.continuous else one_against_rest(self.y, self.y.max() + 1)
        return rows.T.astype(float)

    @property
    def members(self) -> Floats:
        """Samples by cohorts: 1 where the sample belongs."""
        return np.ones((len(self.y), 1)) if self.cohorts is None else np.eye(self.cohorts.max() + 1)[self.cohorts]

    @cached_property
    def known(self) -> Floats:
        """Orthonormal columns for what markers must add to: each cohort's level, and the covariates."""
        covariates = [] if self.covariates is None else [standardized(self.covariates)]
        return orth(np.hstack([self.members, *covariates]), 1e-8)

    @cached_property
    def bounded(self) -> NDArray[np.float32]:
        """`X` softly limited and standardised. Several stages read it, so none may change it."""
        return bounded(self.X)

    @cached_property
    def measured(self) -> NDArray[np.bool_]:
        """Cohorts by features. A feature that a cohort did not measure is constant there."""
        return np.array([np.ptp(self.X[own], axis=0) > 0 for own in self.members.T > 0])

    def adjusted(self, values: NDArray[Any]) -> NDArray[Any]:
        """What `known` leaves unexplained of each column; exactly 0 where it explains all."""
        known = self.known.astype(values.dtype)
        rest = values - known @ (known.T @ values)
        rest[:, np.einsum("ij,ij->j", rest, rest) < 1e-10 * np.einsum("ij,ij->j", values, values)] = 0
        return rest

    def subset(self, rows: Indices) -> "Problem":
        labels: list[Any] = [self.subjects, self.cohorts, self.covariates, self.undetected]
        subjects, cohorts, covariates, undetected = (
            None if each is None else np.take(each, rows, axis=0) for each in labels
        )
        related, cohorts = self.related_to(rows), _cohort_codes(cohorts)
        return Problem(self.X[rows], self.y[rows], subjects, related, cohorts, covariates, self.paired, undetected)

    def with_columns(self, columns: Indices) -> "Problem":
        related = [task.with_columns(columns) for task in self.related]
        undetected = None if self.undetected is None else self.undetected.take(columns, axis=1)
        narrowed = replace(self, X=self.X.take(columns, axis=1), related=related, undetected=undetected)
        if "bounded" in vars(self):  # Each column is limited by itself, so that work carries over.
            vars(narrowed)["bounded"] = self.bounded.take(columns, axis=1)
        return narrowed

    def with_copies(self, rows: Indices) -> "Problem":
        """With a second copy of every column, in which the samples stand in the order of `rows`."""
        undetected = None if self.undetected is None else np.hstack([self.undetected, self.undetected[rows]])
        doubled = replace(self, X=np.hstack([self.X, self.X[rows]]), undetected=undetected)
        vars(doubled)["bounded"] = np.hstack([self.bounded, self.bounded[rows]])
        return doubled

    def related_to(self, rows: Indices) -> Sequence["Problem"]:
        """The related tasks without the subjects that `rows` leave out. An untouched task is the same object."""
        if self.subjects is None or not self.related:
            return self.related
        left_out = np.setdiff1d(self.subjects, self.subjects[rows])
        tasks = []
        for task in self.related:
            if task.subjects is not None and not (kept := ~np.isin(task.subjects, left_out)).all():
                task = task.subset(np.flatnonzero(kept))
            if len(np.unique(task.y)) > 1:
                tasks.append(task)
        return tasks

    def every_row(self, seed: int = 0) -> Resample:
        return Resample(np.arange(len(self.y)), seed)

    def multiplicities(self, resamples: Sequence[Resample]) -> Floats:
        """How often each resample holds each sample: resamples by samples."""
        return np.array([np.bincount(resample.rows, minlength=len(self.y)) for resample in resamples], dtype=float)


@dataclass(frozen=True)
class RelatedTask(Problem):
    """Another contrast or an earlier cohort that a selector may borrow strength from."""

    X: Any  # a DataFrame is matched to the main matrix by its columns' names


def encode_target(y: NDArray[Any], outcome: OutcomeKind = "auto") -> NDArray[Any]:
    """Floats for a number, and 0..k-1 for classes. Nothing else decides which of the two `y` is."""
    labels, codes = np.unique(y, return_inverse=True)
    if outcome == "auto" and len(labels) > 2 and y.dtype.kind in "fiu":
        coded = y.dtype.kind != "f" and (np.abs(labels).max() < 10 or np.array_equal(y, codes))
        outcome = "classes" if coded else "number"
    return y.astype(float) if outcome == "number" else codes


def one_against_rest(y: NDArray[Any], classes: int) -> NDArray[np.bool_]:
    """Targets by samples."""
    return y == np.arange(1 if classes == 2 else 0, classes)[:, None]


def top(scores: Floats, size: int) -> Indices:
    """The columns of the `size` highest scores, best first. NaN and -inf are never picked; ties go to the first."""
    columns = np.flatnonzero(scores > -np.inf)
    if 0 < size < len(columns):
        columns = np.flatnonzero(scores >= np.partition(scores[columns], -size)[-size])
    return columns[np.argsort(-scores[columns], kind="stable")[:size]]


def with_progress(rankings: Iterable[Indices], total: int, name: str) -> Iterator[Indices]:
    reported = time.monotonic()
    for done, ranking in enumerate(rankings, 1):
        if time.monotonic() - reported > SECONDS_BETWEEN_REPORTS:
            logging.getLogger(__name__).info("%s: %d of %d resamples", name, done, total)
            reported = time.monotonic()
        yield ranking


def training_problem(
    estimator: BaseEstimator, X: Any, y: Any, groups: Any, cohorts: Any = None, least_features: int = 1
) -> Problem:
    """Check the arguments of `fit`, and note the features on `estimator`."""
    check_options(estimator)
    if y is None:
        raise ValueError(f"{type(estimator).__name__} requires y to be passed, but the target y is None.")
    values = checked_values(estimator, X, reset=True, least_features=least_features)
    if not (isinstance(y, np.ndarray) and y.dtype.kind == "i" and y.shape == (len(values),)):  # as in every fold
        y = check_X_y(np.zeros((len(values), 1)), y)[1]
    for name, given in (("groups", groups), ("cohorts", cohorts)):
        if given is not None and len(given) != len(y):
            raise ValueError(f"There are {len(y)} samples but {len(given)} {name}; give one for each sample.")
    subjects = None if groups is None else np.asarray(groups)
    y = encode_target(y, getattr(estimator, "outcome", "auto"))
    return Problem(values, y, subjects, cohorts=_cohort_codes(cohorts))


def _cohort_codes(cohorts: Any) -> Indices | None:
    names, codes = np.unique([] if cohorts is None else np.asarray(cohorts), return_inverse=True)
    return codes if len(names) > 1 else None


def new_values(estimator: BaseEstimator, X: Any) -> Floats:
    """Check the argument of `transform` or `predict` against what `fit` saw."""
    check_is_fitted(estimator)
    return checked_values(estimator, X, reset=False, least_features=0)


class PanelSelector(SelectorMixin, BaseEstimator):
    """Its `fit` leaves the chosen columns, best first, in `panel_`."""

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.panel_)


class Ranker(PanelSelector):
    """A selector. Subclasses take `size` and `random_state`, give every parameter a default, and write `rank`."""

    size: int
    random_state: int
    supports_continuous: ClassVar[bool] = False
    supports_multiclass: ClassVar[bool] = True
    uses_related: ClassVar[bool] = False
    weighs_cohorts: ClassVar[bool] = False  # discounts by itself what only one cohort shows
    nested: ClassVar[bool] = True  # the ranking for a smaller size is the start of that for a larger one
    reach: ClassVar[int] = 0  # places beyond the panel's size that still count as a pick in the consensus

    @abstractmethod
    def rank(self, problem: Problem, seed: int) -> Indices:
        """At most `size` columns, best first."""

    def rank_resamples(self, problem: Problem, resamples: Sequence[Resample]) -> list[Indices]:
        """`rank` on each resample. Override it to share work between them."""
        rankings = (self.rank(problem.subset(resample.rows), resample.seed) for resample in resamples)
        return list(with_progress(rankings, len(resamples), type(self).__name__))

    def annotations(self, problem: Problem) -> dict[str, Floats]:
        """Further figures for each feature, from a fit on all the samples, to show beside the markers."""
        return {}

    def fit(self, X: Any, y: Any, groups: Any = None, related: Sequence[RelatedTask] | None = None) -> Self:
        problem = replace(training_problem(self, X, y, groups), related=related or ())
        self.panel_ = self.rank(problem, self.random_state)
        return self


@dataclass(eq=False, repr=False)
class SharingRanker(Ranker):
    """A selector that works on all resamples at once. Its options are dataclass fields, checked by their types."""

    size: Count = 10
    random_state: int = 0

    @abstractmethod
    def rankings(self, problem: Problem, resamples: Sequence[Resample]) -> Iterator[Indices]:
        """At most `size` columns for each resample, best first."""

    def rank(self, problem: Problem, seed: int) -> Indices:
        return next(self.rankings(problem, [problem.every_row(seed)]))

    def rank_resamples(self, problem: Problem, resamples: Sequence[Resample]) -> list[Indices]:
        return list(with_progress(self.rankings(problem, resamples), len(resamples), type(self).__name__))


class ScoringRanker(SharingRanker):
    """A selector that keeps the features with the highest scores."""

    @abstractmethod
    def score_resamples(self, problem: Problem, resamples: Sequence[Resample]) -> Iterator[Floats]:
        """Each feature's score in each resample; NaN for a feature that is constant there."""

    def scores(self, problem: Problem) -> Floats:
        return next(self.score_resamples(problem, [problem.every_row()]))

    def rankings(self, problem: Problem, resamples: Sequence[Resample]) -> Iterator[Indices]:
        return (top(scores, self.size) for scores in self.score_resamples(problem, resamples))
