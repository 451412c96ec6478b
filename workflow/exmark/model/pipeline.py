"""The one list of steps behind the marker list, every fold's scores and the locked model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from inspect import signature
from typing import Any, Self

import numpy as np
import pandas as pd

from exmark.cohort.columns import design_of, sheet_column
from exmark.cohort.coverage import has_unmeasured, unmeasured
from exmark.cohort.feature_names import HOUSEKEEPING
from exmark.cohort.matching import features_of_classes
from exmark.cohort.matrices import by_matrix, joined_names
from exmark.cohort.outcomes.base import Floats, Outcome
from exmark.cohort.outcomes.survival import Survival
from exmark.cohort.study import Study
from exmark.errors import naming
from exmark.model.assayable import assayable
from exmark.model.clinical import Clinical
from exmark.model.cox import CoxModel
from exmark.model.matrices import ByMatrix, typical_spread
from exmark.model.settings import Assayable, ModelSettings
from exmark.preprocessing.batch import class_share_in_batch
from exmark.preprocessing.design import NOTABLE_SHARE
from exmark.preprocessing.keep import Keep
from exmark.preprocessing.steps import preprocessing_steps
from exmark.selection.base import RelatedTask
from exmark.selection.classifier import PanelClassifier
from exmark.selection.signature import Signature
from exmark.selection.steps import selection_steps

Steps = list[tuple[str, Any]]
# What is refitted on a panel, where it is not the configured classifier.
OWN_MODELS: dict[type[Outcome], Any] = {Survival: CoxModel}
# What a step may ask for beside the values.
OFFERED = frozenset({
    "y", "outcome", "groups", "paired", "cohorts", "unmeasured", "batch", "matrix_batches", "design",
    "columns", "clinical", "clinical_terms", "covariates", "related", "undetected",
})  # fmt: skip


def _asked_for(method: Callable[..., Any], known: Mapping[str, Any]) -> dict[str, Any]:
    """A step gets what it asks for by the names of its parameters, if that is known here."""
    _values, *names = signature(method).parameters
    if misspelt := set(names) - OFFERED:
        raise TypeError(f"{method.__qualname__} asks for {', '.join(sorted(misspelt))}, which no step is offered.")
    return {name: known[name] for name in names if name in known}


def unlabelled(samples: pd.DataFrame, adjust: Sequence[str] = ()) -> dict[str, Any]:
    """All that a step may know of a sample that it scores."""
    return {
        "batch": samples["batch"].to_numpy(str),
        "cohorts": samples["cohort"].to_numpy(str),
        "matrix_batches": {
            name.removesuffix("/batch"): samples[name].to_numpy(str)
            for name in samples.columns
            if name.endswith("/batch")
        },
        "clinical": samples[list(dict.fromkeys(sheet_column(samples, column) for column in adjust))],
    }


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

    def before(self, role: str) -> Self:
        return type(self)(self.steps[: self.roles.index(role)])

    def after(self, role: str) -> Self:
        return type(self)(self.steps[self.roles.index(role) + 1 :])

    def only(self, *roles: str) -> Self:
        return type(self)([(role, step) for role, step in self.steps if role in roles])

    def transform(self, values: pd.DataFrame, known: Mapping[str, Any] | None = None) -> pd.DataFrame:
        """`known` is from `unlabelled`. Without it, every sample is of a new batch."""
        for _, step in self.steps:
            values = step.transform(values, **_asked_for(step.transform, known or {}))
        return values

    def clinical_terms(self, samples: pd.DataFrame) -> Floats:
        """Samples by the terms that stand beside the markers."""
        if "adjust" not in self.roles:
            return np.empty((len(samples), 0))
        return self["adjust"].terms(samples, samples.index).to_numpy()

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
    def chosen_references(self) -> list[str]:
        return list(getattr(self.pipeline["normalize"], "chosen_references", ()))

    @property
    def panel(self) -> list[str]:
        """The markers, best first. A signature has every feature."""
        if "select" not in self.pipeline.roles:
            return self.values.columns.tolist()
        selector = self.pipeline["select"]
        return list(selector.features if isinstance(selector, Keep) else selector.feature_names_in_[selector.panel_])


def preprocess(study: Study, settings: ModelSettings, needed: Sequence[str] = ()) -> Fitted:
    """From counts to scaled values. `needed` features pass the filter however rare they are."""
    if study.cohort.matrices:
        return _preprocess_each(study, settings, needed)
    gaps = unmeasured(study.cohort)
    known: dict[str, Any] = unlabelled(study.samples, settings.adjust) | {
        "unmeasured": gaps,
        "undetected": study.counts == 0,  # A gap is NaN, so it does not count.
        "y": study.outcome.target,
        "outcome": study.outcome,
        "groups": study.blocks,
        "paired": study.is_paired,
        "columns": study.columns,
        "cohorts": study.cohorts,
        "batch": _removable_batches(study),
        "design": design_of([study.column(name) for name in settings.batch_covariates], len(study)),
    }
    clinical = known["clinical"]
    covariates = Clinical(settings.adjust).fit(None, clinical, study.columns).terms(clinical, clinical.index).to_numpy()
    known |= {"covariates": covariates if covariates.size else None, "clinical_terms": covariates.shape[1]}
    steps = preprocessing_steps(
        settings.for_cohort(study.cohort),
        study.cohort.feature_classes,
        settings.seed,
        several_cohorts=study.cohorts is not None,
        has_unmeasured=has_unmeasured(study.cohort),
        needed=needed,
    )
    *before_scaling, (role, scaler) = steps
    fitted = Fitted(Pipeline([]), study.counts, known).then(before_scaling)
    # A reference is never a marker, and those that the fit picks for itself are known only now.
    references = [*features_of_classes([HOUSEKEEPING], study.cohort.feature_classes), *fitted.chosen_references]
    never_measured = fitted.values.columns.intersection(gaps.columns[gaps.all()])
    return fitted.then([(role, scaler.set_params(muted=[*scaler.muted, *references, *never_measured]))])


def _preprocess_each(study: Study, settings: ModelSettings, needed: Sequence[str]) -> Fitted:
    """Each matrix as if it were alone. All then get the first one's typical spread, since their units differ."""
    fits, names = {}, {}
    for matrix, part in by_matrix(study.cohort).items():
        names[matrix] = pd.Series(joined_names(study.cohort, matrix), dtype=str)
        own_needed = names[matrix].index[names[matrix].isin(needed)].tolist()
        with naming(matrix, "Matrix"):
            fits[matrix] = preprocess(replace(study, cohort=part), settings.for_matrix(matrix), own_needed)
    first, columns = next(iter(fits.values())), []
    for matrix, fit in fits.items():
        factor = typical_spread(first.values) / typical_spread(fit.values)
        fit.pipeline["scale"].weight_ *= factor
        columns.append(fit.values.set_axis(names[matrix][fit.values.columns].tolist(), axis=1) * factor)
    # Only a matrix with gaps has a step more than the others.
    roles = max((fit.pipeline.roles for fit in fits.values()), key=len)
    steps = [
        (role, ByMatrix({matrix: fit.pipeline.only(role) for matrix, fit in fits.items()}, names)) for role in roles
    ]
    known = {**first.known, "matrix_batches": {matrix: fit.known["batch"] for matrix, fit in fits.items()}}
    known["undetected"] = pd.concat(
        [fit.known["undetected"].rename(columns=names[matrix]) for matrix, fit in fits.items()], axis=1
    )
    chosen = {f"{matrix}/{key}": value for matrix, fit in fits.items() for key, value in fit.chosen.items()}
    return Fitted(Pipeline(steps), pd.concat(columns, axis=1), known, chosen)


