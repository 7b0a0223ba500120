import geopandas as gpd
import pandas as pd
import pytest
import shapely

import geoboost
from geoboost.errors import InputError
from geoboost.geo import CraterSet, write_layers
from geoboost.simulator.camera import Shot, photograph
from geoboost.simulator.landscape import Landscape


def points(xs, **columns):
    return gpd.GeoDataFrame(
        columns, geometry=gpd.points_from_xy([500_000 + x for x in xs], [5.4e6] * len(xs)), crs=25832
    )


def strip(west, east, **columns):
    return gpd.GeoDataFrame(
        columns, geometry=[shapely.box(500_000 + west, 5_399_900, 500_000 + east, 5_400_100)], crs=25832
    )


FOUND = CraterSet(
    points([0, 50, 100, 200], diameter_m=[10, 10, 6, 10], probability=[0.9, 0.8, 0.7, 0.6]),
    strip(-20, 400, status=["searched"]),
)
LABELS = points([0, 100, 200, 300, 900], diameter_m=[10, 4, 10, 10, 10])


def test_labels_on_ground_that_was_not_searched_are_not_missed():
    scores = geoboost.evaluate(FOUND, LABELS.to_crs(4326))
    assert (scores.precision, scores.recall, scores.labels_not_searched) == (0.75, 0.75, 1)
    assert scores.average_precision == pytest.approx((1 + 2 / 3 + 3 / 4) / 4)


def test_a_claim_on_a_label_of_another_size_neither_earns_nor_costs():
    scores = geoboost.evaluate(FOUND, LABELS, diameters=(5, 40))
    assert (scores.detections, scores.labels, scores.precision) == (3, 3, pytest.approx(2 / 3))


def test_nothing_outside_the_labelled_area_counts():
    scores = geoboost.evaluate(FOUND, LABELS, area=strip(80, 250))
    assert (scores.precision, scores.recall) == (1, 1)


def test_labels_of_other_ground_are_an_error_not_a_score():
    with pytest.raises(InputError, match="searched ground"):
        geoboost.evaluate(FOUND, LABELS.iloc[4:])


def test_a_claim_on_an_unsure_label_neither_earns_nor_costs():
    scores = geoboost.evaluate(FOUND, LABELS.assign(sure=["true", "FALSE", "", "0", "yes"]))
    assert (scores.detections, scores.labels, scores.recall) == (3, 2, 1)
    with pytest.raises(InputError, match=r"row 2: sure is 'maybe'"):
        geoboost.evaluate(FOUND, LABELS.assign(sure=["1", "maybe", "1", "1", "1"]))


def test_detections_on_skipped_ground_cost_nothing(tmp_path):
    write_layers(tmp_path / "labels.gpkg", {"craters": LABELS, "skip": strip(40, 60)})
    assert geoboost.evaluate(FOUND, tmp_path / "labels.gpkg").precision == 1


def test_labels_of_one_photo_score_a_survey_as_they_score_that_photo(sample_model, tmp_path):
    landscape = Landscape(5, craters_per_ha=5)
    first = photograph(landscape, Shot((0, 0, 400, 400)), tmp_path / "a.tif").assign(photo="a")
    second = photograph(landscape, Shot((150, 0, 550, 400), shift_m=(25, 0)), tmp_path / "b.tif").assign(photo="b.tif")
    alone = geoboost.evaluate(geoboost.detect(tmp_path / "a.tif", sample_model), first)
    survey = geoboost.detect(tmp_path, sample_model)
    assert alone.f1 > 0.85
    assert geoboost.evaluate(survey, first).f1 == pytest.approx(alone.f1, abs=0.04)
    both = geoboost.evaluate(survey, pd.concat([first, second]))
    assert both.labels == pytest.approx(len(landscape.craters((0, 0, 550, 400))), abs=2)
    assert both.f1 > 0.85
