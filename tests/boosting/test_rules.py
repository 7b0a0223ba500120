"""Agreement with scikit-learn, and with the formulas, wherever the mathematics is the same."""

import numpy as np
import pytest
from sklearn import ensemble
from sklearn.tree import DecisionTreeClassifier

from geoboost.boosting import AdaBoost, BoostedRegressor, GradientBoosting


@pytest.mark.parametrize(("classes", "depth", "rate"), [(2, 1, 1.0), (2, 3, 0.5), (3, 2, 1.0), (5, 1, 0.3)])
def test_discrete_votes_are_half_of_scikit_learns_and_predictions_equal(labelled, rng, classes, depth, rate):
    X, y = labelled(classes)
    shared, weights = {"n_estimators": 30, "learning_rate": rate}, rng.uniform(0.5, 2, len(y))
    ours = AdaBoost(algorithm="discrete", max_depth=depth, **shared).fit(X, y, weights)
    theirs = ensemble.AdaBoostClassifier(DecisionTreeClassifier(max_depth=depth), **shared, random_state=0).fit(
        X, y, weights
    )
    np.testing.assert_allclose(2 * ours.votes_, theirs.estimator_weights_, rtol=1e-6)
    np.testing.assert_array_equal(list(ours.staged_predict(X)), list(theirs.staged_predict(X)))


@pytest.mark.parametrize("classes", [2, 3])
def test_gradient_scores_equal_scikit_learns_round_by_round(labelled, rng, classes):
    X, y = labelled(classes)
    shared, weights = {"n_estimators": 20, "learning_rate": 0.3, "max_depth": 2}, rng.uniform(0.5, 2, len(y))
    ours = GradientBoosting(splits="gradient", l2_regularization=0, **shared).fit(X, y, weights)
    theirs = ensemble.GradientBoostingClassifier(**shared, random_state=0).fit(X, y, weights)
    expected = np.squeeze(list(theirs.staged_decision_function(X)))
    np.testing.assert_allclose(list(ours.staged_decision_function(X)), expected, atol=1e-5)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-5)
    # Two features can split a small node alike, and either may get the credit.
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=0.005)


def test_newton_scores_equal_scikit_learns_histogram_booster(labelled):
    X, y = labelled()
    shared = {"learning_rate": 0.3, "max_depth": 2, "l2_regularization": 2.0}
    ours = GradientBoosting(n_estimators=20, **shared).fit(X, y)
    theirs = ensemble.HistGradientBoostingClassifier(max_iter=20, min_samples_leaf=1, **shared).fit(X, y)
    expected = list(theirs.staged_decision_function(X))
    np.testing.assert_allclose(list(ours.staged_decision_function(X)), expected, atol=1e-5)


def test_regression_equals_scikit_learns_round_by_round(table):
    X, y = table
    ours = BoostedRegressor(n_estimators=20, l2_regularization=0).fit(X, y)
    theirs = ensemble.GradientBoostingRegressor(n_estimators=20, random_state=0).fit(X, y)
    np.testing.assert_allclose(list(ours.staged_predict(X)), list(theirs.staged_predict(X)), atol=1e-5)


def test_six_rows_and_two_stumps_from_log_two():
    X, y = np.arange(6.0)[:, None], np.array([0, 1, 0, 1, 1, 1])
    shared = {"n_estimators": 2, "learning_rate": 0.5, "max_depth": 1}
    ours = GradientBoosting(splits="gradient", l2_regularization=0, **shared).fit(X, y)
    scores = list(ours.staged_decision_function(X))
    assert ours.forests_[0].base == pytest.approx(np.log(2))
    # Each half has residuals that sum to ∓1 and second derivatives that sum to 3 × 2/9.
    np.testing.assert_allclose(scores[0], np.log(2) + 0.5 * np.repeat([-1.5, 1.5], 3), rtol=1e-6)
    theirs = ensemble.GradientBoostingClassifier(**shared, random_state=0).fit(X, y)
    np.testing.assert_allclose(scores, np.squeeze(list(theirs.staged_decision_function(X))), atol=1e-6)


@pytest.mark.parametrize("classes", [2, 3])
def test_real_adaboost_adds_each_leafs_centred_log_probabilities(labelled, classes):
    X, y = labelled(classes)
    ours = AdaBoost(n_estimators=8, max_depth=1, learning_rate=0.5, l2_regularization=0).fit(X, y)
    scores = np.zeros((len(y), classes))
    for _ in range(8):
        weights = np.exp(-scores[np.arange(len(y)), y])
        logs = DecisionTreeClassifier(max_depth=1).fit(X, y, weights).predict_log_proba(X)
        scores += 0.5 * (logs - logs.mean(axis=1, keepdims=True))
    np.testing.assert_allclose(ours.predict_proba(X), np.exp(scores) / np.exp(scores).sum(axis=1)[:, None], atol=1e-6)


def test_a_perfect_round_gets_a_finite_vote_and_ends_the_run():
    model = AdaBoost(algorithm="discrete", learning_rate=1).fit([[0], [1]], [0, 1])
    np.testing.assert_allclose(model.votes_, [0.5 * np.log(1e10)], rtol=1e-6)


def test_a_round_no_better_than_chance_is_not_added():
    X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    model = AdaBoost(algorithm="discrete", max_depth=1).fit(X, [0, 1, 1, 0])
    assert model.n_estimators_ == 0
    np.testing.assert_array_equal(model.predict_proba(X), 0.5)
    np.testing.assert_array_equal(model.margins(X, [0, 1, 1, 0]), 0)