def _removable_batches(study: Study) -> np.ndarray:
    """Where one cohort's batches follow its classes, removing them would remove the disease too.

    That cohort is then taken as one batch: the other cohorts can tell its markers from its batch effects.
    """
    cohorts = study.samples["cohort"].to_numpy(str)
    entangled = [
        cohort
        for cohort in (np.unique(cohorts) if study.is_pooled else ())
        for own in [cohorts == cohort]
        if class_share_in_batch(study.outcome.target[own], study.batches[own]) >= NOTABLE_SHARE
    ]
    return np.where(np.isin(cohorts, entangled), cohorts, study.batches)


def select(scaled: Fitted, settings: ModelSettings, related: Sequence[RelatedTask] = (), final: bool = False) -> Fitted:
    """On to a panel and its classifier. Only the `final` fit does the work that merely annotates the list."""
    selector = selection_steps(settings.selection, settings.seed, final=final)[0]
    steps = [selector, *_classifying(settings, scaled.known["outcome"])]
    return scaled.then(steps, related=list(related) or None)


def refit(scaled: Fitted, markers: Sequence[str], settings: ModelSettings) -> Fitted:
    """On to a classifier of these markers."""
    return scaled.then([("select", Keep(list(markers))), *_classifying(settings, scaled.known["outcome"])])


def signature_of(scaled: Fitted) -> Fitted:
    return scaled.then([("classify", Signature())], clinical_terms=0)


def only_assayable(scaled: Fitted, study: Study, rule: Assayable) -> Fitted:
    """A feature that cannot be assayed is made constant, so that no selector picks it."""
    return replace(scaled, values=scaled.values * assayable(study, scaled.values.columns, rule))


def only_matrices(scaled: Fitted, study: Study, matrices: Sequence[str]) -> Fitted:
    """With the other matrices' features dropped before selection, which then goes as if those were never measured."""
    features = study.cohort.features
    return scaled.then([("matrices", Keep(features.index[features["matrix"].isin(matrices)].tolist()))])


def _classifying(settings: ModelSettings, outcome: Outcome) -> Steps:
    configured = selection_steps(settings.selection, settings.seed, final=False)[-1][1]
    clinical: Steps = [("adjust", Clinical(list(settings.adjust)))] if settings.adjust else []
    return [*clinical, ("classify", default_model(outcome) if type(outcome) in OWN_MODELS else configured)]


def default_model(outcome: Outcome) -> Any:
    return OWN_MODELS.get(type(outcome), PanelClassifier)()


def fitted_scores(model: Any, training: Floats, new: Floats, known: Mapping[str, Any]) -> Floats:
    """Fit a classifier on arrays, and score others."""
    return scores_of(model.fit(training, **_asked_for(model.fit, known)), new)


def scores_of(model: Any, values: Any) -> Floats:
    """A case's probability, a column of probabilities for each of several classes, or a predicted outcome."""
    if not hasattr(model, "predict_proba"):
        return model.predict(values)
    probabilities = model.predict_proba(values)
    return probabilities[:, 1] if probabilities.shape[1] == 2 else probabilities
