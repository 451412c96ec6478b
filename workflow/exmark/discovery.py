"""A contrast's result: the fit on all its samples, joined with what the held-out fits say about it."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from tqdm.auto import tqdm

from exmark.cohort.tables.writing import write_frame, write_json
from exmark.evaluation import verdict
from exmark.evaluation.appraisal import Appraisal
from exmark.evaluation.confounding import above_chance, variables_of
from exmark.evaluation.effects import EFFECT_COLUMNS, pooled_effects
from exmark.evaluation.figures import Confounding, Performance, SizeAuc
from exmark.evaluation.held_out import PREDICTION_COLUMNS, HeldOut
from exmark.evaluation.nested import NAMED, PANEL, SIGNATURE, UNRESTRICTED, Experiment, pairs_of
from exmark.evaluation.parallel import run_fits
from exmark.evaluation.stability import kuncheva, nogueira
from exmark.evaluation.validation import Validation
from exmark.evaluation.work import all_fits
from exmark.markers import manuscript
from exmark.markers.qpcr import Assay
from exmark.markers.table import BIOMARKER_COLUMNS, FREQUENCY_COLUMNS, QPCR_COLUMNS, Markers, fasta_text
from exmark.model.file import write_model
from exmark.model.locked import Claim, lock
from exmark.preprocessing.design import erasure_warning
from exmark.words import counted

logger = logging.getLogger(__name__)

EXTERNAL_COLUMNS = ("cohort", "role", "sample", "score", "call", "label")


@dataclass(frozen=True)
class Result:
    """Every table is there whatever the verdict, if only as a header. `models` holds each model file's content."""

    performance: Performance
    tables: dict[str, pd.DataFrame]
    models: dict[str, dict[str, Any]]

    def write(self, paths: Mapping[str, Path], **about_reads: Any) -> None:
        """`paths` has each file by its name in the contrast's folder."""
        for name, table in self.tables.items():
            write_frame(paths[f"{name}.tsv"], table)
        write_json(paths["performance.json"], asdict(self.performance))
        paths["markers.fa"].write_text(fasta_text(self.tables["qpcr"]), encoding="utf-8")
        for name, model in self.models.items():
            write_model(
                paths["model.json" if name == PANEL else f"{name}.json"],
                model | (about_reads if model["markers"] else {}),
            )


def conclude(
    experiment: Experiment, made: Mapping[tuple[str, int], Any], cores: int = 1, progress: bool = False
) -> Result:
    """`made` has what `Experiment.run` gave in other jobs. The remaining fits are made here."""
    wanted = all_fits(experiment.study, experiment.settings.evaluation)
    tasks = [task for task in wanted if task not in made]
    logger.info("Making %s on %d samples", counted(len(tasks), "fit"), len(experiment.study))
    bar = tqdm(run_fits(experiment, tasks, cores), "Fitting", len(tasks), leave=False, unit="fit", disable=not progress)
    made = {**made, **dict(zip(tasks, bar, strict=True))}
    fits: dict[str, list[Any]] = defaultdict(list)
    for work, number in wanted:
        fits[work] += [] if made[work, number] is None else [made[work, number]]
    study, settings = experiment.study, experiment.settings
    names = [PANEL, SIGNATURE, *(NAMED + name for name in settings.panels)]
    performance, tables = _unfitted(experiment), _unfitted_tables(experiment)
    claim = Claim(performance.verdict, performance.summary, performance.samples)
    models = dict.fromkeys(names, lock(experiment.name, experiment.contrast, claim, study, None, None))
    if len(HeldOut(study, fits["folds"]).pairs):
        [fitted] = fits["final"]
        appraisals = {name: Appraisal(experiment, fits, name, fitted[name]) for name in names}
        performance = _with_figures(performance, appraisals)
        tables |= _fitted_tables(appraisals[PANEL], performance, tables["marker_values"])
        warnings = filter(None, _warnings(appraisals[PANEL], performance, tables["biomarkers"]))
        performance = replace(
            performance, warnings=list(warnings), validation_size=manuscript.validation_size(performance)
        )
        models = {name: appraisal.locked for name, appraisal in appraisals.items()}
    logger.info("%s", performance.summary)
    return Result(performance, tables | {"tripod": manuscript.tripod_items(performance, study)}, models)


def _unfitted(experiment: Experiment) -> Performance:
    study, evaluation = experiment.study, experiment.settings.evaluation
    variables, unchecked = variables_of(study, experiment.settings.covariates)
    findings = HeldOut(study, []).findings(variables, {})
    decision, summary = verdict.without_fitting(study, evaluation.folds)
    return Performance(
        contrast=experiment.name,
        kind=experiment.contrast.kind,
        verdict=decision,
        summary=summary,
        warnings=[*verdict.confounding_warnings(study.outcome, findings), *verdict.qc_warnings(study)],
        confounding=Confounding(findings, unchecked, study.batch_table(), study.batch_is_class),
        samples=study.sizes(),
        labels=study.outcome.labels,
        excluded={
            label: list(study.excluded.index[study.excluded["label"] == label]) for label in study.outcome.labels
        },
        folds=evaluation.folds,
        repeats=evaluation.repeats,
    )


