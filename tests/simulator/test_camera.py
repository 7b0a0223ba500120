from dataclasses import replace

import numpy as np
import rasterio

from geoboost.simulator import Landscape, Shot, photograph

GROUND = Landscape(seed=3, craters_per_ha=6)
SHOT = Shot((0, 0, 210, 210), pixel_m=0.7)


def take(shot, path):
    craters = photograph(GROUND, shot, path)
    with rasterio.open(path) as file:
        return file.read(1).astype(float), file.transform, craters


def test_the_same_shot_gives_the_same_photo(tmp_path):
    assert np.array_equal(take(SHOT, tmp_path / "a.tif")[0], take(SHOT, tmp_path / "b.tif")[0])


def test_overlapping_photos_show_the_same_ground(tmp_path):
    west = take(SHOT, tmp_path / "west.tif")[0]
    east = take(replace(SHOT, bounds=(70, 0, 280, 210)), tmp_path / "east.tif")[0]
    assert np.corrcoef(west[:, 100:].ravel(), east[:, :-100].ravel())[0, 1] > 0.85


def test_the_craters_of_a_place_do_not_depend_on_the_bounds_asked_for():
    wide = GROUND.impacts((-900, -900, 900, 900))
    within = wide[((wide[:, :2] >= 0) & (wide[:, :2] < 300)).all(axis=1)]
    assert len(within) > 10
    assert np.array_equal(within, GROUND.impacts((0, 0, 300, 300)))


def test_the_returned_craters_lie_where_a_badly_georeferenced_photo_shows_the_raid(tmp_path):
    shot = replace(SHOT, shift_m=(25, -10), turn_deg=3)
    after, transform, craters = take(shot, tmp_path / "after.tif")
    before, _, none = take(replace(shot, after_raid=False), tmp_path / "before.tif")
    rows, cols = rasterio.transform.rowcol(transform, craters.geometry.x, craters.geometry.y)
    change = abs(after - before)
    assert none.empty
    assert change[rows, cols].mean() > 2 * np.median(change)
