"""Group spike-and-slab on the four-task toy problem."""

import numpy as np
from scipy.stats import zscore

from benchmarks.measure import print_table
from exmark.selection.base import Floats, Problem
from exmark.selection.solvers.gibbs import Hyperprior
from exmark.selection.solvers.posterior import sample_posterior

RELEVANT = [1, 4]
WEIGHTS = np.array([(0.1, 0.1), (0.3, -0.1), (-0.5, -0.5), (0.2, -0.6)])
NOISE = 0.01
HYPERPRIOR = Hyperprior(noise=0.0002, intercept_variance=0.0)
SIZES = (3, 4, 5, 6, 8, 10, 12, 16, 20)
REPEATS = 5
PUBLISHED = {
    "Spike-and-slab": {3: -2.0, 4: -3.3, 5: -6.5, 6: -8.8, 10: -8.9, 20: -9.1},
    "Gaussian prior": {3: 21.7, 4: -2.3, 5: -3.0, 6: -7.7, 10: -8.4, 20: -8.9},
    "Least squares": {3: 3.5, 4: 3.6, 5: 0.7, 6: -7.7, 10: -8.4, 20: -8.9},
}


def draw_tasks(samples: int, rng: np.random.Generator) -> list[Problem]:
    X = zscore(rng.uniform(size=(samples, 5)))
    return [Problem(X, X[:, RELEVANT] @ weights + NOISE * rng.normal(size=samples)) for weights in WEIGHTS]


def trial(samples: int, seed: int) -> Floats:
    """Each method's ln(test MSE), whether exactly the relevant features were found, and the mean of p₀."""
    rng = np.random.default_rng([samples, seed])
    train, test = draw_tasks(samples, rng), draw_tasks(200, rng)
    sparse, gaussian = (
        sample_posterior(train, HYPERPRIOR, sweeps=10_000, burn_in=1000, seed=seed, select=select)
        for select in (True, False)
    )
    X, truth = test[0].X, np.array([task.y for task in test])
    predictions = [posterior.weights[..., :-1].mean(axis=(0, 1)) @ X.T for posterior in (sparse, gaussian)]
    predictions.append([X @ np.linalg.lstsq(task.X, task.y)[0] for task in train])
    errors = np.log(((np.array(predictions) - truth) ** 2).mean(axis=(1, 2)))
    return np.array([*errors, np.flatnonzero(sparse.inclusion > 0.5).tolist() == RELEVANT, sparse.shares.mean()])


def main() -> None:
    results = np.array([np.mean([trial(size, seed) for seed in range(REPEATS)], axis=0) for size in SIZES]).T
    rows = []
    for (name, published), errors in zip(PUBLISHED.items(), results, strict=False):
        rows.append([name, *(f"{error:.1f}" for error in errors)])
        rows.append([f"{name}, published", *(str(published.get(size, "")) for size in SIZES)])
    rows.append([f"Exact recoveries of {REPEATS}", *(round(share * REPEATS) for share in results[-2])])
    rows.append(["Posterior mean of p₀", *(f"{share:.2f}" for share in results[-1])])
    print(f"\nMean ln(test MSE) by samples per task; the noise floor is {np.log(NOISE**2):.2f}.")
    print_table(["Method", *map(str, SIZES)], rows)
