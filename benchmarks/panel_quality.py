"""Nested AUC and stability of ten-marker panels, every method on the same splits.

python -m benchmarks.panel_quality [--tasks GROUP ...] [--methods NAME ...] [--seeds N]
python -m benchmarks.panel_quality --decoys

A method is one of METHODS_COMPARED, `exseek` or any selector's name.
"""

import argparse
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from statistics import fmean, stdev

import numpy as np
import pandas as pd

from benchmarks.measure import DATA, print_table
from exmark.cohort.contrast import Contrast
from exmark.cohort.sources import cohort_of
from exmark.cohort.study import Study
from exmark.cohort.tables.matrix import Matrix
from exmark.cohort.tables.sheet import Sample, Sheet
from exmark.evaluation.stability import nogueira
from exmark.model.pipeline import Fitted, preprocess, select
from exmark.model.settings import ModelSettings
from exmark.selection.classifier import PanelClassifier
from exmark.selection.methods.wilcoxon import Wilcoxon
from exmark.selection.scoring import roc_auc
from exmark.selection.settings import SelectionSettings
from exmark.selection.signature import Signature
from exmark.selection.splits import stratified_folds
from exmark.simulation.counts import simulate_counts
from exmark.simulation.design import CASE, CONTROL

FOLDS, REPEATS, SIZE = 5, 2, 10


@dataclass(frozen=True)
class Task:
    name: str
    load: Callable[[int], Study]  # from a seed
    planted: Callable[[int], pd.Index] | None = None


@dataclass(frozen=True)
class Split:
    train: Study
    test: Study
    seed: int
    _by_scaling: dict[str, Fitted] = field(default_factory=dict)

    @property
    def y(self):
        return self.train.outcome.target

    def preprocessed(self, scaling: str) -> Fitted:
        if scaling not in self._by_scaling:
            self._by_scaling[scaling] = preprocess(self.train, ModelSettings(scaling=scaling))
        return self._by_scaling[scaling]

    def scaled(self):
        fitted = self.preprocessed("zscore")
        return fitted.values, fitted.pipeline.transform(self.test.counts)


# From a split: the panel's features, and the test samples' scores.
Method = Callable[[Split], tuple[Sequence[str], np.ndarray]]


@dataclass
class Result:
    aucs: list[float] = field(default_factory=list)
    stabilities: list[float] = field(default_factory=list)
    sizes: list[int] = field(default_factory=list)
    false_markers: list[int] = field(default_factory=list)
    cpu_seconds: list[float] = field(default_factory=list)

    @property
    def auc(self):
        return fmean(self.aucs)

    @property
    def stability(self):
        return fmean(self.stabilities)


def study_of(counts: pd.DataFrame, sheet: pd.DataFrame, case: str, control: str) -> Study:
    """Every sample of the two groups, with its subject but not its batch."""
    subjects = sheet.get("subject", sheet.index)
    samples = [Sample(*one[:2], subject=one[2]) for one in zip(sheet.index, sheet["group"], subjects, strict=True)]
    cohort = cohort_of(Matrix(counts.loc[sheet.index].astype(float), pd.DataFrame(), []), Sheet(samples), "counts")
    return Study.of(cohort, Contrast(case=case, control=control))


def real(folder, case, control="healthy", matrix="counts"):
    def load(_seed):
        sheet = pd.read_csv(DATA / folder / "samples.tsv", sep="\t", index_col="sample", dtype=str)
        counts = pd.read_csv(DATA / folder / f"{matrix}.tsv.gz", sep="\t", index_col=0)
        return study_of(counts.T, sheet, case, control)

    return Task(f"{folder.split('/')[1]}{'' if matrix == 'counts' else ' ' + matrix}, {case} / {control}", load)


def simulated(samples, features, markers, effect):
    draw = partial(simulate_counts, samples, features, markers=markers, effect=effect, batches=1)

    def load(seed):
        cohort = draw(seed=seed)
        return study_of(cohort.counts, cohort.samples, CASE, CONTROL)

    name = f"{samples} x {features}, {markers} markers of log2 fold change {effect}"
    return Task(name, load, lambda seed: draw(seed=seed).markers.index)


