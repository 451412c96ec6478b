import json

import pytest
from pydantic import ValidationError

import exmark
from exmark.config.cohort import preview
from exmark.config.schema import Config
from exmark.errors import UserError
from exmark.selection.checks import problems
from exmark.selection.settings import SelectionSettings
from exmark.selection.steps import selection_steps
from exmark.simulation.counts import simulate_counts

BINARY = {"case": "cancer", "control": "healthy"}


@pytest.fixture
def check(tmp_path):
    simulate_counts(12, 30).write(tmp_path)

    def check(selection, contrast=BINARY):
        files = {"samples": tmp_path / "samples.tsv", "counts": tmp_path / "counts.tsv"}
        config = Config(**files, selection=selection, contrasts={"main": contrast, "other": BINARY})
        return "\n".join(problems(config, preview(config)))

    return check


def test_the_preset_is_the_published_recipe_and_yields_to_other_keys():
    (_, selector), (_, classifier) = selection_steps(SelectionSettings(preset="exSEEK"), 0, final=False)
    assert (selector.selector, selector.duplicate_correlation) == ([{"method": "logistic"}], None)
    assert classifier.model == "logistic"
    changed = SelectionSettings(preset="exseek", selector={"method": "random_forest", "trees": 50}, size="auto")
    assert (changed.classifier.method, changed.selectors[0].options) == ("random_forest", {"trees": 50})
    assert SelectionSettings(**json.loads(changed.model_dump_json())) == changed


def test_only_the_final_fit_annotates():
    folds, final = (selection_steps(SelectionSettings(), 3, final=final)[0][1] for final in (False, True))
    assert (folds.decoys, folds.annotate, final.decoys, final.annotate) == (False, False, True, True)
    assert final.random_state == 3


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"size": 0}, "from 1 to 200, or 'auto'"),
        ({"size": True}, "whole number"),
        ({"selectors": []}, "at least one"),
        ({"selectors": ["lasso", "wilcox"]}, "Did you mean 'wilcoxon'"),
        ({"selectors": {"method": "lasso", "size": 5}}, "set 'selection.size'"),
        ({"classifier": "ttest"}, "not one of bounded"),
    ],
)
def test_refused_settings(given, message):
    with pytest.raises(ValidationError, match=message):
        SelectionSettings(**given)


@pytest.mark.parametrize(
    ("selection", "contrast", "message"),
    [
        (
            {"selectors": {"method": "lasso", "grid": [0, 1]}},
            BINARY,
            "lasso: 'grid' cannot be [0, 1]. Input should be greater",
        ),
        ({"classifier": {"method": "random_forest", "trees": 0}}, BINARY, "'trees'"),
        ({"selectors": "logistic"}, {"outcome": "age"}, "'logistic' needs classes"),
        ({"classifier": "logistic"}, {"outcome": "age"}, "needs 'classifier: bounded'"),
        ({"prior": {"markers": "sim-miR-1"}}, BINARY, "No selector would use selection.prior.markers"),
        ({}, {**BINARY, "share_with": "other"}, "No selector would use share_with"),
    ],
)
def test_problems_are_found_before_the_run(check, selection, contrast, message):
    assert message in check(selection, contrast)


def test_known_markers_must_be_in_the_matrix(check):
    assert check({"selectors": ["arom", "lasso"], "prior": {"markers": "SIM-miR-1"}}) == ""
    with pytest.raises(UserError, match="lacks the known marker 'sim-miR-99'"):
        check({"selectors": "arom", "prior": {"markers": "sim-miR-99"}})


def test_a_list_that_did_not_recur_says_so(tmp_path):
    simulate_counts(24, 2000, markers=400, batches=1).write(tmp_path)
    found = exmark.discover(
        exmark.read_cohort(tmp_path / "counts.tsv", tmp_path / "samples.tsv"),
        BINARY,
        selection={"selectors": {"method": "random_forest", "grid": 2}, "resamples": 20, "decoys": False},
        evaluation={"folds": 2, "repeats": 1},
    )
    assert found.biomarkers["recurred"].tolist() == [False] * 10
    assert any("did not recur" in warning for warning in found.performance.warnings)
