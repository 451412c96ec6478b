"""Nested AUC and stability of ten-marker panels, every method on the same splits.

python -m benchmarks.panel_quality [--tasks design|unseen|simulated] [--methods NAME ...] [--seeds N]

A method is one of BASELINES or any selector's name. The default selector was designed on the `design` tasks alone.
"""

import argparse
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from statistics import fmean

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline

from benchmarks.measure import DATA, print_table
from exmark.config.preprocessing import PreprocessingSettings
from exmark.config.selection import SelectionSettings
from exmark.evaluation.stability import nogueira
from exmark.preprocessing.scaling import Scaler
from exmark.preprocessing.steps import preprocessing_steps
from exmark.selection.classifier import PanelClassifier
from exmark.selection.scoring import roc_auc
from exmark.selection.splits import stratified_folds
from exmark.selection.steps import selection_steps
from exmark.selection.wilcoxon import Wilcoxon
from exmark.simulation.counts import simulate_counts

FOLDS, REPEATS, SIZE = 5, 3, 10


@dataclass(frozen=True)
class Task:
    name: str
    load: Callable[[int], tuple[pd.DataFrame, np.ndarray]]  # from a seed: counts, samples by features, and labels


@dataclass(frozen=True)
class Split:
    """Log values after filtering and TMM, both fitted on the training samples."""

    train: pd.DataFrame
    y: np.ndarray
    test: pd.DataFrame
    seed: int

    def scaled(self, scaling="zscore"):
        scaler = Scaler(scaling).fit(self.train)
        return scaler.transform(self.train), scaler.transform(self.test)


# From a split: the panel's features, and the test samples' scores.
Method = Callable[[Split], tuple[Sequence[str], np.ndarray]]


@dataclass
class Result:
    aucs: list[float] = field(default_factory=list)
    stabilities: list[float] = field(default_factory=list)
    sizes: list[int] = field(default_factory=list)
    cpu_seconds: list[float] = field(default_factory=list)

    @property
    def auc(self):
        return fmean(self.aucs)

    @property
    def stability(self):
        return fmean(self.stabilities)


def real(cohort, matrix, case, control="healthy"):
    def load(_seed):
        groups = pd.read_csv(DATA / "cohorts" / cohort / "samples.tsv", sep="\t", index_col="sample")["group"]
        groups = groups[groups.isin([case, control])]
        counts = pd.read_csv(DATA / "cohorts" / cohort / f"{matrix}.tsv.gz", sep="\t", index_col=0)
        return counts[groups.index].T.astype(float), (groups == case).to_numpy(int)

    return Task(f"{cohort}{'' if matrix == 'counts' else ' ' + matrix}, {case} / {control}", load)


def simulated(samples, features, markers, effect):
    def load(seed):
        cohort = simulate_counts(samples, features, markers=markers, effect=effect, batches=1, seed=seed)
        return cohort.counts.astype(float), (cohort.samples["group"] != "healthy").to_numpy(int)

    return Task(f"{samples} x {features}, {markers} markers of log2 fold change {effect}", load)


TASKS = (
    real("gse71008", "mirna", "CRC"),
    real("gse71008", "mirna_and_peaks", "CRC"),
    real("gse71008", "mirna_and_peaks", "prostate"),
    real("hcc", "counts", "HCC"),
    real("exorbase", "counts", "HCC"),
    real("exorbase", "counts", "PAAD"),
    real("lynch", "counts", "LS", "CTRL"),
    real("parkinson", "counts", "PD"),
)
UNSEEN = (
    real("gse71008", "mirna", "prostate"),
    real("gse71008", "mirna", "CRC", "prostate"),
    real("gse71008", "mirna_and_peaks", "CRC", "prostate"),
    real("exorbase", "counts", "CRC"),
    real("exorbase", "counts", "HCC", "PAAD"),
    real("exorbase", "counts", "HCC", "CRC"),
    real("lynch", "counts", "SRME", "CTRL"),
    real("lynch", "counts", "SRME", "LS"),
    real("sarcoma", "uniform", "PMFH", "MXF"),
    real("sarcoma", "uncontrolled", "PMFH", "MXF"),
)
SIMULATED = (
    simulated(40, 500, 6, 1.0),
    simulated(60, 2000, 3, 1.2),
    simulated(100, 1000, 10, 0.5),
    simulated(100, 1000, 60, 0.3),
    simulated(200, 500, 20, 0.3),
)


