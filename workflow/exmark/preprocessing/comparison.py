"""The tables that compare every normaliser and batch remover on a whole cohort. No model is fitted from them."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from exmark.cohort.cohort import Cohort
from exmark.cohort.tables.results import read_result
from exmark.cohort.tables.sheet import Sample
from exmark.errors import UserError
from exmark.methods import BATCH_REMOVERS, NORMALIZERS
from exmark.preprocessing.base import Floats
from exmark.preprocessing.design import design_matrix
from exmark.preprocessing.scores import first_components, relative_log_expression
from exmark.preprocessing.settings import PreprocessingSettings
from exmark.preprocessing.steps import filter_step
from exmark.preprocessing.trials import Bench, Trial
from exmark.section import Method

logger = logging.getLogger(__name__)

PAIR = ["normalization", "batch_removal"]
SCORES = [*PAIR, "uca", "mknn", "rle_spread", "batch_variance", "score", "chosen", "note"]
PCA = ["sample", *PAIR, "stage", "pc1", "pc2", "pc1_variance", "pc2_variance"]
RLE = ["sample", "stage", "lower", "median", "upper"]


@dataclass(frozen=True)
class Comparison:
    scores: pd.DataFrame
    pca: pd.DataFrame
    rle: pd.DataFrame


def passing(samples: Sequence[Mapping[str, Any]], qc_table: Path) -> list[Sample]:
    """Of samples given as plain values, those that QC did not exclude."""
    qc = read_result(qc_table)
    excluded = set(qc["sample"][qc["verdict"] == "exclude"])
    return [Sample(**sample) for sample in samples if sample["name"] not in excluded]


def cohort_bench(cohort: Cohort, samples: Sequence[Sample], settings: PreprocessingSettings, seed: int) -> Bench:
    """The samples' filtered counts, with their groups as classes."""
    if not samples or not cohort.counts.shape[1]:
        raise UserError("No sample with counts passed QC.")
    classes = dict(zip(cohort.features.index, cohort.features["class"], strict=True))
    return Bench(
        filter_step(settings, classes).fit_transform(cohort.counts.loc[[sample.name for sample in samples]]),
        np.array([sample.group for sample in samples], dtype=str),
        np.array([sample.batch for sample in samples], dtype=str),
        design_matrix(samples, settings.batch_covariates),
        settings,
        classes,
        seed,
    )


def compare_methods(
    cohort: Cohort, samples: Sequence[Sample], settings: PreprocessingSettings, seed: int = 0, everything: bool = True
) -> Comparison:
    """Whatever cannot run on this cohort gets a row with the reason."""
    try:
        bench = cohort_bench(cohort, samples, settings, seed)
    except UserError as error:
        pair = settings.normalization, settings.batch_removal
        return _tables([Trial(pair[0].method, pair[1].method, note=str(error))], pair, [], [])
    normalizers, removers = bench.candidates()
    if everything:
        removers = _all(BATCH_REMOVERS, settings.batch_removal)
        if not settings.already_normalized:
            normalizers = _all(NORMALIZERS, settings.normalization)
    logger.info("Scoring %d normalisers with %d batch removers", len(normalizers), len(removers))
    trials = list(bench.trials(normalizers, removers))
    chosen = bench.best(trials)

    rows, columns = np.arange(len(samples)), bench.scored_columns()
    plain = Method(method="none" if settings.already_normalized else "cpm"), Method(method="none")
    pca, rle = [], []
    for stage, (normalizer, remover) in {"before": plain, "after": chosen}.items():
        try:
            values: Floats = bench.corrected(bench.logs(normalizer, rows, columns), remover, rows)
        except UserError:
            continue  # its trial says why
        components, shares = first_components(values)
        for sample, point, quartiles in zip(samples, components, relative_log_expression(values), strict=True):
            pca.append([sample.name, normalizer.method, remover.method, stage, *point, *shares])
            rle.append([sample.name, stage, *quartiles])
    return _tables(trials, chosen, pca, rle)


def _all(table: Mapping[str, str], configured: Method) -> list[Method]:
    return [configured if name == configured.method else Method(method=name) for name in table]


def _tables(
    trials: Sequence[Trial], chosen: tuple[Method, Method], pca: list[list[object]], rle: list[list[object]]
) -> Comparison:
    names = chosen[0].method, chosen[1].method
    scores = [
        asdict(trial) | {"score": trial.score, "chosen": (trial.normalization, trial.batch_removal) == names}
        for trial in trials
    ]
    return Comparison(
        pd.DataFrame(scores)[SCORES].round(6), pd.DataFrame(pca, columns=PCA), pd.DataFrame(rle, columns=RLE)
    )
