import numpy as np
import pytest


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def table(rng):
    """Few enough distinct values for each to have its own bin, and a noisy signal to learn."""
    X = rng.integers(0, 40, (600, 6)).astype(np.float32)
    return X, np.sin(X[:, 0] / 5) + X[:, 1] * X[:, 2] / 600 + rng.normal(0, 0.5, len(X))


@pytest.fixture
def labelled(table):
    """The table with any number of equally large classes."""
    X, signal = table
    return lambda classes=2: (X, signal.argsort().argsort() * classes // len(X))


@pytest.fixture
def flipped(rng):
    """Points in and around a disc, their labels with a fifth flipped, and the true labels."""
    X = rng.uniform(-1, 1, (600, 3))
    truth = (np.hypot(X[:, 0], X[:, 1]) < 0.8).astype(int)
    return X, truth ^ (rng.random(len(X)) < 0.2), truth
