"""A contrast's result: the fit on all its samples, joined with what the held-out fits say about it."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from exmark.cohort.study import Study
from exmark.cohort.tables.writing import write_frame, write_json
from exmark.evaluation import verdict
from exmark.evaluation.confounding import Variable, above_chance, marker_flags, variables_of
from exmark.evaluation.figures import Confounding, Performance, Permutation, SizeAuc
from exmark.evaluation.held_out import PREDICTION_COLUMNS, HeldOut, left_out_batches
from exmark.evaluation.nested import Experiment, pairs_of
from exmark.evaluation.permutation import p_value
from exmark.evaluation.stability import kuncheva, nogueira
from exmark.markers.qpcr import Assay
from exmark.markers.table import BIOMARKER_COLUMNS, FREQUENCY_COLUMNS, QPCR_COLUMNS, Markers, fasta_text
from exmark.model.file import write_model
from exmark.model.locked import Claim, lock
from exmark.model.pipeline import Fitted
from exmark.preprocessing.design import erasure_warning

logger = logging.getLogger(__name__)

Fits = Mapping[str, Sequence[Any]]


@dataclass(frozen=True)
class Result:
    """Every table is there whatever the verdict, if only as a header. `model` is the content of model.json."""

    performance: Performance
    tables: dict[str, pd.DataFrame]
    model: dict[str, Any]

    def write(self, paths: Mapping[str, Path], **about_reads: Any) -> None:
        for name, table in self.tables.items():
            write_frame(paths[name], table)
        write_json(paths["performance"], asdict(self.performance))
        paths["sequences"].write_text(fasta_text(self.tables["qpcr"]), encoding="utf-8")
        write_model(paths["model"], self.model | (about_reads if self.model["markers"] else {}))


def conclude(experiment: Experiment, made: Iterable[tuple[str, Any]]) -> Result:
    """`made` is each kind of work with what `Experiment.run` gave for it, in the order of the fits' numbers."""
    study, settings = experiment.study, experiment.settings
    fits: dict[str, list[Any]] = defaultdict(list)
    for work, fit in made:
        fits[work] += [] if fit is None else [fit]
    held_out, fitted, flags = HeldOut(study, fits["folds"]), None, {}
    variables, unchecked = variables_of(study, settings.covariates)
    if nested := held_out.pairs.estimate():
        logger.info("Selecting on all %d samples", len(study))
        fitted = experiment.fit_all()
        flags = marker_flags(fitted.pipeline.through("log").transform(study.counts)[fitted.panel], variables, study)
    confounding = Confounding(held_out.findings(variables, flags), unchecked, study.batch_table(), study.batch_is_class)
    performance, tables = _unfitted(experiment, confounding), _unfitted_tables(study)
    if nested and fitted:
        performance = _with_figures(performance, experiment, held_out, fitted, fits, variables)
        decision, summary = verdict.judge(
            study.outcome, len(fitted.panel), nested, confounding, performance.permutation
        )
        markers = Markers(study, fitted)
        biomarkers = markers.biomarkers(held_out.folds, flags, decision == "supported")
        tables |= {
            "biomarkers": biomarkers,
            "frequencies": markers.frequencies().reset_index(),
            "predictions": held_out.predictions(),
            "marker_values": pd.concat([tables["marker_values"], markers.values.reset_index(drop=True)], axis=1),
            "qpcr": markers.qpcr(biomarkers, performance.qpcr.references if performance.qpcr else []),
        }
        warnings = [*performance.warnings, erasure_warning(settings, study.outcome.target, study.batches)]
        if above_chance(held_out.pairs):
            warnings += verdict.panel_warnings(performance, sum(not fold.panel for fold in held_out.folds))
        warnings += verdict.marker_warnings(biomarkers)
        performance = replace(performance, verdict=decision, summary=summary, warnings=list(filter(None, warnings)))
    logger.info("%s", performance.summary)
    claim = Claim(
        performance.verdict, performance.summary, performance.samples, performance.auc, performance.auc_interval
    )
    threshold = performance.threshold.value if performance.threshold else None
    return Result(performance, tables, lock(experiment.name, experiment.contrast, claim, study, fitted, threshold))


