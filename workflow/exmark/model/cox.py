"""The model refitted on a panel for a censored time."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator

from exmark.cohort.outcomes.base import Floats
from exmark.cohort.outcomes.regression import cox
from exmark.cohort.outcomes.survival import Survival
from exmark.selection.bounding import center_and_spread, softly_limited
from exmark.selection.classifier import PENALTY, marker_restraint


class CoxModel(BaseEstimator):
    """Cox's model on the default classifier's softly limited z-scores. A score is a shrunk log hazard ratio."""

    stored: ClassVar[tuple[str, ...]] = ("center_", "weight_", "coef_", "intercept_")

    def fit(self, X: Any, outcome: Survival, clinical_terms: int = 0) -> Self:
        """The last `clinical_terms` columns are no markers."""
        self.center_, spread = center_and_spread(np.asarray(X))
        self.weight_ = 1 / spread
        limited = self._limited(X)
        center, spread = center_and_spread(limited)
        spread = spread * marker_restraint(len(spread), clinical_terms, outcome.event.sum())
        self.coef_ = cox(limited / spread, outcome.time, outcome.event, PENALTY).weights[None] / spread
        self.intercept_ = -self.coef_ @ center
        return self

    def predict(self, X: Any) -> Floats:
        return self._limited(X) @ self.coef_[0] + self.intercept_[0]

    def _limited(self, X: Any) -> Floats:
        return softly_limited((np.asarray(X) - self.center_) * self.weight_)
