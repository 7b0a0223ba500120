"""Test error with and without wrong training labels: shaving beside plain AdaBoost, random forest and cleanlab."""

import argparse
import runpy
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from cleanlab.classification import CleanLearning
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from threadpoolctl import threadpool_limits

from geoboost.boosting import AdaBoost, RegularizedAdaBoost

Data = tuple[np.ndarray, np.ndarray]
Splits = list[tuple[Data, Data]]
FLIPPED = (0.0, 0.2)
COLUMNS = ("RegularizedAdaBoost", "`shave=0`", "Plain, same trees", "Random forest", "cleanlab")
SIMULATED = ("checkerboard", "ringnorm", "friedman", "lognormal")


def draw(problem: str, n: int, rng: np.random.Generator) -> Data:
    if problem == "checkerboard":
        X = rng.uniform(0, 3, (n, 4))
        return X, X[:, :2].astype(int).sum(axis=1) % 2 == 0
    if problem == "ringnorm":
        y = rng.random(n) < 0.5
        X = rng.normal(size=(n, 20))
        return np.where(y[:, None], 2 * X, X + 20**-0.5), y
    if problem == "friedman":
        X = rng.random((n, 10))
        a, b, c, d, e = X.T[:5]
        return X, 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e > 17.5
    Z = rng.normal(size=(n, 30))
    return np.exp(2 * Z), Z[:, 0] * Z[:, 1] + Z[:, 2] + Z[:, 3] / 2 > 0


def drawn_splits(source: Callable[..., Data], problems: tuple[str, ...]) -> dict[str, Splits]:
    """Seeds that played no part in choosing the defaults."""
    rngs = [np.random.default_rng(seed) for seed in range(100, 105)]
    return {name: [(source(name, 1000, rng), source(name, 5000, rng)) for rng in rngs] for name in problems}


def stored_splits(path: Path) -> Splits:
    with np.load(path) as arrays:
        tables = [(arrays[name], arrays[name.replace("train", "test")]) for name in arrays if "train" in name]
    return [((train[:, :-1], train[:, -1] > 0), (test[:, :-1], test[:, -1] > 0)) for train, test in tables]


def cleanlab() -> Any:
    return CleanLearning(HistGradientBoostingClassifier(random_state=0), seed=0, find_label_issues_kwargs={"n_jobs": 1})


def fitted_learners(X: np.ndarray, y: np.ndarray) -> Iterator[Any]:
    """In the order of `COLUMNS`."""
    shaved = RegularizedAdaBoost().fit(X, y)
    yield shaved
    trees = {"max_depth": shaved.max_depth_, "random_cuts": shaved.random_cuts_}
    common = {name: getattr(shaved, name) for name in AdaBoost().get_params()} | trees
    yield AdaBoost(**common).fit(X, y)
    yield AdaBoost(**common | {"choose_n_estimators": False}).fit(X, y)
    yield RandomForestClassifier(random_state=0).fit(X, y)
    yield cleanlab().fit(X, y)


def per_cent_wrong(splits: Splits, flipped: float) -> np.ndarray:
    errors = []
    for seed, ((X, y), (X_test, y_test)) in enumerate(splits):
        noisy = (y ^ (np.random.default_rng(seed).random(len(y)) < flipped)).astype(int)
        errors.append([np.mean(learner.predict(X_test) != y_test) for learner in fitted_learners(X, noisy)])
    return 100 * np.mean(errors, axis=0)


def print_table(title: str, sets: dict[str, Splits]) -> None:
    def print_row(name: str, errors: np.ndarray) -> None:
        print(f"| {name} |", *(f"{clean:.1f} / {noisy:.1f} |" for clean, noisy in errors.T), flush=True)

    print(f"\n{title}: % wrong with none / 20 % flipped\n\n| |", *(f"{name} |" for name in COLUMNS))
    print("| --- " * (len(COLUMNS) + 1) + "|")
    rows = []
    for name, splits in sets.items():
        rows.append(np.array([per_cent_wrong(splits, flipped) for flipped in FLIPPED]))
        print_row(name, rows[-1])
    print_row("**Mean**", np.mean(rows, axis=0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", nargs="?", type=Path, help="the folder with noisy.py and data/tabular")
    shared = parser.parse_args().shared
    threadpool_limits(1)
    if shared:
        noisy = runpy.run_path(str(shared / "noisy.py"))
        forest = partial(RandomForestClassifier, random_state=0)
        for name, make in (
            ("RegularizedAdaBoost", RegularizedAdaBoost),
            ("Random forest", forest),
            ("cleanlab", cleanlab),
        ):
            print(f"noisy.py, {name}:", " / ".join(str(noisy["mean_error"](make, share)) for share in FLIPPED))
        print_table("noisy.py, other seeds", drawn_splits(noisy["draw"], noisy["PROBLEMS"]))
        print_table("Rätsch's sets", {p.stem: stored_splits(p) for p in sorted(shared.glob("data/tabular/*.npz"))})
    print_table("Simulated", drawn_splits(draw, SIMULATED))


if __name__ == "__main__":
    main()
