"""The one list of steps behind the marker list, every fold's scores and the locked model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from inspect import signature
from typing import Any, Self

import pandas as pd

from exmark.cohort.columns import design_matrix
from exmark.cohort.outcomes.base import Floats
from exmark.cohort.study import Study
from exmark.model.settings import ModelSettings
from exmark.preprocessing.steps import preprocessing_steps
from exmark.selection.base import RelatedTask
from exmark.selection.steps import selection_steps

Steps = list[tuple[str, Any]]


def _asked_for(method: Callable[..., Any], known: Mapping[str, Any]) -> dict[str, Any]:
    """A step gets what it asks for by the names of its parameters."""
    return {name: known[name] for name in signature(method).parameters if name in known}


def unlabelled(samples: pd.DataFrame) -> dict[str, Any]:
    """All that a step may know of a sample that it scores."""
    return {"batch": samples["batch"].to_numpy(str)}


@dataclass(frozen=True)
class Pipeline:
    """Fitted steps, each under its role. Nothing here takes a label, so none can reach a score."""

    steps: Steps

    def __getitem__(self, role: str) -> Any:
        return dict(self.steps)[role]

    @property
    def roles(self) -> list[str]:
        return [role for role, _ in self.steps]

    def through(self, role: str) -> Self:
        return type(self)(self.steps[: self.roles.index(role) + 1])

    def after(self, role: str) -> Self:
        return type(self)(self.steps[self.roles.index(role) + 1 :])

    def transform(self, values: pd.DataFrame, known: Mapping[str, Any] | None = None) -> pd.DataFrame:
        """`known` is from `unlabelled`. Without it, every sample is of a new batch."""
        for _, step in self.steps:
            values = step.transform(values, **_asked_for(step.transform, known or {}))
        return values

    def scores(self, values: pd.DataFrame, known: Mapping[str, Any] | None = None) -> Floats:
        return scores_of(self.steps[-1][1], Pipeline(self.steps[:-1]).transform(values, known))


@dataclass(frozen=True)
class Fitted:
    """A pipeline as far as it has been fitted, with the training samples as they leave its last transformer."""

    pipeline: Pipeline
    values: pd.DataFrame
    known: Mapping[str, Any]
    chosen: Mapping[str, Any] = field(default_factory=dict)  # what each `auto` setting came to

    def then(self, steps: Steps, **known: Any) -> "Fitted":
        """With further steps fitted on what leaves these. Several models can share one preprocessing this way."""
        done, values, chosen, known = list(self.pipeline.steps), self.values, dict(self.chosen), {**self.known, **known}
        for role, step in steps:
            if hasattr(step, "transform"):
                values = step.fit_transform(values, **_asked_for(step.fit, known))
            else:
                step.fit(values, **_asked_for(step.fit, known))
            # A step that chooses among others leaves those in its place.
            done += getattr(step, "chosen_steps_", [(role, step)])
            chosen |= getattr(step, "chosen_", {})
        return Fitted(Pipeline(done), values, self.known, chosen)

    @property
    def panel(self) -> list[str]:
        """The markers, best first."""
        selector = self.pipeline["select"]
        return selector.feature_names_in_[selector.panel_].tolist()


def preprocess(study: Study, settings: ModelSettings) -> Fitted:
    """From counts to scaled values."""
    known = unlabelled(study.samples) | {
        "y": study.outcome.target,
        "groups": study.subjects,
        "design": design_matrix(study.samples, settings.batch_covariates),
    }
    steps = preprocessing_steps(settings.for_values(study.cohort.values), study.cohort.feature_classes, settings.seed)
    return Fitted(Pipeline([]), study.counts, known).then(steps)


def select(scaled: Fitted, settings: ModelSettings, related: Sequence[RelatedTask] = (), final: bool = False) -> Fitted:
    """On to a panel and its classifier. Only the `final` fit does the work that merely annotates the list."""
    return scaled.then(selection_steps(settings.selection, settings.seed, final=final), related=list(related) or None)


def scores_of(model: Any, values: Any) -> Floats:
    """A case's probability, a column of probabilities for each of several classes, or a predicted outcome."""
    if not hasattr(model, "predict_proba"):
        return model.predict(values)
    probabilities = model.predict_proba(values)
    return probabilities[:, 1] if probabilities.shape[1] == 2 else probabilities
