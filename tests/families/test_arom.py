import numpy as np
import pytest
from sklearn.svm import SVC

from exmark.selection.base import Problem, RelatedTask, Resample
from exmark.selection.methods.arom import Arom, transferred_features
from exmark.selection.solvers.hinge import solve_hinge


def cohort(samples, seed, markers=range(5), effect=1.0):
    X, y = np.random.default_rng(seed).normal(size=(samples, 300)), np.arange(samples) % 2
    X[:, markers] += effect * y[:, None]
    return X, y


@pytest.mark.parametrize("features", [3, 300])
def test_the_solver_equals_libsvm(features):
    X, y = cohort(60, 0)
    X, costs, duals = X[:, :features], np.arange(60) % 3.0, np.zeros(60)
    solve_hinge(X @ X.T, 2.0 * y - 1, costs, duals)
    rows = np.repeat(np.arange(60), costs.astype(int))
    np.testing.assert_allclose(duals @ X, SVC(kernel="linear", tol=1e-8).fit(X[rows], y[rows]).coef_[0], atol=1e-4)


@pytest.mark.parametrize(("prior", "update"), [([], "once"), ([7, 8, 9], "once"), ([7, 8, 9], "every_round")])
def test_the_ranking_equals_plain_rescaling_with_libsvm(prior, update):
    X, y = cohort(50, 1)
    relevance = np.where(np.isin(np.arange(300), prior), 10.0, 1.0)
    scales, active, eliminated, idle = relevance.copy(), np.arange(300), [], 0
    while len(active) > 10 and idle < 20:
        weights = SVC(kernel="linear", tol=1e-7).fit(X[:, active] * scales[active], y).coef_[0]
        scales[active] *= abs(weights) * (relevance[active] if update == "every_round" else 1)
        active = active[np.argsort(-scales[active])]
        gone = scales[active] < 1e-10
        eliminated, active, idle = [*active[gone], *eliminated], active[~gone], 0 if gone.any() else idle + 1
    assert Arom(size=30, prior=prior, update=update).fit(X, y).panel_.tolist() == [*active, *eliminated][:30]


def test_an_earlier_cohort_helps_a_small_one():
    X, y = cohort(16, 2, markers=range(10), effect=0.7)
    earlier = [RelatedTask(*cohort(200, 3, markers=range(10)))]
    alone, helped = (Arom(size=5, transferred=10).fit(X, y, related=related).panel_ for related in (None, earlier))
    assert (alone < 10).sum() <= 2
    assert (helped < 10).all()


def test_several_sources_give_the_features_they_share():
    sources = [RelatedTask(*cohort(200, seed, markers)) for seed, markers in enumerate([range(10), range(6, 16)])]
    assert set(transferred_features(sources, 4)) == {6, 7, 8, 9}
    sources[0].X[:, 6] = 0
    assert 6 not in transferred_features(sources, 299)


def test_a_subject_left_out_of_a_resample_leaves_the_sources_too():
    (X, y), subjects = cohort(40, 4), np.arange(40)
    source, resample = cohort(40, 5, markers=range(20, 25)), Resample(np.arange(20), 0)
    poisoned = source[0].copy()
    poisoned[20:, 100:200] += 5 * source[1][20:, None]
    first, second = (
        Arom().rank_resamples(Problem(X, y, subjects, [RelatedTask(values, source[1], subjects)]), [resample])[0]
        for values in (source[0], poisoned)
    )
    assert first.tolist() == second.tolist()
