"""AdaBoost and gradient boosting as scikit-learn estimators."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from geoboost.boosting.base import BoostedClassifier, Booster


@dataclass(eq=False, repr=False, kw_only=True)
class AdaBoost(BoostedClassifier):
    """AdaBoost on binned trees.

    `algorithm="discrete"` gives each tree one vote, ½ ln((1 − ε) / ε), and is SAMME for more than two classes.
    `algorithm="real"` gives each leaf half its own log-odds.
    """

    algorithm: str = "real"

    def _rule(self) -> str:
        return _one_of("algorithm", self.algorithm, ("real", "discrete"))


@dataclass(eq=False, repr=False, kw_only=True)
class GradientBoosting(BoostedClassifier):
    """Gradient boosting of the log loss with Newton leaf values, one tree a class for more than two classes.

    `splits="gradient"` fits the gradient by least squares (Friedman's rule). `splits="newton"` weighs it by the second
    derivative: LogitBoost with `l2_regularization=0`, else XGBoost's rule.
    """

    splits: str = "newton"
    learning_rate: float = 0.1

    def _rule(self) -> str:
        return _one_of("splits", self.splits, ("newton", "gradient"))


@dataclass(eq=False, repr=False, kw_only=True)
class BoostedRegressor(RegressorMixin, Booster):
    """Gradient boosting of the squared error."""

    learning_rate: float = 0.1

    def _rule(self) -> str:
        return "squared"

    def predict(self, X: ArrayLike) -> np.ndarray:
        """For X (rows, features), the predicted number of each row."""
        return self._scores(X)[0]

    def staged_predict(self, X: ArrayLike) -> Iterator[np.ndarray]:
        """What `predict` would give after each round."""
        return (scores[0] for scores in self._staged_scores(X))


def _one_of(name: str, value: str, choices: tuple[str, ...]) -> str:
    if value not in choices:
        raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}.")
    return value
