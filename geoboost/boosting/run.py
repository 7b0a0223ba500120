"""One boosting run on binned features."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from geoboost.boosting.binning import Binned
from geoboost.boosting.forest import Forest
from geoboost.boosting.rules import AdaBoostRule, GradientRule, Inputs, Rule
from geoboost.boosting.settings import Settings
from geoboost.threads import thread_count


@dataclass(frozen=True, eq=False)
class Run:
    """The trees, and what they make of every row, those of zero weight too."""

    forests: tuple[Forest, ...]  # one for two classes or regression, else one for each class
    scores: np.ndarray  # (rows,) with one forest, else (rows, classes); `start` is included
    hardness: np.ndarray  # (rows,); for AdaBoost the mean log weight
    gains: np.ndarray  # (features,): the summed gain of the splits on each

    @property
    def forest(self) -> Forest:
        (only,) = self.forests
        return only


def boost(
    binned: Binned,
    y: np.ndarray,
    settings: Settings,
    weights: np.ndarray | None = None,
    start: np.ndarray | None = None,
    watch: Callable[[Rule], None] | None = None,
    jobs: int | None = 1,
) -> Run:
    """Fit trees to `y`: classes numbered from 0, or any numbers for the rule "squared".

    Only the ratios of `weights` matter, and a row of zero weight is scored but not fitted. `start` gives scores to
    begin from, which the forest will not contain. `watch` is called after every round.
    """
    y = checked_targets(y, binned.n_rows, settings)
    weights = checked_weights(weights, binned.n_rows)
    weights = with_costs(weights, y, settings)
    if start is not None:
        start = np.array(np.atleast_2d(np.transpose(start)), np.float64, order="C")
        outputs = 1 if settings.rule == "squared" or y.max() < 2 else y.max() + 1
        if start.shape != (outputs, len(y)) or not np.isfinite(start).all():
            raise ValueError(f"start must hold {outputs} finite score(s) for each of the {len(y)} rows.")
    kind = AdaBoostRule if settings.rule in ("real", "discrete") else GradientRule
    rule = kind(Inputs(binned, y, settings, weights, start, thread_count(jobs)))
    for _ in range(settings.trees):
        before = rule.rounds
        rule.advance()
        if watch and rule.rounds > before:
            watch(rule)
        if rule.finished:
            break
    return _finish(rule, binned.n_features)


def checked_targets(y: np.ndarray, n_rows: int, settings: Settings) -> np.ndarray:
    y = np.asarray(y)
    if y.shape != (n_rows,) or not (np.abs(y) <= np.finfo(np.float32).max).all():
        raise ValueError(
            f"y must hold one number, finite as float32, for each of the {n_rows} rows; its shape is {y.shape}."
        )
    if settings.rule == "squared":
        return y.astype(np.float64)
    if y.min() < 0 or y.max() >= 2**16 - 1 or (y != y.astype(np.uint16)).any():
        raise ValueError(f"Classes must be numbered 0, 1, 2 and so on, but y runs from {y.min()} to {y.max()}.")
    return y.astype(np.uint16)


def checked_weights(weights: np.ndarray | None, n_rows: int) -> np.ndarray:
    """A copy in which the weights above zero have the mean 1."""
    if weights is None:
        return np.ones(n_rows)
    weights = np.asarray(weights, np.float64)
    if weights.shape != (n_rows,) or not np.isfinite(weights).all() or weights.min() < 0:
        raise ValueError(f"There must be one finite weight, zero or more, for each of the {n_rows} rows.")
    if not weights.any():
        raise ValueError("All weights are zero, which leaves nothing to learn from.")
    return weights / weights[weights > 0].mean()


def with_costs(weights: np.ndarray, y: np.ndarray, settings: Settings) -> np.ndarray:
    if settings.costs is None:
        return weights
    if settings.rule == "squared" or len(settings.costs) != y.max() + 1:
        raise ValueError(f"There must be one cost for each class, but the costs are {settings.costs}.")
    return checked_weights(weights * np.take(settings.costs, y.astype(int)), len(y))


def _finish(rule: Rule, n_features: int) -> Run:
    leaves = 2**rule.settings.depth
    forests = []
    gains = np.zeros(n_features)
    for trees, base in zip(rule.trees, rule.base, strict=True):
        feature, threshold, value, gain = (
            np.array([tree[part] for tree in trees], dtype).reshape(-1, leaves - (part != 2))
            for part, dtype in enumerate((np.int32, np.float32, np.float32, np.float64))
        )
        forests.append(Forest(feature, threshold, value, float(base)))
        gains += np.bincount(feature.ravel(), gain.ravel(), n_features)
    return Run(tuple(forests), rule.scores[0] if len(forests) == 1 else rule.scores.T, rule.hardness(), gains)
