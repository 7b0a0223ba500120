"""One simulated scene gives the same craters in every form in which it can be delivered."""

import numpy as np
import pytest
import rasterio

from geoboost.geo import open_photo
from geoboost.simulator import Ground, Shot, photograph
from tests.geo.forms import LOSSLESS, LOSSY, WITHOUT_CRS
from tests.geo.scenes import CRS


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    path = tmp_path_factory.mktemp("scene") / "clean.tif"
    photograph(Ground(seed=5, craters_per_ha=6), Shot((0, 0, 420.5, 380.5), 0.5), path)
    return open_photo(path)


def deliver(form, clean, folder):
    with rasterio.open(clean.path) as file:
        path = (LOSSLESS | LOSSY)[form](folder, file.read(1), file.transform)
    return open_photo(path, crs=CRS if form in WITHOUT_CRS else None)


@pytest.mark.parametrize("form", LOSSLESS)
def test_lossless_forms_give_the_very_same_view(form, clean, tmp_path):
    photo = deliver(form, clean, tmp_path)
    for pixel_m in (0.5, 1.6):
        view, expected = photo.view(pixel_m), clean.view(pixel_m)
        assert view.shape == expected.shape
        np.testing.assert_array_equal(view.read(0, 0, *view.shape), expected.read(0, 0, *view.shape))
        assert view.coverage(CRS).hausdorff_distance(expected.coverage(CRS)) < 0.001


@pytest.mark.parametrize("form", LOSSY)
def test_lossy_forms_show_the_same_ground_in_the_same_place(form, clean, tmp_path):
    view, expected = deliver(form, clean, tmp_path).view(1.0), clean.view(0.5)
    grey, valid = view.read(0, 0, *view.shape)
    row, col = np.nonzero(valid)
    there = expected.to_pixel(*view.to_ground(col + 0.5, row + 0.5, CRS), CRS)
    assert expected.valid_at(*there).mean() > 0.99
    original = expected.read(0, 0, expected.shape[0] + 9, expected.shape[1] + 9)[0]
    assert np.corrcoef(grey[valid], original[there[1].astype(int), there[0].astype(int)])[0, 1] > 0.97
    assert view.coverage(CRS).area == pytest.approx(expected.coverage(CRS).area, rel=0.04)
    assert valid.sum() * view.pixel_m**2 == pytest.approx(view.coverage(CRS).area, rel=0.02)
