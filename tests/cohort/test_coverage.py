"""A feature that one of several cohorts did not measure is a gap, and never a zero."""

import numpy as np
import pandas as pd
import pytest
import yaml
from anndata import AnnData

import exmark
from exmark.errors import UserError
from exmark.model.pipeline import preprocess
from exmark.preprocessing.gaps import FillGaps
from exmark.runner.cli import main

CONTRAST = {"case": "case", "control": "control"}
QUICK = {
    "evaluation": {"folds": 2, "repeats": 1},
    "selection": {"decoys": False, "resamples": 10},
    "progress": False,
    "cores": 1,
}
NAMES = [f"G{number}" for number in range(90)]
MARKERS, LACKED = NAMES[:6], NAMES[:3] + NAMES[50:]


def lab(seed, features=NAMES, samples=40, values="counts"):
    """Each marker doubles in the cases."""
    rng, is_case = np.random.default_rng(seed), np.arange(samples) % 2
    logs = np.random.default_rng(99).normal(8, 1, 90) + rng.normal(0, 0.3, 90) + rng.normal(0, 0.5, (samples, 90))
    logs[:, :6] += is_case[:, None]
    counts = pd.DataFrame(rng.poisson(2 ** (logs + rng.normal(0, 0.5, (samples, 1)))), columns=NAMES)[features].astype(
        float
    )
    obs = pd.DataFrame({"group": np.where(is_case, "case", "control")}, [f"S{seed}_{at}" for at in range(samples)])
    matrix = np.log2(counts + 1) if values == "log" else counts
    return AnnData(matrix.to_numpy(), obs, pd.DataFrame(index=features), uns={"values": values})


def labs(values="counts"):
    """The narrow one comes first, so its names are the first that the others are matched to."""
    narrow = lab(0, [name for name in NAMES if name not in LACKED], values=values)
    return {"a": narrow, "b": lab(1, values=values), "c": lab(2, NAMES[:-5], values=values)}


@pytest.fixture(scope="module")
def found():
    return exmark.discover(labs(), CONTRAST, panels={"lacked": NAMES[:2]}, **QUICK)


def test_markers_that_one_cohort_lacks_are_found_with_their_effects_from_the_others(found):
    markers = found.biomarkers.set_index("feature")
    assert set(MARKERS) <= set(markers.index)
    assert markers.loc[MARKERS, "log2_fold_change"].tolist() == pytest.approx([1] * 6, abs=0.35)
    assert markers.loc[MARKERS, ["detection_rate", "cohort_frequency"]].eq(1).all(axis=None)
    assert set(found.marker_effects.query("feature == 'G0'")["cohort"]) == {"b", "c", "all"}
    changes = found.differential.set_index("feature")["log2_fold_change"]
    assert changes[MARKERS].tolist() == pytest.approx([1] * 6, abs=0.35)


def test_the_result_says_how_a_cohort_without_a_marker_was_scored(found):
    narrow = found.performance.leave_one_cohort_out.cohorts[0]
    assert set(narrow.unmeasured_markers) >= set(NAMES[:3])
    assert narrow.auc > 0.85
    assert "a did not measure" in found.performance.summary
    assert not set(found.experiment.cohort_fold(0).panel) & set(LACKED)


def test_a_named_panel_that_a_cohort_lacks_gives_all_its_samples_one_score(found):
    assert np.ptp(found.experiment.cohort_fold(0).scores["panels/lacked"]) == 0


def test_a_gap_does_not_make_a_feature_seldom_detected(found):
    study = found.experiment.study
    undetected = preprocess(study, found.experiment.settings).known["undetected"]
    assert not undetected.loc[study.cohorts == "a", NAMES[:3]].any(axis=None)


def test_a_gap_carries_nothing_into_selection(found):
    study = found.experiment.study
    values = preprocess(study, found.experiment.settings).values[study.cohorts == "a"]
    assert (values.filter(LACKED).nunique() == 1).all()
    assert set(NAMES[:-5]) == set(study.counts.columns)


def test_the_model_scores_a_new_cohort(found):
    assert found.model.validate(lab(7)).auc > 0.9


def test_logarithms_may_have_such_gaps_too():
    assert set(MARKERS) <= set(exmark.discover(labs("log"), CONTRAST, **QUICK).performance.panel)


def test_a_filled_gap_follows_the_samples_own_depth():
    profile = np.array([10.0, 20, 30, 40])
    values = np.outer([1, 2, 3, 6], profile)
    values[3, 2:] = np.nan
    assert FillGaps("share").fit_transform(values)[3] == pytest.approx(6 * profile)


def test_a_cohort_with_names_of_its_own_is_refused():
    stranger = lab(3)
    stranger.var_names = [f"other{at}" for at in range(90)]
    with pytest.raises(UserError, match="d and the other cohorts have no feature in common"):
        exmark.discover({"b": lab(1), "c": lab(2), "d": stranger}, CONTRAST, **QUICK)


def test_check_shows_what_each_cohort_costs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    cohorts = {}
    for title, data in labs().items():
        data.to_df().T.to_csv(f"{title}.tsv", sep="\t")
        data.obs.rename_axis("sample").to_csv(f"{title}_sheet.tsv", sep="\t")
        cohorts[title] = {"samples": f"{title}_sheet.tsv", "counts": f"{title}.tsv"}
    (tmp_path / "config.yaml").write_text(yaml.safe_dump({"cohorts": cohorts, "contrasts": {"one": CONTRAST}}))
    main(["check"])
    printed = capsys.readouterr().out
    assert "the 85 features that were measured in most cohorts" in printed
    assert "a did not measure 38 of them, which are judged in the other cohorts; nor 5 others" in printed


def test_a_labs_background_does_not_set_the_level_of_its_abundant_features():
    """In half of each lab's libraries, DNA lifts the 900 faint features. The 300 abundant ones never change."""
    rng, has_dna = np.random.default_rng(0), np.arange(20) // 10 % 2
    levels = np.where(np.arange(1200) < 300, 2000, 10 + 30 * has_dna[:, None])
    obs = pd.DataFrame({"group": ["case", "control"] * 10}, [f"S{at}" for at in range(20)])
    var = pd.DataFrame(index=[f"G{at:04}" for at in range(1200)])
    cohorts = {name: AnnData(rng.poisson(levels).astype(float), obs, var) for name in "ab"}
    experiment = exmark.discover(cohorts, CONTRAST, **QUICK).experiment
    abundant = preprocess(experiment.study, experiment.settings).values.iloc[:, :300]
    assert abundant.mean(axis=1).std() < 0.05