def _unfitted(experiment: Experiment, confounding: Confounding) -> Performance:
    study, evaluation = experiment.study, experiment.settings.evaluation
    decision, summary = verdict.without_fitting(study, evaluation.folds)
    return Performance(
        contrast=experiment.name,
        kind=experiment.contrast.kind,
        verdict=decision,
        summary=summary,
        warnings=[*verdict.confounding_warnings(study.outcome, confounding.variables), *verdict.qc_warnings(study)],
        confounding=confounding,
        samples=study.sizes(),
        labels=study.outcome.labels,
        excluded={
            label: list(study.excluded.index[study.excluded["label"] == label]) for label in study.outcome.labels
        },
        folds=evaluation.folds,
        repeats=evaluation.repeats,
    )


def _unfitted_tables(study: Study) -> dict[str, pd.DataFrame]:
    batches = [(batch, *sizes.values()) for batch, sizes in study.batch_table().items()]
    samples = study.samples.assign(label=study.outcome.observed)[["label", "group", "batch"]]
    return {
        "biomarkers": pd.DataFrame(columns=BIOMARKER_COLUMNS),
        "frequencies": pd.DataFrame(columns=FREQUENCY_COLUMNS),
        "predictions": pd.DataFrame(columns=PREDICTION_COLUMNS),
        "qpcr": pd.DataFrame(columns=QPCR_COLUMNS),
        "marker_values": samples.reset_index(),
        "batch_table": pd.DataFrame(batches, columns=["batch", *study.outcome.labels]),
    }


def _with_figures(
    performance: Performance,
    experiment: Experiment,
    held_out: HeldOut,
    fitted: Fitted,
    fits: Fits,
    variables: Sequence[Variable],
) -> Performance:
    study, evaluation, selector = experiment.study, experiment.settings.evaluation, fitted.pipeline["select"]
    folds, nested, null = held_out.folds, held_out.pairs.estimate(), list(fits["permutations"])
    assert nested
    panels = [fold.panel for fold in folds]
    candidates = max(round(np.mean([fold.candidates for fold in folds])), len(set().union(*panels)))
    technical, covariates = ([one for one in variables if one.kind == kind] for kind in ("technical", "covariate"))
    matched = {one.name: one.matched.auc for one in performance.confounding.variables[: len(technical)] if one.matched}
    return replace(
        performance,
        panel=fitted.panel,
        auc=nested.auc,
        auc_interval=nested.interval,
        fold_aucs=[pairs_of(study, [fold.scored()]).auc for fold in folds],
        stability=nogueira(panels, candidates),
        kuncheva=kuncheva(panels, candidates),
        threshold=held_out.threshold(evaluation.specificity),
        auc_by_size=[SizeAuc(*item) for item in held_out.aucs(lambda fold: fold.scores_by_size).items()],
        baselines=held_out.aucs(lambda fold: fold.baseline_scores),
        same_batch_auc=matched.get("batch"),
        depth_matched_auc=matched.get("depth"),
        technical_auc=held_out.from_variables(technical).auc if technical else None,
        leave_one_batch_out=left_out_batches(study, fits["batches"]),
        covariate_gain=held_out.covariate_gain(covariates) if covariates else None,
        permutation=Permutation(len(null), p_value(nested.auc, null), null) if null else None,
        false_discovery=selector.false_discovery_,
        qpcr=Assay(study, evaluation.qpcr_references).figures(folds, fitted.panel) if study.cohort.is_linear else None,
        chosen={**fitted.chosen, **({"size": selector.size_} if selector.size == "auto" else {})},
        **vars(held_out.metrics()),
    )
