"""How well a locked model's scores fit the labels of a cohort that it never saw."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from exmark.evaluation.association import association
from exmark.evaluation.concordance import Estimate, Floats, Pairs, Scored, auc_estimate
from exmark.evaluation.confounding import ASSOCIATED_BELOW, Variable
from exmark.evaluation.design import Member
from exmark.evaluation.metrics import calibration, ranking_metrics, recalls, regression_metrics
from exmark.model.locked import LockedModel
from exmark.model.scoring import Prediction


@dataclass(frozen=True)
class Validation:
    figures: dict[str, Any]
    labelled: pd.DataFrame


def _with_interval(estimate: Estimate) -> str:
    return "{:.2f} (95% interval {:.2f} to {:.2f})".format(estimate.auc, *estimate.interval)


def _summary(model: LockedModel, estimate: Estimate, culprits: Sequence[str]) -> str:
    measure = "concordance" if model.contrast.kind == "continuous" else "AUC"
    (low, high), nested = estimate.interval, model.performance["auc"]
    outcome = "holds up" if high >= nested else "beats chance but is weaker"
    if low <= 0.5:
        outcome = "is not confirmed"
    elif culprits:
        outcome = f"cannot be told from {' or '.join(culprits)}"
    return (
        f"The panel {outcome} in this cohort: {measure} {_with_interval(estimate)}, against a nested {nested:.2f} in "
        "its own."
    )


def _confounded(pairs: Pairs, members: Sequence[Member], depths: Floats | None) -> dict[str, Estimate | None]:
    """For each of batch, kit and depth that follows the labels, the AUC between samples that match on it."""
    variables = [
        Variable("batch", "technical", np.array([member.batch for member in members])),
        Variable("library kit", "technical", np.array([member.kit for member in members])),
        *([] if depths is None else [Variable("sequencing depth", "technical", np.log1p(depths))]),
    ]
    # Replicates would overstate the test.
    rows = list({(member.subject, member.target): row for row, member in enumerate(members)}.values())
    return {
        variable.name: matched.estimate(cross_validated=False)
        for variable in variables
        for matched in [variable.matched(pairs)]
        if association(variable.values[rows], pairs.y[rows]).p_value < ASSOCIATED_BELOW
    }


def _confounding_note(name: str, matched: Estimate | None) -> str:
    result = (
        f"between samples matched on it the result is {_with_interval(matched)}" if matched else "none can be matched"
    )
    return f"In this cohort the labels are confounded with {name}; {result}."


def validate(model: LockedModel, prediction: Prediction, members: Sequence[Member]) -> Validation | None:
    """None unless the labels tell some of these scored samples apart."""
    kind = model.contrast.kind
    y = np.array([member.target for member in members], dtype=float if kind == "continuous" else int)
    if len(set(y)) < 2:
        return None
    rows = pd.Index(prediction.scored).get_indexer(pd.Index([member.name for member in members]))
    scores = prediction.scores[rows]
    subjects = np.array([member.subject for member in members])
    estimate = auc_estimate(y, scores, subjects)
    if estimate is None:
        return None
    pairs = Pairs.within([Scored(np.arange(len(y)), scores)], y, subjects)
    confounded = _confounded(pairs, members, prediction.depths[rows] if model.takes_counts else None)
    culprits = [name for name, matched in confounded.items() if not matched or matched.interval[0] <= 0.5]
    warnings = [*prediction.notes, *(_confounding_note(*item) for item in confounded.items())]
    if absent := sorted(set(model.contrast.labels) - {member.label for member in members}):
        warnings.append(f"No new sample is {' or '.join(absent)}, so the AUC covers fewer classes than the nested one.")
    labelled = prediction.table.loc[[member.name for member in members]].reset_index()
    labelled["label"] = y if kind == "continuous" else [member.label for member in members]
    figures: dict[str, Any] = {
        "contrast": model.name,
        "kind": kind,
        "verdict": "not_confirmed" if estimate.interval[0] <= 0.5 else "confounded" if culprits else "confirmed",
        "summary": _summary(model, estimate, culprits),
        "warnings": warnings,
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
