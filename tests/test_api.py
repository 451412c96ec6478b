import json
import re
from dataclasses import asdict
from pathlib import Path

import pandas as pd
import pytest

import exmark
from exmark.cohort.tables.results import read_result
from exmark.cohort.tables.writing import plain
from exmark.simulation.counts import simulate_counts

CONTRAST = {"case": "cancer", "control": "healthy"}
SETTINGS = {"selection": {"size": 4, "resamples": 10}, "evaluation": {"repeats": 1}, "covariates": ["age"]}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, simulated = tmp_path_factory.mktemp("api"), simulate_counts(36, 120, effect=2.5)
    simulated.samples["age"] = [40 + 7 * at % 31 for at in range(36)]
    simulated.write(folder)
    return folder


@pytest.fixture(scope="module")
def cohort(folder):
    return exmark.read_cohort(folder / "counts.tsv", folder / "samples.tsv")


@pytest.fixture(scope="module")
def found(cohort):
    return exmark.discover(cohort, CONTRAST, name="c", **SETTINGS)


def test_a_cohort_is_anndata_with_the_sheet_and_qc(cohort):
    assert cohort.shape == (36, 120)
    assert {"group", "batch", "age", "verdict", "depth"} <= set(cohort.obs)
    assert len(cohort[cohort.obs["age"] > 60]) == 12


def test_python_gives_the_workflows_results(folder, found, run_workflow):
    config = {"samples": "samples.tsv", "counts": "counts.tsv", "contrasts": {"c": CONTRAST}, **SETTINGS}
    run_workflow(folder, config, "results/c/performance.json")
    assert json.loads((folder / "results/c/performance.json").read_text()) == plain(asdict(found.performance))
    pd.testing.assert_series_equal(
        read_result(folder / "results/c/predictions.tsv")["score"], found.predictions["score"]
    )
    found.model.save(folder / "saved.json")
    assert (folder / "saved.json").read_text() == (folder / "results/c/model.json").read_text()


def test_results_do_not_depend_on_the_cores(cohort, found):
    alone = exmark.discover(cohort, CONTRAST, name="c", cores=1, **SETTINGS)
    assert alone.predictions.equals(found.predictions)
    assert alone.result.models == found.result.models


def test_a_result_displays_as_text_and_in_a_notebook(found):
    for shown in (repr(found), found._repr_html_()):
        assert "A panel of 4 markers" in shown
        assert found.performance.panel[0] in shown


@pytest.mark.parametrize(
    ("contrast", "settings", "message"),
    [
        ({"case": "cancr", "control": "healthy"}, {}, "no group 'cancr'.*Did you mean 'cancer'"),
        (CONTRAST, {"selection": {"sise": 3}}, "Did you mean 'size'"),
        (CONTRAST, {"covariates": "sex"}, "no column 'sex'"),
    ],
)
def test_mistakes_are_the_workflows_sentences(cohort, contrast, settings, message):
    with pytest.raises(exmark.UserError, match=message):
        exmark.discover(cohort, contrast, **settings)


def test_samples_excluded_on_reading_stay_excluded(folder, cohort):
    first, last = cohort.obs_names[[0, -1]]
    read = exmark.read_cohort(folder / "counts.tsv", folder / "samples.tsv", qc={"exclude": [first, last]})
    assert first not in set(exmark.discover(read[:-1], CONTRAST, **SETTINGS).predictions["sample"])


def test_anndata_is_checked_like_a_file(cohort):
    with pytest.raises(exmark.UserError, match="this is a DataFrame"):
        exmark.discover(cohort.to_df(), CONTRAST)
    logged = cohort.copy()
    logged.X = logged.X - 5.0
    with pytest.raises(exmark.UserError, match="no count is negative"):
        exmark.discover(logged, CONTRAST)


@pytest.mark.filterwarnings("error")
def test_the_manuals_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    manual = (Path(__file__).parent.parent / "docs/python.md").read_text()
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], {})
    printed = capsys.readouterr().out
    assert printed.startswith("supported")
    assert "The panel holds up" in printed
    assert "A panel of 6 markers" in (tmp_path / "report.html").read_text(encoding="utf-8")
