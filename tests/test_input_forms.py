"""One simulated scene gives the same craters in every form in which it can be delivered."""

import numpy as np
import pytest
import rasterio

from geoboost import load_model
from geoboost.detection.detector import detect_photo
from geoboost.detection.matching import match
from geoboost.geo import as_crs, open_photo
from geoboost.simulator import Landscape, Shot, photograph
from tests.geo.forms import LOSSLESS, LOSSY, WITHOUT_CRS
from tests.geo.scenes import CRS


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    path = tmp_path_factory.mktemp("scene") / "clean.tif"
    photograph(Landscape(seed=5, craters_per_ha=6), Shot((0, 0, 420.5, 380.5), 0.5), path)
    return open_photo(path)


@pytest.fixture(scope="module")
def craters_on(sample_model):
    """Gives a photo's craters as rows of x, y, diameter and probability."""
    model = load_model(sample_model)

    def detect(photo):
        return detect_photo(model, photo, min_probability=model.cut).to_crs(as_crs(CRS)).rows

    return detect


@pytest.fixture(scope="module")
def clean_craters(craters_on, clean):
    craters = craters_on(clean)
    assert len(craters) > 60
    return craters


def deliver(form, clean, folder):
    with rasterio.open(clean.path) as file:
        path = (LOSSLESS | LOSSY)[form](folder, file.read(1), file.transform)
    return open_photo(path, crs=CRS if form in WITHOUT_CRS else None)


@pytest.mark.parametrize("form", LOSSLESS)
def test_lossless_forms_give_the_very_same_view_and_craters(form, clean, clean_craters, craters_on, tmp_path):
    photo = deliver(form, clean, tmp_path)
    np.testing.assert_allclose(craters_on(photo), clean_craters, rtol=0, atol=0.001)
    for pixel_m in (0.5, 1.6):
        view, expected = photo.view(pixel_m), clean.view(pixel_m)
        assert view.shape == expected.shape
        np.testing.assert_array_equal(view.read(0, 0, *view.shape), expected.read(0, 0, *view.shape))
        assert view.coverage(CRS).hausdorff_distance(expected.coverage(CRS)) < 0.001


@pytest.mark.parametrize("form", LOSSY)
def test_lossy_forms_show_the_same_ground_and_95_percent_of_the_craters(
    form, clean, clean_craters, craters_on, tmp_path
):
    photo = deliver(form, clean, tmp_path)
    found = craters_on(photo)
    is_same = match(found[:, :3], clean_craters[:, :3]) >= 0
    assert is_same.sum() >= 0.95 * len(clean_craters)
    assert is_same[found[:, 3] >= 0.7].mean() >= 0.95  # doubtful ones may cross the cut either way

    view, expected = photo.view(1.0), clean.view(0.5)
    grey, valid = view.read(0, 0, *view.shape)
    row, col = np.nonzero(valid)
    there = expected.to_pixel(*view.to_ground(col + 0.5, row + 0.5, CRS), CRS)
    assert expected.valid_at(*there).mean() > 0.99
    original = expected.read(0, 0, expected.shape[0] + 9, expected.shape[1] + 9)[0]
    assert np.corrcoef(grey[valid], original[there[1].astype(int), there[0].astype(int)])[0, 1] > 0.97
    assert view.coverage(CRS).area == pytest.approx(expected.coverage(CRS).area, rel=0.04)
    assert valid.sum() * view.pixel_m**2 == pytest.approx(view.coverage(CRS).area, rel=0.02)
