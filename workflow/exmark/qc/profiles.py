"""Figures that compare each library's profile with the rest of the cohort."""

import hashlib
from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Array = NDArray[np.float64]

CORE_FEATURES = 100
PROFILE_FEATURES = 500
FEWEST_FEATURES = 20
BLOCK = 256


def profile_figures(counts: pd.DataFrame, are_counts: bool) -> pd.DataFrame:
    """Depth, detection and likeness to the other samples. Values that are not counts have no depth."""
    values = counts.to_numpy()
    figures = pd.DataFrame(index=counts.index)
    figures["depth"] = depth = values.sum(axis=1) if are_counts else np.full(len(values), np.nan)
    figures["features_detected"] = np.count_nonzero(values, axis=1)
    figures["top_feature_share"] = values.max(axis=1, initial=0) / np.where(depth > 0, depth, np.nan)
    figures[["core_detected", "correlation"]] = np.nan
    figures[["nearest_sample", "identical_to"]] = ""
    figures["near_identical"] = False
    usable = np.flatnonzero(figures["features_detected"])
    if len(usable) < 2:
        return figures
    names = counts.index[usable]
    figures.loc[names, "identical_to"] = _copies(values, usable, counts.index)
    common = _common_features(values, usable, depth if are_counts else np.ones(len(values)))
    if len(common) < FEWEST_FEATURES:
        return figures
    profiles = logs = values[np.ix_(usable, common)]
    if are_counts:
        figures["core_detected"] = (values[:, common[:CORE_FEATURES]] > 0).mean(axis=1)
        logs = np.log2(profiles / depth[usable, None] * np.median(depth[usable]) + 1)
    logs = logs - logs.mean(axis=1, keepdims=True)
    figures.loc[names, "correlation"] = _correlation(logs, np.median(logs, axis=0))
    nearest, distance = _nearest(logs)
    # Separate libraries of one RNA are far closer than any two people's.
    twins = distance < np.median(distance) / 9
    if are_counts:
        partner, same_library = _resequenced(profiles)
        nearest, twins = np.where(same_library, partner, nearest), twins | same_library
    figures.loc[names, "nearest_sample"] = names[nearest]
    figures.loc[names, "near_identical"] = twins
    return figures


def robust_z(values: "pd.Series[float]") -> "pd.Series[float]":
    """Distance from the median in standard deviations, as estimated by the median deviation; NaN under 8 samples."""
    known = values.dropna()
    if len(known) < 8:
        return values * np.nan
    return (values - known.median()) / max(1.4826 * (known - known.median()).abs().median(), 1e-9)


def _common_features(values: Array, rows: NDArray[np.intp], depth: Array) -> NDArray[np.intp]:
    """The features with the largest median share, largest first."""
    blocks = range(0, values.shape[1], 8 * BLOCK)
    medians = np.concatenate(
        [np.median(values[rows, at : at + 8 * BLOCK] / depth[rows, None], axis=0) for at in blocks]
    )
    order = np.argsort(-medians, kind="stable")
    return order[medians[order] != 0][:PROFILE_FEATURES]


def _copies(values: Array, rows: NDArray[np.intp], names: "pd.Index[str]") -> list[str]:
    """For each row, an earlier sample with exactly its values. With few features that could be chance."""
    first: dict[bytes, str] = {}
    copies = []
    for row in rows:
        original = first.setdefault(hashlib.sha256(values[row].tobytes()).digest(), names[row])
        telling = np.count_nonzero(values[row]) >= FEWEST_FEATURES
        copies.append(original if telling and original != names[row] else "")
    return copies


def _correlation(centred: Array, typical: Array) -> Array:
    typical = typical - typical.mean()
    return centred @ typical / np.maximum(np.linalg.norm(centred, axis=1) * np.linalg.norm(typical), 1e-12)


def _distances(points: Array) -> Iterator[tuple[slice, Array]]:
    """Squared distances to all other points, a block of rows at a time; NaN from a point to itself."""
    squares = (points**2).sum(axis=1)
    for start in range(0, len(points), BLOCK):
        rows = slice(start, start + BLOCK)
        block = np.maximum(squares[rows, None] + squares - 2 * points[rows] @ points.T, 0)
        np.fill_diagonal(block[:, start:], np.nan)
        yield rows, block


def _nearest(points: Array) -> tuple[NDArray[np.intp], Array]:
    found = [(np.nanargmin(block, axis=1), np.nanmin(block, axis=1)) for _, block in _distances(points)]
    return np.concatenate([at for at, _ in found]), np.concatenate([distance for _, distance in found])


def _resequenced(counts: Array) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """For each library, the other that differs from it least, and whether counting noise explains all of that.

    The square root of a Poisson count has variance 1/4. Shallow libraries cannot be told from any other, so a pair
    counts only if each is otherwise far from the cohort on the same scale.
    """
    totals = np.maximum(counts.sum(axis=1), 1)
    partner, least = np.zeros(len(counts), np.intp), np.zeros(len(counts))
    noise = counts.shape[1] / (4 * totals)
    for rows, block in _distances(np.sqrt(counts / totals[:, None])):
        pair_noise = noise[rows, None] + noise
        close = np.nanquantile(block, 0.25, axis=1, keepdims=True)
        dispersion = np.where(close > 5 * pair_noise, block / pair_noise, np.inf)
        dispersion[np.isnan(dispersion)] = np.inf
        partner[rows], least[rows] = dispersion.argmin(axis=1), dispersion.min(axis=1)
    return partner, (least < 1.6) & (partner[partner] == np.arange(len(counts)))
