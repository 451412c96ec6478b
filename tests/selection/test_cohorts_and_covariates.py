from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import r2_score, roc_auc_score

from exmark import RobustSelector
from exmark.methods import SELECTORS
from exmark.selection.base import Problem
from exmark.selection.classifier import PanelClassifier
from exmark.selection.cohorts import local_features, support
from exmark.selection.signature import Signature


def several(seed, sizes=(50,) * 4, shares=(0.5,) * 4, local=2.0, features=500):
    """Columns 0 to 4 are modest markers in every cohort. From column 10 on, each cohort has ten of its own."""
    rng, cohorts = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    y = np.concatenate([np.arange(size) < share * size for size, share in zip(sizes, shares, strict=True)]).astype(int)
    X = rng.normal(size=(len(y), features)) + rng.normal(size=(len(y), 3)) @ rng.normal(0, 0.3, (3, features))
    X[:, :5] += 0.9 * y[:, None]
    X += local * y[:, None] * (np.arange(features) // 10 == cohorts[:, None] + 1)
    X -= pd.DataFrame(X).groupby(cohorts).transform("mean").to_numpy()
    return X / X.std(axis=0), y, np.array(list("abcde"))[cohorts]


@pytest.mark.parametrize("name", ["distilled", "wilcoxon", "logistic"])
@pytest.mark.parametrize(
    "design", [{}, {"shares": (0.25, 0.5, 0.5, 0.75)}, {"sizes": (300, 40, 40, 40)}], ids=["even", "mixes", "one large"]
)
def test_modest_shared_markers_beat_strong_local_ones(name, design):
    panels = []
    for seed in range(4):
        X, y, cohorts = several(seed, **design)
        panels.append(RobustSelector(name, resamples=20).fit(X, y, cohorts=cohorts).panel_)
    assert min((panel < 5).sum() for panel in panels) >= 4
    local = [((panel >= 10) & (panel < 50)).sum() for panel in panels]
    assert np.mean(local) <= 1  # of 40: chance lends one the support of a second cohort


def with_an_axis(seed, links, markers):
    """Columns 100 on share an axis, whose link to the class in each cohort is `links`. The first five do not."""
    rng, cohorts, y = np.random.default_rng(seed), np.repeat(np.arange(len(links)), 60), np.arange(60 * len(links)) % 2
    X = rng.normal(size=(len(y), 300))
    X[:, 100:] += np.outer(rng.normal(size=len(y)) + np.array(links)[cohorts] * y, rng.uniform(0.5, 1.5, 200))
    X[:, :5] += markers * y[:, None]
    return X / X.std(axis=0), y, cohorts


@pytest.mark.parametrize("seed", range(3))
def test_a_disease_that_makes_the_main_axis_is_found(seed):
    X, y, cohorts = with_an_axis(seed, (2, 1.5, 2), markers=0)
    assert np.mean(RobustSelector(resamples=20).fit(X, y, cohorts=cohorts).panel_ >= 100) >= 0.9


@pytest.mark.parametrize("seed", range(3))
def test_an_axis_that_the_cohorts_disagree_on_gives_way_to_weaker_markers(seed):
    X, y, cohorts = with_an_axis(seed, (4, 0.5, -0.5), markers=0.9)
    assert (RobustSelector(resamples=20).fit(X, y, cohorts=cohorts).panel_[:5] < 5).sum() >= 3
    assert (RobustSelector(resamples=20).fit(X, y).panel_ >= 100).any()


def support_in(problem):
    return support(problem, problem.adjusted(problem.bounded), problem.adjusted(problem.targets))


def test_a_large_cohort_that_did_not_measure_a_marker_is_no_evidence_against_it():
    X, y, cohorts = several(0, (600, 60, 60), (0.5,) * 3, local=0, features=50)
    X[:, 0] += 2 * (y - 0.5)
    X[cohorts == "a", 0] = 0
    problem = Problem(X, y, cohorts=np.unique(cohorts, return_inverse=True)[1])
    assert not local_features(problem)[0]
    assert support_in(problem)[0] > 0.95
    X[cohorts == "a", 0] = np.random.default_rng(0).normal(size=600)
    assert local_features(replace(problem, X=X))[0]
    assert support_in(replace(problem, X=X))[0] < 0.2


@pytest.mark.parametrize(
    ("effects", "share"),
    [((1, 1, 1), 1), ((-1, -1), 1), ((1, 3), 0.25), ((2, 0, 0), 0), ((2, -1), 0), ((1, 1, 4), 0.25)],
)
def test_a_cohort_counts_only_as_far_as_the_others_bear_it_out(effects, share):
    cohorts, y = np.repeat(np.arange(len(effects)), 10), np.arange(10 * len(effects)) % 2
    problem = Problem((np.array(effects)[cohorts] * y + 1e-4 * np.arange(len(y)))[:, None], y, cohorts=cohorts)
    found = support(problem, problem.adjusted(problem.X), problem.adjusted(problem.targets))
    assert found == pytest.approx([share], abs=0.01)


def with_own_axes(seed, cohorts=4):
    """In each cohort, another hundred features move together and follow the class. The first five are markers."""
    rng, labs, y = np.random.default_rng(seed), np.repeat(np.arange(cohorts), 60), np.arange(60 * cohorts) % 2
    X = rng.normal(size=(len(y), 200 + 100 * cohorts))
    X += (rng.normal(size=len(y)) + 1.5 * y)[:, None] * (np.arange(X.shape[1]) // 100 == labs[:, None] + 2)
    X[:, :5] += y[:, None]
    return X - pd.DataFrame(X).groupby(labs).transform("mean").to_numpy(), y, labs


@pytest.mark.parametrize("seed", range(3))
def test_the_signature_leaves_each_labs_handling_behind(seed):
    X, y, labs = with_own_axes(seed)
    aware, pooled = (Signature().fit(X[60:], y[60:], cohorts=given) for given in (labs[60:], None))
    aucs = [roc_auc_score(y[:60], model.predict_proba(X[:60])[:, 1]) for model in (aware, pooled)]
    assert aucs[0] > max(0.85, aucs[1] + 0.03)


@pytest.mark.parametrize("cohorts", [2, 5])
def test_the_signature_of_several_cohorts_is_unsure_on_noise(cohorts):
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    for _ in range(5):
        model = Signature().fit(rng.normal(size=(200, 1000)), y, cohorts=np.arange(200) * cohorts // 200)
        assert model.predict_proba(rng.normal(size=(200, 1000)))[:, 1].std() < 0.1


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_the_signature_of_several_cohorts_predicts_a_number_on_its_own_scale(unit):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 200))
    y = unit * (50 + X[:, :5].sum(axis=1) + rng.normal(size=400))
    model = Signature().fit(X[:300], y[:300], cohorts=np.arange(300) % 3)
    predicted = model.predict(X[300:])
    assert r2_score(y[300:], predicted) > 0.6
    assert np.polyfit(predicted, y[300:], 1)[0] == pytest.approx(1, abs=0.25)


def test_three_classes_are_told_apart_though_a_cohort_lacks_one():
    rng, cohorts = np.random.default_rng(0), np.repeat(np.arange(4), 60)
    y = np.arange(240) % np.where(cohorts == 1, 2, 3)
    X = rng.normal(size=(240, 300)) + 1.5 * (np.arange(300) // 3 == y[:, None])
    X -= pd.DataFrame(X).groupby(cohorts).transform("mean").to_numpy()
    assert (RobustSelector(size=9, resamples=20).fit(X[60:], y[60:], cohorts=cohorts[60:]).panel_ < 9).sum() >= 8
    assert np.mean(Signature().fit(X[60:], y[60:], cohorts=cohorts[60:]).predict(X[:60]) == y[:60]) > 0.8


@pytest.mark.parametrize("cohorts", [[0] * 59 + [1], [0, 1] * 30, list(range(60))], ids=["lone", "classes", "all lone"])
def test_cohorts_that_compare_nothing_still_give_probabilities(cohorts):
    X, y = np.random.default_rng(0).normal(size=(60, 40)), np.arange(60) % 2
    assert np.isfinite(Signature().fit(X, y, cohorts=cohorts).predict_proba(X)).all()
    assert len(RobustSelector(resamples=5).fit(X, y, cohorts=cohorts).panel_) <= 10


def test_one_cohort_is_no_cohort(planted):
    X, y = planted(effect=1.0)
    for model in (RobustSelector(), PanelClassifier(), Signature()):
        plain, named = clone(model).fit(X, y), clone(model).fit(X, y, cohorts=["only"] * 60)
        assert all(np.array_equal(getattr(plain, name), getattr(named, name)) for name in model.stored)


def test_a_cohort_of_one_class_gives_no_markers_of_itself(planted):
    X, y = planted(120, markers=3)
    cohorts = np.where(np.arange(120) < 80, np.arange(120) // 40, 2 + y)
    X[cohorts == 3, 10:30] += 5
    cohorts[0] = 4
    selector = RobustSelector(size="auto", annotate=True, decoys=True, resamples=20).fit(X, y, cohorts=cohorts)
    assert set(selector.panel_) <= {0, 1, 2}
    assert len(selector.panel_) >= 2


@pytest.mark.parametrize("model", [PanelClassifier(), Signature()], ids=str)
def test_uneven_class_mixes_do_not_flatten_the_scores(model):
    X, y, cohorts = several(0, (400, 400), (0.1, 0.9), local=0, features=5)
    chances = model.fit(X, y, cohorts=cohorts).predict_proba(X)[:, 1]
    pooled = clone(model).fit(X, y).predict_proba(X)[:, 1]
    assert chances.std() > 1.5 * pooled.std()
    assert roc_auc_score(y[:400], chances[:400]) > 0.8


def following_age(seed, features=300, samples=300):
    """Columns 0 to 2 add to age; 3 to 22 only follow it."""
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(samples, features)), np.arange(samples) % 2
    age = rng.normal(size=samples) + 1.5 * y
    X[:, :3] += 1.1 * y[:, None]
    X[:, 3:23] += 1.5 * age[:, None]
    return X / X.std(axis=0), y, 60 + 10 * age[:, None]


@pytest.mark.parametrize("seed", range(5))
def test_markers_add_to_age_and_do_not_stand_in_for_it(seed):
    X, y, age = following_age(seed)
    assert np.isin(RobustSelector().fit(X, y).panel_, range(3, 23)).sum() > 1
    panel = RobustSelector().fit(X, y, covariates=age).panel_
    assert {0, 1, 2} <= set(panel)
    assert np.isin(panel, range(3, 23)).sum() <= 1


@pytest.mark.parametrize("name", sorted(set(SELECTORS) - {"laplacian"}))
def test_every_selector_adjusts(name):
    X, y, age = following_age(0, features=25)
    X[:, :3] += y[:, None]
    assert RobustSelector(name, size=1, resamples=2, max_size=1).fit(X, y, covariates=age).panel_[0] < 3
