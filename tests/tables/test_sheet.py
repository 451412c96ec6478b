import subprocess
import sys

import pytest

from exmark.cohort.tables.settings import SheetColumns
from exmark.cohort.tables.sheet import read_sheet
from exmark.errors import UserError

IDS = ["P1.a", "007", "NA", "A-1", "TB#549", "pt 3", "#12", "=1+1", "<script>", 'the "odd" one', "Zoë"]


def test_any_way_of_saving_gives_the_same_samples(saved):
    rows = [[name, "CRC" if at % 2 else "no", f"0{at % 3}"] for at, name in enumerate(IDS)]
    sheet = read_sheet(saved([["Sample ID", "GROUP", "Batch"], *rows]))
    assert [[sample.name, sample.group, sample.batch] for sample in sheet.samples] == rows


def test_lanes_are_one_sample_with_paths_from_the_sheets_folder(write, tmp_path):
    text = "sample,group,fastq_1,fastq_2,age\nA,x,a1.fq,m1.fq,50\nB,y,/data/b.fq,,60\nA,,run2\\a2.fq,m2.fq,50\n"
    first, second = read_sheet(write(text)).samples
    assert (first.group, first.fastq) == ("x", (tmp_path / "a1.fq", tmp_path / "run2/a2.fq"))
    assert first.value("AGE") == "50"
    assert str(second.fastq[0]) == "/data/b.fq"


def test_config_names_the_columns(write):
    path = write("Library,group,Injury Type,Day,Who\nL1,ignored,Control ,1,p\nL2,ignored,TBI,2,p\n")
    sample = read_sheet(path, SheetColumns(sample="library", group="Injury Type", batch="day", subject="Who")).samples[
        0
    ]
    assert (sample.name, sample.group, sample.batch, sample.subject) == ("L1", "Control", "1", "p")
    with pytest.raises(UserError, match=r"no column 'Injury' \(nearest: 'Injury Type'\)"):
        read_sheet(path, SheetColumns(sample="Library", group="Injury"))


def test_a_patient_column_keeps_a_persons_samples_together(write):
    assert [s.subject for s in read_sheet(write("sample,label,Patient ID\na,x,7\nb,x,7\n")).samples] == ["7", "7"]


def test_one_column_of_names_with_spaces(write):
    assert read_sheet(write("sample\npt 1\npt 2\n")).names == ["pt 1", "pt 2"]


def test_notes_may_hold_line_breaks_and_inch_marks(write):
    sheet = read_sheet(write('sample,group,note\na,x,"one\ntwo, three"\nb,y,5" tube\n# c,y,withdrawn\nd,y,\n'))
    assert [sample.values["note"] for sample in sheet.samples] == ["one\ntwo, three", '5" tube', ""]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sample,group\na,CRC\nb,crc\n", "lines 2 and 3: the group is spelt both 'CRC' and 'crc'"),
        ("sample,group\na,CRC\nb,CRC.\n", "spelt both"),
        ("sample,group,batch\na,x,2\nb,x,2.0\n", "batch is spelt both"),
        ("sample,group,subject\na,x,P1\nb,x,p1\n", "subject is spelt both"),
        ("sample,group\na,x\n\na,x\n", "lines 2 and 4: sample 'a' is a duplicate"),
        ("sample,group\na,x\nb,\n", "line 3: the group of sample 'b' is empty"),
        ("sample,group\na,x\n,y\n", "line 3: the sample ID is empty"),
        ("sample,group,fastq\na,x,1.fq\na,y,2.fq\n", r"lanes of sample 'a' differ in group \(x, y\)"),
        ("sample,group,fastq\na,x,1.fq\nb,y,./1.fq\n", "lines 2 and 3 both list"),
        ("sample,group\na,x\nb,CRC, stage 2\nc,x\n", "line 3 has 3 cells under 2 headings"),
        ("sample,label,condition\na,x,y\n", "group could be in any of label, condition"),
        ("sample,group,group\na,x,y\n", "'group' twice"),
        ("a,CRC\nb,healthy\n", "no `sample` column"),
        ('sample,group\na,"x\nb,y\nc,"x"\n', "line 2 opens a quote"),
        ("sample,group\n", "no samples"),
        ("\n", "is empty"),
        ("sample,group\nZoë,x\n".encode("cp1252"), "not UTF-8 text"),
        ("sample,group\na,x\n".encode("utf-16"), "not UTF-8 text"),
    ],
)
def test_ambiguity_names_file_place_and_cause(write, text, message):
    with pytest.raises(UserError, match=f"table.csv.*{message}"):
        read_sheet(write(text))


def test_all_problems_are_listed_at_once(write):
    with pytest.raises(UserError) as error:
        read_sheet(write("sample,group\na,x\na,x\nb,X\nc,\n"))
    assert len(str(error.value).splitlines()) == 3


def test_numbers_in_a_workbook_read_as_shown(write, workbook):
    sheet = read_sheet(write(workbook(One=[["sample", "group", "batch"], [7, True, 2.0]]), "s.xlsx"))
    assert [(sample.name, sample.group, sample.batch) for sample in sheet.samples] == [("7", "TRUE", "2")]


def test_text_sheets_load_no_heavy_library(write):
    code = "import sys; from exmark.cohort.tables.sheet import read_sheet; read_sheet(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code, write("sample,group\na,x\n")], text=True).split()
    assert not {"numpy", "pandas", "openpyxl"} & set(loaded)
