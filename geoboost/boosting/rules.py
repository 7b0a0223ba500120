"""The boosting rules: what each tree is fitted to, and what its leaves are worth.

Scores have the shape (outputs, rows): one output for two classes or regression, else one for each class.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from geoboost.boosting.binning import Binned
from geoboost.boosting.grower import Grower, Tree
from geoboost.boosting.settings import Settings
from geoboost.compiled import kernel

_TINY = 1e-10  # stands in for an error or a class's weight of zero, so that a perfect tree has a finite vote
_LARGEST_NEWTON_STEP = 50.0  # in log odds, which is certainty; without `l2`, a pure leaf's step has no bound


@dataclass(frozen=True, eq=False)
class Inputs:
    """The checked inputs of a run. The weights include the costs, and `start` is shaped like the scores."""

    binned: Binned
    y: np.ndarray
    settings: Settings
    weights: np.ndarray
    start: np.ndarray | None = None
    threads: int = 1


class Rule(ABC):
    """A run in progress. Scores begin at the inputs' `start`, or else at `base`, which the forests then contain."""

    def __init__(self, inputs: Inputs, base: np.ndarray) -> None:
        self.settings = inputs.settings
        self.y = inputs.y
        self.base = base if inputs.start is None else np.zeros_like(base)
        self.scores = self.base[:, None] + (np.zeros(len(inputs.y)) if inputs.start is None else inputs.start)
        self.rounds = 0
        self.finished = False
        self.trees: list[list[tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]]] = [[] for _ in base]
        self._late = np.zeros_like(self.scores)

    @abstractmethod
    def advance(self) -> None:
        """Add a round of trees if there is one to add, and set `finished` if there will be no more."""

    @abstractmethod
    def hardness(self) -> np.ndarray:
        """How badly each row was fitted, on average over the rounds."""

    def _add(self, output: int, tree: Tree, value: np.ndarray) -> None:
        value = value.astype(np.float32)
        self.trees[output].append((tree.feature, tree.threshold, value, tree.gain))
        _add_leaves(tree.leaf, value, float(self.rounds), self.scores[output], self._late[output])

    def _mean_scores(self) -> np.ndarray:
        return self.scores - self._late / max(1, self.rounds)


