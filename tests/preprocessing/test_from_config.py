"""Settings as users give them: refused before any work, or run through the workflow."""

import pytest
from numpy.testing import assert_allclose

from exmark.cohort.tables.results import read_result, read_result_matrix
from exmark.cohort.tables.sheet import read_sheet
from exmark.config.cohort import preview
from exmark.config.schema import Config
from exmark.preprocessing import checks as preprocessing
from exmark.runner import programs
from exmark.simulation.counts import simulate_counts

CONTRASTS = {"cancer": {"case": "cancer", "control": "healthy"}}


@pytest.fixture
def config(tmp_path):
    cohort = simulate_counts(36, 150, effect=2.5)
    cohort.samples["age"] = [40 + 7 * at % 31 for at in range(36)]
    cohort.samples["site"] = "site " + cohort.samples["batch"].astype(str)
    cohort.write(tmp_path)
    return {"samples": tmp_path / "samples.tsv", "counts": tmp_path / "counts.tsv", "contrasts": CONTRASTS}


def problems(config):
    config = Config(**config)
    return "\n".join([*preprocessing.problems(config, preview(config)), *programs.missing_programs(config)])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"normalization": {"method": "reference", "features": "sim-miR-1x"}}, "lacks the reference RNAs 'sim-miR-1x'"),
        ({"normalization": {"method": "reference", "classes": "spikein"}}, "no reference RNAs of class spikein"),
        ({"normalization": "cpm_without"}, "holds nothing else"),
        ({"normalization": {"method": "cpm_top", "tops": 5}}, "Did you mean 'top'?"),
        ({"batch_removal": {"method": "ruvg", "controls": ["absent"]}}, "lacks the control features 'absent'"),
        ({"batch_removal": {"method": "ruvs", "k": 0}}, "ruvs: 'k' cannot be 0"),
        ({"batch_removal": {"method": "combat", "reference_batch": 9}}, "gives that batch no samples"),
        ({"batch_removal": {"method": "combat", "covariates": "aeg"}}, "Did you mean 'age'?"),
        ({"batch_removal": {"method": "limma", "covariates": ["site"]}}, "never varies within a batch"),
        ({"batch_removal": "ruvs", "contrasts": {"age": {"outcome": "age"}}}, "continuous outcome"),
        ({"normalization": "none", "differential": "DESeq2"}, "deseq2 take raw counts"),
    ],
)
def test_problems_are_named_before_the_run(config, changes, message):
    assert message in problems(config | changes)


def test_references_are_checked_against_the_reference_folder(config, tmp_path):
    (tmp_path / "miRNA.fa").write_text(">hsa-miR-16-5p MIMAT0000069\nUAGCAGCACGUAAAUAUUGGCG\n")
    from_reads = config | {"counts": None, "reference": tmp_path}
    assert not problems(from_reads | {"normalization": {"method": "reference", "features": "HSA-miR-16-5p"}})
    assert "Did you mean 'hsa-miR-16-5p'?" in problems(
        from_reads | {"normalization": {"method": "reference", "features": "hsa-miR-61-5p"}}
    )


def test_missing_r_is_named_only_when_it_is_wanted(config, monkeypatch):
    monkeypatch.setattr(programs, "outside_version", lambda _: None)
    monkeypatch.setattr(programs, "find_spec", lambda _: None)
    assert not problems(config)
    message = problems(config | {"differential": "edger", "export": "combat_seq"})
    assert all(name in message for name in ("r-base", "rpy2", "r-bioc-edger", "r-bioc-sva"))


def test_only_the_missing_r_package_is_named(config, monkeypatch):
    pytest.importorskip("rpy2")
    monkeypatch.setitem(programs.R_PACKAGES, "edger", ["edgeR", "Absent"])
    assert "install the R package Absent (Debian: r-bioc-absent);" in problems(config | {"differential": "edger"})


def test_tables_and_exports_come_from_the_workflow(config, run_workflow, tmp_path):
    pytest.importorskip("rpy2")
    config |= {
        "normalization": "auto",
        "batch_removal": {"method": "limma", "covariates": "Age"},
        "differential": "limma",
        "export": ["normalized", "combat_seq"],
        "qc": {"exclude": [left_out := read_sheet(config["samples"]).names[0]]},
    }
    tables = [f"normalization/{name}.tsv" for name in ("comparison", "normalized", "combat_seq")]
    tables += ["cancer/differential.tsv", "cancer/differential_limma.tsv"]
    run_workflow(tmp_path, config, *(f"results/{table}" for table in tables))
    comparison, normalized, corrected, *differential = (tmp_path / "results" / table for table in tables)

    assert read_result(comparison).query("chosen")["batch_removal"].tolist() == ["limma"]
    for table in differential:
        assert set(read_result(table)["feature"][:6]) == set(read_result(tmp_path / "truth.tsv")["feature"])
    batch = read_result(config["samples"]).set_index("sample")["batch"].drop(left_out)
    normalized, corrected, raw = map(read_result_matrix, (normalized, corrected, config["counts"]))
    assert list(normalized.index) == list(corrected.index) == list(batch.index)
    assert normalized.groupby(batch).mean().std().median() < 0.05
    assert_allclose(corrected, corrected.round())

    def between_batches(counts):
        means = counts.div(counts.sum(axis=1), axis=0).groupby(batch).mean()
        return (means.std() / means.mean()).median()

    assert between_batches(corrected) < between_batches(raw) / 3
