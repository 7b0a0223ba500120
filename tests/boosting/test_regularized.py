import numpy as np
import pytest

from geoboost import RegularizedAdaBoost
from geoboost.boosting import AdaBoost
from geoboost.boosting.hardness import MEASURES

QUICK = {"n_estimators": 60, "max_depth": 2, "random_cuts": False, "learning_rate": 0.3, "max_features": 1.0}


def test_the_defaults_make_half_the_mistakes_of_plain_adaboost_on_flipped_labels(flipped, rng):
    X, y, _ = flipped
    X_new = rng.uniform(-1, 1, (3000, 3))
    y_new = np.hypot(X_new[:, 0], X_new[:, 1]) < 0.8
    shaved, plain = (1 - model.fit(X, y).score(X_new, y_new) for model in (RegularizedAdaBoost(), AdaBoost()))
    assert shaved < min(0.08, plain / 2)


@pytest.mark.parametrize("measure", MEASURES)
def test_a_share_given_by_hand_drops_exactly_the_hardest(flipped, measure):
    X, y, truth = flipped
    model = RegularizedAdaBoost(shave=0.1, hardness=measure, **QUICK).fit(X, y)
    assert model.dropped_.sum() == 60
    assert model.hardness_[model.dropped_].min() >= model.hardness_[~model.dropped_].max()
    assert np.mean((y != truth)[model.dropped_]) > 0.7


def test_shaving_nothing_is_plain_adaboost(flipped):
    X, y, _ = flipped
    model = RegularizedAdaBoost(shave=0, choose_n_estimators=False, **QUICK).fit(X, y)
    np.testing.assert_array_equal(model.decision_function(X), AdaBoost(**QUICK).fit(X, y).decision_function(X))


def test_each_step_has_its_error_and_the_history_comes_on_request(flipped):
    X, y, _ = flipped
    model = RegularizedAdaBoost(shave=[0.15, 0], **QUICK).fit(X, y)
    assert (model.shares_.tolist(), len(model.cv_errors_)) == ([0, 0.15], 2)
    assert not hasattr(model, "weight_history_")
    history = model.set_params(keep_weight_history=True).fit(X, y).weight_history_
    np.testing.assert_allclose(history.sum(axis=1), 1)
    assert np.corrcoef(np.log(history).mean(axis=0), model.hardness_)[0, 1] > 0.9


def test_groups_keep_copies_from_vouching_for_each_other(rng):
    groups = np.repeat(np.arange(100), 5)
    X, y = rng.random((100, 5))[groups], rng.integers(0, 2, 100)[groups]
    model = RegularizedAdaBoost(shave=0, **QUICK)
    assert model.fit(X, y).cv_errors_[0] < 0.15
    assert model.fit(X, y, groups=groups).cv_errors_[0] > 0.35


def test_deeper_trees_are_chosen_where_they_are_needed(rng):
    X = rng.choice([-1, 1], (200, 3))
    model = RegularizedAdaBoost(n_estimators=20).fit(X, X.prod(axis=1))
    assert (model.max_depth_, model.score(X, X.prod(axis=1))) == (4, 1)


def test_threads_do_not_change_the_model(flipped):
    X, y, _ = flipped
    one, two = (RegularizedAdaBoost(n_estimators=20, n_jobs=jobs).fit(X, y).decision_function(X) for jobs in (1, 2))
    np.testing.assert_array_equal(one, two)


@pytest.mark.parametrize("bad", [{"shave": "some"}, {"shave": 20}, {"hardness": "x"}, {"max_depth": ()}, {"cv": 1}])
def test_bad_options_are_refused(bad):
    with pytest.raises(ValueError, match=r"must|needs"):
        RegularizedAdaBoost(**QUICK | bad).fit(np.eye(4), [0, 1, 0, 1])
