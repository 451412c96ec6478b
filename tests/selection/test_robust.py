import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import check_estimator

from exmark import RobustSelector
from exmark.errors import UserError
from exmark.selection.base import Problem, Ranker, RelatedTask
from exmark.selection.methods.ridge import Logistic
from exmark.selection.splits import draw_resamples

NAMES = ["distilled", "logistic", "linear_svm", "lasso", "elastic_net", "random_forest", "ttest", "wilcoxon"]


class Scripted(Ranker):
    """Gives the rankings that it was told to, in turn."""

    def __init__(self, script=((0,),), size=10, random_state=0):
        self.script, self.size, self.random_state = script, size, random_state

    def rank(self, problem, seed):
        return np.array(self.script[0])

    def rank_resamples(self, problem, resamples):
        return [np.array(self.script[turn % len(self.script)]) for turn in range(len(resamples))]


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", NAMES)
def test_planted_markers_are_found(planted, name, classes):
    X, y = planted(90, 100, classes=classes)
    assert set(RobustSelector(name, size=4, resamples=10).fit(X, y).panel_) == {0, 1, 2, 3}


def test_logistic_alone_is_the_plain_rule(planted):
    X, y = planted(effect=1.0)
    X[:, 7] = X[:, 0]
    rankings = Logistic().rank_resamples(Problem(X, y), draw_resamples(y, None, 100, 0))
    frequency = np.bincount(np.concatenate(rankings), minlength=200) / 100
    selector = RobustSelector(selector="logistic", size=10, resamples=100, random_state=0).fit(X, y)
    np.testing.assert_allclose(selector.frequency_, frequency)
    assert 0 < selector.get_support().sum() < 10
    assert (selector.get_support() == (frequency > 0.5)).all()


def test_exactly_half_is_not_enough_and_nothing_pads_the_list(planted):
    selector = RobustSelector(Scripted([(4, 5, 6), (4, 7, 8)]), resamples=10).fit(*planted())
    assert selector.frequency_[5] == 0.5
    assert (selector.panel_.tolist(), selector.recurred_) == ([4], True)


def test_when_nothing_recurs_the_most_voted_for_are_listed_and_it_is_said(planted):
    selector = RobustSelector(Scripted([(5, 6), (7, 8), (9, 7), (6, 10)]), size=2, resamples=4).fit(*planted())
    assert (selector.panel_.tolist(), selector.recurred_) == ([6, 7], False)


def test_a_forest_lists_true_markers_on_wide_data(planted):
    X, y = planted(40, 4000, markers=200, effect=1.5)
    selector = RobustSelector({"method": "random_forest", "grid": 3}, resamples=30).fit(X, y)
    assert not selector.recurred_
    assert (selector.panel_ < 200).tolist() == [True] * 10


def test_the_most_frequent_fill_a_panel_that_too_many_qualify_for(planted):
    script = [(5, 6), (5, 7), (6, 7), (7, 6), (7, 5), (5, 7), (7, 6)]
    assert RobustSelector(Scripted(script), size=2, resamples=7).fit(*planted()).panel_.tolist() == [7, 5]


def test_selectors_votes_count_equally(planted):
    voters = [Scripted([(5, 6)]), Scripted([(5, 7)]), Scripted([(7, 8)])]
    selector = RobustSelector(voters, resamples=4).fit(*planted())
    assert selector.panel_.tolist() == [5, 7]
    assert [votes[7] for votes in selector.selector_frequency_.values()] == [0, 1, 1]
    assert list(selector.selector_frequency_) == ["scripted", "scripted_2", "scripted_3"]


@pytest.mark.parametrize("selector", ["distilled", "ttest", {"method": "logistic", "eliminate": 0.5}])
def test_panel_at_another_size_equals_a_fit_at_that_size(planted, selector):
    X, y = planted(markers=15, effect=1.0)
    fitted = RobustSelector(selector, resamples=20).fit(X, y)
    for size in (1, 4, 20):
        refitted = RobustSelector(selector, size, resamples=20, max_size=1).fit(X, y)
        assert fitted.panel_at(size).tolist() == refitted.panel_.tolist()


@pytest.mark.parametrize("name", ["distilled", "lasso", "ttest"])
def test_near_duplicates_neither_split_the_vote_nor_fill_the_panel(planted, name):
    X, y = planted(markers=3)
    X[y == 1, 0] += 1
    X[:, 10:40] = X[:, [0]] + 0.1 * X[:, 10:40]
    selector = RobustSelector(name, size=3, resamples=20, duplicate_correlation=0.95, annotate=True).fit(X, y)
    copies = {0, *range(10, 40)}
    [kept] = copies.intersection(selector.panel_)
    assert set(selector.panel_) == {kept, 1, 2}
    assert selector.frequency_[kept] == 1
    assert [column in copies and r > 0.95 for column, r in selector.stand_ins_[kept]] == [True] * 5


def test_strong_independent_markers_are_not_duplicates(planted):
    X, y = planted(effect=12.0)
    assert np.corrcoef(X[:, 0], X[:, 1])[0, 1] > 0.95
    assert set(RobustSelector(size=4).fit(X, y).panel_) == {0, 1, 2, 3}


def test_upregulated_only(planted):
    X, y = planted()
    X[:, :2] *= -1
    panel = RobustSelector(upregulated_only=True).fit(X, y).panel_
    assert {2, 3} <= set(panel)
    assert (X[y == 1][:, panel].mean(axis=0) > X[y == 0][:, panel].mean(axis=0)).all()


