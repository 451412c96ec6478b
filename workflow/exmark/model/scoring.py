"""Scoring new samples with a locked model, and naming whatever makes a score doubtful."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from exmark.cohort.tables.names import listed, with_nearest
from exmark.errors import UserError
from exmark.model.locked import LockedModel
from exmark.model.spelling import with_model_spelling
from exmark.preprocessing.base import Floats
from exmark.preprocessing.batch import SMALLEST_ADAPTED_BATCH

BatchRule = Literal["new", "known", "adapt"]
# Past this share of the training reads, what is left no longer gives the library size that the model expects.
MOST_ABSENT_SHARE = 0.2


@dataclass(frozen=True)
class Prediction:
    """`table` has a row for every sample; `scores` and `depths` only for those that were scored."""

    table: pd.DataFrame
    scored: list[str]
    scores: Floats
    depths: Floats
    seen_in_training: list[str]
    notes: list[str]


def score_samples(
    model: LockedModel,
    counts: pd.DataFrame,
    batches: Sequence[str] | None = None,
    *,
    batch_rule: BatchRule = "new",
    absent_is_zero: bool = False,
) -> Prediction:
    """`counts` is samples by features. No label enters here."""
    aligned, notes = _align(model, with_model_spelling(counts, model.features), absent_is_zero)
    if model.performance["verdict"] != "supported":
        notes.insert(0, f"The model was not supported in its own cohort. {model.performance['summary']}")
    usable = np.asarray(aligned.any(axis="columns"))
    if not usable.any():
        raise UserError("No sample has a read for any of the model's features.")
    if not usable.all():
        notes.append(f"These samples have no reads, and get no score: {listed(list(aligned.index[~usable]))}.")
    aligned = aligned.loc[usable, :]
    logs = model.logs(aligned)
    notes += model.training.departures(aligned, logs, are_counts=model.takes_counts)
    names = None if batch_rule == "new" else np.array(batches or [""] * len(counts))[usable]
    if names is not None:
        notes += _batch_notes(model, names, batch_rule)
    if batch_rule == "adapt":
        model = deepcopy(model)
        model.steps["batch"].adapt(logs, names)
    scores = model.scores(logs, names)
    seen = model.training.recognised(aligned)
    if seen:
        notes.append(f"These samples trained the model, so their scores are optimistic: {listed(seen)}.")
    table = _table(model, scores).set_axis(aligned.index).reindex(counts.index).rename_axis("sample")
    return Prediction(table, list(aligned.index), scores, aligned.to_numpy().sum(axis=1), seen, notes)


def _align(model: LockedModel, counts: pd.DataFrame, absent_is_zero: bool) -> tuple[pd.DataFrame, list[str]]:
    aligned = counts.reindex(columns=model.features, fill_value=0.0)
    absent = ~aligned.columns.isin(counts.columns)
    if not absent.any():
        return aligned, []
    names = list(aligned.columns[absent])
    markers = [marker for marker in model.markers if marker not in counts.columns]
    lacks = f"The matrix lacks {len(names)} of the model's {len(model.features)} features"
    if absent_is_zero and len(markers) < len(model.markers):
        return aligned, [f"{lacks}, taken as zero: {listed(list(dict.fromkeys(markers + names)))}."]
    advice = "Count it with the same reference as the training cohort or, if its tool leaves out features with no "
    advice += "reads, say that an absent feature is zero (--absent-is-zero, or predict.absent_is_zero)."
    if markers:
        nearest = with_nearest(markers, counts.columns.difference(model.features))
        raise UserError(f"The matrix lacks {len(markers)} of the model's markers: {nearest}. {advice}")
    usual = np.array(model.training.mean_counts)
    share = np.abs(usual[absent]).sum() / np.abs(usual).sum()
    if share > MOST_ABSENT_SHARE:
        raise UserError(f"{lacks}, with {share:.0%} of the training reads: {listed(names)}. {advice}")
    # Zeros would skew normalisation, so each takes its training share of the sample's own depth.
    values = aligned.to_numpy(copy=True)
    depth = values.sum(axis=1) / usual[~absent].sum() if model.takes_counts else np.ones(len(values))
    values[:, absent] = np.outer(depth, usual[absent])
    note = f"{lacks} ({share:.1%} of the training reads; no marker), which were given their usual training level"
    return pd.DataFrame(values, index=aligned.index, columns=aligned.columns), [f"{note}: {listed(names)}."]


def _batch_notes(model: LockedModel, batches: np.ndarray, rule: BatchRule) -> list[str]:
    remover = model.steps["batch"]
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


def _table(model: LockedModel, scores: Floats) -> pd.DataFrame:
    labels = np.array(model.contrast.labels)
    if model.contrast.kind == "continuous":
        return pd.DataFrame({"score": scores, "call": ""})
    if scores.ndim == 1 and model.threshold is not None:
        return pd.DataFrame({"score": scores, "call": labels[(scores >= model.threshold).astype(int)]})
    each = {f"score_{label}": column for label, column in zip(labels, scores.T, strict=True)}
    return pd.DataFrame({"score": scores.max(axis=1), "call": labels[scores.argmax(axis=1)], **each})
