"""The content of performance.json and of a validation's JSON. A figure that does not apply is None."""

from dataclasses import dataclass, field
from typing import Any, Literal

from exmark.cohort.contrast import Kind
from exmark.cohort.outcomes.metrics import Metrics, Threshold

Interval = tuple[float, float]
Verdict = Literal["supported", "nothing_found", "confounded", "not_evaluated"]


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


@dataclass(frozen=True, kw_only=True)
class Performance(Metrics, Headline):
    """Every figure is from samples that took no part in the fit that scored them."""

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


@dataclass(frozen=True, kw_only=True)
class ValidationFigures(Metrics, Headline):
    training_auc: float | None
    threshold: float | None = None
    sensitivity: float | None = None
    specificity: float | None = None
