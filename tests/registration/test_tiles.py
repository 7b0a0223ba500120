import numpy as np
import pytest
import rasterio
from scipy.spatial import KDTree

import geoboost
from geoboost.geo import open_photos
from geoboost.registration.tiles import find_bodies
from geoboost.simulator import Landscape
from geoboost.simulator.camera import write_photo
from tests.registration.scenes import CRS, misplace, take
from tests.shortcuts import brief_report

BOMBED = Landscape(seed=9, craters_per_ha=6)


@pytest.fixture(scope="module")
def mosaic(tmp_path_factory):
    path = tmp_path_factory.mktemp("mosaic") / "whole.tif"
    return path, *take(path, side_m=630, pixel_m=0.7, ground=BOMBED, border=False)


def cut(folder, grey, transform, name="", side=300):
    for top in range(0, len(grey), side):
        for left in range(0, len(grey), side):
            place = transform @ transform.translation(left, top)
            write_photo(grey[top : top + side, left : left + side], CRS, place, folder / f"{name}{top}-{left}.tif")
    return folder


def test_tiles_give_the_craters_of_the_uncut_photo_each_once(mosaic, sample_model, tmp_path):
    path, grey, transform = mosaic
    whole, tiled = (geoboost.detect(photos, sample_model) for photos in (path, cut(tmp_path, grey, transform)))
    distances_m = KDTree(tiled.craters.get_coordinates()).query(whole.craters.get_coordinates(), 2)[0]
    assert np.mean(distances_m[:, 0] < 2) >= 0.97
    assert distances_m[:, 1].min() > 2.5
    assert len(tiled.craters) <= 1.03 * len(whole.craters)
    assert tiled.summary()["observed_ha"] == pytest.approx(whole.summary()["observed_ha"], abs=0.01)
    assert tiled.summary()["shifts"] == tiled.summary()["unaligned"] == []


def test_tiles_move_as_one_body_also_where_the_reference_does_not_reach(mosaic, sample_model, tmp_path):
    _, grey, transform = mosaic
    tiles = cut(tmp_path / "tiles", grey, transform.translation(40, -30) @ transform)
    take(tmp_path / "town.tif", (-200, 0), 600, ground=BOMBED, sun=200)
    survey = geoboost.detect(tiles, sample_model, reference=tmp_path / "town.tif")
    shifts_m = np.array([(row["east_m"], row["north_m"]) for row in survey.summary()["shifts"]])
    assert shifts_m == pytest.approx(np.tile([-40, 30], (9, 1)), abs=4)
    assert survey.coverage.union_all().area == pytest.approx(survey.coverage.area.sum(), rel=0.001)


@brief_report()
def test_a_changed_tile_has_its_neighbours_searched_again_and_a_broken_one_stops_none(mosaic, sample_model, tmp_path):
    tiles = cut(tmp_path / "tiles", *mosaic[1:])
    geoboost.run(tiles, sample_model, tmp_path / "result")
    with rasterio.open(tiles / "0-0.tif") as corner:
        grey, transform = corner.read(1), corner.transform
    misplace(tiles / "0-0.tif", grey[::-1], transform)
    assert geoboost.run(tiles, sample_model, tmp_path / "result").summary()["detected"] == 4
    (tiles / "0-0.tif").write_bytes((tiles / "0-0.tif").read_bytes()[:20_000])
    survey = geoboost.detect(tiles, sample_model)
    assert [fault["photo"] for fault in survey.broken] == ["0-0.tif"]


def test_mosaics_of_two_years_on_the_same_sheet_lines_are_two_bodies(mosaic, tmp_path):
    _, grey, transform = mosaic
    later = take(tmp_path / "later.tif", side_m=630, pixel_m=0.7, ground=BOMBED, sun=250, border=False)[0] // 2
    cut(tmp_path / "tiles", grey, transform, "a", 450)
    cut(tmp_path / "tiles", later, transform, "b", 450)
    for one, other in (("a0-450", "x"), ("b0-450", "a0-450"), ("x", "b0-450")):  # names must not decide it
        (tmp_path / "tiles" / f"{one}.tif").rename(tmp_path / "tiles" / f"{other}.tif")
    assert find_bodies(open_photos(tmp_path / "tiles"), [None] * 8, CRS).number.tolist() == [0, 1, 0, 0, 1, 0, 1, 1]
