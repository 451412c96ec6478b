"""Fitted steps as JSON: a method's name, its options, and the attributes that it lists in `stored`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from exmark.methods import BATCH_REMOVERS, NORMALIZERS, method_class

# A file names a role and a method, never a class, so that code can move and a file cannot choose what is imported.
ROLES: dict[str, dict[str, str]] = {
    "gaps": {"fill": "exmark.preprocessing.gaps:FillGaps"},
    "normalize": NORMALIZERS,
    "log": {"log2": "exmark.preprocessing.scaling:Log2"},
    "batch": BATCH_REMOVERS,
    "cohorts": {"center": "exmark.preprocessing.cohorts:CohortCentering"},
    "scale": {"scaler": "exmark.preprocessing.scaling:Scaler"},
    "select": {"keep": "exmark.preprocessing.keep:Keep"},
    "adjust": {"clinical": "exmark.model.clinical:Clinical"},
    "classify": {
        "panel": "exmark.selection.classifier:PanelClassifier",
        "signature": "exmark.selection.signature:Signature",
        "cox": "exmark.model.cox:CoxModel",
    },
}


def _encode(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        flat = value.ravel().tolist()
        if value.dtype.kind == "f" and not np.isfinite(value).all():
            flat = [number if np.isfinite(number) else str(number) for number in flat]
        return {"dtype": value.dtype.str, "shape": value.shape, "values": flat}
    if isinstance(value, list | tuple):
        return [_encode(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _decode(value: Any) -> Any:
    if isinstance(value, dict) and value.keys() == {"dtype", "shape", "values"}:
        return np.array(value["values"], dtype=value["dtype"]).reshape(value["shape"])
    return [_decode(item) for item in value] if isinstance(value, list) else value


def freeze(role: str, step: Any) -> dict[str, Any]:
    methods = {place: name for name, place in ROLES[role].items()}
    return {
        "role": role,
        "method": methods[f"{type(step).__module__}:{type(step).__name__}"],
        "options": {name: _encode(value) for name, value in step.get_params(deep=False).items()},
        "state": {name.removesuffix("_"): _encode(getattr(step, name)) for name in step.stored},
    }


def thaw(frozen_steps: Sequence[dict[str, Any]], features: Sequence[str]) -> list[tuple[str, Any]]:
    """The fitted steps by role, the first of which expects these features."""
    steps, columns = [], np.array(features, dtype=object)
    for frozen in frozen_steps:
        options = {name: _decode(value) for name, value in frozen["options"].items()}
        step = method_class(ROLES[frozen["role"]], frozen["method"])(**options)
        for name in step.stored:
            setattr(step, name, _decode(frozen["state"][name.removesuffix("_")]))
        step.feature_names_in_, step.n_features_in_ = columns, len(columns)
        columns = step.get_feature_names_out() if hasattr(step, "transform") else columns
        steps.append((frozen["role"], step))
    return steps
