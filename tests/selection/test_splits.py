import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from exmark.selection.base import top
from exmark.selection.splits import draw_resamples, stratified_folds

# Each subject's samples, by class.
cohorts = st.lists(st.lists(st.integers(0, 1), min_size=1, max_size=3), min_size=6, max_size=40)


def unpack(cohort):
    return np.concatenate(cohort), np.repeat([f"P{n}" for n in range(len(cohort))], list(map(len, cohort)))


@given(cohorts, st.integers(2, 5), st.integers(0, 99))
def test_folds_partition_subjects_and_spread_each_class(cohort, count, seed):
    y, subjects = unpack(cohort)
    folds = stratified_folds(y, subjects, count, seed)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(y)))
    for train, test in folds:
        assert len(train) + len(test) == len(y)
        assert not set(subjects[train]) & set(subjects[test])
    for label in (0, 1):
        holders = [len(set(subjects[test][y[test] == label])) for _, test in folds]
        assert max(holders) - min(holders) <= 1


@given(cohorts, st.sampled_from(["jackknife", "shuffle_split", "bootstrap"]), st.integers(0, 99))
def test_resamples_take_whole_subjects_and_keep_every_class(cohort, scheme, seed):
    y, subjects = unpack(cohort)
    for resample in draw_resamples(y, subjects, 4, seed, scheme, 0.3):
        uses = np.bincount(resample.rows, minlength=len(y))
        assert all(len(set(uses[subjects == subject])) == 1 for subject in set(subjects))
        assert set(y[resample.rows]) == set(y)


@pytest.mark.parametrize("scheme", ["jackknife", "shuffle_split"])
def test_a_tenth_of_each_class_is_left_out(scheme):
    y = np.repeat([0, 1], [50, 100])
    resamples = draw_resamples(y, None, 100, 0, scheme)
    assert {tuple(np.bincount(y[resample.rows])) for resample in resamples} == {(45, 90)}
    assert len({resample.rows.tobytes() for resample in resamples}) == 100
    uses = np.bincount(np.concatenate([resample.rows for resample in resamples]))
    assert (set(uses) == {90}) == (scheme == "jackknife")


def test_bootstrap_keeps_class_sizes_and_about_two_thirds_of_the_samples():
    y = np.repeat([0, 1], [50, 100])
    resamples = draw_resamples(y, None, 50, 0, "bootstrap")
    assert {tuple(np.bincount(y[resample.rows])) for resample in resamples} == {(50, 100)}
    assert np.mean([len(set(resample.rows)) for resample in resamples]) / 150 == pytest.approx(0.635, abs=0.02)


def test_every_fold_spans_a_continuous_outcome():
    y = np.random.default_rng(0).permutation(50).astype(float)
    first, second = (stratified_folds(y, None, 5, seed) for seed in (0, 1))
    assert all(sorted(y[test] // 5) == list(range(10)) for _, test in first)
    assert {tuple(test) for _, test in first} != {tuple(test) for _, test in second}


@given(st.lists(st.sampled_from([np.nan, -np.inf, 0.0, 1.0, 2.0, np.inf])), st.integers(0, 6))
def test_top_skips_missing_scores_and_gives_ties_to_the_first(scores, size):
    expected = sorted((at for at, score in enumerate(scores) if score > -np.inf), key=lambda at: -scores[at])
    assert top(np.array(scores), size).tolist() == expected[:size]
