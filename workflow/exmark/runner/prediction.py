"""The files of a prediction, for the command and the workflow alike."""

import logging
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from exmark.cohort.tables.sheet import Sample
from exmark.cohort.tables.writing import write_frame, write_json
from exmark.model.labels import fresh_members
from exmark.model.locked import LockedModel
from exmark.model.scoring import BatchRule, score_samples
from exmark.model.validation import validate

logger = logging.getLogger(__name__)


def prediction_files(out: Path) -> dict[str, Path]:
    beside = {"notes": "notes.txt", "json": "validation.json", "page": "validation.html", "figures": "figures"}
    return {"scores": out} | {key: out.with_name(f"{out.stem}.{ending}") for key, ending in beside.items()}


def write_prediction(
    out: Path,
    model: LockedModel,
    counts: pd.DataFrame,
    samples: Sequence[Sample],
    *,
    batch_rule: BatchRule,
    absent_is_zero: bool,
    qc_notes: Sequence[str] = (),
) -> None:
    """Scores go to `out`; notes, and a validation when `samples` have labels, go beside it."""
    batches = [sample.batch for sample in samples]
    prediction = score_samples(model, counts, batches, batch_rule=batch_rule, absent_is_zero=absent_is_zero)
    members, label_notes = fresh_members(model, prediction, samples)
    prediction.notes.extend([*label_notes, *qc_notes])
    validation = validate(model, prediction, members)
    notes = validation.figures["warnings"] if validation else prediction.notes
    files = prediction_files(out)
    write_frame(out, prediction.table)
    files["notes"].write_text("".join(f"{note}\n" for note in notes), encoding="utf-8")
    if validation:
        # Plotting takes longer to import than scoring takes to run.
        from exmark.report.validation_report import write_validation_report

        write_json(files["json"], validation.figures)
        figures = files["figures"]
        write_validation_report(files["page"], figures, figures.name, validation, model.contrast.labels)
    for note in notes:
        logger.warning("%s", note)
    if validation:
        logger.info("%s", validation.figures["summary"])
    elif any(sample.values for sample in samples):
        logger.warning("No validation was written: it needs %s.", _labels_needed(model, samples))


def _labels_needed(model: LockedModel, samples: Sequence[Sample]) -> str:
    if model.contrast.outcome is not None:
        return f"new samples that differ in a column {model.contrast.outcome!r}"
    if not any(sample.group for sample in samples):
        return "a `group` column (name another with --column group=HEADING, or `columns` in a config)"
    return f"new samples of at least two of {', '.join(model.contrast.labels)}"


def failed_library_notes(qc: pd.DataFrame) -> list[str]:
    """A failed library is still scored: QC is relative to the cohort, and a score must not be."""
    failed = qc[qc["verdict"] == "exclude"]
    return [f"{row.sample} failed QC, so its score is unreliable: {row.reason}." for row in failed.itertuples()]
