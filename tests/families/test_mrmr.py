import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.feature_selection import f_classif
from sklearn.metrics import mutual_info_score

from exmark.selection.methods.mrmr import Mrmr


def correlated(samples=90, features=25):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(samples, 4)) @ rng.normal(size=(4, features)) + rng.normal(size=(samples, features))
    return X, X[:, 0] + 5 * rng.normal(size=samples)


def test_wisconsin_order():
    data = load_breast_cancer()
    assert ", ".join(data.feature_names[Mrmr(size=5).fit(data.data, data.target).panel_]) == (
        "worst concave points, worst perimeter, mean concave points, worst radius, mean perimeter"
    )


@pytest.mark.parametrize("limits", [[0], [-3, 3], None])
def test_fcq_equals_mrmr_selection(limits):
    mrmr = pytest.importorskip("mrmr")
    X, y = correlated()
    y, oracle = (y, mrmr.mrmr_regression) if limits is None else (np.digitize(y, limits), mrmr.mrmr_classif)
    expected = oracle(pd.DataFrame(X), pd.Series(y), K=10, n_jobs=1, show_progress=False)
    assert Mrmr().fit(X, y).panel_.tolist() == expected


@pytest.mark.parametrize("criterion", ["fcd", "mid", "miq"])
def test_other_criteria_follow_their_definitions(criterion):
    X, y = correlated(features=14)
    y = y > 0
    if criterion == "fcd":
        relevance, redundancy = f_classif(X, y)[0], np.abs(np.corrcoef(X.T))
    else:
        levels = np.digitize((X - X.mean(axis=0)) / X.std(axis=0), [-1, 1]).T
        relevance = np.array([mutual_info_score(a, y) for a in levels])
        redundancy = np.array([[mutual_info_score(a, b) for a in levels] for b in levels])
    chosen = [relevance.argmax()]
    for _ in range(9):
        merit = (np.divide if criterion == "miq" else np.subtract)(relevance, redundancy[chosen].mean(axis=0))
        merit[chosen] = -np.inf
        chosen.append(merit.argmax())
    assert Mrmr(criterion=criterion).fit(X, y).panel_.tolist() == chosen


def test_an_exact_copy_is_not_the_second_choice():
    X, y = correlated()
    X[:, 1] = X[:, 2] = y + X[:, 3] / 10
    assert len({1, 2} & set(Mrmr(size=2).fit(X, y).panel_)) == 1
