"""The one scikit-learn Pipeline behind the marker list, every fold's scores and the locked model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from sklearn import config_context
from sklearn.pipeline import Pipeline

from exmark.evaluation.concordance import Floats
from exmark.evaluation.study import Study
from exmark.preprocessing.settings import PreprocessingSettings
from exmark.preprocessing.steps import preprocessing_steps
from exmark.selection.base import RelatedTask
from exmark.selection.settings import SelectionSettings
from exmark.selection.steps import selection_steps


@dataclass(frozen=True)
class Fitted:
    """A fitted pipeline, with its training samples' scaled values."""

    pipeline: Pipeline
    scaled: pd.DataFrame

    @property
    def selector(self) -> Any:
        return self.pipeline["select"]

    @property
    def panel(self) -> list[str]:
        return list(self.scaled.columns[self.selector.panel_])

    def uncorrected(self, counts: pd.DataFrame) -> pd.DataFrame:
        """Normalised logarithms, before batch removal."""
        for role in ("filter", "normalize", "log"):
            counts = plain_steps(self.pipeline)[role].transform(counts)
        return counts

    @property
    def chosen(self) -> dict[str, Any]:
        """What each `auto` setting came to."""
        size = {"size": self.selector.size_} if self.selector.size == "auto" else {}
        return dict(getattr(self.pipeline["normalize"], "chosen_", {})) | size

    def transform(self, counts: pd.DataFrame, batches: Any, *, before: str = "select") -> pd.DataFrame:
        """Values as they enter the step named `before`. It takes no labels, so none can reach a score."""
        steps = self.pipeline[: list(self.pipeline.named_steps).index(before)]
        with config_context(enable_metadata_routing=True):
            return steps.transform(counts, batch=batches)


@dataclass(frozen=True)
class Recipe:
    preprocessing: PreprocessingSettings
    selection: SelectionSettings
    seed: int

    def preprocess(self, study: Study) -> tuple[Pipeline, pd.DataFrame]:
        steps = Pipeline(preprocessing_steps(self.preprocessing, study.feature_classes, self.seed))
        protected = {} if study.protected is None else {"design": study.protected}
        with config_context(enable_metadata_routing=True):
            return steps, steps.fit_transform(study.counts, study.y, batch=study.batches, **protected)

    def fit(self, study: Study, related: Sequence[RelatedTask] = (), *, final: bool = False) -> Fitted:
        """Fit in two halves, which equals fitting the whole and keeps the scaled values between them."""
        first, scaled = self.preprocess(study)
        second = Pipeline(selection_steps(self.selection, self.seed, final=final))
        with config_context(enable_metadata_routing=True):
            second.fit(scaled, study.y, groups=study.subjects, related=list(related) or None)
        return Fitted(Pipeline(first.steps + second.steps), scaled)


def plain_steps(pipeline: Pipeline) -> dict[str, Any]:
    """By role. Under `auto`, one step stands for the normaliser, logarithm and batch remover that it chose."""
    return {**pipeline.named_steps, **dict(getattr(pipeline["normalize"], "chosen_steps_", ()))}


def scores_of(model: Any, values: Any) -> Floats:
    """A case's probability, a column of probabilities for each of several classes, or a predicted outcome."""
    if not hasattr(model, "predict_proba"):
        return model.predict(values)
    probabilities = model.predict_proba(values)
    return probabilities[:, 1] if probabilities.shape[1] == 2 else probabilities
