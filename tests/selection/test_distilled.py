import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import Pipeline

from exmark import RobustSelector
from exmark.preprocessing.settings import PreprocessingSettings
from exmark.preprocessing.steps import preprocessing_steps
from exmark.selection.base import Problem
from exmark.selection.bounding import bounded, standardized
from exmark.selection.methods import distilled
from exmark.selection.significance import single_feature_evidence
from exmark.selection.solvers.spectrum import Spectrum


@pytest.mark.parametrize("features", [8, 100])
@pytest.mark.parametrize("per_subject", [1, 3])
def test_teacher_scores_are_those_of_refitting_without_each_subject(planted, features, per_subject):
    X, y = planted(30, features)
    values, outcome, subjects = bounded(X), standardized(y[:, None] * 1.0), np.arange(30) // per_subject
    ridge, spectrum = Ridge(0.05 * features), Spectrum(values, Problem(X, y).known)
    expected = cross_val_predict(ridge, values.astype(float), outcome[:, 0], groups=subjects, cv=LeaveOneGroupOut())
    np.testing.assert_allclose(spectrum.held_out(outcome, 0.05, subjects)[:, 0], expected, atol=1e-3)
    np.testing.assert_allclose(spectrum.weights(outcome, 0.05)[0], ridge.fit(values, outcome[:, 0]).coef_, atol=1e-4)


def test_each_step_takes_the_feature_that_most_improves_a_ridge_fit(planted):
    X, y = planted(50, 20, effect=1.0)
    values, target = bounded(X + X[:, [5]]), standardized(y[:, None] * 1.0).astype(np.float32)
    correlations, with_target = values.T @ values / 50, target.T @ values / 50

    def explained(columns):
        system = correlations[np.ix_(columns, columns)] + 0.5 * np.eye(len(columns))
        return with_target[0, columns] @ np.linalg.solve(system, with_target[0, columns])

    expected = []
    for _ in range(8):
        expected.append(max(set(range(20)) - set(expected), key=lambda column: explained([*expected, column])))
    picks = distilled.forward_selection(with_target[None], correlations, np.ones(20, np.float32), 0.5, 8)
    assert picks.tolist() == [expected]


def test_a_weaker_independent_marker_beats_another_member_of_a_correlated_block(planted):
    X, y = planted(300, 100, markers=0)
    X[:, :10] = 0.5 * X[:, :10] + X[:, [99]] + 1.6 * y[:, None]
    X[:, 10] += 1.0 * y
    X = standardized(X[:, :99])
    assert 10 in RobustSelector(size=3).fit(X, y).panel_
    assert 10 not in RobustSelector("ttest", size=3).fit(X, y).panel_


def test_one_wild_value_does_not_hide_a_marker(planted):
    X, y = planted(markers=1, effect=3.0)
    X[0, 0] = 15
    assert RobustSelector(size=1).fit(standardized(X), y).panel_.tolist() == [0]


@pytest.mark.parametrize("markers", [3, 6])
def test_noise_does_not_fill_the_places_left_by_strong_markers(planted, markers):
    panels = [RobustSelector().fit(*planted(markers=markers, seed=seed)).panel_ for seed in range(10)]
    assert all(set(range(markers)) <= set(panel) for panel in panels)
    assert np.mean([len(panel) for panel in panels]) < markers + 1


@pytest.mark.parametrize("classes", [2, 3])
def test_significance_is_anova_with_benjamini_hochberg(planted, classes):
    X, y = planted(120, markers=40, effect=0.6, classes=classes)
    values = bounded(X).astype(float)
    p_values = stats.f_oneway(*(values[y == label] for label in range(classes))).pvalue
    expected = stats.false_discovery_control(p_values) <= 0.1
    assert 3 < expected[:40].sum() < 40
    assert ((single_feature_evidence(Problem(X, y)).q_values <= 0.1) == expected).all()


def test_a_continuous_outcome(planted):
    X, _ = planted(100, markers=0)
    assert set(RobustSelector(size=3).fit(X, np.exp(X[:, :3].sum(axis=1))).panel_) == {0, 1, 2}


@pytest.mark.parametrize("effect", [2.0, 6.0, 30.0])
@pytest.mark.parametrize("samples", [40, 150])
def test_hundreds_of_good_markers_give_a_full_panel(planted, samples, effect):
    X, y = planted(samples, 3000, markers=600, effect=effect)
    selector = RobustSelector().fit(standardized(X), y)
    assert (selector.panel_ < 600).tolist() == [True] * 10
    assert selector.recurred_ == (selector.frequency_[selector.panel_] > 0.5).all()


def test_a_marker_seen_only_in_a_rare_class_is_kept_and_listed():
    rng, y = np.random.default_rng(0), (np.arange(100) < 10).astype(int)
    counts = pd.DataFrame(rng.negative_binomial(4, 0.02, (100, 500))).add_prefix("f")
    counts["f0"] = np.where(np.arange(100) < 8, counts["f0"], 0)

    def scaled(**options):
        settings = PreprocessingSettings(scaling="pareto", batch_removal="none", filter=options)
        return Pipeline(preprocessing_steps(settings, {})).fit_transform(counts, y)

    assert scaled().columns[RobustSelector().fit(scaled(), y).panel_[0]] == "f0"
    assert "f0" not in scaled(min_fraction=0.2)
