import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from geoboost.features.raster import Box, Raster

NOISE = np.random.default_rng(0).random((90, 110), np.float32)


@pytest.mark.parametrize("pixel_m", [0.3, 0.5, 0.8, 1.0])
def test_a_ramp_keeps_its_place_on_any_grid(pixel_m):
    x, y = np.meshgrid((np.arange(110) + 0.5) * 0.5, (np.arange(90) + 0.5) * 0.5)
    resampled = Raster((x + 3 * y).astype(np.float32), 0.5).resampled(pixel_m, Box(10, 10, 30, 30))
    rows, cols = np.indices(resampled.values.shape)
    expected = ((cols + resampled.col + 0.5) + 3 * (rows + resampled.row + 0.5)) * pixel_m
    np.testing.assert_allclose(resampled.values, expected, atol=0.15)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.integers(0, 20), st.integers(0, 20), st.floats(0.6, 2.0))
def test_values_do_not_depend_on_where_the_window_starts(row, col, pixel_m):
    box = Box(30, 30, 70, 70)
    window = Raster(NOISE[row:, col:].copy(), 1.0, row, col)
    np.testing.assert_array_equal(
        window.resampled(pixel_m, box).values, Raster(NOISE, 1.0).resampled(pixel_m, box).values
    )
