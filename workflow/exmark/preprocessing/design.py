"""What batches that are uneven in their classes do to a result."""

from typing import Any

from exmark.methods import BATCH_REMOVERS, method_class
from exmark.preprocessing.batch import class_share_in_batch
from exmark.preprocessing.settings import AUTO, PreprocessingSettings

NOTABLE_SHARE = 0.1


def erasure_warning(settings: PreprocessingSettings, y: Any, batch: Any) -> str | None:
    """What uneven batches do to a result under these settings, in plain words; None when they are even enough."""
    share = class_share_in_batch(y, batch)
    if share < NOTABLE_SHARE:
        return None
    method = settings.batch_removal
    start = f"Batch accounts for {share:.0%} of the variation in the labels"
    if method.method != AUTO and (
        not method_class(BATCH_REMOVERS, method.method).uses_batch or method.options.get("protect_class")
    ):
        return f"{start}, and this batch_removal setting can leave batch effects that pass for markers."
    return (
        f"{start}, so removing it also removes about {share:.0%} of every true difference. Fold changes shrink, and "
        "weak markers may be missed."
    )
