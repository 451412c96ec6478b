"""From a fitted pipeline to model.json."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.pipeline import Pipeline

from exmark.cohort.tables.writing import plain
from exmark.evaluation.pipeline import plain_steps
from exmark.evaluation.settings import Contrast
from exmark.model.file import write_model
from exmark.model.resemblance import TrainingSummary
from exmark.model.steps import ROLES, freeze

# Not the warnings, which name samples: a model is made to be passed on.
KEPT_FIGURES = ("verdict", "summary", "samples", "auc", "auc_interval")


def lock_model(
    path: Path,
    pipeline: Pipeline | None,
    *,
    training_counts: pd.DataFrame,
    subjects: Iterable[str],
    name: str,
    contrast: Contrast,
    threshold: float | None,
    features: pd.DataFrame,
    matrix: str | None,
    feature_definition: dict[str, Any] | None,
    performance: dict[str, Any],
) -> None:
    """Without a pipeline or a panel, the file says only why there is no model.

    From reads, `matrix` is the config's `features`.
    """
    content = {
        "name": name,
        "contrast": contrast.model_dump(mode="json", exclude_defaults=True, exclude={"share_with"}),
        "performance": plain({key: performance.get(key) for key in KEPT_FIGURES}),
        "markers": [],
    }
    if pipeline is not None and len(pipeline["select"].panel_):
        steps = plain_steps(pipeline)
        counts = steps["filter"].transform(training_counts)
        logs = steps["log"].transform(steps["normalize"].transform(counts))
        markers = list(counts.columns[steps["select"].panel_])
        content |= {
            "markers": plain([{"feature": marker, **features.loc[marker].to_dict()} for marker in markers]),
            "threshold": threshold,
            "features": list(counts.columns),
            "steps": [freeze(role, steps[role]) for role in ROLES],
            "training": asdict(TrainingSummary.of(counts, logs, markers, subjects)),
            "matrix": matrix,
            "feature_definition": feature_definition,
        }
    write_model(path, content)
