from pathlib import Path

import pytest
from pydantic import ValidationError

from exmark.cohort.tables.columns import covariate_column, numeric_column
from exmark.cohort.tables.sheet import Sample, Sheet
from exmark.config.schema import Config
from exmark.errors import UserError
from exmark.evaluation.checks import problems
from exmark.evaluation.design import Design
from exmark.evaluation.settings import Contrast


def column(*cells):
    return [Sample(f"S{number}", values={"X": cell}) for number, cell in enumerate(cells)]


def found(groups=("CRC", "healthy"), **settings):
    cells = zip(groups, ["61", "<5", "70"], strict=False)
    samples = [Sample(f"S{at}", group, values={"Group": group, "Age": age}) for at, (group, age) in enumerate(cells)]
    sheet = Sheet(samples, ["Group", "Age"], Path("s.tsv"))
    return "\n".join(problems(Config(samples="s.tsv", counts="c.tsv", **settings), sheet))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"case": "a"}, "give 'control' too"),
        ({"case": "a", "control": ["b", "a"]}, "'a' is named more than once"),
        ({"case": "a", "control": "b", "outcome": "age"}, "exactly one of"),
        ({"classes": ["a"]}, "at least two classes"),
        ({"case": "a", "control": "b", "groups": "a"}, "with 'outcome' only"),
    ],
)
def test_an_unclear_contrast_is_refused(given, message):
    with pytest.raises(ValidationError, match=message):
        Contrast(**given)


def test_groups_are_pooled_and_others_left_out():
    contrast = Contrast(classes=["healthy", [1, 2], 3])
    design = Design.of(contrast, [Sample(group, group) for group in ("3", "other", "2", "healthy", "1")])
    assert (design.kind, design.labels) == ("multiclass", ["healthy", "1+2", "3"])
    assert {member.name: member.target for member in design.members} == {"3": 2, "2": 1, "healthy": 0, "1": 1}


def test_an_outcome_leaves_out_samples_without_a_value():
    design = Design.of(Contrast(outcome="x"), column("1,5", "NA", "", "-2"))
    assert [(member.name, member.target) for member in design.members] == [("S0", 1.5), ("S3", -2)]


def test_covariates_are_read_as_meant():
    assert numeric_column(column("1.234", "2.345"), "x") == [1.234, 2.345]
    assert covariate_column(column("61", "n/a", "70.5"), "x") == [61, None, 70.5]
    assert covariate_column(column("F", "f", "M", "NA"), "x") == ["f", "f", "m", ""]
    assert covariate_column(column(*"123" * 5), "x") == list("123" * 5)
    with pytest.raises(UserError, match="sample 'S1' is '<5'"):
        covariate_column(column("61", "<5", "70"), "x")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (
            {"contrasts": {"c": {"case": "crc", "control": "healthy"}}},
            "no group 'crc'; its groups are CRC, healthy. Did",
        ),
        ({"contrasts": {"c": {"outcome": "agee"}}}, "no column 'agee'. Did you mean 'Age'?"),
        ({"contrasts": {"c": {"outcome": "age"}}}, "sample 'S1' is '<5'"),
        ({"contrasts": {"c": {"case": "CRC", "control": "healthy", "share_with": "d"}}}, "'d', which is no contrast"),
        ({"covariates": "sex"}, "no column 'sex'"),
        ({"covariates": "group"}, "the group itself"),
        (
            {"selection": {"prior": {"cohorts": {"counts": "x", "samples": "y", "case": "a", "control": "b"}}}},
            "no file x",
        ),
    ],
)
def test_mistakes_are_named_before_the_run(settings, message):
    assert message in found(**settings)


def test_a_sheet_of_one_class_may_run():
    assert found(["healthy"], contrasts={"c": {"case": "CRC", "control": "healthy"}}) == ""


def test_the_minimum_counts_subjects_and_suggests_fewer_folds():
    samples = [Sample(f"{group}{at}", group, subject=f"{group}{at // 2}") for group in "ab" for at in range(12)]
    design = Design.of(Contrast(case="a", control="b"), samples)
    assert design.shortfall(5) is None
    assert "has 6 independent samples, and 10 folds need at least 10" in design.shortfall(10)
    assert "folds: 5" in design.shortfall(10)


def test_a_kit_inferred_from_the_reads_stands_in_for_the_sheets():
    design = Design.of(Contrast(case="a", control="b"), [Sample("1", "a", kit="truseq"), Sample("2", "b")])
    row = {"verdict": "pass", "kit": "nextflex", "identical_to": "", "near_identical": "False"}
    assert [member.kit for member in design.after_qc({"1": row, "2": row}).members] == ["truseq", "nextflex"]
