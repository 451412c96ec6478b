import numpy as np
import pytest


@pytest.fixture(scope="session")
def planted():
    def planted(samples=60, features=200, markers=4, effect=2.0, classes=2, seed=0):
        """Noise, with the first `markers` columns raised in turn in each class but the control."""
        X, y = np.random.default_rng(seed).normal(size=(samples, features)), np.arange(samples) % classes
        for marker in range(markers):
            X[y == 1 + marker % (classes - 1), marker] += effect
        return X, y

    return planted
