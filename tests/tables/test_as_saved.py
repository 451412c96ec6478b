"""Other tools' real outputs, against pandas told exactly how to read each one."""

import numpy as np
import pandas as pd
import pytest

from exmark.cohort.tables.results import read_result
from exmark.cohort.tables.settings import SheetColumns
from exmark.cohort.tables.sheet import read_sheet
from exmark.errors import UserError
from tests.tables.conftest import read_counts

TWELVE = [f"sample{number:02}" for number in range(1, 13)]
EXCERPT = ["miRNA_ReadCounts", "miRNA_ReadsPerMillion", "gencode_ReadCounts", "piRNA_ReadCounts", "tRNA_ReadCounts"]
TABLES = [
    *((f"excerpt/exceRpt_{name}.txt", "\t", 0, False) for name in EXCERPT),
    ("exseek/GSE71008.NvsCRC.reads.txt.gz", "\t", 0, False),
    ("exseek/exorbase_counts.txt.gz", "\t", 0, False),
    ("exseek/miR.count.csv.gz", ",", 0, True),
    ("featurecounts/counts.txt", "\t", 5, False),
    ("mirge3/miR.Counts.csv.gz", ",", 0, False),
    ("mirge3/tRF.Counts.csv", ",", 0, False),
    ("smrnaseq/hairpin_counts.csv", ",", 0, True),
    ("smrnaseq/mature_counts.csv", ",", 0, True),
    ("smrnaseq/mirna.tsv", "\t", 0, False),
    ("tbi/GSE131695.csv", ",", 0, False),
]


@pytest.mark.parametrize(("name", "delimiter", "annotations", "in_rows"), TABLES)
def test_matrices(data, name, delimiter, annotations, in_rows):
    path = data / "as_saved" / name
    expected = pd.read_csv(path, sep=delimiter, index_col=0, skiprows=int(annotations > 0)).iloc[:, annotations:]
    expected = expected if in_rows else expected.T
    for samples in (None, list(expected.index)):
        counts = read_counts(path, samples)
        assert (list(counts.index), list(counts.columns)) == (list(expected.index), list(expected.columns))
        np.testing.assert_allclose(counts, expected)


@pytest.mark.parametrize(
    ("name", "samples"),
    [
        ("excerpt/exceRpt_miRNA_ReadCounts.txt", TWELVE),
        ("smrnaseq/hairpin_counts.csv", TWELVE),
        ("featurecounts/counts.txt", ["UNT_SRR1039508_subset", "TTT_SRR1039521_subset"]),
        ("mirge3/tRF.Counts.csv", ["059", "15-7p150"]),
        ("tbi/GSE131695.csv", ["BRH-1386871", "12190", "1038-24h"]),
    ],
)
def test_plain_ids_find_their_columns(data, name, samples):
    assert list(read_counts(data / "as_saved" / name, samples).index) == samples


def test_mirtops_two_formats_agree_and_count_each_read_once(data):
    folder = data / "as_saved/smrnaseq"
    rows = pd.read_csv(folder / "mirtop.tsv", sep="\t").melt("UID", TWELVE, value_name="reads").drop_duplicates()
    counts = read_counts(folder / "mirtop.tsv", TWELVE)
    assert counts.to_numpy().sum() == rows["reads"].sum()
    pd.testing.assert_frame_equal(read_counts(folder / "mirtop.gff.gz", TWELVE), counts, check_like=True)


def test_excerpts_single_sample_and_empty_tables(data):
    folder = data / "as_saved/excerpt"
    alone = read_counts(folder / "sample01.readCounts_miRNAmature_sense.txt", ["sample01"])
    joined = read_counts(folder / "exceRpt_miRNA_ReadCounts.txt", ["sample01"])
    assert alone.to_numpy().sum() == pytest.approx(joined.to_numpy().sum())
    with pytest.raises(UserError, match="no counts"):
        read_counts(folder / "exceRpt_circularRNA_ReadCounts.txt", TWELVE)


def test_sheets_and_the_six_ids_that_differ(data):
    folder = data / "as_saved/exseek"
    classes = read_sheet(folder / "scirep_classes.txt")
    batches = read_sheet(folder / "scirep_batch.txt", SheetColumns(batch="RNA Isolation batch"))
    assert (classes.samples[0].group, batches.samples[0].batch) == ("Colorectal Cancer", "2")
    assert len(read_counts(folder / "miR.count.csv.gz", classes.names)) == 191
    with pytest.raises(UserError, match=r"lacks 6 .*'Sample_TB#549_Pan01' \(nearest: 'Sample_Pan01'\)"):
        read_counts(folder / "miR.count.csv.gz", batches.names)


@pytest.mark.parametrize(
    ("counts", "sheet", "columns", "samples"),
    [
        ("exseek/exorbase_counts.txt.gz", "exseek/exorbase_classes.txt", {}, 85),
        ("tbi/GSE131695.csv", "tbi/GSE131695_meta.csv", {"sample": "Col_names", "group": "Injury Type"}, 61),
    ],
)
def test_pairs_run_through_the_workflow(data, run_workflow, tmp_path, counts, sheet, columns, samples):
    config = {"counts": data / "as_saved" / counts, "samples": data / "as_saved" / sheet, "columns": columns}
    run_workflow(tmp_path, config, "matrices")
    assert len(read_result(tmp_path / "results/qc/samples.tsv")) == samples
