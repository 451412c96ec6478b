"""Who is in a contrast once QC has had its say. It is stored once, so that fitting jobs never see the sheet."""

import csv
import json
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any, Self

from exmark.cohort.tables.columns import numeric_column
from exmark.cohort.tables.sheet import Sample
from exmark.cohort.tables.writing import unescaped, write_json
from exmark.evaluation.settings import Contrast, Kind

QC_SCORES = ("depth", "haemolysis", "platelet")
# Selection resamples a training set and tunes within each resample, which takes this many subjects of each class.
FEWEST_TO_TRAIN = 4


@dataclass(frozen=True)
class Member:
    """A sample of a contrast. `target` is its class's number, or its value of a continuous outcome."""

    name: str
    label: str
    target: float
    group: str
    batch: str
    subject: str
    kit: str
    scores: dict[str, float | None] = field(default_factory=dict)
    protected: dict[str, str] = field(default_factory=dict)  # the sheet's cells that batch removal is to leave alone


def members_of(contrast: Contrast, samples: Sequence[Sample]) -> list[Member]:
    chosen = [(sample, label) for sample in samples if (label := contrast.label_of(sample)) is not None]
    targets: Sequence[float | None] = [contrast.labels.index(label) for _, label in chosen]
    if contrast.outcome is not None:
        targets = numeric_column([sample for sample, _ in chosen], contrast.outcome)
    return [
        Member(sample.name, label, target, sample.group, sample.batch, sample.subject or sample.name, sample.kit)
        for (sample, label), target in zip(chosen, targets, strict=True)
        if target is not None
    ]


def fewest_subjects(kind: Kind, folds: int) -> int:
    """For each class; a continuous outcome needs as many as two classes do."""
    per_class = next(number for number in count(folds) if number - math.ceil(number / folds) >= FEWEST_TO_TRAIN)
    return 2 * per_class if kind == "continuous" else per_class


def _subjects_with_twins_joined(members: Sequence[Member], qc: Mapping[str, Mapping[str, str]]) -> dict[str, str]:
    """Near-identical samples must share a fold, or one would be recognised by the other and the AUC inflated."""
    subjects = {member.name: member.subject for member in members}
    usable = {name for name in subjects if qc[name]["verdict"] != "exclude"}
    for name in sorted(usable):
        row = qc[name]
        twins = {row["identical_to"], row["nearest_sample"] if row["near_identical"] == "True" else ""}
        for twin in twins & usable:
            first, second = sorted([subjects[name], subjects[twin]])
            if first != second:
                subjects = {sample: first if subject == second else subject for sample, subject in subjects.items()}
    return subjects


@dataclass(frozen=True)
class Design:
    kind: Kind
    labels: list[str]
    members: list[Member]
    excluded: list[Member] = field(default_factory=list)
    twins: list[str] = field(default_factory=list)  # samples so alike that their subjects were joined

    @classmethod
    def of(cls, contrast: Contrast, samples: Sequence[Sample], protected: Sequence[str] = ()) -> Self:
        cells = {sample.name: {column: sample.value(column) for column in protected} for sample in samples}
        members = [replace(member, protected=cells[member.name]) for member in members_of(contrast, samples)]
        return cls(contrast.kind, contrast.labels, members)

    def after_qc(self, qc: Mapping[str, Mapping[str, str]]) -> Self:
        """`qc` holds each sample's row of the QC table."""
        subjects = _subjects_with_twins_joined(self.members, qc)
        kept: list[Member] = []
        excluded: list[Member] = []
        for member in self.members:
            row = qc[member.name]
            scores = {name: float(row[name]) if row.get(name) else None for name in QC_SCORES}
            kit = member.kit or row.get("kit", "")  # inferred from the reads
            assessed = replace(member, subject=subjects[member.name], kit=kit, scores=scores)
            (excluded if row["verdict"] == "exclude" else kept).append(assessed)
        joined = {subjects[one.name] for one in self.members if subjects[one.name] != one.subject}
        return replace(self, members=kept, excluded=excluded, twins=[one.name for one in kept if one.subject in joined])

    def save(self, path: Path) -> None:
        write_json(path, asdict(self))

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls.from_plain(json.loads(Path(path).read_bytes()))

    @classmethod
    def from_plain(cls, stored: Mapping[str, Any]) -> Self:
        members, excluded = ([Member(**member) for member in stored[key]] for key in ("members", "excluded"))
        return cls(stored["kind"], stored["labels"], members, excluded, stored["twins"])

    def names_by_label(self, members: Sequence[Member]) -> dict[str, list[str]]:
        return {label: [member.name for member in members if member.label == label] for label in self.labels}

    def batch_table(self) -> dict[str, dict[str, int]]:
        table: dict[str, dict[str, int]] = defaultdict(lambda: dict.fromkeys(self.labels, 0))
        for member in self.members:
            table[member.batch][member.label] += 1
        return dict(sorted(table.items(), key=lambda item: (len(item[0]), item[0])))

    def mixed_batches(self) -> list[str]:
        """The batches that hold more than one class, or value of the outcome."""
        targets = defaultdict(set)
        for member in self.members:
            targets[member.batch].add(member.target)
        return sorted(batch for batch, held in targets.items() if len(held) > 1)

    @property
    def batch_is_class(self) -> bool:
        return len({member.target for member in self.members}) > 1 and not self.mixed_batches()

    def shortfall(self, folds: int) -> str | None:
        """Why there are too few samples to evaluate anything, if there are."""
        needed = fewest_subjects(self.kind, folds)
        for label in self.labels:
            if (have := len({member.subject for member in self.members if member.label == label})) < needed:
                lost = sum(member.label == label for member in self.excluded)
                easiest = min(range(2, folds + 1), key=lambda fewer: fewest_subjects(self.kind, fewer))
                helps = have >= fewest_subjects(self.kind, easiest)
                return (
                    f"{label!r} has {have} independent sample{'s' * (have != 1)}"
                    f"{f' after QC excluded {lost}' if lost else ''}, and {folds} folds need at least {needed}"
                    f"{'' if self.kind == 'continuous' else ' in each class'}. "
                    + (f"Set `evaluation: {{folds: {easiest}}}`, or add samples." if helps else "Add samples.")
                )
        if self.kind == "continuous" and len({member.target for member in self.members}) < 3:
            return (
                f"{self.labels[0]!r} takes fewer than three values; compare them as groups, with `case` and `control`."
            )
        return None

    def can_be_fitted(self, folds: int) -> bool:
        return not self.batch_is_class and self.shortfall(folds) is None


def write_design(planned: Mapping[str, Any], qc_table: Path, path: Path) -> None:
    """`planned` is a Design as plain values, from before QC."""
    with Path(qc_table).open(encoding="utf-8", newline="") as file:
        qc = {unescaped(row["sample"]): row for row in csv.DictReader(file, delimiter="\t")}
    Design.from_plain(planned).after_qc(qc).save(path)
