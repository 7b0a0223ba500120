import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from geoboost.boosting import AdaBoost, BoostedRegressor, GradientBoosting, RegularizedAdaBoost

CLASSIFIERS = [
    AdaBoost(n_estimators=10),
    AdaBoost(n_estimators=10, algorithm="discrete"),
    GradientBoosting(n_estimators=10, learning_rate=0.5),
    GradientBoosting(n_estimators=10, learning_rate=0.5, splits="gradient"),
    RegularizedAdaBoost(n_estimators=10, learning_rate=0.5, max_depth=2, cv=2),
]
each_classifier = pytest.mark.parametrize("model", CLASSIFIERS, ids=lambda model: type(model).__name__)
# scikit-learn excuses its own boosters from this one too.
EXCUSED = {"check_sample_weight_equivalence_on_dense_data": "Bins and the L2 penalty count rows, not weights."}


@pytest.mark.parametrize(
    "model",
    [*CLASSIFIERS[3:], AdaBoost(), AdaBoost(algorithm="discrete"), GradientBoosting(), BoostedRegressor()],
    ids=lambda m: type(m).__name__,
)
def test_scikit_learns_checks_pass(model):
    check_estimator(model, expected_failed_checks=EXCUSED, on_skip=None)


@pytest.mark.parametrize("algorithm", ["real", "discrete"])
def test_costs_still_count_after_the_training_rows_are_all_learnt(labelled, algorithm):
    X, y = labelled()
    model = AdaBoost(algorithm=algorithm, n_estimators=1000)
    even, costly = (model.set_params(class_weight=c).fit(X[:100], y[:100]).predict(X[100:]) for c in (None, {1: 100}))
    assert costly.mean() > even.mean() + 0.1


def test_grid_search_through_a_pipeline_finds_the_depth_that_xor_needs(rng):
    X = rng.normal(size=(300, 2))
    pipeline = make_pipeline(StandardScaler(), clone(CLASSIFIERS[-1]).set_params(n_estimators=30))
    search = GridSearchCV(pipeline, {"regularizedadaboost__max_depth": [1, 3]}, cv=2).fit(X, X.prod(axis=1) > 0)
    assert search.best_params_ == {"regularizedadaboost__max_depth": 3}
    assert search.best_score_ > 0.9


@each_classifier
def test_one_class_is_always_predicted(model, rng):
    X = rng.random((20, 2))
    model = clone(model).fit(X, ["pit"] * 20)
    assert set(model.predict(X)) == {"pit"}
    np.testing.assert_array_equal(model.predict_proba(X), np.ones((20, 1)))


@each_classifier
@pytest.mark.parametrize("constant", [3.0, np.nan])
def test_constant_features_give_the_commonest_class(model, constant):
    model = clone(model).fit(np.full((30, 2), constant), [0] * 8 + [1] * 22)
    assert model.predict([[0, 9]]).tolist() == [1]
    assert not model.feature_importances_.any()


@each_classifier
def test_being_missing_can_be_the_signal(model, rng):
    X, y = rng.random((200, 2)), np.arange(200) % 2
    X[y == 1, 1] = np.nan
    model = clone(model).set_params(random_cuts=False).fit(X, y)
    assert model.score(X, y) == 1
    assert model.feature_importances_[1] > 0.99


@each_classifier
def test_a_costly_class_is_missed_less(model, labelled):
    X, y = labelled()
    even, costly = (clone(model).set_params(class_weight=costs).fit(X, y) for costs in (None, {1: 8}))
    assert np.mean(costly.predict(X[y == 1]) == 0) < np.mean(even.predict(X[y == 1]) == 0) / 3


@pytest.mark.parametrize("model", [AdaBoost(), AdaBoost(algorithm="discrete"), GradientBoosting()])
def test_costs_multiply_the_odds(model):
    X, y = np.repeat([[0], [1]], 100, axis=0), np.repeat([0, 1, 0, 1], [80, 20, 40, 60])
    first, second = model.set_params(class_weight={0: 1, 1: 8}).fit(X, y).predict_proba([[0], [1]]).T
    np.testing.assert_allclose(second / first, [8 * 20 / 80, 8 * 60 / 40], rtol=1e-3)


@each_classifier
@pytest.mark.parametrize("classes", [2, 3])
def test_stages_end_at_the_prediction_and_margins_have_its_sign(model, labelled, classes):
    X, y = labelled(classes)
    model = clone(model).fit(X, y)
    *_, last = model.staged_predict_proba(X)
    np.testing.assert_allclose(last, model.predict_proba(X))
    margins = model.margins(X, y)
    np.testing.assert_array_equal(margins > 0, model.predict(X) == y)
    assert np.abs(margins).max() <= 1 + 1e-9


def test_a_discrete_margin_is_the_share_of_the_vote(labelled):
    X, y = labelled()
    model = AdaBoost(algorithm="discrete", n_estimators=9).fit(X, y)
    np.testing.assert_allclose(model.margins(X, y), (2 * y - 1) * model.decision_function(X) / model.votes_.sum())
    with pytest.raises(ValueError, match="classes other than"):
        model.margins(X, y + 1)


@pytest.mark.parametrize("kind", [AdaBoost, GradientBoosting, BoostedRegressor])
def test_cross_validation_stops_before_the_noise_is_learnt(flipped, kind):
    X, y, _ = flipped
    model = kind(n_estimators=150, learning_rate=0.5, choose_n_estimators=True).fit(X, y)
    assert 1 < model.n_estimators_ < 40
    assert model.cv_errors_[model.cv_n_estimators_ == model.n_estimators_] < model.cv_errors_[-1]


def test_threads_do_not_change_predictions(labelled):
    X, y = labelled(3)
    model, many = AdaBoost(n_estimators=5).fit(X, y), np.tile(X, (30, 1))
    expected = np.tile(model.decision_function(X), (30, 1))
    np.testing.assert_array_equal(model.set_params(n_jobs=2).decision_function(many), expected)


@pytest.mark.parametrize("model", [AdaBoost(algorithm="newton"), GradientBoosting(splits="real")])
def test_another_familys_rule_is_refused(model):
    with pytest.raises(ValueError, match="must be '"):
        model.fit([[0], [1]], [0, 1])
