"""Removing what sets one cohort apart from the others."""

from typing import Any

from exmark.preprocessing.limma import LinearBatchRemover


class CohortCentering(LinearBatchRemover):
    """Moves each cohort's mean to the mean of the cohorts, whatever is then done about batches."""

    def __init__(self) -> None:
        super().__init__()

    def fit(self, X: Any, cohorts: Any) -> Any:  # type: ignore[override]
        return super().fit(X, batch=cohorts)

    def transform(self, X: Any, cohorts: Any = None) -> Any:
        return super().transform(X, cohorts)

    def fit_transform(self, X: Any, cohorts: Any) -> Any:  # type: ignore[override]
        return super().fit_transform(X, batch=cohorts)
