"""The content of performance.json and of a validation's JSON. A figure that does not apply is None."""

from dataclasses import dataclass, field
from typing import Any, Literal

from exmark.cohort.contrast import Kind
from exmark.cohort.outcomes.metrics import Metrics, Ratio, Threshold

Interval = tuple[float, float]
Verdict = Literal["supported", "nothing_found", "confounded", "not_replicated", "not_evaluated"]
Replication = Literal["not_tested", "replicated", "not_replicated"]


@dataclass(frozen=True)
class Estimate:
    auc: float
    interval: Interval
    pairs: int


@dataclass(frozen=True)
class Finding:
    """What one possible confounder has to do with the outcome, and with the panel's AUC."""

    name: str
    kind: Literal["technical", "covariate"]
    strength: float
    p_value: float
    associated: bool
    auc_alone: float | None
    matched: Estimate | None
    explains_signal: bool


@dataclass(frozen=True)
class Confounding:
    variables: list[Finding]
    not_checked: list[str]
    batch_table: dict[str, dict[str, int]]
    withheld: bool


@dataclass(frozen=True)
class SizeAuc:
    size: int
    auc: float


@dataclass(frozen=True)
class BatchAuc:
    batch: str
    samples: int
    auc: float | None


@dataclass(frozen=True)
class LeftOutBatches(Estimate):
    batches: list[BatchAuc]


@dataclass(frozen=True)
class CohortAuc:
    cohort: str
    samples: int
    auc: float
    auc_interval: Interval


@dataclass(frozen=True)
class LeftOutCohorts:
    auc: float
    auc_interval: Interval
    cohorts: list[CohortAuc]


@dataclass(frozen=True)
class Subgroup:
    column: str
    value: str
    samples: dict[str, int]
    auc: float | None
    auc_interval: Interval | None


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """Another model on the same samples. `difference` is its AUC less the panel's."""

    auc: float
    auc_interval: Interval
    difference: float
    difference_interval: Interval


@dataclass(frozen=True, kw_only=True)
class Rival(Comparison):
    """Another model that was evaluated as the panel was, and locked."""

    verdict: str
    replication: Replication
    summary: str
    features: int
    confounding: Confounding
    leave_one_batch_out: LeftOutBatches | None
    leave_one_cohort_out: LeftOutCohorts | None
    validation: dict[str, "ValidationFigures"]


@dataclass(frozen=True)
class Adjusted:
    """Under `adjust`, `auc` is that of both together. `ratio` is for a standard deviation of the markers' score."""

    columns: list[str]
    clinical_alone: Comparison
    markers_alone: Comparison
    ratio: Ratio | None
    markers_add: bool


@dataclass(frozen=True)
class ValidationSize:
    """The subjects with which a study has an 80% chance to show that the AUC is above 0.5, if it is `auc`."""

    auc: float
    cases: int
    controls: int


@dataclass(frozen=True)
class CovariateGain:
    covariates: list[str]
    covariates_auc: float
    combined_auc: float
    gain: float
    gain_interval: Interval


@dataclass(frozen=True)
class Permutation:
    permutations: int
    p_value: float
    null_aucs: list[float]


@dataclass(frozen=True)
class AsQpcr:
    references: list[str]
    auc: float
    interval: Interval


@dataclass(frozen=True, kw_only=True)
class Headline:
    contrast: str
    kind: Kind
    verdict: str
    summary: str
    warnings: list[str]
    confounding: Confounding
    samples: dict[str, int]
    labels: list[str]
    panel: list[str] = field(default_factory=list)
    auc: float | None = None
    auc_interval: Interval | None = None
    subgroups: list[Subgroup] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class ValidationFigures(Metrics, Headline):
    training_auc: float | None
    threshold: float | None = None
    sensitivity: float | None = None
    specificity: float | None = None
    refit: Estimate | None = None  # for values of another kind: the markers' weights fitted again, cross-validated
    against: Comparison | None = None  # another locked model


@dataclass(frozen=True, kw_only=True)
class Performance(Metrics, Headline):
    """Every figure is from samples that took no part in the fit that scored them."""

    replication: Replication = "not_tested"
    excluded: dict[str, list[str]]
    folds: int
    repeats: int
    fold_aucs: list[float | None] | None = None
    stability: float | None = None
    kuncheva: float | None = None
    threshold: Threshold | None = None
    auc_by_size: list[SizeAuc] | None = None
    baselines: dict[str, float] | None = None
    same_batch_auc: float | None = None
    depth_matched_auc: float | None = None
    technical_auc: float | None = None
    leave_one_batch_out: LeftOutBatches | None = None
    covariate_gain: CovariateGain | None = None
    permutation: Permutation | None = None
    false_discovery: dict[str, float] | None = None
    qpcr: AsQpcr | None = None
    chosen: dict[str, Any] | None = None
    leave_one_cohort_out: LeftOutCohorts | None = None
    validation: dict[str, ValidationFigures] = field(default_factory=dict)  # by cohort
    signature: Rival | None = None
    panels: dict[str, Rival] = field(default_factory=dict)
    adjusted: Adjusted | None = None
    unrestricted: Comparison | None = None
    validation_size: list[ValidationSize] = field(default_factory=list)
