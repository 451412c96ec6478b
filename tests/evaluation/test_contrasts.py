import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pydantic import ValidationError

from exmark.cohort.columns import covariate, numbers
from exmark.cohort.contrast import Contrast
from exmark.cohort.study import Study
from exmark.cohort.tables.sheet import Sample, Sheet
from exmark.config.cohort import without_counts
from exmark.config.schema import Config
from exmark.errors import UserError
from exmark.evaluation.checks import problems


def cohort(samples):
    return without_counts(Sheet(samples))


def column(*cells):
    return cohort([Sample(f"S{number}", values={"X": cell}) for number, cell in enumerate(cells)])


def found(groups=("CRC", "healthy"), **settings):
    cells = zip(groups, ["61", "<5", "70"], strict=False)
    samples = [Sample(f"S{at}", group, values={"Group": group, "Age": age}) for at, (group, age) in enumerate(cells)]
    return "\n".join(problems(Config(samples="s.tsv", counts="c.tsv", **settings), cohort(samples)))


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
    study = Study.of(cohort([Sample(group, group) for group in ("3", "other", "2", "healthy", "1")]), contrast)
    assert (contrast.kind, study.outcome.labels) == ("multiclass", ["healthy", "1+2", "3"])
    assert dict(zip(study.samples.index, study.outcome.y, strict=True)) == {"3": 2, "2": 1, "healthy": 0, "1": 1}


def test_an_outcome_leaves_out_samples_without_a_value():
    study = Study.of(column("1,5", "NA", "", "-2"), Contrast(outcome="x"))
    assert dict(zip(study.samples.index, study.outcome.y, strict=True)) == {"S0": 1.5, "S3": -2}


def test_covariates_are_read_as_meant():
    assert_array_equal(numbers(column("1.234", "2.345").samples, "x"), [1.234, 2.345])
    assert_array_equal(numbers(column("2", "1.250", "3.125").samples, "x"), [2, 1.25, 3.125])
    assert_array_equal(covariate(column("61", "n/a", "70.5").samples, "x"), [61, np.nan, 70.5])
    assert list(covariate(column("F", "f", "M", "NA").samples, "x")) == ["f", "f", "m", ""]
    assert list(covariate(column(*"123" * 5).samples, "x")) == list("123" * 5)
    with pytest.raises(UserError, match="sample 'S1' is '<5'"):
        covariate(column("61", "<5", "70").samples, "x")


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
    study = Study.of(cohort(samples), Contrast(case="a", control="b"))
    assert study.shortfall(5) is None
    assert "has 6 independent samples, and 10 folds need at least 10" in study.shortfall(10)
    assert "folds: 5" in study.shortfall(10)
