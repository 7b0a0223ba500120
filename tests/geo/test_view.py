import pickle

import geopandas as gpd
import numpy as np
import pytest
import rasterio
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from geoboost.errors import PhotoError
from geoboost.geo import find_photos, open_photo, open_photos, write_view_raster
from geoboost.geo.photos import decoding, view_grid
from tests.geo.forms import LOSSLESS, control_points, stored, warped
from tests.geo.scenes import CRS, NORTH, WEST, north_up, texture, whole, write


@pytest.fixture(scope="module")
def holed(tmp_path_factory):
    grey = texture(301, 403).astype(np.float32)
    grey[100:160, 200:300] = grey[:40, :90] = np.nan
    return open_photo(write(tmp_path_factory.mktemp("view") / "holed.tif", grey)).view(1)


@pytest.mark.parametrize(("asked_m", "got_m"), [(0.1, 0.3), (0.6, 0.6), (0.89, 0.6), (0.9, 0.9), (5.5, 5.4)])
def test_reduces_by_the_largest_whole_factor_and_never_enlarges(asked_m, got_m, tmp_path):
    photo = pickle.loads(pickle.dumps(open_photo(write(tmp_path / "a.tif", texture(), north_up(0.3)))))
    assert photo.view(asked_m).pixel_m == pytest.approx(got_m)


def test_pixels_are_means_scaled_to_the_range_of_the_ground(tmp_path):
    original = texture(300, 600)
    grey, _ = whole(write(tmp_path / "a.tif", original), 3)
    assert np.corrcoef(grey.ravel(), original.reshape(100, 3, 200, 3).mean(axis=(1, 3)).ravel())[0, 1] > 0.999999
    assert np.quantile(grey, [0.005, 0.995]) == pytest.approx([0, 1], abs=0.02)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(-450, 450), st.integers(-450, 450), st.integers(1, 400), st.integers(1, 400))
def test_values_do_not_depend_on_the_window(holed, row, col, height, width):
    everything = np.array(holed.read(-450, -450, 1300, 1300))
    expected = everything[:, row + 450 : row + 450 + height, col + 450 : col + 450 + width]
    np.testing.assert_array_equal(holed.read(row, col, height, width), expected)


def test_validity_coverage_and_points_agree(holed):
    grey, valid = holed.read(-5, -5, 320, 420)
    row, col = np.indices(valid.shape) - 4.5
    np.testing.assert_array_equal(holed.valid_at(col, row), valid)
    np.testing.assert_array_equal(shapely.contains_xy(holed.coverage(CRS), *holed.to_ground(col, row, CRS)), valid)
    assert valid.sum() == 301 * 403 - 60 * 100 - 40 * 90
    assert np.abs(np.diff(grey, axis=0))[[104, 164], 205:305].mean() < 0.15  # no step into the hole


def test_coverage_is_exact_and_valid_around_scattered_gaps(tmp_path):
    grey = np.where(texture(200, 200, seed=1) > 150, np.nan, texture(200, 200)).astype(np.float32)
    view = open_photo(write(tmp_path / "a.tif", grey)).view(1)
    assert view.coverage(CRS).is_valid
    assert view.coverage(4326).is_valid
    assert view.coverage(CRS).area == pytest.approx(np.isfinite(grey).sum())


@pytest.mark.parametrize(
    "form", [LOSSLESS["tiled"], stored(True, True, True), warped(turn_deg=9, squeeze=(1, 1.37), marked_by="nan")]
)
def test_blocks_threads_and_spilling_to_disk_do_not_show(form, tmp_path, monkeypatch):
    photo = open_photo(form(tmp_path, texture(701, 850), north_up(0.5)))
    at_once = photo.view(1.1)
    monkeypatch.setattr(view_grid, "_BLOCK_PX", 2**14)
    monkeypatch.setattr(decoding, "MEMORY_BYTES", 0)
    in_pieces = photo.view(1.1, jobs=3)
    np.testing.assert_allclose(in_pieces.read(0, 0, *at_once.shape), at_once.read(0, 0, *at_once.shape), atol=1e-4)


