"""The configured steps from raw counts to scaled values."""

from collections.abc import Mapping
from typing import Any

from exmark.cohort.feature_names import FOREIGN_CLASSES
from exmark.cohort.matching import features_of_classes
from exmark.methods import BATCH_REMOVERS, NORMALIZERS
from exmark.preprocessing.auto import AutoCorrection
from exmark.preprocessing.configured import configured, correction_steps
from exmark.preprocessing.low_counts import LowCountFilter
from exmark.preprocessing.scaling import Scaler
from exmark.preprocessing.settings import AUTO, DEFAULT_MIN_READS, PreprocessingSettings


def preprocessing_steps(
    settings: PreprocessingSettings, feature_classes: Mapping[str, str], seed: int = 0
) -> list[tuple[str, Any]]:
    """Unfitted steps named filter, normalize, log, batch and scale. Under `auto`, normalize does all the middle three.

    `feature_classes` gives the RNA class of every feature in the matrix, "" where it is unknown.
    """
    if AUTO in (settings.normalization.method, settings.batch_removal.method):
        middle = [("normalize", AutoCorrection(settings, feature_classes, seed))]
    else:
        middle = correction_steps(settings, feature_classes)
    low_counts = filter_step(settings, feature_classes)
    return [("filter", low_counts), *middle, ("scale", Scaler(settings.scaling, muted=low_counts.keep))]


def filter_step(settings: PreprocessingSettings, feature_classes: Mapping[str, str]) -> LowCountFilter:
    """It keeps whatever the configured methods use as references or controls."""
    controls = [
        feature
        for table, method in ((NORMALIZERS, settings.normalization), (BATCH_REMOVERS, settings.batch_removal))
        if method.method != AUTO
        for feature in configured(table, method, feature_classes).control_features
    ]
    min_reads = settings.filter.min_reads
    if min_reads is None and not settings.already_normalized:
        min_reads = DEFAULT_MIN_READS
    foreign = features_of_classes(FOREIGN_CLASSES, feature_classes)
    return LowCountFilter(min_reads, settings.filter.min_fraction, keep=controls, drop=foreign)
