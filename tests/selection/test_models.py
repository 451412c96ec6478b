"""The tuned models and the filters, against scikit-learn and SciPy."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import RFE
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import LinearSVC

from exmark.methods import SELECTORS, build
from exmark.selection.base import Problem, Resample, top
from exmark.selection.methods.forest import RandomForest
from exmark.selection.methods.ridge import LinearSvm, Logistic
from exmark.selection.methods.sparse import ElasticNet
from exmark.selection.methods.wilcoxon import Wilcoxon
from exmark.selection.splits import draw_resamples, stratified_folds

SHAPES = [(40, 300), (60, 40), (150, 8)]  # wide, square and tall; the last is solved without the Gram matrix


def converged_logistic(C=1.0):
    return LogisticRegression(C=C, solver="newton-cholesky", tol=1e-15, max_iter=1000)


def converged_svm(C=1.0):
    return LinearSVC(C=C, dual=False, tol=1e-13, max_iter=1000)


def first_best(results):
    """GridSearchCV itself lets rounding error decide between equal scores."""
    return int(results["mean_test_score"].round(12).argmax())


def path_of(ranker, X, y):
    return ranker.path(Problem(X, y), ranker.grid_values)


def assert_close(ours, theirs, share):
    np.testing.assert_allclose(ours, theirs, atol=share * np.abs(theirs).max(), rtol=0)


@pytest.mark.parametrize("scheme", ["jackknife", "bootstrap"])
@pytest.mark.parametrize("shape", SHAPES)
def test_logistic_weights_are_scikit_learns_at_every_cost(planted, shape, scheme):
    X, y = planted(*shape, effect=1.0)
    rows, path = draw_resamples(y, None, 1, 0, scheme)[0].rows, path_of(Logistic(), X + 1, y)
    cold = [path.weights(rows, at) for at in range(len(path.costs))]
    decisions = path.decisions(rows, np.arange(len(y)), 0)
    for at, cost in enumerate(path.costs):
        model = converged_logistic(cost).fit(X[rows] + 1, y[rows])
        for weights, intercept in (cold[at], path.weights(rows, at)):
            assert_close(weights, model.coef_, 1e-6)
            assert intercept == pytest.approx(model.intercept_, abs=1e-5)
        assert_close(decisions[at, 0], model.decision_function(X + 1), 1e-3)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("scheme", ["jackknife", "bootstrap"])
@pytest.mark.parametrize("shape", SHAPES)
def test_svm_is_at_its_optimum_at_every_cost(planted, shape, scheme):
    X, y = planted(*shape, effect=1.0)
    rows, path = draw_resamples(y, None, 1, 0, scheme)[0].rows, path_of(LinearSvm(), X, y)
    signed = np.column_stack([X, np.ones(len(y))])[rows] * (2 * y[rows, None] - 1)
    for at, cost in enumerate(path.costs):
        ours = np.append(*path.weights(rows, at)) / 2
        model = converged_svm(cost).fit(X[rows], y[rows])
        theirs = np.append(model.coef_, model.intercept_)
        objectives = [w @ w / 2 + cost * (np.maximum(1 - signed @ w, 0) ** 2).sum() for w in (ours, theirs)]
        assert objectives[0] <= objectives[1] * (1 + 1e-8)
        if cost <= 1:  # beyond that, liblinear stops short of the optimum
            assert_close(ours, theirs, 1e-5)


@pytest.mark.parametrize("scoring", ["accuracy", "roc_auc", "neg_log_loss"])
def test_rankings_are_those_of_grid_search(planted, scoring):
    X, y = planted(60, 80, effect=0.9)
    X[:, 2:40] += np.random.default_rng(1).normal(size=(60, 1))  # so that the cost changes the ranking
    ranker, resamples = Logistic(scoring=scoring), draw_resamples(y, None, 3, 0)
    for resample, ours in zip(resamples, ranker.rank_resamples(Problem(X, y), resamples), strict=True):
        folds = stratified_folds(y[resample.rows], None, 3, resample.seed)
        search = GridSearchCV(converged_logistic(), {"C": ranker.grid}, scoring=scoring, cv=folds, refit=first_best)
        search.fit(X[resample.rows], y[resample.rows])
        assert ours.tolist() == top(np.abs(search.best_estimator_.coef_[0]), 10).tolist()


def test_three_classes_go_one_against_the_rest(planted):
    X, y = planted(classes=3, features=50)
    models = OneVsRestClassifier(converged_logistic(0.1)).fit(X, y).estimators_
    weights, _ = path_of(Logistic(grid=0.1), X, y).weights(np.arange(len(y)), 0)
    assert_close(weights, np.vstack([model.coef_ for model in models]), 1e-6)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(("ranker", "model"), [(Logistic, converged_logistic), (LinearSvm, converged_svm)])
def test_elimination_is_scikit_learns(planted, ranker, model):
    X, y = planted(30, 60, effect=0.5)
    ours = ranker(size=8, grid=1.0, eliminate=0.01).fit(X, y).get_support()
    assert (ours == RFE(model(), n_features_to_select=8).fit(X, y).get_support()).all()
    assert (ours != ranker(size=8, grid=1.0).fit(X, y).get_support()).any()


def test_inner_folds_never_divide_a_subject_or_a_bootstrap_copy(planted):
    X, y = planted()
    for subjects in (None, np.arange(60) // 4):
        resample = draw_resamples(y, subjects, 1, 0, "bootstrap")[0]
        names = np.arange(60) if subjects is None else subjects
        folds = Logistic().inner_folds(Problem(X, y, subjects), resample)
        assert len(folds) == 3
        assert not any(set(names[train]) & set(names[test]) for train, test in folds)


@pytest.mark.parametrize("l1_ratio", [1.0, 0.5])
@pytest.mark.parametrize("shape", [(40, 120), (150, 8)])
def test_sparse_weights_are_scikit_learns(planted, shape, l1_ratio):
    X, y = planted(*shape, effect=1.0)
    rows, path = np.arange(3, len(y)), path_of(ElasticNet(grid=(0.2, 1), l1_ratio=l1_ratio), X, y)
    for at, cost in enumerate(path.costs):
        model = LogisticRegression(C=cost, l1_ratio=l1_ratio, solver="saga", tol=1e-8, max_iter=50_000, random_state=0)
        model.fit(X[rows], y[rows])
        weights, intercept = path.weights(rows, at)
        assert_close(weights, model.coef_, 1e-3)
        assert intercept == pytest.approx(model.intercept_, abs=1e-3)
        assert_close(path.decisions(rows, np.arange(3), 0)[at, 0], model.decision_function(X[:3]), 0.05)


@pytest.mark.parametrize("classes", [2, 3])
def test_forest_agrees_with_scikit_learn_at_each_depth(planted, classes):
    X, y = planted(120, 16, effect=1.3, classes=classes)
    X[:, 1] = X[:, 1].round()  # ties
    train, test = np.arange(90), np.arange(90, 120)
    path = path_of(RandomForest(grid=(1, 5), trees=5000), X, y)
    chances = expit(path.decisions(train, test, 0))
    for at, depth in enumerate((1, 5)):
        model = RandomForestClassifier(800, max_depth=depth, random_state=0).fit(X[train], y[train])
        assert np.abs(chances[at].T - model.predict_proba(X[test])[:, int(classes == 2) :]).mean() < 0.015
        np.testing.assert_allclose(path.importances(train, at, 0), model.feature_importances_, atol=0.05)


@pytest.mark.parametrize("classes", [2, 3])
def test_filters_order_features_as_scipys_tests(planted, classes):
    X, y = planted(40, 30, effect=0.8, classes=classes)
    X = np.maximum(X, -0.3)
    resamples = draw_resamples(y, None, 3, 0, "bootstrap")
    rank_scores = Wilcoxon().score_resamples(Problem(X, y), resamples)
    by_t = build(SELECTORS, "ttest").rank_resamples(Problem(X, y), resamples)
    for resample, scores, ranking in zip(resamples, rank_scores, by_t, strict=True):
        groups = [X[resample.rows][y[resample.rows] == label] for label in range(classes)]
        np.testing.assert_allclose(scores * (len(resample.rows) - 1), stats.kruskal(*groups).statistic, atol=1e-9)
        assert ranking.tolist() == top(stats.f_oneway(*groups).statistic, 10).tolist()


def test_rank_test_of_a_continuous_outcome_is_spearmans(planted):
    X, _ = planted(30, 6)
    y, rows = (X[:, 0] + X[:, 1]).round(1), np.array([*range(25), 3, 3])
    scores = next(Wilcoxon().score_resamples(Problem(X, y), [Resample(rows, 0)]))
    np.testing.assert_allclose(scores, stats.spearmanr(X[rows], y[rows]).statistic[-1, :-1] ** 2)
