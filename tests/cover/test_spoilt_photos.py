"""From a photo to the figures of a bombed plot."""

import cv2
import geopandas as gpd
import numpy as np
import pytest
import rasterio
import shapely

import geoboost
from benchmarks.cover import spoilt, write_target
from geoboost.cover.guide import CoverGuide
from geoboost.detection.detector import read_with
from geoboost.geo import open_photo
from geoboost.geo.circles import circles_of
from geoboost.geo.cover_classes import Cover
from geoboost.labels.scene import within
from geoboost.labels.table import LabelTable, no_labels
from geoboost.progress import silent
from geoboost.training.effort import Effort
from geoboost.training.planting import Planter
from geoboost.training.preparation import prepare
from geoboost.training.starter import load_starter
from tests.shortcuts import small_training

CRS = "EPSG:25832"
PLOT = gpd.GeoDataFrame(geometry=[shapely.box(503200, 5400200, 503300, 5400300)], crs=CRS)
WOOD = gpd.GeoDataFrame(geometry=[shapely.box(503050, 5400260, 503170, 5400310)], crs=CRS)


def assessed(photo, model, site=PLOT, **options):
    return geoboost.risk_map(geoboost.detect(photo, model, **options), site=site).sites.iloc[0]


def test_fields_are_observed_and_woods_are_not(tile, sample_model):
    field, wood = (assessed(tile, sample_model, site) for site in (PLOT, WOOD))
    assert field["observed_share"] > 0.95
    assert field["partly_observed_share"] == 0
    assert field["dud_chance"] > 0.4
    assert wood["observed_share"] < 0.1
    assert "under woods" in wood["note"]
    assert wood["dud_chance"] > 0.05


@pytest.mark.parametrize("form", ["cloud", "shadow", "haze", "blurred", "enlarged", "snow", "grain"])
def test_a_plot_that_a_photo_cannot_show_is_not_observed(form, altered, sample_model):
    assert assessed(altered(lambda grey: spoilt(grey, 0.6)[form]), sample_model)["observed_share"] < 0.5


def test_blur_decides_the_smallest_crater(altered, sample_model):
    def smallest_m(sigma_px):
        photo = altered(lambda grey: cv2.GaussianBlur(grey, (0, 0), sigma_px))
        return geoboost.detect(photo, sample_model).coverage["smallest_m"].item()

    sharp, soft, blurred = map(smallest_m, (0.1, 2, 5))
    assert sharp <= 5 < soft < 11 < blurred


def test_a_negative_gives_the_craters_of_the_positive(tile, altered, sample_model):
    positive = geoboost.detect(tile, sample_model)
    negative = geoboost.detect(altered(lambda grey: 255 - grey), sample_model)
    assert (positive.negatives, negative.negatives) == ([], ["altered.tif"])
    assert "turned back: altered.tif" in negative.text()
    np.testing.assert_allclose(circles_of(negative.craters), circles_of(positive.craters), atol=0.05, rtol=0)


def test_pictures_of_a_negative_are_turned_back_too(tile, altered):
    turned = read_with(load_starter(), open_photo(altered(lambda grey: 255 - grey)), load_starter().scale, CoverGuide())
    ours, theirs = (own.read_ground(PLOT.total_bounds, CRS, 100)[0] for own in (turned.photo, open_photo(tile)))
    assert np.abs(ours.astype(int) - theirs).mean() < 2


@pytest.mark.parametrize(("per_ha", "saturated"), [(20, False), (130, True), (400, True)])
def test_a_saturated_target_is_marked_and_a_heavy_raid_is_not(per_ha, saturated, sample_model, tmp_path):
    plot = gpd.GeoDataFrame(geometry=[shapely.box(500_150, 5_399_550, 500_450, 5_399_850)], crs=CRS)
    site = assessed(write_target(tmp_path / "target.tif", per_ha, 5), sample_model, plot)
    assert site["saturated"] == saturated
    assert ("lower bounds" in site["note"]) == saturated
    assert site["expected_duds"] > 0.8 * 9 * 20 * 0.15 / 0.85


def test_craters_are_planted_on_open_ground_only(tile):
    photo = open_photo(tile)
    (scene,) = prepare([photo], LabelTable.of(no_labels(photo.crs), None, None), None, Effort(0, 1, silent)).scenes
    circles = np.vstack([own.labels.circles for own in Planter(np.full(600, 8.0), 0).planted_scenes([scene], 1)])
    assert len(circles) > 400
    assert not within(WOOD.geometry[0], scene.metres.to_ground(circles)).any()


@small_training()
def test_a_photo_without_open_ground_can_be_run_without_a_model(altered, tmp_path):
    result = geoboost.run(altered(lambda grey: spoilt(grey, 0.6)["blurred"]), None, tmp_path / "result", site=PLOT)
    assert result.risk.summary()["observed_ha"] == 0
    assert "low" not in set(result.risk.zones["level"])
    with rasterio.open(tmp_path / "result/cover.tif") as cover:
        assert set(np.unique(cover.read())) - {0} == {Cover.HIDDEN}
