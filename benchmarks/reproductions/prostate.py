"""L2-AROM with and without transfer between the Singh and Welsh prostate sets."""

import numpy as np
import pandas as pd
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks.measure import DATA, print_table
from exmark.evaluation.stability import kuncheva
from exmark.selection.base import Problem, RelatedTask
from exmark.selection.methods.arom import Arom, transferred_features

SIZES = (5, 10, 20, 50, 100, 500)
FAVOURED = 50


def cohorts() -> dict[str, Problem]:
    """Both sets on their shared probes, each sample scaled to median 0 and standard deviation 1 as in the paper."""
    tables = {
        name: pd.read_csv(DATA / f"methods/prostate_{name.lower()}.tsv.gz", sep="\t", index_col=0)
        for name in ("Singh", "Welsh")
    }
    probes = tables["Singh"].columns.intersection(tables["Welsh"].columns).drop("group")
    problems = {}
    for name, table in tables.items():
        X = table[probes].to_numpy(float)
        X = (X - np.median(X, axis=1, keepdims=True)) / X.std(axis=1, keepdims=True)
        problems[name] = Problem(np.ascontiguousarray(X), (table["group"] == "tumour").to_numpy(int))
    return problems


def experiment(target: Problem, source: Problem, prior: str, update: str, splits: int) -> list[str]:
    """Balanced classification rate and Kuncheva's index at each size. A random prior is redrawn for each split."""
    rng, features = np.random.default_rng(0), target.X.shape[1]
    transferred = transferred_features([RelatedTask(source.X, source.y)], FAVOURED)
    rankings, rates = [], []
    for train, test in StratifiedShuffleSplit(splits, test_size=0.1, random_state=0).split(target.X, target.y):
        X, y = StandardScaler().fit(target.X[train]).transform(target.X), target.y
        favoured = {"none": None, "transferred": transferred, "random": rng.choice(features, FAVOURED, replace=False)}
        ranking = Arom(size=max(SIZES), prior=favoured[prior], update=update).rank(Problem(X[train], y[train]), 0)
        rankings.append(ranking)
        for signature in (X[:, ranking[:size]] for size in SIZES):
            calls = SVC(kernel="linear").fit(signature[train], y[train]).predict(signature[test])
            rates.append(balanced_accuracy_score(y[test], calls))
    return [
        f"{rate:.2f} / {kuncheva([ranking[:size].tolist() for ranking in rankings], features):.2f}"
        for size, rate in zip(SIZES, np.reshape(rates, (splits, -1)).mean(axis=0), strict=True)
    ]


def main(splits: int = 200) -> None:
    data = cohorts()
    arms = [("none", "once"), *((p, update) for p in ("transferred", "random") for update in ("once", "every_round"))]
    print(f"\nBalanced classification rate / Kuncheva stability by signature size, over {splits} splits of 90/10.")
    print_table(
        ["Target", "Prior", "Update", *map(str, SIZES)],
        (
            [target, prior, update * (prior != "none"), *experiment(data[target], data[source], prior, update, splits)]
            for target, source in (("Singh", "Welsh"), ("Welsh", "Singh"))
            for prior, update in arms
        ),
    )
