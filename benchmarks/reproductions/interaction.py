"""Finding a pair of features that matter only together."""

import numpy as np

from benchmarks.measure import print_table
from exmark.methods import SELECTORS, build
from exmark.selection.base import Problem

WIDTHS = (20, 50, 100, 200, 1000)
SAMPLES = 200
TRIALS = 20


def successes(name: str, features: int) -> int:
    found = 0
    for seed in range(TRIALS):
        X = np.random.default_rng(seed).normal(size=(SAMPLES, features))
        panel = build(SELECTORS, name, size=5).rank(Problem(X, (X[:, 3] * X[:, 11] > 0).astype(int)), seed)
        found += {3, 11} <= set(panel)
    return found


def main() -> None:
    print(f"\nThe class is the sign of a product of two features, in {SAMPLES} samples.")
    print(f"Trials of {TRIALS} with both among the top five, by total number of features.")
    print_table(
        ["Selector", *map(str, WIDTHS)],
        (
            [name, *(successes(name, width) for width in WIDTHS)]
            for name in ("relief", "relieff", "rrelieff", "surf", "multisurf", "fisher", "mrmr")
        ),
    )
