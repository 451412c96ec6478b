"""Each contrast's result in plain words, for the top of the page."""

from collections.abc import Iterator

import pandas as pd

from exmark.cohort.feature_names import short_names
from exmark.evaluation.figures import Performance
from exmark.report.blocks import Column, Figure, Table, Verdict, table_of

OUTCOMES = {
    "supported": ("Supported", "good"),
    "nothing_found": ("Nothing found", "neutral"),
    "confounded": ("Confounded", "bad"),
    "not_replicated": ("Not replicated", "bad"),
    "not_evaluated": ("Not evaluated", "neutral"),
}
MEASURES = {"binary": "AUC", "multiclass": "Mean pairwise AUC", "continuous": "Concordance", "survival": "Concordance"}
DECOYS = "Decoys are shuffled features. A marker that one outranks in most shuffles is as likely to be chance."


def _figures(performance: Performance) -> Iterator[Figure]:
    measure = MEASURES[performance.kind].lower().replace("auc", "AUC")
    interval = performance.auc_interval
    span = f" (95% interval {interval[0]:.2f} to {interval[1]:.2f})" if interval else ""
    yield Figure(f"{performance.auc:.2f}", f"nested {measure}{span}")
    optional = [
        (performance.sensitivity_at_90_specificity, ".0%", "of cases found, at 90% specificity"),
        (performance.balanced_accuracy if performance.kind == "multiclass" else None, ".0%", "balanced accuracy"),
        (performance.regression and performance.regression.r2, ".2f", "R² on held-out samples"),
        (performance.stability, ".2f", "stability: 1 if every fold finds the same panel"),
        (
            (performance.false_discovery or {}).get("expected_false"),
            ".1f",
            "false markers, as decoys cautiously estimate",
        ),
        (performance.permutation and performance.permutation.p_value, ".2g", "p-value against shuffled labels"),
    ]
    yield from (Figure(format(value, spec), meaning) for value, spec, meaning in optional if value is not None)


def _panel(performance: Performance, biomarkers: pd.DataFrame) -> Table:
    supported, binary = performance.verdict == "supported", performance.kind == "binary"
    columns = {
        "name": Column("Marker" if supported else "Candidate"),
        "class": Column("Class"),
        "direction": Column({"binary": "In cases", "multiclass": "Highest in"}.get(performance.kind, "Direction")),
        "log2_fold_change": Column("log2 fold change", "+.2f" if binary else ".2f"),
        "auc": Column("Concordance alone" if performance.kind == "continuous" else "AUC alone", ".2f"),
        "frequency": Column("Shortlisted in resamples", ".0%"),
        "fold_frequency": Column("In folds' panels", ".0%"),
        "outranked_by_decoy": Column("Outranked by a decoy", ".0%"),
        "inclusion_probability": Column("Inclusion probability", ".2f"),
        "rhat": Column("R-hat", ".2f"),
        "flags": Column("Also tracks"),
    }
    shown = biomarkers.assign(
        name=short_names(biomarkers["feature"].tolist()),
        flags=[flags.replace(";", ", ") for flags in biomarkers["flags"]],
    )
    title = "" if supported else "Candidates that the evidence does not support"
    return table_of(
        shown, columns, title, folded=not supported, caption=DECOYS if "outranked_by_decoy" in shown else ""
    )


def batch_table(performance: Performance) -> Table:
    crossed = performance.confounding.batch_table
    labels = list(performance.samples)
    rows = [[label, *(str(counts.get(label, 0)) for counts in crossed.values())] for label in labels]
    columns = [Column("Batch"), *(Column(batch, "d") for batch in crossed)]
    return Table("Samples in each batch", columns, rows if len(crossed) > 1 else [])


def verdict(contrast: str, performance: Performance, biomarkers: pd.DataFrame) -> Verdict:
    outcome, tone = OUTCOMES[performance.verdict]
    warnings = [warning for warning in performance.warnings if warning not in performance.summary]
    if tone == "good" and performance.warnings:
        outcome, tone = "Supported, with cautions", "doubtful"
    sizes = [f"{label} (n = {count})" for label, count in reversed((performance.samples).items())]
    subtitle = " against ".join(sizes) if len(sizes) == 2 else ", ".join(reversed(sizes))
    tables = [batch_table(performance)] if performance.verdict == "confounded" else []
    if not biomarkers.empty:
        tables.append(_panel(performance, biomarkers))
    # An unsupported AUC stays in the summary, beside the reason, and out of the headlines.
    figures = list(_figures(performance)) if performance.verdict == "supported" else []
    return Verdict(contrast, subtitle, outcome, tone, performance.summary, figures, warnings, tables)
