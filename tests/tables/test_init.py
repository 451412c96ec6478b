import re

import pytest

from exmark.cohort.tables.sheet import read_sheet
from exmark.config.loading import parse_config, read_config_file
from exmark.runner.cli import main
from tests.tables.conftest import read_counts


def drafted(folder):
    config = parse_config(read_config_file(folder / "config.yaml"))
    return config, read_sheet(config.samples)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            "P1_S1_L001_R1_001:a P1_S1_L002_R1_001:b P1_S1_L001_R2_001:a P1_S1_L001_I1_001:a P10_S3_R1_001:c "
            "P2_S2_R1:d Undetermined_S0_L001_R1_001:e ._P2_S2_R1:f",
            {"P1": 2, "P2": 1, "P10": 1},
        ),
        ("SRR1_1:SRR1.1/1 SRR1_2:SRR1.1/2", {"SRR1": 1}),
        ("liver_1:a liver_2:b liver_3:c", {"liver_1": 1, "liver_2": 1, "liver_3": 1}),
        ("ctrl_R1:a ctrl_R2:b", {"ctrl_R1": 1, "ctrl_R2": 1}),
        ("plasma_S1_R1_001:a plasma_S2_R1_001:b", {"plasma_S1": 1, "plasma_S2": 1}),
        ("ann/reads:a bob/reads:b", {"ann_reads": 1, "bob_reads": 1}),
    ],
)
def test_lanes_and_mates_are_recognised(tmp_path, files, expected):
    for name, read in (file.split(":") for file in files.split()):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / f"{name}.fastq").write_text(f"@{read} more\nACGT\n+\nIIII\n")
    main(["init", str(tmp_path)])
    config, sheet = drafted(tmp_path)
    assert [(sample.name, len(sample.fastq)) for sample in sheet.samples] == list(expected.items())
    assert all(path.is_file() for sample in sheet.samples for path in sample.fastq)
    assert config.reference == tmp_path / "reference"


@pytest.mark.parametrize("arguments", ["{folder}", "{counts}", "{folder}/new $tudy: #1|--counts|{counts}"])
def test_a_matrix_gives_its_samples(tmp_path, write, arguments):
    counts = write("Geneid,Length,bam/007.bam,bam/NA.bam\na,22,100,200\n")
    arguments = arguments.format(folder=tmp_path, counts=counts).split("|")
    main(["init", *arguments])
    config, sheet = drafted(tmp_path / "new $tudy: #1" if len(arguments) > 1 else tmp_path)
    assert read_counts(config.counts, sheet.names)["a"].to_dict() == {"007": 100, "NA": 200}


def test_nothing_is_overwritten(tmp_path, write, capsys):
    sheet = write("mine", "samples.tsv")
    main(["init", str(tmp_path)])
    config = write("edited", "config.yaml")
    with pytest.raises(SystemExit):
        main(["init", str(tmp_path)])
    assert "already exists" in capsys.readouterr().err
    assert (sheet.read_text(), config.read_text()) == ("mine", "edited")


def test_the_commented_settings_are_valid_and_show_the_defaults(tmp_path):
    main(["init", str(tmp_path)])
    path = tmp_path / "config.yaml"
    plain = parse_config(read_config_file(path))
    path.write_text(re.sub(r"^# (\w+: )", r"\1", path.read_text(), flags=re.MULTILINE))
    full = parse_config(read_config_file(path))
    assert full.covariates == ("age", "sex")
    assert (full.preprocessing, full.selection, full.evaluation) == (
        plain.preprocessing,
        plain.selection,
        plain.evaluation,
    )
