import subprocess
import sys

import numpy as np
import pytest

from geoboost.boosting import Forest


def random_forest(rng, depth=3, trees=5):
    feature = rng.integers(2, 9, (trees, 2**depth - 1), np.int32)
    threshold = rng.integers(-2, 3, feature.shape).astype(np.float32)
    return Forest(feature, threshold, rng.standard_normal((trees, 2**depth), np.float32), 0.5)


@pytest.mark.parametrize(("depth", "rows"), [(1, 0), (1, 1), (2, 257), (4, 5000), (8, 65)])
def test_scores_match_a_plain_walk_with_ties_and_nan_going_left(rng, depth, rows):
    forest, X = random_forest(rng, depth), rng.choice([-np.inf, -1, 0, 1, 2, np.inf, np.nan], (rows, 9))
    expected = np.full(rows, 0.5)
    for feature, threshold, value in zip(forest.feature, forest.threshold, forest.value, strict=True):
        node = np.zeros(rows, int)
        for _ in range(depth):
            node = 2 * node + 1 + (X[np.arange(rows), feature[node]] > threshold[node])
        expected += value[node - len(feature)]
    np.testing.assert_array_equal(forest.score(X), expected)


def test_slices_add_up(rng):
    forest, X = random_forest(rng), rng.normal(size=(20, 9))
    np.testing.assert_allclose(forest[:2].score(X) + forest[2:].score(X) + forest[5:].score(X), forest.score(X))


def test_too_few_columns_are_refused(rng):
    with pytest.raises(ValueError, match="reads 9 features"):
        random_forest(rng).score(np.zeros((3, 8)))


def test_arrays_round_trip(rng):
    forest, X = random_forest(rng), rng.normal(size=(20, 9))
    np.testing.assert_array_equal(Forest.from_arrays(forest.to_arrays(), 9).score(X), forest.score(X))


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("feature", lambda a: a + 1),
        ("feature", lambda a: -a),
        ("feature", lambda a: a.astype(float)),
        ("feature", lambda a: a[1:]),
        ("threshold", lambda a: a[:, 1:]),
        ("threshold", lambda a: a * np.nan),
        ("value", lambda a: a[:, 1:]),
        ("value", lambda a: a.ravel()),
        ("value", lambda a: a.astype(float) * 1e300),
        ("base", lambda a: np.array(np.nan)),
        ("base", lambda a: np.zeros(2)),
    ],
)
def test_damaged_arrays_are_refused(rng, name, damage):
    arrays = random_forest(rng).to_arrays()
    with pytest.raises(ValueError, match="forest"):
        Forest.from_arrays(arrays | {name: damage(arrays[name])}, 9)


def test_the_array_level_does_not_load_scikit_learn():
    code = "import sys; from geoboost.boosting import Forest, boost, shave; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
