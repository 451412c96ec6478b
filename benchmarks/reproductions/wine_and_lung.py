"""PCA, mRMR and ReliefF on the red wine and lung cancer risk tables."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks.measure import DATA, print_table
from exmark.evaluation.components import PrincipalComponents
from exmark.selection.base import Floats, Problem, encode_target
from exmark.selection.methods.mrmr import Mrmr
from exmark.selection.methods.relief import ReliefF

SIZES = (1, 2, 3, 5, 8, 11)
FOLDS = 5
REPEATS = 3


def tables() -> Iterator[tuple[str, Problem]]:
    """Identical rows count as one subject."""
    wine = pd.read_csv(DATA / "methods/winequality-red.csv", sep=";")
    lung = pd.read_csv(DATA / "methods/lung_cancer_risk.csv").drop(columns=["index", "Patient Id"])
    for name, y, table in (("Wine", wine.pop("quality") >= 6, wine), ("Lung", lung.pop("Level"), lung)):
        X = table.to_numpy(float)
        yield name, Problem(X, encode_target(y.to_numpy()), np.unique(X, axis=0, return_inverse=True)[1])


def reduced(method: str, train: Problem, X: Floats) -> Floats:
    """`X` as components or features, in the order learnt from `train`."""
    if method == "PCA":
        return PrincipalComponents(max(SIZES)).fit(train.X).transform(X)
    return X[:, {"mRMR": Mrmr, "ReliefF": ReliefF}[method](size=max(SIZES)).rank(train, 0)]


def accuracies(problem: Problem, method: str, grouped: bool) -> Floats:
    scores, y, groups = [], problem.y, problem.subjects if grouped else None
    for seed in range(REPEATS):
        splitter = (StratifiedGroupKFold if grouped else StratifiedKFold)(FOLDS, shuffle=True, random_state=seed)
        for train, test in splitter.split(problem.X, y, groups):
            scaled = Problem(StandardScaler().fit(problem.X[train]).transform(problem.X), y, problem.subjects)
            X = reduced(method, scaled.subset(train), scaled.X)
            scores.append([SVC().fit(X[train, :size], y[train]).score(X[test, :size], y[test]) for size in SIZES])
    return np.mean(scores, axis=0)


def main() -> None:
    print(f"\nAccuracy of a radial support vector machine by number of features, {FOLDS} folds x {REPEATS}.")
    print_table(
        ["Table", "Method", "Duplicate rows", *map(str, SIZES)],
        (
            [name, method, "on one side" if grouped else "split at random"]
            + [f"{accuracy:.3f}" for accuracy in accuracies(problem, method, grouped)]
            for name, problem in tables()
            for method, grouped in (("PCA", True), ("mRMR", True), ("ReliefF", True), ("ReliefF", False))
        ),
    )