def test_a_blank_photo_is_an_error_and_not_quiet_ground(tmp_path):
    with pytest.raises(PhotoError, match="blank"):
        whole(write(tmp_path / "a.tif", np.full((200, 200), 90, np.uint8)))


def test_masks_apply_to_all_photos_or_to_the_one_named(tmp_path, caplog):
    for name in "ab":
        write(tmp_path / f"{name}.tif", texture())
    clouds = [shapely.box(WEST + west, NORTH - 200, WEST + west + 100, NORTH - 100) for west in (-50, 100, 250)]
    mask = gpd.GeoDataFrame({"Photo": [None, "B", "typo.tif"]}, geometry=clouds, crs=CRS).to_crs(4326)
    lost = [400**2 - photo.view(1).coverage(CRS).area for photo in open_photos(tmp_path, mask=mask)]
    assert lost == pytest.approx([5_000, 15_000], rel=0.1)
    assert "typo.tif" in caplog.text


def test_a_wholly_masked_photo_has_no_coverage(tmp_path):
    mask = gpd.GeoDataFrame(geometry=[shapely.box(8, 48, 10, 50)], crs=4326)
    assert open_photo(write(tmp_path / "a.tif", texture()), mask=mask).view(1).coverage(CRS).is_empty


@pytest.mark.parametrize("form", [stored(True, False, True), control_points(9)])
def test_a_raster_on_the_view_lies_on_the_same_ground_and_is_no_photo(form, tmp_path):
    path = form(tmp_path, texture(), north_up())
    view = open_photo(path).view(4)
    write_view_raster(view, tmp_path / "score.tif", [(0, 0, np.ones((60, 128))), (60, 0, np.zeros((30, 128)))])
    with rasterio.open(tmp_path / "score.tif") as raster:
        np.testing.assert_array_equal(raster.read(1)[[0, 60, 99], 5], [1, 0, np.nan])
    corner = open_photo(tmp_path / "score.tif").placement.to_ground(10, 20, CRS)
    assert corner == pytest.approx((WEST + 40, NORTH - 80), abs=1e-3)
    assert find_photos(tmp_path) == [path]


@pytest.mark.parametrize("form", ["striped", "quarter turn", "shuffled palette", "16 bits", "white is zero", "us feet"])
def test_pictures_are_north_up_and_know_the_photo_s_edge(form, tmp_path):
    grey = texture()
    photo = open_photo(LOSSLESS[form](tmp_path, grey, north_up()))
    picture, valid = photo.read_ground((WEST - 20, NORTH - 100, WEST + 180, NORTH), CRS, 200)
    assert picture.shape == (100, 200)
    assert valid[:, 20:].all()
    assert not valid[:, :20].any()
    assert np.corrcoef(picture[:, 20:].ravel(), grey[:100, :180].ravel())[0, 1] > 0.995


@settings(derandomize=True, deadline=None, max_examples=80)
@given(
    st.integers(6, 260),
    st.integers(6, 260),
    st.floats(0.1, 9),
    st.lists(st.floats(0, 1), min_size=4, max_size=4),
    st.sampled_from([0, 9, 255]),
)
def test_any_shape_with_any_blank_part_gives_a_sound_view(tmp_path_factory, height, width, pixel_m, part, fill):
    grey = texture(height, width)
    top, bottom, left, right = (np.array(part) * [height / 3, height / 3, width / 3, width / 3]).astype(int)
    grey[:top] = grey[height - bottom :] = grey[:, :left] = grey[:, width - right :] = fill
    view = open_photo(write(tmp_path_factory.mktemp("any") / "a.tif", grey, north_up(pixel_m))).view(pixel_m)
    assert np.isfinite(view.read(-3, -3, 270, 270)[0]).all()
    assert view.coverage(CRS).is_valid
    assert view.valid_at((left + width - right) / 2, (top + height - bottom) / 2)
