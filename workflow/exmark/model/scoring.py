"""Scoring new samples with a locked model, and naming whatever makes a score doubtful."""

from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import pandas as pd

from exmark.cohort.cohort import Cohort
from exmark.cohort.outcomes.base import Floats
from exmark.cohort.tables.names import listed
from exmark.errors import UserError
from exmark.model.alignment import aligned_counts
from exmark.model.locked import LockedModel
from exmark.model.pipeline import unlabelled
from exmark.model.settings import BatchRule, ScoringSettings
from exmark.preprocessing.batch import SMALLEST_ADAPTED_BATCH


@dataclass(frozen=True)
class Prediction:
    """`table` has a row for every sample; `scores` only for those that were `scored`."""

    table: pd.DataFrame
    scored: list[str]
    scores: Floats
    seen_in_training: list[str]
    notes: list[str]


def score_samples(model: LockedModel, cohort: Cohort, settings: ScoringSettings) -> Prediction:
    """No label enters here."""
    counts, notes = aligned_counts(model, cohort, settings.absent_is_zero)
    if model.performance.verdict != "supported":
        notes.insert(0, f"The model was not supported in its own cohort. {model.performance.summary}")
    usable = np.asarray(counts.any(axis="columns"))
    if not usable.any():
        raise UserError("No sample has a read for any of the model's features.")
    if not usable.all():
        notes.append(f"These samples have no reads, and get no score: {listed(counts.index[~usable])}.")
    counts, samples, pipeline = counts[usable], cohort.samples[usable], model.pipeline
    logs, known = pipeline.through("log").transform(counts), unlabelled(samples)
    notes += model.training.departures(counts, logs, are_counts=model.values == cohort.values == "counts")
    if settings.batches == "new":
        del known["batch"]
    else:
        notes += _batch_notes(model, known["batch"], settings.batches)
    if settings.batches == "adapt":
        pipeline = deepcopy(pipeline)
        pipeline["batch"].adapt(logs, known["batch"])
    scores = pipeline.after("log").scores(logs, known)
    if seen := model.training.recognised(counts):
        notes.append(f"These samples trained the model, so their scores are optimistic: {listed(seen)}.")
    # A failed library is still scored: QC is relative to the cohort, and a score must not be.
    failed = samples[samples["verdict"] == "exclude"] if "verdict" in samples else samples[:0]
    notes += [f"{row.Index} failed QC, so its score is unreliable: {row.reason}." for row in failed.itertuples()]
    table = model.outcome.score_table(scores, model.outcome.calls(scores, model.threshold)).set_axis(counts.index)
    return Prediction(table.reindex(cohort.samples.index), counts.index.tolist(), scores, seen, notes)


def _batch_notes(model: LockedModel, batches: np.ndarray, rule: BatchRule) -> list[str]:
    remover = model.pipeline["batch"]
    if not remover.uses_batch:
        return [f"The model corrects no named batches, so taking batches as {rule!r} changes nothing."]
    if rule == "known" and not any(batches):
        return ["No sample has a batch name, so none could be given a training batch's correction."]
    names, sizes = np.unique(batches, return_counts=True)
    left = names[sizes < SMALLEST_ADAPTED_BATCH] if rule == "adapt" else names[~np.isin(names, remover.batches_)]
    cause = f"have under {SMALLEST_ADAPTED_BATCH} samples" if rule == "adapt" else "are unknown to the model"
    notes = (
        [f"These batches {cause}, and were not corrected: {listed(name or 'the whole cohort' for name in left)}."]
        if len(left)
        else []
    )
    if rule == "adapt":
        notes.append("Each batch was adapted to its own samples, so a sample's score depends on the others.")
    return notes
