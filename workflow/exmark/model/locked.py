"""A model as it scores: the fitted steps from model.json, on the features that they were fitted to."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd

from exmark.errors import UserError
from exmark.evaluation.pipeline import scores_of
from exmark.evaluation.settings import Contrast
from exmark.model.file import read_model, takes_counts
from exmark.model.resemblance import TrainingSummary
from exmark.model.steps import thaw
from exmark.preprocessing.base import Floats


@dataclass(frozen=True)
class LockedModel:
    name: str
    contrast: Contrast
    features: list[str]
    markers: list[str]
    steps: dict[str, Any]
    threshold: float | None
    training: TrainingSummary
    performance: dict[str, Any]
    takes_counts: bool

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls.of(read_model(path))

    @classmethod
    def of(cls, content: dict[str, Any]) -> Self:
        try:
            features, markers = content["features"], [marker["feature"] for marker in content["markers"]]
            panel = [feature for feature in features if feature in markers]
            steps = {
                step["role"]: thaw(step, panel if step["role"] == "classify" else features) for step in content["steps"]
            }
            return cls(
                content["name"],
                Contrast(**content["contrast"]),
                features,
                markers,
                steps,
                content["threshold"],
                TrainingSummary(**content["training"]),
                content["performance"],
                takes_counts(content),
            )
        except (KeyError, TypeError, ValueError) as error:
            raise UserError(f"The model is damaged ({error!r}); use the file as exmark wrote it.") from None

    def logs(self, counts: pd.DataFrame) -> pd.DataFrame:
        """Normalised log values of the model's features, before any batch correction."""
        return self.steps["log"].transform(self.steps["normalize"].transform(counts))

    def scores(self, logs: pd.DataFrame, batches: Any = None) -> Floats:
        scaled = self.steps["scale"].transform(self.steps["batch"].transform(logs, batch=batches))
        return scores_of(self.steps["classify"], scaled.loc[:, scaled.columns.isin(self.markers)])
