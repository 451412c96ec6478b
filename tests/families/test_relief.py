import numpy as np
import pytest
from scipy.spatial.distance import cdist

from exmark.selection.base import Problem, Resample
from exmark.selection.methods.fisher import Fisher
from exmark.selection.methods.relief import MultiSurf, Relief, ReliefF, RReliefF, Surf


@pytest.mark.parametrize(
    ("ours", "name", "options"),
    [
        (Relief(), "ReliefF", {"n_neighbors": 1}),
        (ReliefF(), "ReliefF", {"n_neighbors": 10}),
        (Surf(), "SURF", {}),
        (MultiSurf(), "MultiSURF", {}),
    ],
    ids=str,
)
def test_weights_equal_skrebates(ours, name, options):
    skrebate = pytest.importorskip("skrebate")
    X, y = np.random.default_rng(0).lognormal(size=(45, 12)), (np.arange(45) < 15).astype(int)
    expected = getattr(skrebate, name)(**options).fit(X.copy(), y).feature_importances_
    np.testing.assert_allclose(ours.scores(Problem(X, y)), expected, atol=1e-12)


def test_rrelieff_follows_its_definition():
    X = np.random.default_rng(0).uniform(size=(40, 600))
    y, scaled = X[:, 0] ** 2, X / np.ptp(X, axis=0)
    influence = np.exp(-((np.arange(1, 11) / 5) ** 2))
    influence /= influence.sum()
    a = b = c = 0
    for i, near in enumerate(np.argsort(cdist(scaled, scaled, "cityblock"))[:, 1:11]):
        unlike, steps = influence * abs(y[near] - y[i]) / np.ptp(y), abs(scaled[near] - scaled[i])
        a, b, c = a + unlike.sum(), b + influence @ steps, c + unlike @ steps
    np.testing.assert_allclose(RReliefF(sigma=5).scores(Problem(X, y)), c / a - (b - c) / (40 - a))


def test_misses_are_weighted_by_class_size():
    X, y = np.array([[0.0], [0], [0], [0], [0.5], [0.5], [1], [1]]), np.array([0, 0, 0, 0, 1, 1, 2, 2])
    by_class = [0.5 / 2 + 1 / 2, 0.5, 1 * 4 / 6 + 0.5 * 2 / 6]
    assert ReliefF().scores(Problem(X, y)) == pytest.approx(np.average(by_class, weights=[4, 2, 2]))


@pytest.mark.parametrize("ranker", [Relief, ReliefF, RReliefF, Surf, MultiSurf])
def test_an_interacting_pair_is_found_where_single_features_say_nothing(ranker):
    X = np.random.default_rng(0).normal(size=(300, 20))
    y = X[:, 3] * X[:, 11] > 0
    assert set(ranker(size=2).fit(X, y).panel_) == {3, 11}
    assert not set(Fisher(size=2).fit(X, y).panel_) & {3, 11}


def test_copies_and_replicates_are_not_a_samples_nearest_hit():
    X, y, twice = np.random.default_rng(0).normal(size=(30, 8)), np.arange(30) % 2, np.repeat(np.arange(30), 2)
    once = Relief().scores(Problem(X, y))
    np.testing.assert_allclose(Relief().scores(Problem(X[twice], y[twice], subjects=twice)), once)
    np.testing.assert_allclose(next(Relief().score_resamples(Problem(X, y), [Resample(twice, 0)])), once)
