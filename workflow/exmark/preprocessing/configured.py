"""From config entries to their steps."""

from collections.abc import Mapping
from typing import Any

from exmark.errors import UserError
from exmark.methods import BATCH_REMOVERS, NORMALIZERS, build
from exmark.options import check_options
from exmark.preprocessing.scaling import Log2
from exmark.preprocessing.settings import PreprocessingSettings
from exmark.section import Method


def with_options(table: Mapping[str, str], method: Method) -> Any:
    """The named step, its options checked against the annotations of its constructor."""
    step = build(table, method.method, **method.options)
    try:
        checked = check_options(step, strict=False)
    except ValueError as error:
        raise UserError(f"{method.method}: {error}") from None
    return step.set_params(**{option: checked[option] for option in method.options})


def configured(table: Mapping[str, str], method: Method, feature_classes: Mapping[str, str]) -> Any:
    return with_options(table, method).for_features(feature_classes)


def log_step(settings: PreprocessingSettings) -> Log2:
    return Log2(settings.pseudocount, bool(settings.log_transform))


def correction_steps(settings: PreprocessingSettings, feature_classes: Mapping[str, str]) -> list[tuple[str, Any]]:
    return [
        ("normalize", configured(NORMALIZERS, settings.normalization, feature_classes)),
        ("log", log_step(settings)),
        ("batch", configured(BATCH_REMOVERS, settings.batch_removal, feature_classes)),
    ]
