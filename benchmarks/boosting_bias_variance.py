"""Error, bias and net variance of discrete AdaBoost against the share shaved, on simulated noisy data."""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from geoboost.boosting import Samples, Settings, bin_features, boost, measure_hardness, shaving_order
from geoboost.boosting.hardness import MEASURES

SHARES = np.array([0, 0.025, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4])
TRAINING_ROWS = 500
TEST_ROWS = 5000
LEARNER = Settings("discrete", trees=400, depth=4, shrinkage=1.0)
RANKER = Settings("discrete", trees=100, depth=3, shrinkage=0.3)
QUANTITIES = ("Error", "Bias", "Net variance")

Problem = Callable[[int, np.random.Generator], tuple[np.ndarray, np.ndarray, np.ndarray]]
"""Draws points, their noisy labels, and the labels of the best possible classifier."""


def wave(n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    X = rng.uniform(-1, 1, (n, 2))
    best = X[:, 1] > 0.5 * np.sin(2 * np.pi * X[:, 0])
    return X, best ^ (rng.random(n) < 0.15), best


def gaussians(n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    y = rng.random(n) < 0.5
    X = rng.normal(size=(n, 2)) + np.where(y, 0.7, -0.7)[:, None]
    return X, y, X.sum(axis=1) > 0


PROBLEMS: dict[str, Problem] = {"Wave, 15 % flipped": wave, "Overlapping Gaussians": gaussians}


def decompose(wrong: np.ndarray) -> np.ndarray:
    """Domingos's split of the 0-1 loss, from `wrong` (training sets, test points): error = bias + net variance."""
    biased = wrong.mean(axis=0) > 0.5  # the majority of the models is wrong
    variance = (wrong != biased).mean(axis=0)
    return 100 * np.array([wrong.mean(), biased.mean(), np.where(biased, -variance, variance).mean()])


def curves(problem: Problem, measure: str, repeats: int) -> np.ndarray:
    """(shares, quantities), in per cent."""
    rng = np.random.default_rng(0)
    X_test, _, best = problem(TEST_ROWS, rng)
    wrong = np.empty((len(SHARES), repeats, TEST_ROWS), bool)
    for repeat in range(repeats):
        X, y, _ = problem(TRAINING_ROWS, rng)
        binned = bin_features(X, 128)
        order = shaving_order(measure_hardness(binned, y, RANKER, measure=measure), Samples(y), by_class=False)
        for step, share in enumerate(SHARES):
            wrong[step, repeat] = (boost(binned, y, LEARNER, order > share).forest.score(X_test) > 0) != best
    return np.array([decompose(at_share) for at_share in wrong])


def draw(results: dict[str, dict[str, np.ndarray]], path: Path) -> None:
    figure = Figure(figsize=(9, 5.4), layout="constrained")
    for panels, (title, by_measure) in zip(
        figure.subplots(2, 3, sharex=True, sharey="row"), results.items(), strict=True
    ):
        for column, panel in enumerate(panels):
            for (measure, values), marker in zip(by_measure.items(), "os^", strict=True):
                panel.plot(100 * SHARES, values[:, column], marker=marker, ms=4, label=measure.replace("_", " "))
            panel.set_title(QUANTITIES[column], fontsize=10)
            panel.grid(alpha=0.3)
        panels[0].set(ylabel=f"{title}\n% of test points", ylim=(0, None))
    figure.axes[1].legend(title="Hardness")
    figure.supxlabel("Training rows shaved, % (simulated data)", fontsize=10)
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=25, help="training sets a point")
    parser.add_argument("--figure", type=Path, help="where to save the plot")
    options = parser.parse_args()
    results = {title: {m: curves(problem, m, options.repeats) for m in MEASURES} for title, problem in PROBLEMS.items()}
    print("Error = bias + net variance, in %, at the shares", *SHARES)
    for title, by_measure in results.items():
        for measure, values in by_measure.items():
            print(f"| {title} | {measure} |", *("{:.1f} = {:.1f} + {:.1f} |".format(*row) for row in values))
    if options.figure:
        draw(results, options.figure)


if __name__ == "__main__":
    main()
