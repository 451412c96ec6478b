"""A simulated count matrix with batches and planted markers."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from exmark.simulation.design import Donor, balanced_design
from exmark.simulation.expression import draw_depths, draw_shares, planted_changes


@dataclass(frozen=True)
class SimulatedCounts:
    counts: pd.DataFrame  # samples by features
    samples: pd.DataFrame  # indexed by sample: group, batch
    markers: pd.Series  # planted feature -> log2 fold change in the cases

    def write(self, folder: Path | str) -> None:
        """`counts.tsv` (features by samples), `samples.tsv` and `truth.tsv`."""
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        self.counts.T.to_csv(folder / "counts.tsv", sep="\t")
        self.samples.to_csv(folder / "samples.tsv", sep="\t")
        self.markers.to_csv(folder / "truth.tsv", sep="\t")


def simulate_counts(
    samples: int | Sequence[Donor] = 60,
    features: int = 500,
    *,
    markers: int = 6,
    effect: float = 1.5,
    batches: int = 3,
    batch_effect: float = 0.5,
    depth: int = 500_000,
    seed: int = 0,
) -> SimulatedCounts:
    """Counts for a balanced design of `samples` in `batches`, or for the donors given.

    `effect` is the markers' log2 fold change, and `batch_effect` the standard deviation of a batch's log2 shift.
    """
    rng = np.random.default_rng(seed)
    design = balanced_design(samples, batches) if isinstance(samples, int) else list(samples)
    baseline = rng.lognormal(0, 1.8, features)
    # Markers are abundant enough to measure, but too small a share to move the library size.
    candidates = np.argsort(baseline)[features // 2 : max(features * 9 // 10, features // 2 + markers)]
    changes = planted_changes(features, rng.choice(candidates, markers, replace=False), effect, rng)
    shares = draw_shares(baseline, changes, design, batch_effect, rng)
    sheet = pd.DataFrame(design).set_index("sample")
    names = pd.Index([f"sim-miR-{number + 1}" for number in range(features)], name="feature")
    counts = rng.multinomial(draw_depths(len(design), depth, rng), shares)
    planted = pd.Series(changes, names, name="log2_fold_change")
    return SimulatedCounts(pd.DataFrame(counts, sheet.index, names), sheet, planted[planted != 0])
