import numpy as np
import pytest

from geoboost.boosting import Settings, bin_features, boost
from geoboost.boosting.settings import RULES


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("rule", RULES)
def test_rows_of_zero_weight_are_scored_but_teach_nothing(labelled, rule, classes):
    X, y = labelled(classes)
    binned, settings, rows = bin_features(X), Settings(rule, 15), np.arange(400)
    run = boost(binned, y, settings, weights=7.0 * (np.arange(600) < 400))
    without = boost(binned.take(rows), y[rows], settings)
    np.testing.assert_allclose(run.scores, np.squeeze([forest.score(X) for forest in without.forests]).T, atol=1e-5)
    np.testing.assert_allclose(run.hardness[rows], without.hardness, atol=1e-5)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("rule", RULES)
def test_a_run_can_be_continued_from_its_scores(labelled, rule, classes):
    X, y = labelled(classes)
    binned = bin_features(X)
    second_half = boost(binned, y, Settings(rule, 5), start=boost(binned, y, Settings(rule, 5)).scores)
    np.testing.assert_allclose(second_half.scores, boost(binned, y, Settings(rule, 10)).scores, atol=1e-5)


@pytest.mark.parametrize("separable", [False, True])
@pytest.mark.parametrize("rule", ["real", "discrete", "newton"])
def test_ten_thousand_unshrunk_rounds_stay_finite(rng, rule, separable):
    X = rng.integers(0, 4, (60, 2))
    y = X.sum(axis=1) > 3 if separable else rng.random(60) < 0.5
    run = boost(bin_features(X), y, Settings(rule, 10_000, depth=1, shrinkage=1, l2=0))
    assert np.isfinite([run.scores, run.hardness]).all()
    assert np.mean((run.scores > 0) == y) >= (1 if separable else 0.5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": [0, 1]}, "each of the 3 rows"),
        ({"y": [0, 1, np.nan]}, "finite"),
        ({"y": [-1, 1, 1]}, "numbered"),
        ({"y": [0, 0.5, 1]}, "numbered"),
        ({"weights": [1, -1, 1]}, "zero or more"),
        ({"weights": [1, np.nan, 1]}, "finite"),
        ({"weights": [0, 0, 0]}, "All weights are zero"),
        ({"start": np.zeros((3, 2))}, "start must"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        boost(bin_features(np.eye(3)), settings=Settings(), **{"y": [0, 1, 1]} | arguments)


@pytest.mark.parametrize(
    "bad",
    [
        {"rule": "gentle"},
        {"trees": 0},
        {"trees": 2.5},
        {"depth": 9},
        {"depth": None},
        {"shrinkage": np.nan},
        {"feature_share": "sqrt"},
        {"l2": -1},
        {"costs": (1, -1)},
        {"random_cuts": (True, False)},
    ],
)
def test_bad_settings_are_named(bad):
    with pytest.raises(ValueError, match=f"{next(iter(bad))} must be"):
        Settings(**bad)
