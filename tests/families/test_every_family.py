import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.utils.estimator_checks import check_estimator

from exmark.evaluation.components import PrincipalComponents
from exmark.methods import SELECTORS, build
from exmark.selection.base import Problem, Resample

FAMILIES = [(name, {}) for name in list(SELECTORS)[list(SELECTORS).index("arom") :]]
VARIANTS = FAMILIES + [("mrmr", {"criterion": criterion}) for criterion in ("fcd", "mid", "miq")]
SUPERVISED = [variant for variant in VARIANTS if variant[0] != "laplacian"]


def selector(variant, **options):
    return build(SELECTORS, variant[0], **variant[1], **options)


def noise(samples=60, features=80):
    return np.random.default_rng(0).normal(size=(samples, features))


def planted(classes=2):
    X, y = noise(), np.arange(60) % classes
    X[:, 7] += 4 * (y == classes - 1)
    return X, y


@pytest.mark.parametrize("variant", VARIANTS, ids=str)
def test_sharing_work_changes_no_ranking(variant):
    problem, rng = Problem(*planted()), np.random.default_rng(1)
    resamples = [Resample(np.sort(rng.permutation(60)[:50]), seed) for seed in range(3)]
    ranker = selector(variant, size=6)
    for resample, shared in zip(resamples, ranker.rank_resamples(problem, resamples), strict=True):
        assert shared.tolist() == ranker.rank(problem.subset(resample.rows), resample.seed).tolist()


@pytest.mark.parametrize("variant", SUPERVISED, ids=str)
def test_a_planted_marker_is_found_for_each_kind_of_outcome(variant):
    ranker = selector(variant, size=5)
    assert 7 in ranker.fit(*planted()).panel_
    if ranker.supports_multiclass:
        assert 7 in ranker.fit(*planted(classes=3)).panel_
    if ranker.supports_continuous:
        X = noise()
        assert ranker.fit(X, 500 + 100 * X[:, 7] + 20 * X[:, 8]).panel_[0] == 7


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("variant", VARIANTS, ids=str)
def test_a_feature_constant_in_a_resample_is_never_picked(variant):
    X, y = noise(20, 6), np.arange(20) % 2
    X[:, 0], X[1:, 1], X[:, 3], X[:, 4] = 0.1, 0.3, X[:, 2], y
    bootstrap = Resample(np.array([*range(1, 20), 3, 3, 4]), 0)
    [picked] = selector(variant, size=10).rank_resamples(Problem(X, y), [bootstrap])
    assert len(set(picked)) == len(picked)
    assert {4} <= set(picked) <= {2, 3, 4, 5}
    assert selector(variant).fit(np.ones((20, 3)), y).panel_.size == 0


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", [name for name, _ in FAMILIES])
def test_each_is_a_scikit_learn_estimator(name):
    results = check_estimator(build(SELECTORS, name), on_fail=None)
    assert [(result["check_name"], result["exception"]) for result in results if result["status"] == "failed"] == []


@pytest.mark.parametrize(("name", "option"), [("mrmr", "criterion"), ("relieff", "neighbors"), ("arom", "update")])
def test_a_bad_option_is_named(name, option):
    with pytest.raises(ValueError, match=option):
        build(SELECTORS, name, **{option: "many"}).fit(*planted())


def test_components_are_capped_and_new_samples_use_the_training_axes():
    X = noise(12, 30)
    components = PrincipalComponents(size=10).fit(X[:8])
    np.testing.assert_allclose(components.transform(X[8:]), PCA(7).fit(X[:8]).transform(X[8:]))
    np.testing.assert_allclose(components.transform(X[8:9]), components.transform(X[8:])[:1])
