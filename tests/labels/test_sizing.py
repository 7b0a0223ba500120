from dataclasses import astuple

import numpy as np
import pytest

from geoboost.errors import InputError
from geoboost.labels.sizing import choose_scale


@pytest.mark.parametrize(
    ("labels_m", "photo_pixel_m", "scale"),
    [
        ([], 0.2, (5, 30, 0.5)),
        ([*np.linspace(6, 14, 40), 0.5, 400], 0.2, (5, 30, 0.5)),
        (np.geomspace(3, 40, 400), 0.5, (3, 40, 0.5)),
        ([], 3.0, (5, 30, 1.25)),
    ],
    ids=["no labels", "outliers", "labels beyond", "coarse"],
)
def test_the_default_range_holds_bomb_craters_and_the_labels(labels_m, photo_pixel_m, scale):
    assert astuple(choose_scale(np.array(labels_m), None, photo_pixel_m))[:3] == pytest.approx(scale, rel=0.02)


def test_photos_too_coarse_for_any_bomb_crater_are_refused():
    with pytest.raises(InputError, match="too coarse"):
        choose_scale(np.empty(0), None, 8.0)