def test_auto_size_stops_near_the_number_of_markers(planted):
    selector = RobustSelector(size="auto").fit(*planted(200, markers=3, effect=1.3))
    assert 2 <= selector.size_ <= 4
    assert len(set(selector.panel_) & {0, 1, 2}) >= min(3, selector.size_)


@pytest.mark.parametrize("name", ["distilled", "ttest"])
@pytest.mark.parametrize("markers", [0, 5, 10])
def test_decoys_count_the_false_markers_and_leave_the_list_alone(planted, name, markers):
    errors = []
    for seed in range(3):
        X, y = planted(100, 300, markers, effect=1.5, seed=seed)
        selector = RobustSelector(name, decoys=True, fdr=None).fit(X, y)
        assert selector.panel_.tolist() == RobustSelector(name, fdr=None).fit(X, y).panel_.tolist()
        errors.append(selector.false_discovery_["expected_false"] - (selector.panel_ >= markers).sum())
        outranked = selector.annotations_["outranked_by_decoy"]
        assert (outranked[:markers] <= 0.2).all()
        assert markers == 10 or np.nanmean(outranked[markers:]) > 0.5
        assert selector.false_discovery_["expected_false"] >= np.nansum(outranked) - 1e-9
    assert -0.5 < np.mean(errors) < 2.5


@pytest.mark.parametrize("name", NAMES)
def test_degenerate_matrices(planted, name):
    X, y = planted(8, 3, markers=1, effect=8.0)
    X[:, 1] = 0.1
    selector = RobustSelector(name, resamples=5, annotate=True, decoys=True)
    assert selector.fit(X, y).frequency_[1] == 0
    assert not selector.fit(np.ones((8, 3)), y).get_support().any()
    assert selector.transform(X).shape == (8, 0)
    assert selector.fit(X, np.arange(8) == 1).frequency_[1] == 0  # a class of one


@pytest.mark.parametrize("name", ["distilled", "random_forest"])
def test_the_seed_alone_decides_the_result(planted, name):
    X, y = planted(effect=0.5)
    first, again, other = (
        RobustSelector(name, resamples=5, random_state=seed, fdr=None).fit(X, y) for seed in (1, 1, 2)
    )
    assert (first.frequency_ == again.frequency_).all()
    assert (first.frequency_ != other.frequency_).any()


def test_known_markers_and_related_tasks_follow_the_columns_by_name(planted):
    seen = {}

    class Recording(Scripted):
        def __init__(self, prior=None, size=10, random_state=0):
            super().__init__(size=size, random_state=random_state)
            self.prior = prior

        def rank_resamples(self, problem, resamples):
            seen.update(favoured=problem.X[:, self.prior], related=problem.related[0].X)
            return super().rank_resamples(problem, resamples)

    X, y = planted(10, 4)
    frame = pd.DataFrame(X, columns=["flat", "a", "RNY4|Y_RNA", "b"]).assign(flat=0.0)
    earlier = RelatedTask(pd.DataFrame({"b": [1.0, 2.0], "other": [3.0, 4.0]}), np.array([0, 1]))
    RobustSelector(Recording(), prior=["rny4", "absent"]).fit(frame, y, related=[earlier])
    assert (seen["favoured"] == X[:, [2]]).all()
    assert seen["related"].tolist() == [[0, 0, 1], [0, 0, 2]]


@pytest.mark.parametrize("name", ["distilled", "ttest"])
def test_whole_number_ages_are_a_number(planted, name):
    X, _ = planted(markers=0)
    ages = (50 + 12 * X[:, 7]).round()
    whole, floats = (RobustSelector(name, resamples=10).fit(X, y) for y in (ages.astype(int), ages))
    assert whole.panel_[0] == 7
    assert (whole.frequency_ == floats.frequency_).all()


def test_outcome_says_what_the_values_leave_open(planted):
    X, y = planted(90, classes=3)
    as_classes = RobustSelector("logistic", 4, 5, outcome="classes").fit(X, 10.0 * y)
    assert set(as_classes.panel_) == {0, 1, 2, 3}
    with pytest.raises(UserError, match="needs classes"):
        RobustSelector("logistic", outcome="number").fit(X, y)


def test_options_are_checked_by_their_types(planted):
    X, y = planted()
    RobustSelector({"method": "lasso", "grid": ["1e-1", 1]}, np.int64(3), 2, prior=np.array([1])).fit(X, y)
    for name, value in [("size", 0), ("size", "5"), ("leave_out", np.nan), ("resampling", "no"), ("fdr", 1)]:
        with pytest.raises(ValueError, match=f"'{name}' cannot be"):
            RobustSelector(**{name: value}).fit(X, y)


def test_mistakes_are_named(planted):
    X, y = planted()
    with pytest.raises(UserError, match="Did you mean 'lasso'"):
        RobustSelector("laso").fit(X, y)
    with pytest.raises(UserError, match="needs classes"):
        RobustSelector("logistic").fit(X, X[:, 0])
    with pytest.raises(ValueError, match="one class"):
        RobustSelector().fit(X, 0 * y)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_it_is_a_scikit_learn_estimator():
    results = check_estimator(RobustSelector(resamples=3, size=2, max_size=2), on_fail=None)
    assert [result["check_name"] for result in results if result["status"] == "failed"] == []


def test_replicates_do_not_let_noise_fill_the_list():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60, 500)), np.arange(60) % 2
    X[:, :3] += 4 * y[:, None]
    rows = np.repeat(np.arange(60), 3)
    selector = RobustSelector(resamples=20).fit(X[rows] + rng.normal(0, 0.1, (180, 500)), y[rows], groups=rows)
    assert set(selector.panel_[:3]) == {0, 1, 2}
    assert len(selector.panel_) <= 4
