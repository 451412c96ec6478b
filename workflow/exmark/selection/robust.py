"""Robust selection: the features that selectors pick again and again as the samples change."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, check_X_y

from exmark.cohort.outcomes.regression import centred_within
from exmark.errors import UserError
from exmark.methods import SELECTORS, build
from exmark.options import Correlation, Count, LeaveOut, Rate, Recurrence, check_options
from exmark.selection.base import (
    Indices,
    OutcomeKind,
    PanelSelector,
    Problem,
    Ranker,
    RelatedTask,
    encode_target,
    new_values,
    training_problem,
)
from exmark.selection.bounding import standardized
from exmark.selection.consensus import Consensus, tally
from exmark.selection.decoys import against_decoys
from exmark.selection.redundancy import stand_ins
from exmark.selection.settings import DEFAULT_SELECTOR, DUPLICATE_CORRELATION, Resampling, applied_fdr
from exmark.selection.sizing import smallest_good_size


@dataclass(eq=False, repr=False)
class RobustSelector(PanelSelector):
    """Keeps at most `size` features, each picked in more than `recurrence` of the resamples.

    `X` is scaled, samples by features; `y` holds classes (the lowest is the control) or a number, and `outcome` may
    say which. Left to `auto`, text, two values, single-digit integers and the codes 0..k-1 are classes.

    `selector` is a name, a mapping such as `{"method": "logistic", "eliminate": 0.5}`, a `Ranker`, or a list of these.
    `duplicate_correlation="auto"` merges near-duplicates unless one published selector runs alone. `prior` names known
    markers, or gives their columns. `annotate` adds `stand_ins_` and `annotations_`, and `decoys` adds
    `false_discovery_`. The other parameters are the config's `selection` keys.

    After `fit`, `panel_` holds the chosen columns, best first, and may be empty; `frequency_` holds each feature's
    share of the resamples, averaged over `selector_frequency_` (0 if it fails the `fdr` test); and `size_` is the size
    that was applied. `recurred_` is False if a marker is listed for its votes although it did not recur by itself.
    """

    selector: Any = DEFAULT_SELECTOR
    size: Count | Literal["auto"] = 10
    resamples: Count = 100
    random_state: Any = 0
    max_size: Count = 20
    resampling: Resampling = "jackknife"
    leave_out: LeaveOut = 0.1
    recurrence: Recurrence = 0.5
    duplicate_correlation: Correlation | Literal["auto"] | None = "auto"
    upregulated_only: bool = False
    fdr: Rate | Literal["auto"] | None = "auto"
    prior: Sequence[str | int] = ()
    annotate: bool = False
    decoys: bool = False
    outcome: OutcomeKind = "auto"

    stored: ClassVar[tuple[str, ...]] = ("panel_",)
    __metadata_request__fit: ClassVar[dict[str, bool]] = dict.fromkeys(
        ("groups", "related", "cohorts", "covariates", "paired", "undetected"), True
    )

    def fit(
        self,
        X: Any,
        y: Any,
        groups: Any = None,
        related: Sequence[RelatedTask] | None = None,
        cohorts: Any = None,
        covariates: Any = None,
        paired: bool = False,
        undetected: pd.DataFrame | None = None,
    ) -> Self:
        """`groups` names each sample's subject; a subject is left out of a resample whole or not at all.

        `cohorts` names each sample's cohort: effects are taken within cohorts, and must not rest on one of them.
        `covariates` is numeric, samples by columns: markers are chosen for what they add to these.
        With `paired`, samples are compared within their group, which is then a subject or a matched set.
        `undetected` has the rows and at least the columns of the data frame `X`, and is true where there were no reads.
        """
        problem = training_problem(self, X, y, groups, cohorts)
        problem = replace(problem, related=[self._aligned(task) for task in related or ()])
        if covariates is not None and np.size(covariates):
            problem = replace(problem, covariates=check_X_y(covariates, y, dtype=float)[0])
        if undetected is not None:
            problem = replace(problem, undetected=undetected[X.columns].to_numpy(bool))
        if paired:
            problem = _within_subjects(problem)
        if problem.known.shape[1] > 1:
            is_measured = problem.members @ problem.measured
            problem = replace(problem, X=problem.adjusted(problem.X) * is_measured)
        consensus = self._consensus(problem)
        size = smallest_good_size(consensus, problem, self.max_size) if self.size == "auto" else self.size
        largest = max(size, self.max_size)
        votes = consensus.votes(problem, size, largest)
        counted = tally(votes, size, self.resamples, self.n_features_in_)
        eligible = consensus.eligibility(problem)

        self.size_ = size
        self.panels_ = consensus.panels(problem, votes, eligible, largest)
        self.panel_ = self.panels_[size - 1]
        self.frequency_ = counted.frequency * eligible.credible
        self.selector_frequency_ = {
            name: shares * eligible.credible for name, shares in counted.selector_frequency.items()
        }
        self.stand_ins_ = stand_ins(problem, self.panel_) if self.annotate else {}
        self.annotations_ = consensus.annotations(problem, size) if self.annotate else {}
        recurs = counted.frequency > self.recurrence
        self.recurred_ = bool(recurs[self.panel_].all())
        if self.annotate and not self.recurred_:
            self.annotations_["recurred"] = recurs
        self.false_discovery_ = None
        if self.decoys and len(self.panel_):
            self.false_discovery_, outranked = against_decoys(consensus, problem, self.panel_)
            self.annotations_["outranked_by_decoy"] = outranked
        return self

    def panel_at(self, size: int) -> Indices:
        """The panel that the same votes give for another size, up to `max_size`."""
        check_is_fitted(self)
        if not 1 <= size <= len(self.panels_):
            raise ValueError(f"Panels were kept for sizes 1 to {len(self.panels_)}; raise max_size to get {size}.")
        return self.panels_[size - 1]

    def transform(self, X: Any) -> Any:
        """The panel's columns, in the matrix's order. A DataFrame stays one, and an empty panel is no error."""
        values, columns = new_values(self, X), self.get_support(indices=True)
        return X.iloc[:, columns] if isinstance(X, pd.DataFrame) else values[:, columns]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _consensus(self, problem: Problem) -> Consensus:
        rankers = named_rankers(self.selector)
        if len(np.unique(problem.y)) < 2:
            raise ValueError("Selection needs at least two classes, but y holds one class.")
        for name, ranker in rankers.items():
            check_options(ranker)
            if reason := unsuited(name, ranker, problem.kind):
                raise UserError(reason)
        correlation = self.duplicate_correlation
        if correlation == "auto":
            correlation = DUPLICATE_CORRELATION if len(rankers) > 1 or DEFAULT_SELECTOR in rankers else None
        seed = self.random_state
        return Consensus(
            rankers=rankers,
            resamples=self.resamples,
            resampling=self.resampling,
            leave_out=self.leave_out,
            recurrence=self.recurrence,
            pools_votes=DEFAULT_SELECTOR in rankers,
            duplicate_correlation=correlation,
            upregulated_only=self.upregulated_only,
            fdr=applied_fdr(self.fdr, list(rankers)),
            prior=self._prior_columns(),
            seed=int(seed if isinstance(seed, int | np.integer) else check_random_state(seed).randint(2**31)),
        )

    def _prior_columns(self) -> Indices:
        columns = [marker for marker in self.prior if not isinstance(marker, str)]
        if wanted := {marker.casefold() for marker in self.prior if isinstance(marker, str)}:
            found = set()
            for column, feature in enumerate(getattr(self, "feature_names_in_", ())):
                if matches := wanted.intersection([feature.casefold(), *feature.casefold().split("|")]):
                    columns.append(column)
                    found |= matches
            if absent := ", ".join(sorted(wanted - found)):
                logging.getLogger(__name__).warning("Known markers that are absent or too rare to use: %s", absent)
        return np.unique(np.array(columns, dtype=np.intp))

    def _aligned(self, task: RelatedTask) -> RelatedTask:
        """The task with this matrix's columns. A feature that it lacks is 0, which favours nothing."""
        X = task.X
        if isinstance(X, pd.DataFrame) and hasattr(self, "feature_names_in_"):
            X = X.reindex(columns=self.feature_names_in_, fill_value=0.0)
        if X.shape[1] != self.n_features_in_:
            raise ValueError("A related task needs the same columns as X, unless both are DataFrames.")
        subjects = None if task.subjects is None else np.asarray(task.subjects)
        return RelatedTask(np.asarray(X, dtype=float), encode_target(np.asarray(task.y)), subjects)


