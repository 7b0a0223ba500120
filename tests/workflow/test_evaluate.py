import geopandas as gpd
import pytest
import shapely

import geoboost
from geoboost.errors import InputError
from geoboost.geo import CraterSet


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
