"""How well a locked model's scores fit the labels of a cohort that it never saw."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from exmark.evaluation.concordance import auc_estimate
from exmark.evaluation.design import members_of
from exmark.evaluation.metrics import calibration, ranking_metrics, recalls, regression_metrics
from exmark.model.locked import LockedModel
from exmark.model.scoring import Prediction
from exmark.tables.sheet import Sample


@dataclass(frozen=True)
class Validation:
    figures: dict[str, Any]
    labelled: pd.DataFrame


def _summary(model: LockedModel, auc: float, low: float, high: float) -> str:
    measure = "concordance" if model.contrast.kind == "continuous" else "AUC"
    outcome = "holds up" if low > 0.5 else "is not confirmed"
    return (
        f"The panel {outcome} in this cohort: {measure} {auc:.2f} (95% interval {low:.2f} to {high:.2f}), against a "
        f"nested {model.performance['auc']:.2f} in its own."
    )


def validate(model: LockedModel, prediction: Prediction, samples: Sequence[Sample]) -> Validation | None:
    """None unless the labels tell some scored samples apart. Samples that trained the model are left out."""
    rows = {name: row for row, name in enumerate(prediction.scored) if name not in prediction.seen_in_training}
    members = members_of(model.contrast, [sample for sample in samples if sample.name in rows])
    kind = model.contrast.kind
    y = np.array([member.target for member in members], dtype=float if kind == "continuous" else int)
    if len(set(y)) < 2:
        return None
    scores = prediction.scores[[rows[member.name] for member in members]]
    estimate = auc_estimate(y, scores, np.array([member.subject for member in members]))
    if estimate is None:
        return None
    labelled = prediction.table.loc[[member.name for member in members]].reset_index()
    labelled["label"] = y if kind == "continuous" else [member.label for member in members]
    figures: dict[str, Any] = {
        "contrast": model.name,
        "kind": kind,
        "verdict": "confirmed" if estimate.interval[0] > 0.5 else "not_confirmed",
        "summary": _summary(model, estimate.auc, *estimate.interval),
        "warnings": prediction.notes,
        "samples": Counter(member.label for member in members),
        "panel": model.markers,
        "auc": estimate.auc,
        "auc_interval": estimate.interval,
        "training_auc": model.performance["auc"],
    }
    if kind == "continuous":
        return Validation(figures | {"regression": regression_metrics(y, scores)}, labelled)
    recall = recalls(y, labelled["call"].map(model.contrast.labels.index).to_numpy())
    figures["balanced_accuracy"] = recall.mean()
    if kind == "binary":
        figures |= {"threshold": model.threshold, "sensitivity": recall[1], "specificity": recall[0]}
        figures |= {**ranking_metrics(y, scores), "calibration": calibration(y, scores)}
    return Validation(figures, labelled)
