import json

import numpy as np
import pandas as pd
import pytest

from exmark.cohort.tables.results import read_result
from exmark.methods import SELECTORS, build

FAMILIES = list(SELECTORS)[list(SELECTORS).index("arom") :]
KNOWN_MARKER = "hsa-let-7a-5p"
QUICK = {"spike_slab": {"final_sweeps": 2000}}


@pytest.fixture(scope="module")
def run(data, run_workflow, tmp_path_factory):
    def run(contrasts, selectors, **selection):
        folder, cohort = tmp_path_factory.mktemp("families"), data / "cohorts/gse71008"
        methods = [{"method": name, **QUICK.get(name, {})} for name in selectors]
        config = {
            "samples": cohort / "samples.tsv",
            "counts": cohort / "mirna.tsv.gz",
            "contrasts": contrasts,
            "selection": {"selectors": methods, "resamples": 5, "decoys": False, **selection},
            "evaluation": {"folds": 2, "repeats": 1, "leave_one_batch_out": False},
        }
        run_workflow(folder, config, *(f"results/{name}/performance.json" for name in contrasts))
        return folder / "results"

    return run


@pytest.fixture(scope="module")
def classes(run, data):
    prostate = {"case": "prostate", "control": "healthy"}
    contrasts = {
        "crc": {"case": "CRC", "control": "healthy"},
        "alone": prostate,
        "sharing": {**prostate, "share_with": "crc"},
    }
    liver = {"counts": data / "cohorts/hcc/counts.tsv.gz", "samples": data / "cohorts/hcc/samples.tsv"}
    prior = {"markers": [KNOWN_MARKER], "cohorts": [{**liver, "case": "HCC", "control": "healthy"}]}
    return run(contrasts, FAMILIES, prior=prior, size=20)


def frequencies(folder):
    return read_result(folder / "frequencies.tsv").set_index("feature")


def test_every_family_votes_and_pca_is_the_baseline(classes):
    table = frequencies(classes / "alone")
    assert [table[f"frequency_{name}"].sum() for name in FAMILIES] == pytest.approx([20] * len(FAMILIES))
    performance = json.loads((classes / "alone/performance.json").read_text())
    assert performance["auc"] > 0.6
    assert performance["baselines"]["pca"] > 0.6


def test_inclusion_probabilities_and_diagnostics_are_beside_the_markers(classes):
    markers = read_result(classes / "alone/biomarkers.tsv").dropna(subset="inclusion_probability")
    assert len(markers)
    assert markers["inclusion_probability"].between(0, 1).all()
    assert (markers[["rhat", "effective_draws"]] >= 1).all(axis=None)


def test_sharing_changes_only_the_selectors_that_borrow(classes):
    alone, sharing = (frequencies(classes / name).filter(like="frequency_") for name in ("alone", "sharing"))
    change = alone.sub(sharing, fill_value=0).abs().sum()
    assert set(change.index[change > 0]) == {"frequency_arom", "frequency_spike_slab", "frequency_gaussian_prior"}


def test_arom_follows_the_known_marker_and_the_earlier_cohort(classes, data):
    counts = pd.read_csv(data / "cohorts/hcc/counts.tsv.gz", sep="\t", index_col=0)
    cases = pd.read_csv(data / "cohorts/hcc/samples.tsv", sep="\t", index_col=0)["group"][counts.columns] == "HCC"
    table = frequencies(classes / "alone")
    picks = table["frequency_arom"]
    assert picks.filter(like=KNOWN_MARKER).item() > 0
    logs = np.log2(counts / counts.sum() * 1e6 + 1).filter(like="|miRNA|", axis=0)
    strongest = logs.corrwith(cases, axis=1).abs().nlargest(100).index
    assert picks.reindex(strongest).sum() > 3 * table["frequency_fisher"].reindex(strongest).sum()


def test_a_continuous_outcome(run):
    selectors = [name for name in FAMILIES if build(SELECTORS, name).supports_continuous]
    folder = run({"stage": {"outcome": "stage", "groups": "CRC"}}, selectors) / "stage"
    assert json.loads((folder / "performance.json").read_text())["kind"] == "continuous"
    assert pd.read_csv(folder / "predictions.tsv", sep="\t")["score"].mean() == pytest.approx(2.5, abs=0.3)
    assert [frequencies(folder)[f"frequency_{name}"].sum() for name in selectors] == pytest.approx([10] * 7)
