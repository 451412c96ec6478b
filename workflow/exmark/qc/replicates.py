"""Sets of samples that are one library, or one RNA, under several names."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Links = NDArray[np.bool_]

BLOCK = 256
# Libraries of one RNA are this many times closer, in squared distance, than different people's.
CLOSER = 9
# A sample's replicates end where the distance to its next neighbour jumps this much.
JUMP = 3
MOST_REPLICATES = 24
MOST_DISPERSION = 1.6  # a multiple of counting noise
LEAST_CONTRAST = 2.0


def squared_distances(points: Array) -> Iterator[tuple[slice, Array]]:
    """To all other points, a block of rows at a time; NaN from a point to itself."""
    squares = (points**2).sum(axis=1)
    for start in range(0, len(points), BLOCK):
        rows = slice(start, start + BLOCK)
        block = np.maximum(squares[rows, None] + squares - 2 * points[rows] @ points.T, 0)
        np.fill_diagonal(block[:, start:], np.nan)
        yield rows, block


def nearest_and_alike(logs: Array) -> tuple[NDArray[np.intp], Links]:
    """Each sample's nearest, and the pairs that are far closer than any two people's."""
    blocks = [(np.nanargmin(block, axis=1), _to_other_people(block)) for _, block in squared_distances(logs)]
    nearest, usual = (np.concatenate(part) for part in zip(*blocks, strict=True))
    return nearest, np.vstack([block < np.median(usual) / CLOSER for _, block in squared_distances(logs)])


def _to_other_people(distances: Array) -> Array:
    """Each row's distance to the nearest sample past any replicates, of which every sample may have some."""
    ordered = np.sort(distances, axis=1)[:, : min(MOST_REPLICATES, distances.shape[1] // 4) + 1]
    past_jump = np.where(ordered[:, 1:] > JUMP * ordered[:, :-1], ordered[:, 1:], 0)
    return np.maximum(ordered[:, 0], past_jump.max(axis=1, initial=0))


def resequenced(counts: Array) -> Links:
    """The pairs whose whole difference is counting noise: the square root of a Poisson count has variance 1/4.

    Shallow libraries cannot be told from any other, so each of a pair must be much further from the cohort.
    """
    totals = np.maximum(counts.sum(axis=1), 1)
    noise, links = counts.shape[1] / (4 * totals), []
    for rows, block in squared_distances(np.sqrt(counts / totals[:, None])):
        pair_noise = noise[rows, None] + noise
        close = np.nanquantile(block, 0.25, axis=1, keepdims=True)
        links.append((block < MOST_DISPERSION * pair_noise) & (close > LEAST_CONTRAST * np.maximum(block, pair_noise)))
    linked = np.vstack(links)
    return linked & linked.T


def first_of_set(links: Links) -> NDArray[np.intp]:
    """For each sample, the first of all those that it is linked to, directly or through others."""
    first = np.arange(len(links))
    for one, other in zip(*np.nonzero(np.triu(links)), strict=True):
        low, high = sorted(first[[one, other]])
        first[first == high] = low
    return first
