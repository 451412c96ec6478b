"""A contrast's result: the fit on all its samples, joined with what the folds say about it."""

import json
import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.pipeline import Pipeline

from exmark.cohort.cohort import Cohort
from exmark.cohort.tables.writing import write_frame, write_json
from exmark.evaluation import verdict
from exmark.evaluation.confounding import Finding, Variable, above_chance, examine, marker_flags, variables_of
from exmark.evaluation.design import Design
from exmark.evaluation.fitting import experiment_of
from exmark.evaluation.nested import Experiment, Fold, load_folds, pairs_of
from exmark.evaluation.performance import PREDICTION_COLUMNS, OutOfFold, estimate_figures, left_out_batches
from exmark.evaluation.permutation import p_value
from exmark.evaluation.pipeline import plain_steps
from exmark.evaluation.settings import EvaluationSettings
from exmark.markers.qpcr import Assay
from exmark.markers.table import BIOMARKER_COLUMNS, FREQUENCY_COLUMNS, QPCR_COLUMNS, Markers, fasta_text
from exmark.preprocessing.design import erasure_warning

logger = logging.getLogger(__name__)

FIGURES = (
    *("contrast", "kind", "verdict", "summary", "warnings", "confounding", "samples", "excluded", "panel", "auc"),
    *("auc_interval", "stability", "kuncheva", "average_precision", "sensitivity_at_90_specificity"),
    *("sensitivity_at_95_specificity", "balanced_accuracy", "calibration", "auc_by_size", "same_batch_auc"),
    *("depth_matched_auc", "technical_auc", "leave_one_batch_out", "covariate_gain", "permutation", "false_discovery"),
    *("qpcr", "threshold", "regression", "baselines", "chosen", "labels", "folds", "repeats", "fold_aucs"),
)


@dataclass(frozen=True)
class Evidence:
    """What the fitting jobs found."""

    folds: Sequence[Fold]
    batch_folds: Sequence[Fold] = ()
    null_aucs: Sequence[float] = ()


@dataclass(frozen=True)
class Result:
    performance: dict[str, Any]
    tables: dict[str, pd.DataFrame]
    training_counts: pd.DataFrame
    features: pd.DataFrame
    pipeline: Pipeline | None

    @property
    def threshold(self) -> float | None:
        return (self.performance["threshold"] or {}).get("value")

    def write(self, paths: Mapping[str, Path]) -> None:
        for name, table in self.tables.items():
            write_frame(paths[name], table)
        write_json(paths["performance"], self.performance)
        paths["sequences"].write_text(fasta_text(self.tables["qpcr"]), encoding="utf-8")


def conclude_from_files(name: str, inputs: Any, settings: Mapping[str, Any]) -> Result:
    design, cohort = Design.load(inputs.design), Cohort.load(inputs.cohort)
    experiment, features = experiment_of(design, cohort, inputs.shared, settings), cohort.features
    del cohort  # Frees the samples of other contrasts.
    null_aucs = [auc for path in inputs.permutations for auc in json.loads(Path(path).read_bytes()) if auc is not None]
    evidence = Evidence(load_folds(inputs.folds), load_folds(inputs.batches), null_aucs)
    variables = variables_of(design, settings["covariates"])
    result = conclude(
        name, design, experiment, evidence, features, variables, EvaluationSettings(**settings["evaluation"])
    )
    logger.info("%s", result.performance["summary"])
    return result


