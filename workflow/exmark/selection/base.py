"""What every selector shares: it ranks features, alone or on many resamples of one matrix."""

import logging
import time
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_array, check_is_fitted, check_X_y, validate_data

from exmark.preprocessing.batch import is_continuous

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

SECONDS_BETWEEN_REPORTS = 10


@dataclass(frozen=True)
class RelatedTask:
    """Another contrast or an earlier cohort that a selector may borrow strength from.

    `X` is scaled, samples by features. By the time a ranker sees it, it is an array with the main matrix's columns.
    """

    X: Any
    y: NDArray[Any]
    subjects: NDArray[Any] | None = None


@dataclass(frozen=True)
class Resample:
    """The rows to fit on (a bootstrap repeats some), and a seed for whatever is random in that fit."""

    rows: Indices
    seed: int


@dataclass(frozen=True)
class Problem:
    """Scaled samples-by-features data. `y` is 0..k-1 for classes and float for a continuous outcome."""

    X: Floats
    y: NDArray[Any]
    subjects: NDArray[Any] | None = None
    related: Sequence[RelatedTask] = ()

    @property
    def continuous(self) -> bool:
        return self.y.dtype.kind == "f"

    def subset(self, rows: Indices) -> "Problem":
        return Problem(self.X[rows], self.y[rows], None if self.subjects is None else self.subjects[rows], self.related)

    def with_columns(self, columns: Indices) -> "Problem":
        related = [RelatedTask(task.X[:, columns], task.y, task.subjects) for task in self.related]
        return Problem(self.X.take(columns, axis=1), self.y, self.subjects, related)


def encode_target(y: NDArray[Any]) -> NDArray[Any]:
    return y if is_continuous(y) else np.unique(y, return_inverse=True)[1]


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


def training_problem(estimator: BaseEstimator, X: Any, y: Any, groups: Any, least_features: int = 1) -> Problem:
    """Check the arguments of `fit`, and note the features on `estimator`."""
    validate_data(estimator, X, y, skip_check_array=True)
    values, y = check_X_y(_plain(X), y, dtype=np.float64, order="C", ensure_min_features=least_features)
    estimator.n_features_in_ = values.shape[1]
    if groups is not None and len(groups) != len(y):
        raise ValueError(f"There are {len(y)} samples but {len(groups)} groups; give one subject for each sample.")
    return Problem(values, encode_target(y), None if groups is None else np.asarray(groups))


def new_values(estimator: BaseEstimator, X: Any) -> Floats:
    """Check the argument of `transform` or `predict` against what `fit` saw."""
    check_is_fitted(estimator)
    values = check_array(_plain(X), dtype=np.float64, ensure_min_features=0)
    validate_data(estimator, X, reset=False, skip_check_array=True)
    return values


def _plain(X: Any) -> Any:
    # scikit-learn would inspect a DataFrame column by column, which takes longer than the selection.
    return X.to_numpy() if isinstance(X, pd.DataFrame) else X


class Ranker(SelectorMixin, BaseEstimator):
    """A selector. Subclasses take `size` and `random_state`, give every parameter a default, and write `rank`."""

    size: int
    random_state: int
    supports_continuous: ClassVar[bool] = False
    supports_multiclass: ClassVar[bool] = True
    uses_related: ClassVar[bool] = False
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

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.panel_)
