from dataclasses import replace

import cv2
import numpy as np
import pytest

from geoboost.simulator.crater_kinds import CraterKind
from geoboost.simulator.planting import Film, plant_craters

PLAIN = CraterKind(0, 0.5, 0, 0, 0, 1, 0, 0.5, 0, 0, 0, elevation_deg=30, skylight=0.3)
FILM = Film(blur_px=0.6, grain=0.0, darkest=0.0, brightest=1.0)
MIDDLE = np.array([[50.0, 40.0, 12.0]])


def planted(kind, grey=None, azimuth_deg=90, film=FILM):
    grey = np.full((80, 100), 0.4, np.float32) if grey is None else grey
    return plant_craters(grey, MIDDLE, [kind], film, azimuth_deg, np.random.default_rng(0))


def test_the_wall_towards_the_sun_is_dark_and_far_ground_is_untouched():
    grey, clearness = planted(PLAIN)
    assert grey[40, 53] < 0.3 < 0.4 < grey[40, 45]
    assert clearness[0] > 0.95
    np.testing.assert_allclose(grey[:, :20], 0.4, atol=1e-6)


def test_water_is_dark_and_lies_where_the_crater_was_asked_for():
    grey, _ = planted(replace(PLAIN, water=0.9, skylight=1))
    rows, cols = np.nonzero(grey < (0.4 + grey.min()) / 2)
    assert (cols.mean() + 0.5, rows.mean() + 0.5) == pytest.approx((50, 40), abs=0.4)
    assert 2 * np.sqrt(len(rows) / np.pi) == pytest.approx(0.9 * 12, rel=0.1)


def test_bright_soil_burns_out_at_the_photos_white():
    assert planted(replace(PLAIN, soil=1.5, cover=1))[0].max() == 1


def test_a_faint_crater_on_busy_ground_does_not_show_clearly():
    busy = cv2.resize(np.random.default_rng(1).random((20, 25), np.float32), (100, 80))
    assert planted(replace(PLAIN, skylight=0.95), busy)[1][0] < 0.5


@pytest.mark.parametrize("blur_px", [0.7, 1.5])
def test_the_films_blur_and_grain_are_measured(blur_px):
    random = np.random.default_rng(0)
    fields = cv2.resize(random.random((12, 12), np.float32), (480, 480), interpolation=cv2.INTER_NEAREST)
    soft = cv2.GaussianBlur(fields, (0, 0), blur_px)
    film = Film.of(soft + random.normal(0, 0.01, soft.shape).astype(np.float32))
    assert film.blur_px == pytest.approx(blur_px, rel=0.3)
    assert film.grain == pytest.approx(0.01, rel=0.3)
