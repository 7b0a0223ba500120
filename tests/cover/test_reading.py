import cv2
import numpy as np
import pytest
from affine import Affine

from geoboost.cover import reading
from geoboost.cover.classifier import shipped_classifier
from geoboost.geo import open_photo
from geoboost.simulator import Landscape, Shot, photograph
from geoboost.simulator.camera import write_photo

GROUND = Landscape(3)


@pytest.fixture(scope="module")
def photo(tmp_path_factory):
    path = tmp_path_factory.mktemp("reading") / "positive.tif"
    photograph(GROUND, Shot((0, 0, 800, 800), 1.0), path)
    return open_photo(path)


def test_textures_alone_tell_a_negative_of_farmland(photo, tmp_path):
    grey = cv2.imread(str(photo.path), cv2.IMREAD_GRAYSCALE)
    corner = Affine.translation(*np.add(GROUND.origin, (0, 800)))
    write_photo(255 - grey, GROUND.crs, corner @ Affine.scale(1, -1), tmp_path / "negative.tif")
    assert not reading.read_photo(photo, 1.0, shipped_classifier()).photo.negative
    assert reading.read_photo(open_photo(tmp_path / "negative.tif"), 1.0, shipped_classifier()).photo.negative


@pytest.mark.parametrize(
    ("when_turned", "km2", "is_negative"), [(10, 0.15, True), (10, 1.0, False), (60, 1.0, True), (1, 0.15, False)]
)
def test_craters_turn_a_photo_only_if_look_alikes_cannot_explain_them(
    photo, monkeypatch, when_turned, km2, is_negative
):
    monkeypatch.setattr(reading, "_vote", lambda *_: 0.0)
    counts = iter([reading.CraterCount(1, km2), reading.CraterCount(when_turned, km2)])
    assert reading.read_photo(photo, 1.0, shipped_classifier(), lambda _: next(counts)).photo.negative == is_negative
