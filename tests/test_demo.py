import gzip
import json
from pathlib import Path

import numpy as np
import pytest

from exmark.cohort.tables.results import read_result
from exmark.cohort.tables.sheet import read_sheet
from exmark.simulation.counts import simulate_counts
from exmark.simulation.design import balanced_design
from exmark.simulation.reads import simulate_reads

CONFIG = Path(__file__).parent.parent / "config"


@pytest.fixture(scope="module")
def demo(tmp_path_factory, run_workflow):
    folder = tmp_path_factory.mktemp("demo")
    run_workflow(folder, None, cores=2)
    return folder


def test_the_demo_finds_its_markers_and_reports_them(demo, run_workflow):
    truth = read_result(demo / "example/truth.tsv")
    markers = read_result(demo / "results/cancer/biomarkers.tsv")
    # A marker's dominant sequence may be an isomiR, so it need only hold the middle of the planted one.
    found = truth.merge(markers, how="cross", suffixes=("", "_found"))
    found = found[[row.sequence[2:-2] in row.sequence_found for row in found.itertuples()]]
    assert found["name"].nunique() >= 0.8 * len(truth)
    assert "miRNA" in set(found["class"])
    assert set(found["class"]) - {"miRNA"}
    assert ((found["log2_fold_change"] > 0) == (found["direction"] == "up")).all()

    performance = json.loads((demo / "results/cancer/performance.json").read_text())
    assert performance["verdict"] == "supported"
    assert performance["auc"] > 0.85

    page = (demo / "results/report.html").read_text(encoding="utf-8")
    assert "Nothing to plot" not in page
    for name in (
        "read_fates",
        "insert_lengths",
        "order_scores",
        "class_overlaps",
        "cancer-roc",
        "cancer-peak_coverage",
    ):
        assert f'data-name="{name}"' in page
        assert (demo / "results/figures" / f"{name}.svg").exists()
    assert "Nothing to be done" in run_workflow(demo, None).stdout


def test_the_committed_sheet_is_the_simulated_design():
    samples = read_sheet(CONFIG / "samples.tsv").samples
    assert [(sample.name, sample.group, sample.batch) for sample in samples] == balanced_design()


def test_a_real_library_added_to_the_example_sheet_is_not_overwritten(tmp_path, run_workflow):
    (tmp_path / "config").mkdir()
    (tmp_path / "config/config.yaml").write_text("samples: config/samples.tsv\nreference: example/reference\n")
    rows = ["sample\tgroup\tfastq", "S01\thealthy\tmine.fastq.gz", "S02\tcancer\t../example/reads/S02.fastq.gz"]
    (tmp_path / "config/samples.tsv").write_text("\n".join(rows))
    mine = gzip.compress(b"@r\nACGT\n+\nFFFF\n")
    (tmp_path / "config/mine.fastq.gz").write_bytes(mine)
    run_workflow(tmp_path, None, "simulate_example")
    assert (tmp_path / "config/mine.fastq.gz").read_bytes() == mine
    assert [path.name for path in (tmp_path / "example/reads").iterdir()] == ["S02.fastq.gz"]


def test_simulated_reads_depend_only_on_the_seed(tmp_path):
    def library(name, seed):
        simulate_reads(tmp_path / name, 2, depth=500, mirnas=20, seed=seed)
        return gzip.decompress((tmp_path / name / "reads/S01.fastq.gz").read_bytes())

    assert library("a", 1) == library("b", 1) != library("c", 2)


def test_simulated_counts_hold_the_planted_changes_and_no_others():
    cohort = simulate_counts(600, 200, seed=3)
    logs = np.log2(cohort.counts.div(cohort.counts.sum(axis=1), axis=0) + 1e-7)
    means = logs.groupby(cohort.samples["group"]).mean()
    planted = cohort.markers.reindex(logs.columns, fill_value=0)
    assert len(cohort.markers) == 6
    errors = means.loc["cancer"] - means.loc["healthy"] - planted
    # The markers move every share a little, all by the same amount.
    assert np.abs(errors - errors.median()).max() < 0.35