def conclude(
    name: str,
    design: Design,
    experiment: Experiment,
    evidence: Evidence,
    features: pd.DataFrame,
    variables: Sequence[Variable],
    settings: EvaluationSettings,
) -> Result:
    """Every table and figure is there whatever the verdict, if only as a header or a null."""
    study = experiment.study
    scored = OutOfFold(design, study, evidence.folds)
    nested, fitted, flags = scored.pairs.estimate(), None, {}
    if nested is not None:
        logger.info("Selecting on all %d samples", len(study.y))
        fitted = experiment.fit_all()
        flags = marker_flags(fitted.uncorrected(study.counts)[fitted.panel], variables, study)
    findings = [examine(one, study, scored.pairs, scored.from_variables([one]), flags) for one in variables]
    figures: dict[str, Any] = dict.fromkeys(FIGURES) | _described(name, design, findings, settings)
    tables = _unfitted_tables(design)
    if nested is None or fitted is None:
        figures["verdict"], figures["summary"] = verdict.without_fitting(design, settings.folds)
        return Result(figures, tables, study.counts, features, None)

    linear = not experiment.recipe.preprocessing.already_normalized or plain_steps(fitted.pipeline)["log"].active_
    figures |= {"panel": fitted.panel, "chosen": fitted.chosen, "auc": nested.auc, "auc_interval": nested.interval}
    figures |= scored.figures(settings.specificity) | _challenges(scored, evidence, variables, findings)
    figures["false_discovery"] = fitted.selector.false_discovery_
    if linear:
        figures["qpcr"] = _qpcr(Assay(study, features["gene"], settings.qpcr_references), evidence.folds, fitted.panel)
    figures["verdict"], figures["summary"] = verdict.judge(
        design, len(fitted.panel), nested, findings, figures["permutation"]
    )

    markers = Markers(design, study, fitted, features, linear)
    biomarkers = markers.biomarkers(evidence.folds, flags, figures["verdict"] == "supported")
    tables |= {
        "biomarkers": biomarkers,
        "frequencies": markers.frequencies(),
        "predictions": scored.predictions(),
        "marker_values": pd.concat([tables["marker_values"], markers.values.reset_index(drop=True)], axis=1),
        "qpcr": markers.qpcr(biomarkers, figures["qpcr"]["references"] if figures["qpcr"] else []),
    }
    figures["warnings"] += filter(None, [erasure_warning(experiment.recipe.preprocessing, study.y, study.batches)])
    if above_chance(scored.pairs):
        figures["warnings"] += verdict.panel_warnings(figures, sum(not fold.panel for fold in evidence.folds))
    figures["warnings"] += verdict.marker_warnings(biomarkers)
    return Result(figures, tables, study.counts, features, fitted.pipeline)


def _described(name: str, design: Design, findings: Sequence[Finding], settings: EvaluationSettings) -> dict[str, Any]:
    return {
        "contrast": name,
        "kind": design.kind,
        "warnings": [*verdict.confounding_warnings(design, findings), *verdict.qc_warnings(design)],
        "confounding": {
            "variables": [asdict(finding) for finding in findings],
            "batch_table": design.batch_table(),
            "withheld": design.batch_is_class,
        },
        "samples": {label: len(names) for label, names in design.names_by_label(design.members).items()},
        "excluded": design.names_by_label(design.excluded),
        "panel": [],
        "labels": design.labels,
        "folds": settings.folds,
        "repeats": settings.repeats,
    }


def _unfitted_tables(design: Design) -> dict[str, pd.DataFrame]:
    continuous = design.kind == "continuous"
    samples = [(one.name, one.target if continuous else one.label, one.group, one.batch) for one in design.members]
    batches = [(batch, *sizes.values()) for batch, sizes in design.batch_table().items()]
    return {
        "biomarkers": pd.DataFrame(columns=BIOMARKER_COLUMNS),
        "frequencies": pd.DataFrame(columns=FREQUENCY_COLUMNS),
        "predictions": pd.DataFrame(columns=PREDICTION_COLUMNS),
        "qpcr": pd.DataFrame(columns=QPCR_COLUMNS),
        "marker_values": pd.DataFrame(samples, columns=["sample", "label", "group", "batch"]),
        "batch_table": pd.DataFrame(batches, columns=["batch", *design.labels]),
    }


def _challenges(
    scored: OutOfFold, evidence: Evidence, variables: Sequence[Variable], findings: Sequence[Finding]
) -> dict[str, Any]:
    """The figures that ask whether the AUC is the panel's own."""
    matched = {one.name: one.matched.auc for one in findings if one.matched and one.kind == "technical"}
    figures: dict[str, Any] = {"same_batch_auc": matched.get("batch"), "depth_matched_auc": matched.get("depth")}
    if technical := [variable for variable in variables if variable.kind == "technical"]:
        figures["technical_auc"] = scored.from_variables(technical).auc
    if covariates := [variable for variable in variables if variable.kind == "covariate"]:
        figures["covariate_gain"] = scored.covariate_gain(covariates)
    if evidence.batch_folds:
        pairs, batches = left_out_batches(scored.study, evidence.batch_folds)
        figures["leave_one_batch_out"] = {**estimate_figures(pairs), "batches": batches}
    if null := evidence.null_aucs:
        figures["permutation"] = {
            "permutations": len(null),
            "p_value": p_value(scored.pairs.auc, null),
            "null_aucs": null,
        }
    return figures


def _qpcr(assay: Assay, folds: Sequence[Fold], panel: Sequence[str]) -> dict[str, Any] | None:
    references, tests = assay.references(assay.study.counts, panel), [assay.score(fold) for fold in folds]
    if not (panel and references) or not all(tests):
        return None
    figures = estimate_figures(pairs_of(assay.study, filter(None, tests)))
    return {"references": references, "auc": figures["auc"], "interval": figures["interval"]}
