from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from geoboost.cover.sharpness import smallest_sharp_m

EVERYWHERE = np.ones((32, 32), bool)


def squares(blur_px=0.0):
    """Fields with perfectly sharp edges, seen through a Gaussian blur."""
    tones = np.random.default_rng(0).uniform(0.2, 0.8, (14, 14)).astype(np.float32)
    grey = cv2.resize(tones, (512, 512), interpolation=cv2.INTER_NEAREST)
    return cv2.GaussianBlur(grey, (0, 0), blur_px) if blur_px else grey


def smallest_m(grey, pixel_m=1.0, telling=EVERYWHERE):
    def read(row, col, height, width):
        return grey[row : row + height, col : col + width], np.ones((height, width), bool)

    return smallest_sharp_m(SimpleNamespace(pixel_m=pixel_m, shape=grey.shape, read=read), telling)


def test_a_sharp_photo_shows_the_smallest_craters_and_more_blur_needs_larger_ones():
    sharp_m, *blurred_m = (smallest_m(squares(blur_px)) for blur_px in (0, 1.5, 2.5, 4))
    assert sharp_m < 5
    assert 5 < blurred_m[0] < blurred_m[1] < blurred_m[2]
    assert blurred_m[-1] > 11


def test_the_size_is_in_metres_and_does_not_depend_on_the_contrast():
    grey = squares(2)
    assert smallest_m(grey, pixel_m=2.0) == pytest.approx(2 * smallest_m(grey))
    assert smallest_m(0.5 + 0.2 * grey) == pytest.approx(smallest_m(grey), rel=0.01)


def test_grain_does_not_make_a_blurred_photo_sharp():
    grain = np.random.default_rng(0).normal(0, 0.01, (512, 512)).astype(np.float32)
    assert smallest_m(squares(4) + grain) > 11


def test_only_ground_with_something_to_see_is_measured():
    grey = np.hstack([squares()[:, :128], squares(4)[:, 128:]])
    is_left = np.tile(np.arange(32) < 8, (32, 1))
    assert smallest_m(grey, telling=is_left) < 5
    assert smallest_m(grey, telling=~is_left) > 11


def test_a_photo_too_small_to_measure_counts_as_sharp():
    assert smallest_m(squares(4)[:50, :50]) == 0
