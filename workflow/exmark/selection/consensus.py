"""Several selectors rank the features in many resamples, and their votes become one list."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from exmark.selection.base import Floats, Indices, Problem, Ranker
from exmark.selection.cohorts import local_features
from exmark.selection.redundancy import distinct, duplicate_pairs, without_duplicates
from exmark.selection.settings import DEFAULT_FDR, Resampling
from exmark.selection.significance import single_feature_evidence
from exmark.selection.splits import draw_resamples

# This many good features split the votes among them, and leave no places over for noise to fill.
WIDESPREAD = 30
SPARE = 100  # runners-up, for the places of near-duplicates


@dataclass(frozen=True)
class Votes:
    """One selector's picks over all resamples: each pick's column, and its place in that resample from 0."""

    columns: Indices
    places: Indices
    reach: int


@dataclass(frozen=True)
class VoteCount:
    selector_frequency: dict[str, Floats]
    frequency: Floats
    order: Indices  # every feature that was picked, best first


@dataclass(frozen=True)
class Eligibility:
    credible: NDArray[np.bool_]  # may be listed
    interchangeable: NDArray[np.bool_]  # pool their votes, and so recur together


def tally(votes: Mapping[str, Votes], size: int, resamples: int, features: int) -> VoteCount:
    """Order by frequency, then by place. Picks beyond `size`, within a selector's reach, earn ever less credit."""
    frequencies, credit, standing = {}, np.zeros(features), np.zeros(features)
    for name, cast in votes.items():
        depth = size + cast.reach
        columns, lead = cast.columns[cast.places < depth], depth - cast.places[cast.places < depth]
        frequencies[name] = np.bincount(columns, minlength=features) / resamples
        credit += np.bincount(columns, np.minimum(lead / (cast.reach + 1), 1), features)
        standing += np.bincount(columns, lead / depth, features)
    picked = np.flatnonzero(credit)
    order = picked[np.lexsort((-standing[picked].round(9), -credit[picked].round(9)))]
    return VoteCount(frequencies, np.mean(list(frequencies.values()), axis=0).round(12), order)


@dataclass(frozen=True)
class Consensus:
    """The rules of the vote. `prior` holds columns of the problem's matrix."""

    rankers: Mapping[str, Ranker]
    resamples: int
    resampling: Resampling
    leave_out: float
    recurrence: float
    pools_votes: bool
    duplicate_correlation: float | None
    upregulated_only: bool
    fdr: float | None
    prior: Indices
    seed: int

    def candidates(self, problem: Problem) -> Indices:
        usable = np.ptp(problem.X, axis=0) > 0
        if not all(ranker.weighs_cohorts for ranker in self.rankers.values()):
            usable &= ~local_features(problem)
        if self.upregulated_only:
            usable &= _rises(problem)
        columns = np.flatnonzero(usable)
        if self.duplicate_correlation is None or not len(columns):
            return columns
        kept = columns[without_duplicates(_narrowed(problem, columns), self.duplicate_correlation)]
        return np.union1d(kept, np.intersect1d(self.prior, columns))

    def votes(self, problem: Problem, size: int, largest: int) -> dict[str, Votes]:
        """Votes for a panel of `size`, deep enough to tally panels up to `largest` where the selector allows it."""
        columns = self.candidates(problem)
        narrowed = _narrowed(problem, columns)
        resamples = draw_resamples(
            problem.y, problem.subjects, self.resamples, self.seed, self.resampling, self.leave_out
        )
        votes = {}
        for name, ranker in self.rankers.items():
            ranker = self._prepared(ranker, columns, (largest if ranker.nested else size) + ranker.reach)
            rankings = ranker.rank_resamples(narrowed, resamples) if len(columns) else [columns]
            places = np.concatenate([np.arange(len(ranking)) for ranking in rankings])
            votes[name] = Votes(columns[np.concatenate(rankings).astype(np.intp)], places, ranker.reach)
        return votes

    def eligibility(self, problem: Problem) -> Eligibility:
        strong, q_values = single_feature_evidence(problem)
        significant = q_values <= (self.fdr or DEFAULT_FDR)
        credible = strong | significant
        if self.fdr is None or credible.sum() >= WIDESPREAD:
            credible = np.ones_like(credible)
        if self.pools_votes and significant.sum() >= WIDESPREAD:
            return Eligibility(credible, interchangeable=significant)
        return Eligibility(credible, interchangeable=np.zeros_like(significant))

    def panels(
        self, problem: Problem, votes: Mapping[str, Votes], eligible: Eligibility, largest: int
    ) -> list[Indices]:
        """The panel for each size from 1 to `largest`: the features that recur or, if none does, the most voted for.

        A feature that is not credible leaves its place empty, since those below it won fewer votes still.
        """
        recurrent = []
        for size in range(1, largest + 1):
            counted = tally(votes, size, self.resamples, problem.X.shape[1])
            pooled = np.where(eligible.interchangeable, counted.frequency @ eligible.interchangeable, counted.frequency)
            recurs = pooled[counted.order] > self.recurrence
            recurrent.append((counted.order[recurs] if recurs.any() else counted.order)[: size + SPARE])
        involved = np.unique(np.concatenate(recurrent))
        if self.duplicate_correlation is not None and len(involved):
            pairs = duplicate_pairs(problem, involved, self.duplicate_correlation)
            places = (np.searchsorted(involved, columns) for columns in recurrent)
            recurrent = [involved[at[distinct(pairs[np.ix_(at, at)])]] for at in places]
        return [columns[:size][eligible.credible[columns[:size]]] for size, columns in enumerate(recurrent, 1)]

    def annotations(self, problem: Problem, size: int) -> dict[str, NDArray[Any]]:
        """What the selectors can say of each feature beyond its frequency; NaN where it was no candidate."""
        columns = self.candidates(problem)
        found: dict[str, Floats] = {}
        if not len(columns):
            return found
        for ranker in self.rankers.values():
            for name, values in self._prepared(ranker, columns, size).annotations(_narrowed(problem, columns)).items():
                found.setdefault(name, np.full(problem.X.shape[1], np.nan))[columns] = values
        return found

    def _prepared(self, ranker: Ranker, columns: Indices, size: int) -> Ranker:
        ranker = clone(ranker).set_params(size=size, random_state=self.seed)
        if "prior" in (options := ranker.get_params()):
            favoured = self.prior if options["prior"] is None else np.union1d(self.prior, options["prior"])
            ranker.set_params(prior=np.flatnonzero(np.isin(columns, favoured)).tolist() or None)
        return ranker


def _narrowed(problem: Problem, columns: Indices) -> Problem:
    return problem if len(columns) == problem.X.shape[1] else problem.with_columns(columns)


def _rises(problem: Problem) -> NDArray[np.bool_]:
    """Whether each feature rises with the outcome, or is higher in some class than in the control."""
    if problem.kind != "multiclass":
        return (problem.y - problem.y.mean()) @ problem.X > 0
    means = (problem.targets / problem.targets.sum(axis=0)).T @ problem.X
    return means[1:].max(axis=0) > means[0]
