"""Fitting and prediction times beside LightGBM and XGBoost, on simulated data."""

import argparse
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from lightgbm import LGBMClassifier
from sklearn.datasets import make_classification
from xgboost import XGBClassifier

from geoboost.boosting import AdaBoost, GradientBoosting

TREES = 200
DEPTH = 3
BINS = 64
FEATURES = 100
RATES = (0.1, 0.3, 0.5, 0.8)


def formula(rows: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """A fifth of the features matter: linearly, as squares and in products, under some noise."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, FEATURES), np.float32)
    signal = X[:, :10].sum(axis=1) + (X[:, 10:20] ** 2 - 1).sum(axis=1) + (X[:, :3] * X[:, 3:6]).sum(axis=1)
    return X, (signal + rng.normal(size=rows) > 0).astype(int)


def learners(jobs: int) -> dict[str, Any]:
    shared: dict[str, Any] = {"n_estimators": TREES, "max_depth": DEPTH, "n_jobs": jobs}
    return {
        "AdaBoost": AdaBoost(**shared, max_bins=BINS),
        "AdaBoost, split_rows=None": AdaBoost(**shared, max_bins=BINS, split_rows=None),
        "GradientBoosting": GradientBoosting(**shared, max_bins=BINS),
        "LightGBM": LGBMClassifier(**shared, num_leaves=2**DEPTH, max_bin=BINS, verbose=-1),
        "XGBoost": XGBClassifier(**shared, max_bin=BINS),
    }


def clusters(rows: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Two Gaussian clusters a class in 20 of the features, with 1 % of the labels drawn at random."""
    return make_classification(rows, FEATURES, n_informative=20, random_state=seed)


def print_errors(rows: int, jobs: int, repeats: int) -> None:
    """Every learner at every learning rate, so that none is judged at a rate that suits another."""
    for source in (formula, clusters):
        sets = [source(2 * rows, seed) for seed in range(repeats)]
        print(f"| Test error on {source.__name__}, % |", *(f"Rate {rate} |" for rate in RATES))
        for name, learner in learners(jobs).items():
            right = [
                [learner.set_params(learning_rate=r).fit(X[:rows], y[:rows]).score(X[rows:], y[rows:]) for X, y in sets]
                for r in RATES
            ]
            print(f"| {name} |", *(f"{100 * (1 - np.mean(shares)):.2f} |" for shares in right), flush=True)


def best_seconds(repeats: int, work: Callable[..., Any], *arguments: np.ndarray) -> float:
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        work(*arguments)
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def print_times(rows: int, jobs: int, repeats: int) -> None:
    X, y = formula(rows, 0)
    X_test, y_test = formula(rows, 1)
    seconds = {}
    print("| Learner | Fit, s | Predict, ms | Test error, % |")
    for name, learner in learners(jobs).items():
        learner.set_params(learning_rate=0.5).fit(X[:1000], y[:1000]).predict(X[:10])  # loads compiled code
        seconds[name] = best_seconds(repeats, learner.fit, X, y)
        predicting = best_seconds(3 * repeats, learner.predict, X_test)
        error = 1 - learner.score(X_test, y_test)
        print(f"| {name} | {seconds[name]:.2f} | {1000 * predicting:.1f} | {100 * error:.2f} |", flush=True)
    X, y = formula(10 * rows, 2)
    for name in ("AdaBoost", "AdaBoost, split_rows=None"):
        ratio = best_seconds(1, learners(jobs)[name].fit, X, y) / seconds[name]
        print(f"{name}: ten times the rows take {ratio:.1f} times as long")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=50_000)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--errors", action="store_true", help="compare test errors at several learning rates instead")
    options = parser.parse_args()
    (print_errors if options.errors else print_times)(options.rows, options.jobs, options.repeats)


if __name__ == "__main__":
    main()