TASKS = (
    real("cohorts/gse71008", "CRC", matrix="mirna"),
    real("cohorts/gse71008", "CRC", matrix="mirna_and_peaks"),
    real("cohorts/gse71008", "prostate", matrix="mirna_and_peaks"),
    real("cohorts/hcc", "HCC"),
    real("cohorts/exorbase", "HCC"),
    real("cohorts/exorbase", "PAAD"),
    real("cohorts/lynch", "LS", "CTRL"),
    real("cohorts/parkinson", "PD"),
)
# The wide benchmark's cohorts, in alphabetical order, were dealt in turn to these two parts.
DESIGN = (
    real("studies/ad_blood", "AD"),
    real("studies/cfrna_zhu", "HCC"),
    real("studies/gbm_plasma_ev", "GBM", "brain_metastasis"),
    real("studies/gbm_plasma_ev", "GBM"),
    real("studies/gbm_plasma_ev", "brain_metastasis"),
    real("studies/hiv_hcv_ev", "HIV_HCV", "HCV"),
    real("studies/neuro_csf_burgos", "AD"),
    real("studies/neuro_csf_burgos", "PD"),
    real("studies/ovarian_uterine_ev", "ovarian_cancer"),
    real("studies/pe_cfrna_validation2", "PE"),
    real("studies/t1d_ev", "T1D"),
)
HELD_OUT = (
    real("studies/cdh_amniotic_ev", "CDH"),
    real("studies/gastric_ev", "gastric_cancer"),
    real("studies/hd_csf_dong", "HD"),
    real("studies/liver_rejection_serum", "rejection", "stable"),
    real("studies/ovarian_residual_ev", "residual", "no_residual"),
    real("studies/pe_cfrna_discovery", "PE"),
    real("studies/stroke_ev", "stroke"),
)
SIMULATED = (
    simulated(40, 500, 6, 1.0),
    simulated(60, 2000, 3, 1.2),
    simulated(100, 1000, 10, 0.5),
    simulated(100, 1000, 60, 0.3),
    simulated(200, 500, 20, 0.3),
)
DECOY_COHORTS = ((60, 500, 0, 0), (100, 1000, 3, 1.5), (60, 500, 6, 1.0), (100, 1000, 10, 0.6), (100, 1000, 30, 1.5))


def configured(settings: SelectionSettings, split: Split):
    fitted = select(split.preprocessed(settings.usual_scaling), ModelSettings(selection=settings, seed=split.seed))
    return fitted.panel, fitted.pipeline.scores(split.test.counts)


def refitted(choose, split: Split):
    """A panel from one fit to all training samples, with the default's classifier."""
    train, test = split.scaled()
    panel = train.columns[choose(train.to_numpy(), split.y)]
    return panel, PanelClassifier().fit(train[panel], split.y).predict_proba(test[panel])[:, 1]


def glmnet_panel(X, y):
    """The features of the last model on R glmnet's lasso path that has at most ten."""
    from rpy2 import robjects

    last = robjects.r(
        """function(x, y, size) {
            fit <- suppressWarnings(glmnet::glmnet(matrix(x, length(y)), y, "binomial", dfmax = size))
            which(fit$beta[, max(which(fit$df <= size))] != 0)
        }"""
    )
    values = robjects.FloatVector.from_memoryview(memoryview(X.ravel(order="F")))
    return np.array(last(values, robjects.IntVector(y.tolist()), SIZE), dtype=int) - 1


def signature(split: Split):
    train, test = split.scaled()
    return train.columns, Signature().fit(train, split.y, split.train.subjects).predict_proba(test)[:, 1]


METHODS_COMPARED: dict[str, SelectionSettings | Method] = {
    "default": SelectionSettings(),
    "glmnet": partial(refitted, glmnet_panel),
    "wilcoxon_filter": partial(refitted, lambda X, y: Wilcoxon(SIZE).fit(X, y).panel_),
    "signature": signature,
}


def splits(study: Study, seed: int) -> Iterator[Split]:
    for repeat in range(REPEATS):
        for train, test in stratified_folds(study.outcome.target, study.subjects, FOLDS, seed * REPEATS + repeat):
            yield Split(study.take(train), study.take(test), seed)


