"""L2-AROM, and PS-L2-AROM with prior relevance (Helleputte and Dupont, ICML 2009 and ECML 2009).

Each round fits a linear support vector machine and rescales every feature by its weight, which drives most of them
to zero. Features are ranked by how long they last.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import ClassVar

import numpy as np
from scipy.stats import rankdata
from sklearn.utils._param_validation import Interval, StrOptions

from exmark.selection.base import Floats, Indices, Problem, RelatedTask, Resample, top
from exmark.selection.sharing import Constraints, SharingRanker, multiplicities, related_to, whole_number
from exmark.selection.solvers.hinge import solve_hinge
from exmark.selection.solvers.moments import Moments, fisher_scores

ELIMINATED_BELOW = 1e-10
ENOUGH_SURVIVORS = 10
MOST_IDLE_ROUNDS = 20
# A feature scaled this far below the largest adds only rounding error to the Gram matrix.
NEGLIGIBLE = 1e-7


def transferred_features(sources: Sequence[RelatedTask], count: int) -> Indices:
    """The first `count` features to be in every source's top list by t-test, as the lists grow together."""
    if not sources:
        return np.empty(0, dtype=np.intp)
    scores = np.array([next(fisher_scores(Problem(source.X, source.y))) for source in sources])
    ranks = rankdata(-scores, axis=1, nan_policy="omit")
    return top(-ranks.max(axis=0), count)


@dataclass(eq=False, repr=False)
class Arom(SharingRanker):
    """Favours the columns in `prior`, and `transferred` features from the related tasks, `prior_weight` times.

    The prior acts `once`, at the start, so that the data can overrule it, or in `every_round`. `cost` is C. With
    several classes, a feature's weight is the length of its weights for each class against the rest.
    """

    prior: Sequence[int] | None = None
    prior_weight: float = 10.0
    transferred: int = 50
    update: str = "once"
    cost: float = 1.0

    uses_related: ClassVar[bool] = True
    _parameter_constraints: ClassVar[Constraints] = {
        **SharingRanker._parameter_constraints,
        "prior": ["array-like", None],
        "prior_weight": [Interval(Real, 1, 1000, closed="both")],
        "transferred": [whole_number(1)],
        "update": [StrOptions({"every_round", "once"})],
        "cost": [Interval(Real, 1e-3, 1e3, closed="both")],
    }

    def rankings(self, problem: Problem, resamples: Sequence[Resample]) -> Iterator[Indices]:
        moments = Moments(problem)
        features = np.ascontiguousarray(moments.centred.T)
        plain_gram = features.T @ features
        labels = np.unique(problem.y)
        signs = np.where(problem.y == (labels[1:] if len(labels) == 2 else labels)[:, None], 1.0, -1.0)
        from_whole_sources = self._relevance(problem.related, len(features))
        for resample, weights in zip(resamples, multiplicities(problem, resamples), strict=True):
            sources = related_to(problem, resample.rows)
            whole = list(map(id, sources)) == list(map(id, problem.related))
            relevance = from_whole_sources if whole else self._relevance(sources, len(features))
            favoured = features[relevance > 1]
            gram = plain_gram + (self.prior_weight**2 - 1) * (favoured.T @ favoured)
            varying = np.flatnonzero(~np.isnan(moments.total_squares(weights[None])[0]))
            yield self._eliminate(features, varying, gram, signs, self.cost * weights, relevance)

    def _relevance(self, sources: Sequence[RelatedTask], features: int) -> Floats:
        relevance = np.ones(features)
        relevance[transferred_features(sources, self.transferred)] = self.prior_weight
        if self.prior is not None:
            relevance[np.asarray(self.prior, dtype=np.intp)] = self.prior_weight
        return relevance

    def _eliminate(
        self, features: Floats, active: Indices, gram: Floats, signs: Floats, costs: Floats, relevance: Floats
    ) -> Indices:
        """`features` is features by samples, and `gram` that of the first round."""
        scales, rounds_lasted = relevance.copy(), np.zeros(len(features))
        candidates, duals, idle = active, np.zeros(signs.shape), 0
        while len(active):
            for machine_signs, machine_duals in zip(signs, duals, strict=True):
                solve_hinge(gram, machine_signs, costs, machine_duals)
            # Gathering rows costs more than multiplying them all until most have gone.
            products = (features @ duals.T)[active] if 4 * len(active) > len(features) else features[active] @ duals.T
            scales[active] *= scales[active] * np.linalg.norm(products, axis=1)
            if self.update == "every_round":
                scales[active] *= relevance[active]
            survivors = active[scales[active] >= ELIMINATED_BELOW]
            rounds_lasted[survivors] += 1
            idle = idle + 1 if len(survivors) == len(active) else 0
            active = survivors
            if len(active) <= ENOUGH_SURVIVORS or idle == MOST_IDLE_ROUNDS:
                break
            telling = active[scales[active] > NEGLIGIBLE * scales[active].max()]
            scaled = features[telling]
            scaled *= scales[telling, None]
            gram = scaled.T @ scaled
        return candidates[np.lexsort((-scales[candidates], -rounds_lasted[candidates]))[: self.size]]
