"""How much of each RNA each simulated sample holds, before it is sequenced."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from exmark.simulation.design import CASE, Donor

# Standard deviations of log2 abundance.
DONOR_SPREAD = (0.45, 0.7)
SHARED_SPREAD = 0.2
SHARED_FACTORS = 3


def planted_changes(
    features: int, markers: NDArray[np.intp], effect: float, rng: np.random.Generator
) -> NDArray[np.float64]:
    """Each feature's log2 fold change: about `effect` for the markers, every third of them downwards."""
    changes = np.zeros(features)
    signs = np.where(np.arange(len(markers)) % 3 == 2, -1, 1)
    changes[markers] = signs * effect * rng.uniform(0.9, 1.1, len(markers))
    return changes


def draw_shares(
    baseline: NDArray[np.float64],
    changes: NDArray[np.float64],
    design: Sequence[Donor],
    batch_effect: float,
    rng: np.random.Generator,
    silent_cases: int = 0,
) -> NDArray[np.float64]:
    """Samples by features, each row summing to one. The disease of `silent_cases` patients leaves no trace."""
    samples, features = len(design), len(baseline)
    levels = rng.normal(size=(samples, features)) * rng.uniform(*DONOR_SPREAD, features)
    # Cell types shed many RNAs at once, so features are correlated.
    levels += rng.normal(size=(samples, SHARED_FACTORS)) @ rng.normal(0, SHARED_SPREAD, (SHARED_FACTORS, features))
    names, batch = np.unique([donor.batch for donor in design], return_inverse=True)
    levels += rng.normal(0, batch_effect, (len(names), features))[batch]
    # Patients differ in how much their disease shows in the blood; the mean is one.
    burden = 1.4 * rng.beta(2.5, 1, samples) * [donor.group == CASE for donor in design]
    cases = np.flatnonzero(burden)
    burden[cases[np.linspace(0, len(cases), silent_cases, endpoint=False, dtype=int)]] = 0
    amounts = baseline * 2 ** (levels + np.outer(burden, changes))
    return amounts / amounts.sum(axis=1, keepdims=True)


def draw_depths(samples: int, median: int, rng: np.random.Generator) -> NDArray[np.int64]:
    """Library sizes that span about a factor of five."""
    return np.ceil(median * rng.lognormal(0, 0.35, samples)).astype(np.int64)
