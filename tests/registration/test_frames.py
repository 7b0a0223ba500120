import numpy as np
import pytest
import shapely

from geoboost.errors import PhotoError
from geoboost.geo.photos.georeferencing import moved
from geoboost.registration.frames import read_frame
from tests.registration.patchwork import CRS, TO_GROUND, fields, frame_of, photo_of


def ground(left, top, right, bottom):
    return shapely.box(*TO_GROUND @ (left, bottom), *TO_GROUND @ (right, top))


def test_a_part_of_a_photo_keeps_its_place(tmp_path):
    frame = read_frame(photo_of(tmp_path / "a.tif", fields()), ground(200, 100, 500, 300))
    corners = frame.placement.points_on_ground(frame.bounds_px.reshape(2, 2), CRS)
    assert corners == pytest.approx(moved(TO_GROUND, np.array([[200, 100], [500, 300]])), abs=frame.pixel_m)


def test_too_little_ground_is_refused_by_name(tmp_path):
    with pytest.raises(PhotoError, match=r"thin\.tif shows too little ground"):
        read_frame(photo_of(tmp_path / "thin.tif", fields()[:10]))


def test_fields_show_structure_and_grain_does_not(tmp_path):
    grey = fields().copy()
    grey[:, 300:] = np.random.default_rng(0).normal(0.6, 0.02, (600, 300))
    frame = read_frame(photo_of(tmp_path / "a.tif", grey))
    assert frame.shows_structure(ground(0, 0, 290, 600), CRS)
    assert not frame.shows_structure(ground(310, 0, 600, 600), CRS)
    assert not frame.shows_structure(ground(0, 0, 100, 100), CRS)  # too small to give ties


def test_sampling_at_the_middles_of_pixels_gives_those_pixels():
    frame = frame_of(fields())
    middles = np.dstack(np.meshgrid(np.arange(20), np.arange(10))) + 0.5
    assert frame.sample(middles, 1) == pytest.approx(frame.levels[0][:10, :20])
    assert frame.sample(4 * middles, 4) == pytest.approx(frame.levels[2][:10, :20])


def test_an_overview_of_a_part_says_where_it_lies():
    frame = frame_of(fields())
    edges, to_frame = frame.overview(2, np.array([40, 100, 139, 159]))
    assert to_frame @ (0, 0) == pytest.approx((40, 100))
    assert to_frame @ edges.shape[1::-1] == pytest.approx((140, 160))
    assert edges == pytest.approx(frame.levels[1][50:80, 20:70])