def _unfitted_tables(experiment: Experiment) -> dict[str, pd.DataFrame]:
    study, settings = experiment.study, experiment.settings
    batches = [(batch, *sizes.values()) for batch, sizes in study.batch_table().items()]
    samples = study.samples.assign(label=study.outcome.observed)[["label", "group", "batch"]]
    described = [*settings.adjust, *settings.covariates, *settings.subgroups, *experiment.contrast.where]
    return {
        "biomarkers": pd.DataFrame(columns=BIOMARKER_COLUMNS),
        "frequencies": pd.DataFrame(columns=FREQUENCY_COLUMNS),
        "predictions": pd.DataFrame(columns=PREDICTION_COLUMNS),
        "external_predictions": pd.DataFrame(columns=EXTERNAL_COLUMNS),
        "qpcr": pd.DataFrame(columns=QPCR_COLUMNS),
        "marker_effects": pd.DataFrame(columns=EFFECT_COLUMNS),
        "equation": pd.DataFrame(columns=manuscript.EQUATION_COLUMNS),
        "marker_values": samples.reset_index(),
        "batch_table": pd.DataFrame(batches, columns=["batch", *study.outcome.labels]),
        "cohort_table": manuscript.cohort_table(study, described),
        "sample_flow": manuscript.sample_flow(study, *experiment.listed),
    }


def _with_figures(performance: Performance, appraisals: Mapping[str, Appraisal]) -> Performance:
    main = appraisals[PANEL]
    study, settings, selector = main.experiment.study, main.experiment.settings, main.fitted.pipeline["select"]
    evidence, nested, folds, evaluation = main.evidence, main.nested, main.nested.folds, settings.evaluation
    panels = [fold.panel for fold in folds]
    candidates = max(round(np.mean([fold.candidates for fold in folds])), len(set().union(*panels)))
    technical, covariates = (
        [one for one in main.variables[0] if one.kind == kind] for kind in ("technical", "covariate")
    )
    matched = {one.name: estimate.auc for one in technical if (estimate := one.matched(nested.pairs).estimate())}
    threshold = nested.threshold(evaluation.specificity)
    metrics = replace(nested.metrics(), **nested.in_use(threshold.value if threshold else None, evaluation.use))
    return replace(
        performance,
        **main.judgement._asdict(),
        **vars(metrics),
        confounding=evidence.confounding,
        panel=main.fitted.panel,
        auc=evidence.nested.auc,
        auc_interval=evidence.nested.interval,
        subgroups=nested.subgroups(settings.subgroups),
        fold_aucs=[pairs_of(study, [fold.scored()]).auc for fold in folds],
        stability=nogueira(panels, candidates),
        kuncheva=kuncheva(panels, candidates),
        threshold=threshold,
        auc_by_size=[SizeAuc(*item) for item in nested.aucs(lambda fold: fold.scores_by_size).items()],
        baselines={"all_features": nested.by(SIGNATURE).pairs.auc, "pca": nested.by("pca").pairs.auc},
        same_batch_auc=matched.get("batch"),
        depth_matched_auc=matched.get("depth"),
        technical_auc=nested.from_variables(technical).auc if technical else None,
        leave_one_batch_out=evidence.batches,
        leave_one_cohort_out=evidence.cohorts,
        validation=dict(evidence.validation),
        covariate_gain=nested.covariate_gain(covariates) if covariates else None,
        permutation=evidence.permutation,
        adjusted=evidence.adjusted,
        signature=appraisals[SIGNATURE].as_rival_of(main),
        panels={name: appraisals[NAMED + name].as_rival_of(main) for name in settings.panels},
        unrestricted=nested.compared(nested.by(UNRESTRICTED)) if settings.assayable else None,
        false_discovery=selector.false_discovery_,
        qpcr=Assay(study, evaluation.qpcr_references).figures(folds, main.fitted.panel)
        if study.cohort.has_reads
        else None,
        chosen={**main.fitted.chosen, **({"size": selector.size_} if selector.size == "auto" else {})},
    )


def _fitted_tables(main: Appraisal, performance: Performance, samples: pd.DataFrame) -> dict[str, pd.DataFrame]:
    study = main.experiment.study
    markers = Markers(study, main.fitted)
    biomarkers = markers.biomarkers(main.nested.folds, main.flags, performance.verdict == "supported")
    validations = {title: one for title, one in main.validations.items() if isinstance(one, Validation)}
    effects = [main.effects, *(one.effects.query("role == 'validation'") for one in validations.values())]
    external = [one.labelled.assign(cohort=title, role="validation") for title, one in validations.items()]
    if left_out := main.fits["cohorts"]:
        external.insert(
            0,
            HeldOut(study, left_out)
            .predictions()
            .drop(columns=["repeat", "fold", "batch", "subject"])
            .assign(role="left out"),
        )
    scored = pd.concat([pd.DataFrame(columns=EXTERNAL_COLUMNS), *external], ignore_index=True).infer_objects()
    return {
        "biomarkers": biomarkers,
        "frequencies": markers.frequencies().reset_index(),
        "predictions": main.nested.predictions(),
        "external_predictions": scored,
        "marker_values": pd.concat([samples, markers.values.reset_index(drop=True)], axis=1),
        "marker_effects": pooled_effects(pd.concat(effects)),
        "qpcr": markers.qpcr(biomarkers, performance.qpcr.references if performance.qpcr else []),
        "equation": manuscript.equation(main.fitted, study.outcome.labels),
    }


def _warnings(main: Appraisal, performance: Performance, biomarkers: pd.DataFrame) -> Iterator[str | None]:
    study = main.experiment.study
    yield from verdict.confounding_warnings(study.outcome, performance.confounding.variables)
    yield from verdict.qc_warnings(study)
    yield from verdict.cohort_warnings(study, performance.leave_one_cohort_out)
    for title, result in main.validations.items():
        yield None if isinstance(result, Validation) else f"Cohort {title!r} could not validate the panel. {result}"
    if study.cohorts is None:
        yield erasure_warning(main.experiment.settings, study.outcome.target, study.batches)
    if above_chance(main.nested.pairs):
        yield from verdict.panel_warnings(
            performance, study.outcome.measure, sum(not fold.panel for fold in main.nested.folds)
        )
    yield from verdict.marker_warnings(biomarkers)
