from dataclasses import replace

import pytest

from exmark.cohort.tables.sheet import Sample
from exmark.model.labels import fresh_members
from exmark.model.locked import LockedModel
from exmark.model.scoring import score_samples
from exmark.model.validation import validate


@pytest.fixture(scope="module")
def model(train):
    return LockedModel.load(train()[0])


@pytest.fixture(scope="module")
def prediction(model, cohort):
    return score_samples(model, cohort.counts.astype(float))


@pytest.fixture
def samples(cohort):
    return [Sample(name, group) for name, group in cohort.samples["group"].items()]


def test_a_training_subjects_other_samples_are_left_out(model, prediction, samples):
    samples = [replace(sample, subject=f"donor {at % 100}") for at, sample in enumerate(samples)]
    members, notes = fresh_members(model, prediction, samples)
    assert [member.name for member in members] == [sample.name for sample in samples[48:100]]
    assert samples[100].name in notes[0]


def test_a_training_subjects_id_is_named_when_its_library_is_absent(model, prediction, samples):
    samples = [replace(sample, subject=f"Person {at}") for at, sample in enumerate(samples[48:], 47)]
    members, notes = fresh_members(model, prediction, samples)
    assert len(members) == 60
    assert notes[0].endswith(": Person 47.")


def test_groups_match_in_any_letter_case_and_others_are_named(model, prediction, samples):
    samples = [replace(sample, group=sample.group.upper()) for sample in samples[:-2]] + [
        replace(sample, group="adenoma") for sample in samples[-2:]
    ]
    members, notes = fresh_members(model, prediction, samples)
    assert len(members) == 58
    assert "adenoma (n = 2)" in notes[0]


def test_a_cohort_whose_batches_are_its_classes_confirms_nothing(model, prediction, samples):
    members, _ = fresh_members(model, prediction, samples)
    assert validate(model, prediction, members).figures["verdict"] == "confirmed"
    found = validate(model, prediction, [replace(member, batch=member.group) for member in members]).figures
    assert found["verdict"] == "confounded"
    assert "cannot be told from batch" in found["summary"]
