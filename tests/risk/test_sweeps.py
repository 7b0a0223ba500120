"""What ground that was swept by eye changes in the map."""

import geopandas as gpd
import numpy as np
import pytest
import shapely

import geoboost
from geoboost.geo import CraterSet
from geoboost.risk.evidence import Evidence

CRS = 25832
MODEL_RECALL = 0.8


def box(west, south, east, north):
    return shapely.box(500_000 + west, 5_400_000 + south, 500_000 + east, 5_400_000 + north)


WEST_HALF = box(0, 0, 500, 1000)


def layer(shapes, **columns):
    return gpd.GeoDataFrame(columns, geometry=list(shapes), crs=CRS)


def survey(swept_on, found=30, missed=20, dates=("1945-03-19", "1945-04-02"), cover=None):
    """Sure detections and added craters in the west half, and one detection in the east half, which is not swept."""
    count = found + missed
    points = gpd.points_from_xy([500_100] * count + [500_900], 5_400_050 + 15 * np.arange(count + 1))
    is_added = np.arange(count + 1) >= found
    is_added[-1] = False
    craters = layer(points, probability=np.where(is_added, np.nan, 1.0), diameter_m=8.0, photo="a.tif", added=is_added)
    craters = craters.assign(crater_id=craters.index, source=np.where(is_added, "analyst", "geoboost"))
    coverage = layer(
        [box(0, 0, 1000, 1000)] * 2, photo=["a.tif", "b.tif"], date=dates, status="searched", smallest_m=5.0
    )
    swept = layer([WEST_HALF] * len(swept_on), photo=swept_on)
    model = {"recall_curve": [[0.1, MODEL_RECALL], [0.9, MODEL_RECALL]], "measured_on": "planted"}
    return CraterSet(craters, coverage, metadata={"model": model, "min_probability": 0.3}, cover=cover, swept=swept)


def test_swept_open_ground_gives_the_recall_and_gets_no_allowance():
    evidence = Evidence.of(survey(["a.tif", "b.tif"]))
    assert evidence.recall == pytest.approx((30 + 5 * MODEL_RECALL) / 55)
    assert (evidence.measured_on, evidence.doubt) == ("swept ground", 1)
    assert evidence.craters["weight"].tolist() == pytest.approx([1] * 50 + [1 / evidence.recall])


def test_one_missed_crater_does_not_decide_the_recall():
    evidence = Evidence.of(survey(["a.tif", "b.tif"], found=0, missed=1))
    assert evidence.recall == pytest.approx(5 * MODEL_RECALL / 6)
    assert evidence.doubt == 2


def test_the_allowance_stays_until_every_sortie_is_swept():
    evidence = Evidence.of(survey(["a.tif"]))
    assert evidence.swept_share(WEST_HALF) == 0
    assert evidence.craters["weight"][0] == pytest.approx(1 / evidence.recall)
    assert Evidence.of(survey(["a.tif"], dates=["1945-03-19"] * 2)).swept_share(WEST_HALF) == 1


def test_a_sweep_of_woods_says_nothing():
    woods = layer([WEST_HALF] * 2, photo=["a.tif", "b.tif"], cover="woods")
    evidence = Evidence.of(survey(["a.tif", "b.tif"], cover=woods))
    assert (evidence.swept_share(WEST_HALF), evidence.recall) == (0, pytest.approx(MODEL_RECALL))


def test_a_swept_site_without_craters_has_a_lower_bound_but_not_none():
    site = layer([box(300, 400, 350, 450)])
    unswept, swept = (
        geoboost.risk_map(survey(photos, found=0, missed=0), site=site).sites.iloc[0]
        for photos in ([], ["a.tif", "b.tif"])
    )
    assert (unswept["swept_share"], swept["swept_share"]) == (0, 1)
    assert 0 < swept["dud_chance_upper"] < 0.7 * unswept["dud_chance_upper"]
