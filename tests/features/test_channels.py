import numpy as np
import pytest
from scipy import ndimage

from geoboost.features.channels import REACH_PX, channels_at

LEVEL = ndimage.gaussian_filter(np.random.default_rng(0).random((170, 170), np.float32), 0.7)
ROWS, COLS = np.random.default_rng(1).integers(REACH_PX, 170 - REACH_PX, (2, 300))


@pytest.mark.parametrize(
    ("level", "rows", "cols"),
    [(LEVEL.T, COLS, ROWS), (LEVEL[::-1], 169 - ROWS, COLS), (np.rot90(LEVEL), 169 - COLS, ROWS)],
    ids=["transposed", "mirrored", "turned"],
)
def test_channels_ignore_turns_and_mirrors(level, rows, cols):
    np.testing.assert_allclose(channels_at(level.copy(), rows, cols), channels_at(LEVEL, ROWS, COLS), atol=2)


def test_channels_look_no_further_than_their_reach():
    crop = LEVEL[80 - REACH_PX : 81 + REACH_PX, 140 - REACH_PX : 141 + REACH_PX].copy()
    middle = np.array([REACH_PX])
    np.testing.assert_array_equal(
        channels_at(crop, middle, middle), channels_at(LEVEL, np.array([80]), np.array([140]))
    )


def test_the_last_channel_is_a_difference_of_blurs_over_the_local_contrast():
    def blur(values, *steps):
        for step in steps:
            taps = np.zeros(2 * step + 1)
            taps[::step] = 0.25, 0.5, 0.25
            values = ndimage.convolve(values, np.outer(taps, taps))
        return values

    contrast = blur(2 * np.hypot(*np.gradient(LEVEL)), 1, 2, 4) + 1e-3
    expected = 2048 * (blur(LEVEL, 1, 2) - blur(LEVEL, 1, 2, 4)) / contrast
    np.testing.assert_allclose(channels_at(LEVEL, ROWS, COLS)[:, -1], expected[ROWS, COLS], atol=1.1)
