"""Whatever the bytes, the readers give a table or a `UserError`, in bounded memory."""

import contextlib
import gzip
import subprocess
import sys
import tracemalloc

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from exmark.cohort.cohort import Cohort
from exmark.cohort.tables.results import read_result, read_result_matrix
from exmark.cohort.tables.sheet import read_sheet
from exmark.cohort.tables.writing import escaped, unescaped, write_frame, write_json, write_table
from exmark.errors import UserError
from tests.tables.conftest import read_counts

PIECES = [
    *'\t,;" \n\n\r#.-|\ufeff',
    "sample",
    "group",
    "fastq",
    "gene",
    "s1",
    "s2",
    "1",
    "2.5",
    "1,234",
    "NA",
    "Total",
    "²",
]
MATRIX = "gene,note,s1,s2\na,x,10,2.5\nb,y,30,400\nc,z,5,6\n"
SHEET = "sample,group,fastq\ns1,x,a.fq\ns2,y,b.fq\ns2,y,c.fq\n"
soup = st.lists(st.sampled_from(PIECES), max_size=40).map("".join)


@st.composite
def damaged(draw):
    text = draw(st.sampled_from([MATRIX, SHEET]))
    for _ in range(draw(st.integers(1, 4))):
        at = draw(st.integers(0, len(text)))
        text = text[:at] + draw(st.sampled_from(["", *PIECES])) + text[at + draw(st.integers(0, 4)) :]
    return text


def read_every_way(path):
    with contextlib.suppress(UserError):
        names = read_sheet(path).names
        assert all(names)
        assert len(set(names)) == len(names) > 0
    for samples in (None, ["s1", "s2"]):
        with contextlib.suppress(UserError):
            counts = read_counts(path, samples)
            assert counts.size
            assert (counts.to_numpy() >= 0).all()
            assert samples in (None, list(counts.index))


@settings(max_examples=800)
@given(content=soup | damaged() | st.binary(max_size=30))
def test_any_text_is_read_or_refused(write, content):
    read_every_way(write(content))


@settings(max_examples=30)
@given(at=st.integers(0, 4500), byte=st.binary(max_size=2))
def test_a_damaged_workbook_is_read_or_refused(write, workbook, at, byte):
    content = workbook(One=[["sample", "s1", "s2"], ["a", 1, 2]])
    read_every_way(write(content[:at] + byte + content[at + 1 :], "book.xlsx"))


names = st.text("aB01.-_#=@+'<>\",;| é", min_size=1, max_size=6).map(str.strip).filter(lambda name: name.strip('" '))


@given(samples=st.lists(names, min_size=2, max_size=4, unique=True), seed=st.integers(0, 9))
def test_our_own_tables_keep_names_and_numbers(tmp_path, samples, seed):
    values = np.random.default_rng(seed).integers(100, 10**9, (len(samples), 3)) / 4
    counts = pd.DataFrame(values, pd.Index(samples, name="sample"), pd.Index(["007", "NA", "=1+1"], name="feature"))
    write_frame(tmp_path / "matrix.tsv", counts.T)
    write_frame(tmp_path / "samples.tsv", counts)
    pd.testing.assert_frame_equal(read_counts(tmp_path / "matrix.tsv", samples), counts)
    pd.testing.assert_frame_equal(read_result_matrix(tmp_path / "matrix.tsv"), counts)
    assert read_result(tmp_path / "samples.tsv")["sample"].tolist() == samples


def test_no_name_is_written_as_a_formula(tmp_path):
    write_table(tmp_path / "t.tsv", ["=A1"], [["=1+1"], ["@SUM(A1)"], ["-2+3"], ["+x"], [-1.5], ["-1e-3"], ["-"]])
    assert (tmp_path / "t.tsv").read_text().split() == [
        "'=A1",
        "'=1+1",
        "'@SUM(A1)",
        "'-2+3",
        "'+x",
        "-1.5",
        "-1e-3",
        "-",
    ]


@given(st.text("'=-+@1.a \t"))
def test_an_escape_can_be_undone(text):
    assert unescaped(escaped(text)) == text


def test_a_stray_cell_far_away_is_refused(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "sample", "x"
    book.save(tmp_path / "book.xlsx")
    with pytest.raises(UserError, match="past the limit for workbooks"):
        read_sheet(tmp_path / "book.xlsx")


def test_missing_numbers_are_empty_or_null(tmp_path):
    write_table(tmp_path / "t.tsv", ["sample", "auc", "n"], [["NA", np.nan, np.int64(3)], ["", 0.1 + 0.2, 4.0]])
    assert (tmp_path / "t.tsv").read_text() == "sample\tauc\tn\nNA\t\t3\n\t0.3\t4\n"
    assert read_result(tmp_path / "t.tsv")["auc"].isna().tolist() == [True, False]
    write_json(tmp_path / "t.json", {"auc": np.array([np.nan, 1])})
    assert "".join((tmp_path / "t.json").read_text().split()) == '{"auc":[null,1.0]}'


def test_a_cohort_is_stored_exactly(tmp_path):
    counts = pd.DataFrame([[2.0**24 + 1, 0.1]], pd.Index(["NA"], name="sample"), pd.Index(["a", "7"], name="feature"))
    features = pd.DataFrame({"class": ["miRNA", ""]}, counts.columns)
    Cohort(counts, counts[[]], features).save(tmp_path / "cohort")
    pd.testing.assert_frame_equal(Cohort.load(tmp_path / "cohort").counts, counts, check_exact=True)
    pd.testing.assert_frame_equal(Cohort.load(tmp_path / "cohort").features, features)


def test_memory_is_little_more_than_the_result(write):
    samples = [f"s{number}" for number in range(1000)]
    path = write("\t".join(["gene", *samples]) + "\n" + "".join(f"g{n}" + "\t123" * 1000 + "\n" for n in range(5000)))
    tracemalloc.start()
    counts = read_counts(path, samples)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert counts.shape == (1000, 5000)
    assert peak < 1.3 * counts.to_numpy().nbytes


CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (400 * 2**20,) * 2)
from exmark.errors import UserError
from exmark.cohort.tables.matrix import read_matrix
from exmark.cohort.tables.sheet import read_sheet
for read in (read_sheet, read_matrix):
    try:
        read(sys.argv[1])
    except UserError as error:
        print(error)
"""
WIDE_HEADER = ",".join(["gene", *(f"s{number}" for number in range(50_000))]) + "\n"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
@pytest.mark.parametrize(
    ("start", "piece", "repeats"),
    [
        ("", "A" * 10**7, 200),
        ("", "ab," * 10**6, 5),
        (WIDE_HEADER, "g" + ",1" * 50_000 + "\n", 50_000),
        ("", "\n" * 10**7, 1000),
        ("sample,s1\n", (" " * 9999 + "\n") * 1000, 1000),
    ],
    ids=["long line", "many columns", "many cells", "blank lines", "lines of spaces"],
)
def test_past_the_limits_files_are_refused_under_a_memory_cap(write, start, piece, repeats):
    path = write(gzip.compress(start.encode()) + gzip.compress(piece.encode()) * repeats, "huge.csv.gz")
    messages = subprocess.check_output([sys.executable, "-c", CAPPED, path], text=True).splitlines()
    assert ["limit" in message for message in messages] == [True, True]
