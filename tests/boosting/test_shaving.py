import numpy as np
import pytest

from geoboost.boosting import (
    Samples,
    Settings,
    Shaving,
    assign_folds,
    bin_features,
    boost,
    cross_validate,
    shave,
    shaving_order,
)


def shaved(X, samples, plan):
    binned, fold_of = bin_features(X), assign_folds(samples)
    unshaved = cross_validate(binned, samples, Settings(trees=100, depth=2, random_cuts=True), fold_of)
    return shave(binned, samples, unshaved, fold_of, plan)


def going(hardness, samples, share, **options):
    return np.flatnonzero(shaving_order(np.asarray(hardness, float), samples, **options) <= share).tolist()


def test_each_class_gives_its_own_share_or_the_hardest_of_any_go():
    samples = Samples(np.repeat([0, 1], [20, 10]))
    assert going(range(30), samples, 0.1) == [18, 19, 29]
    assert going(range(30), samples, 0.1, by_class=False) == [27, 28, 29]


@pytest.mark.parametrize("by_class", [False, True])
def test_no_class_loses_more_than_half(by_class):
    y = np.repeat([0, 1, 2], [20, 5, 1])
    assert np.bincount(y[going(range(26), Samples(y), 1, by_class=by_class)], minlength=3).tolist() == [10, 2, 0]


def test_a_unit_goes_whole_by_its_mean_unless_a_row_is_protected():
    hardness, y, units = [9, -9, 2, 2, 1, 1, 0, 0], np.zeros(8), np.repeat(list("abcd"), 2)
    assert going(hardness, Samples(y, units=units), 0.25) == [2, 3]
    assert going(hardness, Samples(y, units=units, protected=np.arange(8) == 3), 0.34) == [4, 5]


def test_rows_of_zero_weight_take_no_place_in_the_queue():
    assert going(range(6), Samples(np.zeros(6), np.array([1, 1, 1, 1, 0, 0])), 0.25) == [3]


def test_shaving_drops_flipped_labels_and_refits_without_them(flipped):
    X, y, truth = flipped
    result = shaved(X, Samples(y), Shaving(by_class=False))
    assert 0.09 <= result.share <= 0.26
    assert np.mean((y != truth)[result.dropped]) > 0.75
    np.testing.assert_array_equal(result.run.scores, boost(bin_features(X), y, result.settings, ~result.dropped).scores)


def test_random_labels_look_no_better_for_being_shaved(rng):
    """They would if held-out rows were shaved, or had a say in the ranking."""
    result = shaved(rng.random((1000, 4)), Samples(rng.integers(0, 2, 1000)), Shaving((0, 0.2, 0.4)))
    assert result.errors.min() > 0.45


def test_clean_easy_data_is_left_whole():
    y = np.arange(100) % 2
    result = shaved(y[:, None], Samples(y), Shaving())
    assert result.shares.tolist() == [0]
    assert not result.dropped.any()


@pytest.mark.parametrize("shares", [(), (0.6,), (-0.1,), (np.nan,)])
def test_impossible_shares_are_refused(shares):
    with pytest.raises(ValueError, match="shares to shave"):
        Shaving(shares)


def test_only_the_class_that_is_not_protected_is_shaved(flipped):
    X, y, truth = flipped
    result = shaved(X, Samples(y, protected=y == 1), Shaving((0.15,)))
    assert set(y[result.dropped]) == {0}
    assert truth[result.dropped].mean() > 0.75


def test_a_callers_loss_and_price_choose_the_share(flipped):
    X, y, truth = flipped
    binned, samples = bin_features(X), Samples(y)
    fold_of = assign_folds(samples)
    settings = Settings(trees=200, depth=4)
    unshaved = cross_validate(binned, samples, settings, fold_of, loss=lambda s, rows: (s[0] > 0) != truth[rows])
    free, dear = (
        shave(binned, samples, unshaved, fold_of, Shaving((0, 0.1, 0.2), choose_trees=False, price=p)) for p in (0, 5)
    )
    assert free.share > dear.share == 0
    assert free.errors.min() < 0.15  # fewer than the labels that are flipped, so it was measured against the truth


def test_a_row_is_withheld_from_the_folds_that_exclude_it():
    samples = Samples(np.zeros(4), excluded=np.array([0, 0b01, 0b10, 0]))
    assert samples.weights_outside(0, np.array([0, 1, 1, 1])).tolist() == [0, 0, 1, 1]
