"""How well a matrix of log values, samples by features, shows its classes and hides its batches.

UCA and mKNN are exSEEK's measures. Both work here on the samples' Gram matrix, and all restarts of k-means run at once,
where scikit-learn's run one after another on every feature.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from exmark.preprocessing.base import Floats, Indices
from exmark.preprocessing.ruv import leading_vectors
from exmark.preprocessing.scaling import Scaler

RESTARTS = 50
MAX_ROUNDS = 30
NEIGHBOURS = 10


def _k_means(gram: Floats, count: int, seed: int) -> Indices:
    """The clusters of the best restart."""
    rng, samples = np.random.default_rng(seed), len(gram)
    starts = rng.random((RESTARTS, samples)).argsort(axis=1)[:, :count]
    clusters = (np.diag(gram)[starts][:, :, None] - 2 * gram[starts]).argmin(axis=1)
    explained, moving = np.zeros(RESTARTS), np.arange(RESTARTS)
    for _ in range(MAX_ROUNDS):
        members = clusters[moving, None, :] == np.arange(count)[:, None]
        sizes = members.sum(axis=2, keepdims=True)
        weights = members / np.maximum(sizes, 1)
        products = (weights.reshape(-1, samples) @ gram).reshape(weights.shape)
        squares = (products * weights).sum(axis=2, keepdims=True)
        explained[moving] = (sizes * squares).sum(axis=(1, 2))
        nearest = (squares - 2 * products).argmin(axis=1)
        changed = (nearest != clusters[moving]).any(axis=1)
        clusters[moving] = nearest
        if not len(moving := moving[changed]):
            break
    return clusters[np.argmax(explained)]


def class_separation(values: Floats, classes: NDArray[Any], seed: int = 0) -> float:
    """UCA: the accuracy of k-means on standardised features, under the best pairing of clusters with classes."""
    names, codes = np.unique(classes, return_inverse=True)
    if not 1 < len(names) < len(codes):
        return np.nan
    scaled = Scaler().fit_transform(values)
    table = np.zeros((len(names), len(names)))
    np.add.at(table, (codes, _k_means(scaled @ scaled.T, len(names), seed)), 1)
    return float(table[linear_sum_assignment(table, maximize=True)].sum() / len(codes))


def batch_mixing(values: Floats, batch: NDArray[Any]) -> float:
    """mKNN: about 1 when a sample's neighbours share its batch only by chance, and 0 when they all do."""
    names, codes, sizes = np.unique(batch, return_inverse=True, return_counts=True)
    count = min(NEIGHBOURS, (len(codes) - 1) // 2)
    if len(names) < 2 or count < 1:
        return np.nan
    centered = values - values.mean(axis=0)
    gram = centered @ centered.T
    distances = np.diag(gram) - 2 * gram
    np.fill_diagonal(distances, np.inf)
    observed = (codes[np.argpartition(distances, count, axis=1)[:, :count]] == codes[:, None]).sum(axis=1)
    expected = count * sizes[codes] / (len(codes) - 1)
    room = np.minimum(count, sizes[codes]) - expected
    return float(1 - np.mean((observed - expected)[room > 0] / room[room > 0]))


def _quartiles_of_rows(values: Floats) -> Floats:
    """As `np.quantile`, by one vectorised sort."""
    ordered, places = np.sort(values, axis=1), np.array([0.25, 0.5, 0.75]) * (values.shape[1] - 1)
    below, above = ordered[:, np.floor(places).astype(int)], ordered[:, np.ceil(places).astype(int)]
    return below + (above - below) * (places % 1)


def relative_log_expression(values: Floats) -> Floats:
    """Samples by three: the quartiles of a sample's differences from each feature's median."""
    return _quartiles_of_rows(values - _quartiles_of_rows(np.ascontiguousarray(values.T))[:, 1])


def rle_spread(values: Floats) -> float:
    """The mean distance of the samples' quartiles from zero, so it grows with both a box's offset and its height."""
    return float(np.abs(relative_log_expression(values)).mean())


def first_components(values: Floats) -> tuple[Floats, Floats]:
    """Samples by two principal components, and their shares of the variance; NaN for one that does not exist."""
    centered = values - values.mean(axis=0)
    scores, shares = np.full((len(values), 2), np.nan), np.full(2, np.nan)
    for at, vector in enumerate(leading_vectors(centered, 2).T):
        length = np.linalg.norm(vector @ centered)
        scores[:, at] = vector * length * np.sign(vector[np.argmax(np.abs(vector))])
        shares[at] = length**2 / np.vdot(centered, centered)
    return scores, shares
