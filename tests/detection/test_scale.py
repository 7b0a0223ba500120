import numpy as np
import pytest

from geoboost.detection.model import LEVEL_REACH, Scale
from geoboost.labels.sizing import choose_scale


@pytest.mark.parametrize("largest_m", [7, 12, 20, 30, 45, 250])
@pytest.mark.parametrize("photo_pixel_m", [0.2, 1.0, 1.1, 1.2, 1.3])
def test_every_crater_that_a_photo_is_said_to_show_is_near_a_level(largest_m, photo_pixel_m):
    scale = Scale(5, largest_m, 1.0)
    sizes_m = np.geomspace(scale.smallest_on(photo_pixel_m), largest_m, 200)
    octaves_off = np.abs(np.log2(sizes_m[:, None] / scale.levels_on(photo_pixel_m))).min(axis=1)
    assert octaves_off.max() < 1.05 * np.log2(LEVEL_REACH)


def test_a_range_that_the_pixels_cut_short_is_not_cut_silently(caplog):
    assert choose_scale(np.empty(0), (2, 20), photo_pixel_m=1.0).smallest_m == 4
    assert "only from 4 m" in caplog.text