def own_class_scores(scores: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Each row's score for its own class, where the scores of all classes are made to sum to zero."""
    if len(scores) == 1:
        return np.where(y == 1, scores[0], -scores[0])
    return scores[y, np.arange(len(y))] - scores.mean(axis=0)


def _class_log_shares(y: np.ndarray, weights: np.ndarray, classes: int) -> np.ndarray:
    logs = np.log(np.maximum(np.bincount(y, weights, classes) / weights.sum(), _TINY))
    return logs - logs.mean()


class AdaBoostRule(Rule):
    """Discrete AdaBoost (SAMME) and real AdaBoost (SAMME.R). A row's weight is exp(−its own class's score)."""

    def __init__(self, inputs: Inputs) -> None:
        y = inputs.y
        settings = inputs.settings
        weights = inputs.weights
        self._classes = max(2, int(y.max()) + 1)
        outputs = 1 if self._classes == 2 else self._classes
        # Costs in the weights alone would wash out within a few rounds, so the scores start from their logarithms.
        costs = np.resize(settings.costs or 1.0, self._classes)
        base = _class_log_shares(np.arange(self._classes), costs, self._classes)[-outputs:]
        super().__init__(inputs, base if settings.costs else np.zeros(outputs))
        self._grower = Grower(inputs.binned, settings, outputs, inputs.threads)
        self._targets = 2.0 * y[None] - 1 if outputs == 1 else np.equal.outer(np.arange(outputs), y).astype(float)
        self._pull = np.empty_like(self._targets)
        self._total = float(weights.sum())
        log_weights = np.where(weights > 0, -own_class_scores(self.scores, y), -np.inf)
        self.weights = weights * np.exp(log_weights - log_weights.max())
        self._log_loss = log_weights.max() + np.log(self.weights.sum() / self._total)
        self.weights *= self._total / self.weights.sum()
        self._summed_log_loss = 0.0
        self._first_log_loss = self._log_loss
        self._first_base = self.base

    def advance(self) -> None:
        tree = self.grow(self.weights)
        mass = self.leaf_mass(tree, self.weights)
        if self.settings.rule == "real":
            self._accept(tree, mass, _half_log_odds(mass, float(self.settings.l2)))
        else:
            self.vote(tree, mass, mass.argmax(axis=1))

    def grow(self, weights: np.ndarray) -> Tree:
        return self._grower.grow(np.multiply(self._targets, weights, out=self._pull), weights, weights, self._total)

    def leaf_mass(self, tree: Tree, weights: np.ndarray) -> np.ndarray:
        """The weight of each class in each leaf, (leaves, classes)."""
        mass = np.zeros((len(tree.feature) + 1, self._classes))
        _sum_by_leaf_and_class(tree.leaf, self.y, weights, mass)
        return mass

    def vote(self, tree: Tree, mass: np.ndarray, winners: np.ndarray) -> None:
        """Add a tree whose leaves name the classes `winners`, unless it is no better than chance."""
        named = winners[:, None] == np.arange(self._classes)
        error = mass[~named].sum() / self._total
        if error >= 1 - 1 / self._classes - _TINY:
            self.finished = not self._grower.uses_chance  # or the next tree would be the same
            return
        self.finished = error == 0
        vote = 0.5 * np.log((1 - error) / max(error, _TINY) * (self._classes - 1))
        self._accept(tree, mass, 2 * vote * (named - 1 / self._classes))

    def _accept(self, tree: Tree, mass: np.ndarray, values: np.ndarray) -> None:
        values *= self.settings.shrinkage
        for output in range(len(self.scores)):
            self._add(output, tree, values[:, output - len(self.scores)])
        self._log_loss += _reweigh(tree.leaf, self.y, mass, values, self._total, self.weights)
        self._summed_log_loss += self._log_loss
        self.rounds += 1
        if self.settings.costs:
            self._keep_costs_in_scale()

    def _keep_costs_in_scale(self) -> None:
        """Below a loss of one row in all, further rounds only inflate the scores, which would drown the costs."""
        base = self._first_base * max(1, (self._first_log_loss - self._log_loss) / np.log1p(self._total))
        self.scores += (base - self.base)[:, None]
        self.base = base

    def hardness(self) -> np.ndarray:
        """The mean logarithm of each row's weight as a multiple of its first weight."""
        return -own_class_scores(self._mean_scores(), self.y) - self._summed_log_loss / max(1, self.rounds)


class GradientRule(Rule):
    """Gradient boosting with Newton leaf values, for log loss and squared error."""

    def __init__(self, inputs: Inputs) -> None:
        y = inputs.y
        settings = inputs.settings
        weights = inputs.weights
        if settings.rule == "squared":
            self._targets = y[None]
            base = np.array([np.average(y, weights=weights)])
        elif y.max() < 2:
            self._targets = y[None].astype(float)
            base = 2 * _class_log_shares(y, weights, 2)[1:]
        else:
            base = _class_log_shares(y, weights, y.max() + 1)
            self._targets = np.equal.outer(np.arange(len(base)), y).astype(float)
        super().__init__(inputs, base)
        self._grower = Grower(inputs.binned, settings, 1, inputs.threads)
        self._weights = weights

    def advance(self) -> None:
        settings = self.settings
        outputs = len(self.scores)
        squared = settings.rule == "squared"
        expected = self.scores if squared else class_probabilities(self.scores)[-outputs:]
        pulls = (self._targets - expected) * self._weights
        curvatures = self._weights[None] if squared else expected * (1 - expected) * self._weights
        # Friedman's (K − 1) / K makes up for all classes moving at once.
        shrinkage = settings.shrinkage * (1 if outputs == 1 else 1 - 1 / outputs)
        for output, (pull, curvature) in enumerate(zip(pulls, curvatures, strict=True)):
            tree = self._grow(pull, curvature if settings.rule == "newton" else self._weights)
            step = _newton_steps(tree.leaf, pull, curvature, float(settings.l2), len(tree.feature) + 1)
            self._add(
                output, tree, shrinkage * (step if squared else step.clip(-_LARGEST_NEWTON_STEP, _LARGEST_NEWTON_STEP))
            )
        self.rounds += 1

    def _grow(self, pull: np.ndarray, weight: np.ndarray) -> Tree:
        importance = np.abs(pull)
        importance *= weight.sum() / max(importance.sum(), 1e-200)
        importance += weight
        return self._grower.grow(pull[None], weight, importance, float(importance.sum()))

    def hardness(self) -> np.ndarray:
        """The mean score against each row's own class, or the size of its mean residual."""
        if self.settings.rule == "squared":
            return np.abs(self.y - self._mean_scores()[0])
        return -own_class_scores(self._mean_scores(), self.y)


def class_probabilities(log_odds: np.ndarray) -> np.ndarray:
    """(classes, rows) from scores (outputs, rows); a single output is the log-odds of the second class."""
    if len(log_odds) == 1:
        second = 1 / (1 + np.exp(np.minimum(-log_odds[0], 700)))
        return np.stack([1 - second, second])
    odds = np.exp(log_odds - log_odds.max(axis=0))
    return odds / odds.sum(axis=0)


@kernel
def _add_leaves(
    leaf: np.ndarray, value: np.ndarray, rounds_before: float, scores: np.ndarray, late: np.ndarray
) -> None:
    """`late` sums what the scores lacked in earlier rounds, which gives their mean without a history."""
    for row in range(len(leaf)):
        step = value[leaf[row]]
        scores[row] += step
        late[row] += rounds_before * step


@kernel
def _sum_by_leaf_and_class(leaf: np.ndarray, y: np.ndarray, weights: np.ndarray, mass: np.ndarray) -> None:
    # Four partial sums, because neighbouring rows often share a leaf and would wait for each other.
    leaves, classes = mass.shape
    parts = np.zeros((leaves, classes, 4))
    for row in range(len(leaf)):
        parts[leaf[row], y[row], row & 3] += weights[row]
    for node in range(leaves):
        for label in range(classes):
            for part in range(4):
                mass[node, label] += parts[node, label, part]


@kernel
def _half_log_odds(mass: np.ndarray, l2: float) -> np.ndarray:
    """Each class's log weight in each leaf, less the mean over the classes."""
    leaves, classes = mass.shape
    values = np.zeros((leaves, classes))
    for node in range(leaves):
        mean = 0.0
        for label in range(classes):
            values[node, label] = np.log(mass[node, label] + max(l2 / classes, _TINY))
            mean += values[node, label] / classes
        for label in range(classes):
            values[node, label] -= mean
    return values


@kernel
def _reweigh(
    leaf: np.ndarray, y: np.ndarray, mass: np.ndarray, values: np.ndarray, total: float, weights: np.ndarray
) -> float:
    """Multiply the weights by exp(−value), keep their total, and return the logarithm of the change in loss."""
    factor = np.zeros(mass.shape)
    loss = 0.0
    for node in range(len(mass)):
        for label in range(mass.shape[1]):
            factor[node, label] = np.exp(-values[node, label])
            loss += factor[node, label] * mass[node, label] / total
    scale = 1 / loss
    for row in range(len(leaf)):
        weight = weights[row] * factor[leaf[row], y[row]] * scale
        weights[row] = max(weight, 1e-200) if weight > 0 else 0.0  # a weight that underflowed could never return
    return np.log(loss)


@kernel
def _newton_steps(leaf: np.ndarray, pull: np.ndarray, curvature: np.ndarray, l2: float, leaves: int) -> np.ndarray:
    sums = np.zeros((leaves, 2))
    steps = np.empty(leaves)
    for row in range(len(leaf)):
        sums[leaf[row], 0] += pull[row]
        sums[leaf[row], 1] += curvature[row]
    for node in range(leaves):
        steps[node] = sums[node, 0] / max(sums[node, 1] + l2, 1e-150)
    return steps
