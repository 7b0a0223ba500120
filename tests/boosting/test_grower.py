from dataclasses import replace

import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor

from geoboost.boosting import Settings, bin_features, boost
from geoboost.boosting.grower import _draw_rows

ONE_TREE = Settings("squared", trees=1, shrinkage=1, l2=0)


@pytest.mark.parametrize("depth", [1, 3, 8])
def test_one_tree_is_scikit_learns_weighted_regression_tree(table, rng, depth):
    X, y = table
    weights = rng.uniform(0.1, 3, len(y))
    run = boost(bin_features(X), y, replace(ONE_TREE, depth=depth, min_leaf=6), weights)
    reference = DecisionTreeRegressor(max_depth=depth, min_weight_fraction_leaf=0.01).fit(X, y, weights)
    np.testing.assert_allclose(run.scores, reference.predict(X), atol=1e-6)


def test_a_leaf_may_hold_exactly_the_least_weight():
    X, y = np.arange(7.0)[:, None], np.array([9.0, 0, 0, 0, 0, 0, 0])
    np.testing.assert_allclose(
        boost(bin_features(X), y, replace(ONE_TREE, min_leaf=3)).scores[:4], [3, 3, 3, 0], atol=1e-6
    )


def test_a_split_that_gains_nothing_still_opens_the_way_to_xor():
    X, y = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0])
    np.testing.assert_array_equal(
        boost(bin_features(X), y, Settings(trees=1, depth=2, feature_share=0.1)).scores > 0, y
    )


def test_a_cut_lies_in_the_middle_of_a_gap():
    X = np.arange(10.0)[:, None]
    run = boost(bin_features(X), X[:, 0] > 4, Settings(trees=1, depth=1), weights=np.isin(X[:, 0], [0, 9]))
    assert run.forest.threshold[0, 0] == 4.5


def test_missing_values_can_be_split_from_all_others():
    X = np.array([[np.nan], [-5], [0], [np.nan], [7]])
    forest = boost(bin_features(X), np.isnan(X[:, 0]), Settings(trees=1, depth=1)).forest
    assert (forest.score(np.array([[np.nan], [-1e30], [1e30]])) > 0).tolist() == [True, False, False]


def test_random_cuts_reach_the_bulk_and_the_tail_of_a_skewed_feature(rng):
    X = rng.lognormal(0, 2, (1000, 1))
    settings = Settings(trees=300, depth=1, random_cuts=True, l2=0)
    cuts = boost(bin_features(X), rng.random(1000) < 0.5, settings).forest.threshold
    assert np.isfinite(cuts).all()
    assert np.mean(cuts < np.median(X)) > 0.1
    assert np.mean(cuts > np.quantile(X, 0.9)) > 0.4


def test_rows_are_drawn_in_proportion_to_their_importance():
    importance, rows, drawn = np.array([0, 0.1, 5, 0.5, 1, 0.25, 0]), np.empty(7, np.uint32), np.zeros(7)
    for phase in range(0, 2**30, 2**22):
        drawn[rows[: _draw_rows(importance, 1.0, phase, rows)]] += 1 / 256
    np.testing.assert_allclose(drawn, importance.clip(0, 1), atol=0.005)


@pytest.mark.parametrize("rule", ["real", "newton"])
def test_choosing_splits_on_a_tenth_of_the_rows_costs_little(rng, rule):
    X = rng.normal(size=(20_000, 5))
    binned, y, fitted = bin_features(X), X.sum(axis=1) > 3, np.arange(20_000) < 10_000
    exact, drawn = (boost(binned, y, Settings(rule, 60, split_rows=n), fitted).scores for n in (None, 1000))
    assert not np.array_equal(exact, drawn)
    assert np.mean((drawn > 0) != y, where=~fitted) < np.mean((exact > 0) != y, where=~fitted) + 0.004


@pytest.mark.parametrize("random_cuts", [False, True])
def test_threads_never_change_a_tree(rng, random_cuts):
    X = np.tile(rng.normal(size=(30_000, 25)), 2)  # every split is tied with one that another thread finds
    binned, y, settings = bin_features(X), X[:, ::7].sum(axis=1) > 0, Settings(trees=5, random_cuts=random_cuts)
    one, three = (boost(binned, y, settings, jobs=jobs).forest for jobs in (1, 3))
    np.testing.assert_equal(one.to_arrays(), three.to_arrays())
