"""How well a locked model's scores fit the labels of a cohort that it never saw."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from exmark.cohort.cohort import Cohort
from exmark.cohort.outcomes.base import Outcome
from exmark.cohort.study import Study, people
from exmark.cohort.tables.names import listed, spelling_key
from exmark.errors import UserError
from exmark.evaluation import verdict
from exmark.evaluation.confounding import variables_of
from exmark.evaluation.figures import Confounding, Estimate, ValidationFigures
from exmark.evaluation.held_out import HeldOut
from exmark.evaluation.nested import Fold
from exmark.model.locked import LockedModel
from exmark.model.resemblance import subject_digest
from exmark.model.scoring import Prediction
from exmark.words import with_interval


@dataclass(frozen=True)
class Validation:
    figures: ValidationFigures
    labelled: pd.DataFrame  # each counted sample's score, call and label


def fresh_study(model: LockedModel, prediction: Prediction, cohort: Cohort) -> tuple[Study, list[str]]:
    """The samples that can test a model, and notes on who was left out or may not be new."""
    # A sheet never holds two groups that differ only in letter case, so `crc` can only mean `CRC`.
    named = model.contrast.named_groups
    spelt = {spelling_key(group): group for group in named}
    samples = cohort.samples.assign(group=[spelt.get(spelling_key(group), group) for group in cohort.samples["group"]])
    subjects, seen = people(samples), samples.index.isin(prediction.seen_in_training)
    again = np.isin(subjects, subjects[seen]) & ~seen
    new, notes = samples.index.isin(prediction.scored) & ~seen & ~again, []
    if again.any():
        notes.append(
            "These samples come from subjects who trained the model, so their scores are optimistic and no validation "
            f"counts them: {listed(samples.index[again])}."
        )
    # Next year's P1 need not be this year's, so an ID alone leaves nobody out.
    trained = set(model.training.subjects)
    if alike := sorted({name for name in samples["subject"][new] if name and subject_digest(name) in trained}):
        notes.append(
            "These subjects have the ID of a training subject. If they are the same people, their scores and any "
            f"validation are optimistic, so take them out of the sheet: {listed(alike)}."
        )
    if named and (others := Counter(group for group in samples["group"][new] if group and group not in named)):
        notes.append(
            f"These groups are not the model's ({listed(named)}), so no validation counts them: "
            f"{listed(f'{group} (n = {size})' for group, size in others.items())}."
        )
    # QC is relative to the cohort, so it excludes nobody from a validation.
    samples = samples.drop(columns="verdict", errors="ignore")
    return Study.of(replace(cohort, samples=samples).take(new), model.contrast), notes


def validate(model: LockedModel, prediction: Prediction, cohort: Cohort) -> Validation:
    """Raises UserError unless the labels tell some new, scored samples apart."""
    study, notes = fresh_study(model, prediction, cohort)
    outcome, everyone = study.outcome, np.arange(len(study))
    scores = prediction.scores[pd.Index(prediction.scored).get_indexer(study.samples.index)]
    held_out = HeldOut(study, [Fold(everyone, everyone, scores)], cross_validated=False)
    if (estimate := held_out.pairs.estimate()) is None:
        raise UserError(" ".join([f"No validation was written: it needs {_labels_needed(model, cohort)}.", *notes]))
    variables, unchecked = variables_of(study)
    confounding = Confounding(held_out.findings(variables, {}), unchecked, study.batch_table(), False)
    warnings = [*prediction.notes, *notes, *verdict.confounding_warnings(outcome, confounding.variables)]
    if absent := [label for label, size in study.sizes().items() if not size]:
        warnings.append(f"No new sample is {' or '.join(absent)}, so the AUC covers fewer classes than the nested one.")
    calls = outcome.calls(scores, model.threshold)
    reached = outcome.at_threshold(scores, model.threshold, "locked") if model.threshold is not None else None
    decision, summary = _judge(outcome, estimate, model.performance.auc, confounding)
    figures = ValidationFigures(
        contrast=model.name,
        kind=model.contrast.kind,
        verdict=decision,
        summary=summary,
        warnings=warnings,
        confounding=confounding,
        samples={label: size for label, size in study.sizes().items() if size},
        labels=outcome.labels,
        panel=model.markers,
        auc=estimate.auc,
        auc_interval=estimate.interval,
        training_auc=model.performance.auc,
        threshold=model.threshold,
        sensitivity=reached.sensitivity if reached else None,
        specificity=reached.specificity if reached else None,
        **vars(outcome.metrics(scores, calls, np.zeros(len(study), np.intp))),
    )
    return Validation(figures, prediction.table.loc[study.samples.index].assign(label=outcome.observed).reset_index())


def _judge(outcome: Outcome, estimate: Estimate, nested: float | None, confounding: Confounding) -> tuple[str, str]:
    (low, high), linked = estimate.interval, [one for one in confounding.variables if one.associated]
    result = f"in this cohort: {outcome.measure} {with_interval(estimate.auc, estimate.interval)}"
    result += f", against a nested {nested:.2f} in its own." if nested else "."
    if low <= 0.5:
        return "not_confirmed", f"The panel is not confirmed {result}"
    if culprits := [verdict.plain_name(one) for one in linked if one.explains_signal]:
        return "confounded", f"The panel cannot be told from {' or '.join(culprits)} {result}"
    holds = "holds up" if high >= (nested or 0) else "beats chance but is weaker"
    caveats = verdict.how_it_holds(outcome, linked) + verdict.not_checked(confounding)
    return "confirmed", f"The panel {holds} {result}{caveats}"


def _labels_needed(model: LockedModel, cohort: Cohort) -> str:
    if not model.outcome.classes:
        return f"new samples that differ in {model.outcome.labels[0]!r}"
    if not cohort.samples["group"].any():
        return "a `group` column (name another with --column group=HEADING, or `columns` in a config)"
    return f"new samples of at least two of {', '.join(model.outcome.classes)}"
