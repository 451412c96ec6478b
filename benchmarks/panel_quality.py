"""Nested AUC and stability of ten-marker panels, every method on the same splits.

python -m benchmarks.panel_quality [--tasks design|unseen|simulated] [--methods NAME ...] [--seeds N]
python -m benchmarks.panel_quality --decoys

A method is one of METHODS_COMPARED or any selector's name.
"""

import argparse
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from statistics import fmean

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline

from benchmarks.measure import DATA, print_table
from exmark import RobustSelector
from exmark.evaluation.stability import nogueira
from exmark.preprocessing.scaling import Scaler
from exmark.preprocessing.settings import PreprocessingSettings
from exmark.preprocessing.steps import preprocessing_steps
from exmark.selection.classifier import PanelClassifier
from exmark.selection.methods.wilcoxon import Wilcoxon
from exmark.selection.scoring import roc_auc
from exmark.selection.settings import SelectionSettings
from exmark.selection.splits import stratified_folds
from exmark.selection.steps import selection_steps
from exmark.simulation.counts import simulate_counts

FOLDS, REPEATS, SIZE = 5, 3, 10


@dataclass(frozen=True)
class Task:
    name: str
    load: Callable[[int], tuple[pd.DataFrame, np.ndarray]]  # from a seed: counts, samples by features, and labels
    planted: Callable[[int], pd.Index] | None = None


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
    false_markers: list[int] = field(default_factory=list)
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
    draw = partial(simulate_counts, samples, features, markers=markers, effect=effect, batches=1)

    def load(seed):
        cohort = draw(seed=seed)
        return cohort.counts.astype(float), (cohort.samples["group"] != "healthy").to_numpy(int)

    name = f"{samples} x {features}, {markers} markers of log2 fold change {effect}"
    return Task(name, load, lambda seed: draw(seed=seed).markers.index)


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
DECOY_COHORTS = ((60, 500, 0, 0), (100, 1000, 3, 1.5), (60, 500, 6, 1.0), (100, 1000, 10, 0.6), (100, 1000, 30, 1.5))


def configured(settings: SelectionSettings, split: Split, scaling=None):
    train, test = split.scaled(scaling or settings.usual_scaling)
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


METHODS_COMPARED: dict[str, SelectionSettings | Method] = {
    "default": SelectionSettings(),
    "default_without_fdr": SelectionSettings(fdr=None),
    "default_on_z_scores": partial(configured, SelectionSettings(), scaling="zscore"),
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
            planted = task.planted(seed) if task.planted else None
            panels = {name: [] for name in methods}
            for split, truth in splits(counts, y, seed):
                for name, method in methods.items():
                    start = time.process_time()
                    panel, scores = method(split) if callable(method) else configured(method, split)
                    results[name].cpu_seconds.append(time.process_time() - start)
                    results[name].aucs.append(roc_auc(scores[None, None], truth)[0])
                    results[name].sizes.append(len(panel))
                    if planted is not None:
                        results[name].false_markers.append(len(set(panel) - set(planted)))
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
    if tasks[0].planted:
        false = (sum(sum(results[name].false_markers) for results in done) for name in methods)
        listed = (sum(sum(results[name].sizes) for results in done) for name in methods)
        yield ["Share of listed markers that were planted", *(1 - f / n for f, n in zip(false, listed, strict=True))]


def _decoy_rows(cohorts=20):
    settings = PreprocessingSettings(scaling="pareto", batch_removal="none")
    for task, fdr in product((simulated(*design) for design in DECOY_COHORTS), ("auto", None)):
        figures = []
        for seed in range(cohorts):
            counts, y = task.load(seed)
            scaled = Pipeline(preprocessing_steps(settings, dict.fromkeys(counts.columns, ""))).fit_transform(counts)
            selector = RobustSelector(fdr=fdr, decoys=True).fit(scaled, y)
            true = scaled.columns[selector.panel_].isin(task.planted(seed))
            expected = selector.false_discovery_["expected_false"] if len(true) else 0
            figures.append([true.sum(), (~true).sum(), expected])
        yield [task.name, fdr or "null", *np.mean(figures, axis=0)]


def main():
    groups = {"design": TASKS, "unseen": UNSEEN, "simulated": SIMULATED}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tasks", choices=groups, default="design")
    parser.add_argument("--methods", nargs="+", default=list(METHODS_COMPARED), help="glmnet needs R's glmnet and rpy2")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--decoys", action="store_true", help="check the decoys' estimates on simulations instead")
    args = parser.parse_args()
    if args.decoys:
        print_table(["Cohort", "fdr", "True markers", "False markers", "expected_false"], _decoy_rows())
        return
    methods = {name: METHODS_COMPARED.get(name) or SelectionSettings(selectors=name) for name in args.methods}
    print_table(["Task", *methods], _rows(groups[args.tasks], methods, range(args.seeds)))


if __name__ == "__main__":
    main()
