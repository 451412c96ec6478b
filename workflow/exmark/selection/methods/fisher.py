"""The Fisher score, and sure independence screening, which orders features alike."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from exmark.options import Count
from exmark.selection.base import Floats, Indices, Problem, Resample, ScoringRanker, top
from exmark.selection.solvers.moments import fisher_scores


class Fisher(ScoringRanker):
    """Variance between classes over variance within them, which orders features as t, F and Pearson's r do."""

    supports_continuous = True

    def score_resamples(self, problem: Problem, resamples: Sequence[Resample]) -> Iterator[Floats]:
        return fisher_scores(problem, resamples)


@dataclass(eq=False, repr=False)
class SureScreening(ScoringRanker):
    """Sure independence screening: absolute correlation with the outcome (the correlation ratio for several classes).

    With `size=None` it keeps n / ln n features, a quarter of that for classes, and all if there are fewer than n.
    """

    size: Count | None = None  # type: ignore[assignment]

    supports_continuous = True

    def score_resamples(self, problem: Problem, resamples: Sequence[Resample]) -> Iterator[Floats]:
        return (np.sqrt(ratio / (1 + ratio)) for ratio in fisher_scores(problem, resamples))

    def rankings(self, problem: Problem, resamples: Sequence[Resample]) -> Iterator[Indices]:
        for resample, scores in zip(resamples, self.score_resamples(problem, resamples), strict=True):
            samples = max(len(resample.rows), 2)
            customary = max(int(samples / np.log(samples) / (1 if problem.continuous else 4)), 1)
            yield top(scores, self.size or (len(scores) if len(scores) < samples else customary))