def _within_subjects(problem: Problem) -> Problem:
    if (subjects := problem.subjects) is None:
        raise ValueError("`paired` needs `groups`.")
    y = centred_within(problem.y, subjects) if problem.continuous else problem.y
    covariates = None if problem.covariates is None else centred_within(problem.covariates, subjects)
    return replace(
        problem, X=standardized(centred_within(problem.X, subjects)), y=y, covariates=covariates, paired=True
    )


def named_rankers(selector: Any) -> dict[str, Ranker]:
    """A selector that is given twice, with other options, is numbered: `mrmr`, `mrmr_2`."""
    rankers: dict[str, Ranker] = {}
    for entry in selector if isinstance(selector, list | tuple) else [selector]:
        if isinstance(entry, Ranker):
            method, ranker = type(entry).__name__.lower(), entry
        else:
            options = {"method": entry} if isinstance(entry, str) else dict(entry)
            method = options.pop("method", "")
            ranker = build(SELECTORS, method, **options)
        name, number = method, 1
        while name in rankers:
            number += 1
            name = f"{method}_{number}"
        rankers[name] = ranker
    if not rankers:
        raise ValueError("Name at least one selector.")
    return rankers


def unsuited(name: str, ranker: Ranker, kind: str) -> str | None:
    """Why a selector cannot take a `binary`, `multiclass` or `continuous` outcome, if it cannot."""
    if kind == "continuous" and not ranker.supports_continuous:
        return f"Selector {name!r} needs classes, not a continuous outcome; {DEFAULT_SELECTOR!r} takes either."
    if kind == "multiclass" and not ranker.supports_multiclass:
        return f"Selector {name!r} cannot take more than two classes; {DEFAULT_SELECTOR!r} can."
    return None
