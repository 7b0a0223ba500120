"""Three measures of how hard each row is, all read from the weights of one AdaBoost run."""

from dataclasses import replace

import numpy as np

from geoboost.boosting.binning import Binned
from geoboost.boosting.rules import AdaBoostRule, Inputs, Rule
from geoboost.boosting.run import boost, checked_targets, checked_weights, with_costs
from geoboost.boosting.settings import Settings

MEASURES = ("mean_log_weight", "entropy", "out_of_bag")
_LOG_WEIGHT_RANGE = (0.0, 3.0)  # all weights below the first share a bin, or a steady fall would count as entropy
_ENTROPY_BINS = 32  # steps of about a tenth in weight; finer ones would stay empty in a few hundred rounds


def measure_hardness(
    binned: Binned,
    y: np.ndarray,
    settings: Settings,
    weights: np.ndarray | None = None,
    measure: str = "mean_log_weight",
) -> np.ndarray:
    """One number a row, higher for harder rows. Memory does not grow with the number of rounds.

    "mean_log_weight": the mean over the rounds of the logarithm of the row's weight.
    "entropy": of the histogram of that logarithm, in bits (Caprile, Furlanello and Merler, 2002).
    "out_of_bag": boosting by resampling, the share of the rounds that did not draw the row and got it wrong.
    """
    if measure not in MEASURES:
        raise ValueError(f"The measure of hardness must be one of {', '.join(MEASURES)}, not {measure!r}.")
    if measure == "mean_log_weight":
        return boost(binned, y, settings, weights).hardness
    if settings.rule not in ("real", "discrete"):
        raise ValueError(f"The measure {measure!r} reads AdaBoost's weights, which the rule {settings.rule!r} lacks.")
    y = checked_targets(y, binned.n_rows, settings)
    weights = checked_weights(weights, binned.n_rows)
    return (_weight_entropy if measure == "entropy" else _out_of_bag_error)(binned, y, settings, weights)


def weight_history(binned: Binned, y: np.ndarray, settings: Settings, weights: np.ndarray | None = None) -> np.ndarray:
    """AdaBoost's weights after every round, (rounds, rows). Each round's sum to 1."""
    history = []

    def record(rule: Rule) -> None:
        assert isinstance(rule, AdaBoostRule)
        history.append(rule.weights / rule.weights.sum())

    boost(binned, y, settings, weights, watch=record)
    return np.reshape(history, (-1, len(y)))


def _weight_entropy(binned: Binned, y: np.ndarray, settings: Settings, weights: np.ndarray) -> np.ndarray:
    rows = np.flatnonzero(weights)
    counts = np.zeros((len(y), _ENTROPY_BINS), np.float32)
    low, high = _LOG_WEIGHT_RANGE

    def count(rule: Rule) -> None:
        assert isinstance(rule, AdaBoostRule)
        position = (np.log(rule.weights[rows] / weights[rows]) - low) / (high - low)
        counts[rows, (position * _ENTROPY_BINS).clip(0, _ENTROPY_BINS - 1).astype(int)] += 1

    boost(binned, y, settings, weights, watch=count)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    return (shares * np.log2(1 / np.where(shares > 0, shares, 1))).sum(axis=1, dtype=np.float64)


def _out_of_bag_error(binned: Binned, y: np.ndarray, settings: Settings, weights: np.ndarray) -> np.ndarray:
    rule = AdaBoostRule(Inputs(binned, y, replace(settings, rule="discrete"), with_costs(weights, y, settings)))
    rng = np.random.default_rng(settings.seed)
    draws = np.count_nonzero(weights)
    left_out = np.zeros(len(y))
    wrong = np.zeros(len(y))
    for _ in range(settings.trees):
        cumulative = rule.weights.cumsum()
        drawn = np.bincount(cumulative.searchsorted(rng.random(draws) * cumulative[-1]), minlength=len(y)).astype(float)
        tree = rule.grow(drawn)
        winners = rule.leaf_mass(tree, drawn).argmax(axis=1)
        left_out += drawn == 0
        wrong += (drawn == 0) & (winners[tree.leaf] != y)
        rule.vote(tree, rule.leaf_mass(tree, rule.weights), winners)
    # A row that every round drew is one that the weights never let go of: the hardest kind.
    return np.divide(wrong, left_out, out=np.ones(len(y)), where=left_out > 0)
