import csv
import gzip
import io

import openpyxl
import pytest
import xlwt

from exmark.cohort.tables.matrix import read_matrix


def read_counts(*arguments, **options):
    return read_matrix(*arguments, **options).values


def _text(rows, delimiter=",", **options):
    stream = io.StringIO()
    csv.writer(stream, delimiter=delimiter, lineterminator="\n", **options).writerows(rows)
    return stream.getvalue()


def _workbook(**worksheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in worksheets.items():
        sheet = book.create_sheet(name)
        for number, row in enumerate(rows, 1):
            for column, value in enumerate(row, 1):
                cell = sheet.cell(number, column, value)
                if isinstance(value, str):
                    cell.data_type = "s"
    stream = io.BytesIO()
    book.save(stream)
    return stream.getvalue()


def _old_workbook(rows):
    book, stream = xlwt.Workbook(), io.BytesIO()
    sheet = book.add_sheet("Data")
    for number, row in enumerate(rows):
        for column, value in enumerate(row):
            sheet.write(number, column, value)
    book.save(stream)
    return stream.getvalue()


def _commas(rows):
    return [[str(cell).replace(".", ",") if isinstance(cell, float) else cell for cell in row] for row in rows]


STYLES = {
    "csv": lambda rows: _text(rows),
    "tsv": lambda rows: _text(rows, "\t"),
    "csv.gz": lambda rows: gzip.compress(_text(rows).encode()),
    "bom_crlf.csv": lambda rows: "\ufeff" + _text(rows).replace("\n", "\r\n"),
    "utf16.txt": lambda rows: _text(rows, "\t").replace("\n", "\r\n").encode("utf-16"),
    "windows.csv": lambda rows: _text([["Spun at 4\u00b0C"], *rows]).encode("cp1252"),
    "text.xls": lambda rows: _text(rows, "\t"),
    "xls": _old_workbook,
    "old_mac.txt": lambda rows: _text(rows, "\t").replace("\n", "\r"),
    "semicolons.csv": lambda rows: "sep=;\n" + _text(_commas(rows), ";"),
    "decimal_commas.tsv": lambda rows: _text(_commas(rows), "\t"),
    "quoted_commas.csv": lambda rows: _text(_commas(rows), quoting=csv.QUOTE_ALL),
    "r.txt": lambda rows: _text([rows[0][1:], *rows[1:]], " ", quoting=csv.QUOTE_NONNUMERIC),
    "titled.csv": lambda rows: _text([["Plasma study, run 3"], [], ["Exported", "2024-03-01"], *rows]),
    "gaps.csv": lambda rows: _text([[""] * 3, rows[0], [], *rows[1:3], [""] * 9, *rows[3:], [], ["All in good order"]]),
    "spaces.tsv": lambda rows: _text([[f" {cell}\u00a0" for cell in row] for row in rows], "\t"),
    "margins.csv": lambda rows: _text([["", *row, "", ""] for row in rows]),
    "row_numbers.csv": lambda rows: _text([[number or "", *row] for number, row in enumerate(rows)]),
    "pasted_twice.tsv": lambda rows: _text([*rows[:3], rows[0], *rows[3:]], "\t"),
    "xlsx": lambda rows: _workbook(Notes=[["Read me first"]], Data=[["Table S1"], [], *rows]),
}


@pytest.fixture
def workbook():
    return _workbook


@pytest.fixture
def write(tmp_path):
    def write(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture(params=STYLES)
def saved(request, write):
    """Saves rows in each of the ways that people do."""
    return lambda rows: write(STYLES[request.param](rows), f"table.{request.param}")
