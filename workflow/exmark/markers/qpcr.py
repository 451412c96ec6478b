"""The hand-off to qPCR, which can measure only the markers and a few reference RNAs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from exmark.cohort.tables.features import mirna_names
from exmark.evaluation.baselines import refitted_scores
from exmark.evaluation.concordance import Scored
from exmark.evaluation.nested import Fold
from exmark.evaluation.study import Study
from exmark.preprocessing.feature_names import FOREIGN_CLASSES, features_of_classes
from exmark.preprocessing.references import HALF_READ, stable_references
from exmark.qc.blood import PLATELET_MIRNAS, RED_CELL_MIRNAS

# A reference must be abundant, and searching every rare feature in every fold would be slow.
MOST_CANDIDATES = 1000


@dataclass(frozen=True)
class Assay:
    study: Study
    genes: pd.Series
    reference_count: int

    @cached_property
    def _unsuitable(self) -> set[str]:
        """Spike-ins, and the miRNAs whose level depends on how the blood was handled."""
        blood = RED_CELL_MIRNAS | PLATELET_MIRNAS
        handled = {name for name, gene in self.genes.items() if not blood.isdisjoint(mirna_names(f"{gene} {name}"))}
        return {*map(str, handled), *features_of_classes(FOREIGN_CLASSES, self.study.feature_classes)}

    def references(self, counts: pd.DataFrame, panel: Sequence[str]) -> list[str]:
        """The steadiest abundant RNAs in these samples, apart from the markers and other pieces of their genes."""
        totals = counts.to_numpy().sum(axis=0)
        abundant = counts.iloc[:, np.sort(np.argsort(-totals, kind="stable")[:MOST_CANDIDATES])]
        related = self.genes.index[self.genes.isin(set(self.genes[list(panel)]) - {""})]
        candidates = set(abundant.columns) - self._unsuitable - {*panel, *related}
        return stable_references(abundant, self.reference_count, candidates)

    def score(self, fold: Fold) -> Scored | None:
        """The fold's panel, normalised only by references chosen on its training samples; None without any."""
        counts = self.study.counts
        if not (references := self.references(counts.iloc[fold.train], fold.panel)):
            return None
        values = relative_levels(counts, fold.panel, references).to_numpy()[np.concatenate([fold.train, fold.test])]
        return fold.scored(refitted_scores(values, self.study.y[fold.train]))


def relative_levels(counts: pd.DataFrame, features: Sequence[str], references: Sequence[str]) -> pd.DataFrame:
    """log2 of each feature over the references' geometric mean: qPCR's delta Cq, with the sign reversed."""
    measured, baseline = ((counts[list(names)] + HALF_READ).apply(np.log2) for names in (features, references))
    return measured.sub(baseline.mean(axis=1), axis=0)
