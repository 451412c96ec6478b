"""Bringing a new matrix to a model's features."""

import logging

import numpy as np
import pandas as pd

from exmark.cohort.cohort import Cohort
from exmark.cohort.matching import match_features
from exmark.cohort.tables.names import listed, with_nearest
from exmark.errors import UserError
from exmark.model.locked import LockedModel

logger = logging.getLogger(__name__)

# Past this share of the training reads, what is left no longer gives the library size that the model expects.
MOST_ABSENT_SHARE = 0.2
# A feature with more reads than this in the average training sample would not be absent for want of any.
RARE_READS = 20


def aligned_counts(model: LockedModel, cohort: Cohort, absent_is_zero: bool) -> tuple[pd.DataFrame, list[str]]:
    """The model's features in its own order and spelling, and a note on any that are absent."""
    features, matches = model.features.index, match_features(model.features, cohort.features)
    if respelt := [f"{found!r} as {own!r}" for own, found in matches.found.items() if found != own]:
        logger.info("Read the features %s.", listed(respelt))
    for marker in model.markers:
        if marker in matches.ambiguous:
            raise UserError(
                f"The model's marker {marker!r} could be {' or '.join(matches.ambiguous[marker][:5])} in the matrix; "
                "give the right one the marker's name."
            )
    found = cohort.counts[list(matches.found.values())].set_axis(list(matches.found), axis=1)
    values = found.reindex(columns=features, fill_value=0.0).to_numpy(copy=True)
    absent, usual = ~features.isin(found.columns), np.array(model.training.mean_counts)
    if not absent.any():
        return pd.DataFrame(values, found.index, features), []
    names, markers = features[absent].tolist(), [marker for marker in model.markers if marker not in found]
    lacks = f"The matrix lacks {len(names)} of the model's {len(features)} features"
    advice = "Count it with the same reference as the training cohort."
    if markers and not (absent_is_zero and len(markers) < len(model.markers)):
        if cohort.values == model.values == "counts" and usual[absent].max() < RARE_READS and not matches.ambiguous:
            advice += " If its tool leaves out features with no reads, pass --absent-is-zero (predict.absent_is_zero)."
        nearest = with_nearest(markers, cohort.features.index.difference(list(matches.found.values())))
        raise UserError(f"The matrix lacks {len(markers)} of the model's markers: {nearest}. {advice}")
    share = np.abs(usual[absent]).sum() / np.abs(usual).sum()
    if share > MOST_ABSENT_SHARE:
        raise UserError(f"{lacks}, with {share:.0%} of the training reads: {listed(names)}. {advice}")
    note = f"{lacks}, taken as zero: {listed(dict.fromkeys(markers + names))}."
    if not absent_is_zero:
        # Zeros would skew normalisation, so each takes its training share of the sample's own depth.
        depth = np.nansum(values, axis=1) / usual[~absent].sum() if cohort.is_linear else np.ones(len(values))
        values[:, absent] = np.outer(depth, usual[absent])
        note = f"{lacks} ({share:.1%} of the training reads; no marker), which were given their usual training level: "
        note += f"{listed(names)}."
    return pd.DataFrame(values, found.index, features), [note]
