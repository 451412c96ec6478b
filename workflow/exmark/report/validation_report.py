"""The page for an external validation."""

from pathlib import Path
from typing import Any

from exmark.evaluation.validation import Validation
from exmark.report import score_charts
from exmark.report.blocks import Figure, Section, Verdict
from exmark.report.page import write_page
from exmark.report.style import styles_for
from exmark.report.verdicts import MEASURES

OUTCOMES: dict[str, tuple[str, Any]] = {
    "confirmed": ("Confirmed", "good"),
    "confounded": ("Confounded", "doubtful"),
    "not_confirmed": ("Not confirmed", "neutral"),
}
SHARES = {
    "sensitivity": "of cases called, at the locked threshold",
    "specificity": "of controls cleared, at the locked threshold",
    "balanced_accuracy": "balanced accuracy",
}


def _verdict(validation: Validation) -> Verdict:
    found = validation.figures
    outcome, tone = OUTCOMES[found.verdict]
    if tone == "good" and found.warnings:
        outcome, tone = "Confirmed, with cautions", "doubtful"
    figures = [Figure(f"{found.auc:.2f}", f"{MEASURES[found.kind]} in this cohort")]
    figures += [
        Figure(f"{share:.0%}", meaning) for key, meaning in SHARES.items() if (share := getattr(found, key)) is not None
    ]
    sizes = ", ".join(f"{label} (n = {count})" for label, count in found.samples.items())
    return Verdict(found.contrast, sizes, outcome, tone, found.summary, figures, found.warnings)


def write_validation_report(path: Path, figures: Path, figures_link: str, validation: Validation) -> None:
    labels = validation.figures.labels
    found, table, styles = validation.figures, validation.labelled, styles_for(labels)
    charts = [score_charts.predicted(table, labels[0])] if found.regression else []
    if len(labels) > 1:
        charts.append(score_charts.roc(table, labels, styles))
    if found.kind == "binary":
        charts.append(score_charts.calibration(found.calibration))
    if len(labels) > 1:
        charts.append(score_charts.scores(table, labels, styles))
    sections = [Section("Verdict", [_verdict(validation)]), Section("Scores", charts)]
    subtitle = f"A locked panel of {len(found.panel)} markers, on {len(table)} samples that it never saw"
    write_page(path, figures, "External validation", subtitle, sections, figures_link)
