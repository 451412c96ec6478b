"""Which scored samples can test a model: those with one of its labels, from people whom it never saw."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from exmark.cohort.tables.names import listed, spelling_key
from exmark.cohort.tables.sheet import Sample
from exmark.evaluation.design import Member, members_of
from exmark.model.locked import LockedModel
from exmark.model.resemblance import subject_digest
from exmark.model.scoring import Prediction


def fresh_members(
    model: LockedModel, prediction: Prediction, samples: Sequence[Sample]
) -> tuple[list[Member], list[str]]:
    """The samples to validate on, and notes on who was left out or may not be new."""
    seen = set(prediction.seen_in_training)
    unseen = set(prediction.scored) - seen
    trained = {sample.subject for sample in samples if sample.name in seen} - {""}
    new = [sample for sample in samples if sample.name in unseen]
    notes = []
    if again := [sample.name for sample in new if sample.subject in trained]:
        notes.append(
            "These samples come from subjects who trained the model, so their scores are optimistic and no validation "
            f"counts them: {listed(again)}."
        )
    new = _with_model_groups(model, [sample for sample in new if sample.subject not in trained])
    # Next year's P1 need not be this year's, so an ID alone leaves nobody out.
    known = set(model.training.subjects)
    if alike := sorted({one.subject for one in new if one.subject and subject_digest(one.subject) in known}):
        notes.append(
            "These subjects have the ID of a training subject. If they are the same people, their scores and any "
            f"validation are optimistic, so take them out of the sheet: {listed(alike)}."
        )
    named = model.contrast.named_groups
    if named and (others := Counter(sample.group for sample in new if sample.group and sample.group not in named)):
        notes.append(
            f"These groups are not the model's ({listed(named)}), so no validation counts them: "
            f"{listed(f'{group} (n = {size})' for group, size in others.items())}."
        )
    return members_of(model.contrast, new), notes


def _with_model_groups(model: LockedModel, samples: Sequence[Sample]) -> list[Sample]:
    """A sheet never holds two groups that differ only in letter case, so `crc` can only mean `CRC`."""
    spelt = {spelling_key(group): group for group in model.contrast.named_groups}
    return [replace(sample, group=spelt.get(spelling_key(sample.group), sample.group)) for sample in samples]
