"""Contrasts, and how a panel's performance is estimated."""

from collections import Counter
from typing import TYPE_CHECKING, Literal, Self

from pydantic import Field, model_validator

from exmark.section import Label, Labels, Section

if TYPE_CHECKING:
    from exmark.cohort.tables.sheet import Sample

Kind = Literal["binary", "multiclass", "continuous"]


class Contrast(Section):
    """Give `case` and `control`, or `classes`, or `outcome`."""

    case: Labels = Field((), description="The group to detect, or a list of groups to pool.")
    control: Labels = Field((), description="The group to tell the cases from, or a list of groups to pool.")
    classes: tuple[Labels, ...] = Field(
        (),
        description="In place of `case` and `control`: several classes to tell apart, the control first. Each is a "
        "group or a list of groups to pool.",
    )
    outcome: Label | None = Field(
        None,
        description="In place of `case` and `control`: a sheet column of numbers to predict. Samples without a value "
        "are left out.",
    )
    groups: Labels = Field((), description="With `outcome`: use only these groups. By default, all.")
    share_with: Labels = Field(
        (),
        description="Other contrasts whose samples help to decide which features are relevant, so that a small group "
        "borrows strength from a large one. It needs a selector that can use them, such as `spike_slab`.",
    )

    @model_validator(mode="after")
    def one_question(self) -> Self:
        if [bool(self.case or self.control), bool(self.classes), self.outcome is not None].count(True) != 1:
            raise ValueError("give exactly one of 'case' with 'control', 'classes', and 'outcome'")
        if bool(self.case) != bool(self.control):
            raise ValueError(f"give {'control' if self.case else 'case'!r} too")
        if self.classes and (len(self.classes) < 2 or not all(self.classes)):
            raise ValueError("'classes' needs at least two classes, each of at least one group")
        if self.groups and self.outcome is None:
            raise ValueError("'groups' goes with 'outcome' only")
        for name, uses in (Counter(self.named_groups) | Counter(self.labels)).items():
            if uses > 1:
                raise ValueError(f"group {name!r} is named more than once")
        return self

    @property
    def kind(self) -> Kind:
        if self.outcome is not None:
            return "continuous"
        return "multiclass" if len(self.classes) > 2 else "binary"

    @property
    def pools(self) -> tuple[tuple[str, ...], ...]:
        """The groups of each class, control first; none for a continuous outcome."""
        return (self.control, self.case) if self.case else self.classes

    @property
    def named_groups(self) -> list[str]:
        return [group for pool in (*self.pools, self.groups) for group in pool]

    @property
    def labels(self) -> list[str]:
        """The classes' names, control first. A continuous outcome has one label: its column's name."""
        return ["+".join(pool) for pool in self.pools] if self.outcome is None else [self.outcome]

    def label_of(self, sample: "Sample") -> str | None:
        """The sample's label, or None if it takes no part."""
        if self.outcome is not None:
            wanted = not self.groups or sample.group in self.groups
            return self.outcome if wanted and any(map(str.isdigit, sample.value(self.outcome))) else None
        return next(("+".join(pool) for pool in self.pools if sample.group in pool), None)


class EvaluationSettings(Section):
    folds: int = Field(
        5, ge=2, le=50, description="Outer cross-validation folds. Every class needs at least this many subjects."
    )
    repeats: int = Field(
        3, ge=1, le=100, description="Times the folds are redrawn. More repeats steady the AUC of a small cohort."
    )
    leave_one_batch_out: bool = Field(
        True, description="Also score each batch with a panel found without it. This costs one fit a batch."
    )
    permutations: int = Field(
        0,
        ge=0,
        le=10_000,
        description="Times the whole nested evaluation is repeated with labels shuffled within batches, for a "
        "p-value. The smallest p-value is 1 / (permutations + 1), so use 99 or more.",
    )
    specificity: float | None = Field(
        None,
        gt=0,
        lt=1,
        description="Set the decision threshold to reach this specificity on out-of-fold scores, such as 0.95 for "
        "screening. By default it is the cohort's share of cases, which weighs both classes alike.",
    )
    qpcr_references: int = Field(3, ge=1, le=20, description="How many reference RNAs to suggest for a qPCR assay.")
    fits_per_job: int | None = Field(
        None,
        ge=1,
        description="Pipeline fits in one job; results do not depend on it. By default, fewer for larger cohorts. "
        "Set it to 1 to spread a slow selector over many cores or cluster nodes.",
    )
