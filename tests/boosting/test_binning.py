import numpy as np
import pytest

from geoboost.boosting import bin_features


@pytest.mark.parametrize("bins", [2, 7, 64, 256])
def test_codes_count_the_edges_below_each_value(rng, bins):
    X = rng.lognormal(0, 3, (min(1500, 256 * bins), 3)).astype(np.float32)
    binned = bin_features(X, bins)
    for column, codes, edges in zip(X.T, binned.codes, binned.edges, strict=True):
        np.testing.assert_array_equal(codes, np.searchsorted(edges, column))
        counts = np.bincount(codes)
        assert len(counts) == bins
        assert 0 < counts.min() <= counts.max() < 1.8 * counts.mean()
        assert bins < 64 or max(counts[0], counts[-1]) < counts.mean() / 2


def test_values_that_fit_get_a_bin_each_however_rare_or_close():
    values = np.float32([-3e38, 0, 1, np.nextafter(np.float32(1), 2), 3e38])
    counts = [1, 5000, 2, 1, 1]
    codes = bin_features(np.repeat(values, counts)[:, None], 64).codes[0]
    np.testing.assert_array_equal(codes, np.repeat(np.arange(5), counts))


@pytest.mark.parametrize("sign", [1, -1])
def test_a_common_value_leaves_the_other_bins_to_the_rest(rng, sign):
    column = sign * np.where(rng.random(4000) < 0.9, 0, rng.random(4000))
    assert len(np.unique(bin_features(column[:, None], 32).codes)) >= 24


def test_missing_values_have_the_first_bin_to_themselves():
    X = np.array([[np.nan, np.nan], [1, np.nan], [2, np.nan], [np.inf, np.nan]])
    assert bin_features(X).codes.tolist() == [[0, 1, 2, 3], [0, 0, 0, 0]]


def test_weights_give_a_rare_class_its_share_of_the_bins(rng):
    rare = np.arange(5000) < 100
    X = (rng.random(5000) + rare)[:, None]
    assert len(np.unique(bin_features(X, 32).codes[0, rare])) <= 2
    assert len(np.unique(bin_features(X, 32, np.where(rare, 49.0, 1)).codes[0, rare])) >= 14


def test_bytes_bin_like_floats_and_rows_can_be_taken(rng):
    X = rng.integers(0, 256, (700, 4), np.uint8)
    rows = np.arange(0, 700, 3)
    np.testing.assert_array_equal(bin_features(X).take(rows).codes, bin_features(X.astype(float)).codes[:, rows])


@pytest.mark.parametrize(("shape", "bins"), [((5, 2), 1), ((5, 2), 257), ((0, 2), 8), ((5,), 8)])
def test_unusable_input_is_refused(shape, bins):
    with pytest.raises(ValueError, match="must"):
        bin_features(np.zeros(shape), bins)