def compare(
    tasks: Sequence[Task], methods: Mapping[str, SelectionSettings | Method], seeds: Sequence[int] = (0, 1, 2)
) -> Iterator[tuple[Task, dict[str, Result]]]:
    """Each seed is one nested evaluation: its stability is over that seed's ten panels."""
    for task in tasks:
        results = {name: Result() for name in methods}
        for seed in seeds:
            study = task.load(seed)
            planted = task.planted(seed) if task.planted else None
            panels = {name: [] for name in methods}
            for split in splits(study, seed):
                for name, method in methods.items():
                    start = time.process_time()
                    panel, scores = method(split) if callable(method) else configured(method, split)
                    results[name].cpu_seconds.append(time.process_time() - start)
                    results[name].aucs.append(roc_auc(scores[None, None], split.test.outcome.target)[0])
                    results[name].sizes.append(len(panel))
                    if planted is not None:
                        results[name].false_markers.append(len(set(panel) - set(planted)))
                    panels[name].append(list(panel))
            for name, result in results.items():
                result.stabilities.append(nogueira(panels[name], study.counts.shape[1]) or 0.0)
        yield task, results


def _cell(results: Sequence[Result]) -> str:
    auc, stability = fmean(result.auc for result in results), fmean(result.stability for result in results)
    return f"{auc:.3f}" if max(results[0].sizes) > 10 * SIZE else f"{auc:.3f} ({stability:.2f})"


def _summary(title: str, done: Sequence[dict[str, Result]]) -> Iterator[list[str]]:
    """Standard errors are over tasks. That of a difference is the smaller, since methods share their splits."""

    def with_error(values: list[float], sign: str = "") -> str:
        return f"{fmean(values):{sign}.3f} ± {stdev(values) / len(values) ** 0.5:.3f}"

    first, *_ = names = list(done[0])
    by_method = [[results[name] for results in done] for name in names]
    yield [f"**{title}: mean AUC (stability)**", *map(_cell, by_method)]
    yield ["With its standard error", *(with_error([result.auc for result in results]) for results in by_method)]
    yield [f"Less `{first}`", "", *(with_error([r[name].auc - r[first].auc for r in done], "+") for name in names[1:])]
    yield ["Markers", *(f"{fmean(fmean(result.sizes) for result in results):,.1f}" for results in by_method)]
    if by_method[0][0].false_markers:
        shares = (sum(sum(r.false_markers) for r in rs) / sum(sum(r.sizes) for r in rs) for rs in by_method)
        yield ["Share of markers that were planted", *(f"{1 - share:.2f}" for share in shares)]


def _rows(groups, methods, seeds):
    everything = []
    for title, tasks in groups.items():
        for task, results in compare(tasks, methods, seeds):
            everything.append(results)
            yield [task.name, *(_cell([result]) for result in results.values())]
        yield from _summary(title, everything[-len(tasks) :])
    if len(groups) > 1:
        yield from _summary("all", everything)


def _decoy_rows(cohorts=20):
    for task, fdr in product((simulated(*design) for design in DECOY_COHORTS), ("auto", None)):
        figures, settings = [], ModelSettings(selection={"fdr": fdr})
        for seed in range(cohorts):
            fitted = select(preprocess(task.load(seed), settings), settings, final=True)
            true = pd.Index(fitted.panel).isin(task.planted(seed))
            expected = fitted.pipeline["select"].false_discovery_["expected_false"] if len(true) else 0
            figures.append([true.sum(), (~true).sum(), expected])
        yield [task.name, fdr or "null", *np.mean(figures, axis=0)]


def main():
    groups = {"design": DESIGN, "held_out": HELD_OUT, "earlier": TASKS, "simulated": SIMULATED}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tasks", nargs="+", choices=groups, default=["design", "held_out"])
    parser.add_argument("--methods", nargs="+", default=list(METHODS_COMPARED), help="glmnet needs R's glmnet and rpy2")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--decoys", action="store_true", help="check the decoys' estimates on simulations instead")
    args = parser.parse_args()
    if args.decoys:
        print_table(["Cohort", "fdr", "True markers", "False markers", "expected_false"], _decoy_rows())
        return
    named = {**METHODS_COMPARED, "exseek": SelectionSettings(preset="exseek")}
    methods = {name: named.get(name) or SelectionSettings(selectors=name) for name in args.methods}
    print_table(["Task", *methods], _rows({title: groups[title] for title in args.tasks}, methods, range(args.seeds)))


if __name__ == "__main__":
    main()