def configured(settings: SelectionSettings, split: Split):
    train, test = split.scaled(settings.usual_scaling)
    pipeline = Pipeline(selection_steps(settings, split.seed, final=False)).fit(train, split.y)
    return train.columns[pipeline["select"].panel_], pipeline.predict_proba(test)[:, 1]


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


def all_features(split: Split):
    train, test = (frame.to_numpy() for frame in split.scaled())
    return split.train.columns, LogisticRegression(C=0.1).fit(train, split.y).decision_function(test)


BASELINES: dict[str, SelectionSettings | Method] = {
    "default": SelectionSettings(),
    "exseek": SelectionSettings(preset="exseek"),
    "glmnet": partial(refitted, glmnet_panel),
    "wilcoxon_filter": partial(refitted, lambda X, y: Wilcoxon(SIZE).fit(X, y).panel_),
    "all_features": all_features,
}


def splits(counts: pd.DataFrame, y: np.ndarray, seed: int) -> Iterator[tuple[Split, np.ndarray]]:
    settings, classes = PreprocessingSettings(batch_removal="none"), dict.fromkeys(counts.columns, "")
    for repeat in range(REPEATS):
        for train, test in stratified_folds(y, None, FOLDS, seed * REPEATS + repeat):
            steps = Pipeline(preprocessing_steps(settings, classes)[:-1])
            logs = steps.fit_transform(counts.iloc[train], y[train])
            yield Split(logs, y[train], steps.transform(counts.iloc[test]), seed), y[test]


def compare(
    tasks: Sequence[Task], methods: Mapping[str, SelectionSettings | Method], seeds: Sequence[int] = (0, 1, 2)
) -> Iterator[tuple[Task, dict[str, Result]]]:
    """Each seed is one nested evaluation: its stability is over that seed's 15 panels."""
    for task in tasks:
        results = {name: Result() for name in methods}
        for seed in seeds:
            counts, y = task.load(seed)
            panels = {name: [] for name in methods}
            for split, truth in splits(counts, y, seed):
                for name, method in methods.items():
                    start = time.process_time()
                    panel, scores = method(split) if callable(method) else configured(method, split)
                    results[name].cpu_seconds.append(time.process_time() - start)
                    results[name].aucs.append(roc_auc(scores[None, None], truth)[0])
                    results[name].sizes.append(len(panel))
                    panels[name].append(list(panel))
            for name, result in results.items():
                result.stabilities.append(nogueira(panels[name], counts.shape[1]) or 0.0)
        yield task, results


def _rows(tasks, methods, seeds):
    def cell(results):
        auc, stability = fmean(result.auc for result in results), fmean(result.stability for result in results)
        return f"{auc:.3f}" if max(results[0].sizes) > 10 * SIZE else f"{auc:.3f} ({stability:.2f})"

    done = []
    for task, results in compare(tasks, methods, seeds):
        done.append(results)
        yield [task.name, *(cell([result]) for result in results.values())]
    yield ["**Mean AUC (stability)**", *(cell([results[name] for results in done]) for name in methods)]
    yield ["Mean panel size", *(fmean(fmean(results[name].sizes) for results in done) for name in methods)]


def main():
    groups = {"design": TASKS, "unseen": UNSEEN, "simulated": SIMULATED}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tasks", choices=groups, default="design")
    parser.add_argument("--methods", nargs="+", default=list(BASELINES), help="glmnet needs R's glmnet and rpy2")
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    methods = {name: BASELINES.get(name) or SelectionSettings(selectors=name) for name in args.methods}
    print_table(["Task", *methods], _rows(groups[args.tasks], methods, range(args.seeds)))


if __name__ == "__main__":
    main()
