"""What the scikit-learn estimators share: their common parameters, input checks and predictions."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, is_regressor
from sklearn.utils import check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from geoboost.boosting.binning import Binned, bin_features
from geoboost.boosting.rules import class_probabilities
from geoboost.boosting.run import Run, boost, checked_weights
from geoboost.boosting.samples import Samples, assign_folds
from geoboost.boosting.settings import Settings
from geoboost.boosting.validation import cross_validate
from geoboost.threads import ordered_map

_INPUT = {"dtype": np.float32, "ensure_all_finite": "allow-nan"}
_ROWS_A_JOB = 8192  # enough to be worth a thread's while


@dataclass(eq=False, repr=False, kw_only=True)
class Booster(BaseEstimator):
    """Subclasses name their rule in `_rule`. The parameters are described in docs/boosting.md."""

    n_estimators: int = 200
    choose_n_estimators: bool = False
    learning_rate: float = 0.5
    max_depth: Any = 3
    max_features: float = 1.0
    random_cuts: Any = False
    min_leaf_weight: float = 0.0
    l2_regularization: float = 1.0
    max_bins: int = 128
    split_rows: int | None = 32768
    cv: int = 5
    random_state: Any = 0
    n_jobs: int | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Self:
        """Grow the trees.

        Args:
            X: (rows, features). NaN stands for a missing value.
            y: (rows,): the classes, or the numbers to predict.
            sample_weight: (rows,). Only the ratios matter, and a weight of zero leaves a row out.
            groups: (rows,). The rows of one group share a fold in any cross-validation.

        Returns:
            The estimator itself.
        """
        features, labels = validate_data(self, X, y, y_numeric=is_regressor(self), **_INPUT)
        weights = checked_weights(None if sample_weight is None else np.asarray(sample_weight), len(labels))
        samples = self._samples(Samples(labels, weights, None if groups is None else np.asarray(groups)))
        even = (weights == weights[0]).all()
        run = self._fit(bin_features(features, self.max_bins, None if even else weights > 0), samples)
        self.forests_ = run.forests
        self.n_estimators_ = len(run.forests[0])
        self.feature_importances_ = run.gains / (run.gains.sum() or 1)
        return self

    def _rule(self) -> str:
        raise NotImplementedError

    def _samples(self, given: Samples) -> Samples:
        return given

    def _settings(self, depth: int, random_cuts: bool) -> Settings:
        return Settings(
            rule=self._rule(),
            trees=self.n_estimators,
            depth=depth,
            shrinkage=self.learning_rate,
            feature_share=self.max_features,
            min_leaf=self.min_leaf_weight,
            l2=self.l2_regularization,
            split_rows=self.split_rows,
            seed=int(check_random_state(self.random_state).randint(2**31 - 1)),
            random_cuts=random_cuts,
        )

    def _fit(self, binned: Binned, samples: Samples) -> Run:
        settings = self._settings(self.max_depth, self.random_cuts)
        jobs = effective_n_jobs(self.n_jobs)
        if self.choose_n_estimators:
            fold_of = assign_folds(samples, self.cv, settings.seed, stratify=settings.rule != "squared")
            validation = cross_validate(binned, samples, settings, fold_of, jobs)
            self.cv_n_estimators_ = validation.stages
            self.cv_errors_ = validation.errors
            settings = replace(settings, trees=validation.best_trees)
        return boost(binned, samples.y, settings, samples.weights, jobs=jobs)

    def _features(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, reset=False, **_INPUT)

    def _scores(self, X: ArrayLike) -> np.ndarray:
        """(outputs, rows)"""
        features = self._features(X)
        parts = np.split(features, range(_ROWS_A_JOB, len(features), _ROWS_A_JOB))
        jobs = min(len(parts), effective_n_jobs(self.n_jobs))
        return np.hstack(list(ordered_map(lambda part: [f.score(part) for f in self.forests_], parts, jobs)))

    def _staged_scores(self, X: ArrayLike) -> Iterator[np.ndarray]:
        features = np.ascontiguousarray(self._features(X))
        scores = np.zeros(1)
        for tree in range(self.n_estimators_):
            scores = scores + np.array([forest[tree : tree + 1].score(features) for forest in self.forests_])
            yield scores


@dataclass(eq=False, repr=False, kw_only=True)
class BoostedClassifier(ClassifierMixin, Booster):
    """`class_weight` is the cost of mistaking a row of each class: a dictionary, or "balanced"."""

    class_weight: Any = None

    def _samples(self, given: Samples) -> Samples:
        check_classification_targets(given.y)
        self.classes_, y = np.unique(given.y, return_inverse=True)
        self.class_weight_ = compute_class_weight(self.class_weight, classes=self.classes_, y=given.y)
        return replace(given, y=y)

    def _settings(self, depth: int, random_cuts: bool) -> Settings:
        costs = None if self.class_weight is None else tuple(self.class_weight_.tolist())
        return replace(super()._settings(depth, random_cuts), costs=costs)

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """The sum of the trees: (rows,) in favour of the second class, or (rows, classes) for more than two."""
        return _decisions(self._scores(X))

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """For X (rows, features), the probabilities (rows, classes) in the order of `classes_`."""
        return self._probabilities(self._scores(X))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """For X (rows, features), the likeliest class of each row."""
        return self._labels(self._scores(X))

    def staged_decision_function(self, X: ArrayLike) -> Iterator[np.ndarray]:
        """What `decision_function` would give after each round."""
        return map(_decisions, self._staged_scores(X))

    def staged_predict_proba(self, X: ArrayLike) -> Iterator[np.ndarray]:
        """What `predict_proba` would give after each round."""
        return map(self._probabilities, self._staged_scores(X))

    def staged_predict(self, X: ArrayLike) -> Iterator[np.ndarray]:
        """What `predict` would give after each round."""
        return map(self._labels, self._staged_scores(X))

    def margins(self, X: ArrayLike, y: ArrayLike) -> np.ndarray:
        """The lead of each row's own class over the best other.

        Args:
            X: (rows, features).
            y: (rows,): the class of each row, which must be one of `classes_`.

        Returns:
            (rows,), from −1 to 1 as a share of the largest possible lead. It is negative where `predict` is wrong.
        """
        scores = _for_each_class(self._scores(X))
        labels = column_or_1d(y)
        check_consistent_length(scores.T, labels)
        if not np.isin(labels, self.classes_).all():
            raise ValueError(f"y holds classes other than those that were fitted, {self.classes_.tolist()}.")
        own = np.arange(len(scores))[:, None] == np.searchsorted(self.classes_, labels)
        lead = np.where(own, scores, 0).sum(axis=0) - np.where(own, -np.inf, scores).max(axis=0)
        base = _for_each_class(np.array([forest.base for forest in self.forests_]))
        return lead / ((2 * self.votes_.sum() + np.ptp(base)) or 1)

    @property
    def votes_(self) -> np.ndarray:
        """Half the most that each round can move one class ahead of another: for discrete AdaBoost, its vote."""
        check_is_fitted(self)
        values = _for_each_class(np.array([forest.value for forest in self.forests_], float))
        if self._rule() in ("real", "discrete"):  # the classes share each round's tree
            return np.ptp(values, axis=0).max(axis=1) / 2
        return np.ptp(values, axis=(0, 2)) / 2

    def _labels(self, scores: np.ndarray) -> np.ndarray:
        return self.classes_[_for_each_class(scores)[: len(self.classes_)].argmax(axis=0)]

    def _probabilities(self, scores: np.ndarray) -> np.ndarray:
        if len(self.classes_) == 1:
            return np.ones((scores.shape[1], 1))
        halved = len(scores) == 1 and self._rule() in ("real", "discrete")
        return class_probabilities(2 * scores if halved else scores).T


def _decisions(scores: np.ndarray) -> np.ndarray:
    return scores[0] if len(scores) == 1 else scores.T


def _for_each_class(scores: np.ndarray) -> np.ndarray:
    return np.concatenate([-scores, scores]) if len(scores) == 1 else scores
