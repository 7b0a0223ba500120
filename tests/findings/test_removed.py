"""Deleting craters from a result must not make their ground look searched and empty."""

from dataclasses import replace

import geopandas as gpd
import numpy as np
import pytest
import shapely

import geoboost
from geoboost.findings.removed import without_cut_ground
from geoboost.geo import CraterSet, read_craters
from tests.findings.survey import CRS, queue_of
from tests.shortcuts import report_without_maps

MIDDLE_X = 500_220


def survey_of(xy, probability, side_m=1000):
    """Each crater is seen on one square photo."""
    table = {"crater_id": np.arange(len(xy)) + 1, "probability": probability, "diameter_m": 8.0, "photo": "a"}
    craters = gpd.GeoDataFrame(table, geometry=shapely.points(xy), crs=CRS)
    coverage = gpd.GeoDataFrame({"photo": ["a"], "status": "searched"}, geometry=[shapely.box(0, 0, side_m, side_m)])
    return CraterSet(craters, coverage.set_crs(CRS), craters, {"survey": {}})


def scattered(count=150, seed=0, side_m=1000):
    random = np.random.default_rng(seed)
    return survey_of(random.uniform(0, side_m, (count, 2)), 1 - 0.55 * random.random(count) ** 3, side_m)


def after_deleting(survey, is_deleted):
    return without_cut_ground(replace(survey, craters=survey.craters[~np.asarray(is_deleted)]))


@pytest.mark.parametrize(
    "kept",
    [
        shapely.box(0, 0, 500, 1000),
        shapely.box(400, 400, 600, 600),
        shapely.box(20, 0, 700, 1000),
        shapely.box(0, 0, 1000, 1000) - shapely.Point(500, 500).buffer(150),
        shapely.Polygon(),
    ],
    ids=["half", "plot", "strip", "hole", "nothing"],
)
def test_no_crater_that_was_cut_out_lies_on_searched_ground(kept):
    survey = scattered()
    is_deleted = ~survey.craters.within(kept)
    searched = after_deleting(survey, is_deleted).searched
    assert (survey.craters.intersects(searched) == ~is_deleted).all()
    assert (searched & kept).area >= 0.7 * kept.area


def test_one_stick_of_sure_craters_is_a_cut_and_far_ground_stays_searched():
    survey = survey_of([(500, 500 + 20 * step) for step in range(5)], 0.98, side_m=4000)
    searched = after_deleting(survey, [True] * 5).searched
    assert not searched.intersects(shapely.Point(900, 500))
    assert searched.contains(shapely.Point(2000, 2000))


@pytest.mark.parametrize("share", [0.01, 0.1, 0.3])
@pytest.mark.parametrize("doubtful_first", [False, True])
def test_scattered_false_alarms_hardly_ever_pass_for_a_cut(share, doubtful_first):
    cuts = 0
    for seed in range(20):
        survey = scattered(seed=seed)
        order = survey.craters["probability"].rank() if doubtful_first else survey.craters["crater_id"]
        account = after_deleting(survey, order <= share * 150).metadata["removed_craters"]
        assert account["count"] == int(share * 150)
        cuts += account["unobserved_ha"] > 0
    assert cuts <= 1


def test_a_list_without_its_ids_is_checked_by_place():
    survey = scattered()
    bare = replace(survey, craters=survey.craters[["geometry"]])
    assert without_cut_ground(bare) is bare
    assert after_deleting(bare, bare.craters.geometry.x > 500).searched.area == pytest.approx(500_000, rel=0.1)


def keep_only(path, rows):
    """As a GIS would."""
    craters = gpd.read_file(path, layer="craters")
    craters[rows(craters)].to_file(path, layer="craters")
    return craters[~rows(craters)]


@report_without_maps()
def test_a_cut_file_stays_cut_when_it_is_rewritten_and_the_report_says_so(home, caplog):
    path = home / "result/craters.gpkg"
    deleted = keep_only(path, lambda craters: craters.geometry.x < MIDDLE_X)
    lost = deleted[deleted["verdict"].isna()]
    known = gpd.GeoDataFrame(geometry=[shapely.Point(500_030, 5_400_300)], crs=CRS)
    first = geoboost.risk_map(path, home / "result", known=known)
    assert "count as not observed" in caplog.text
    assert "Deleted from the list" in (home / "result/report.html").read_text()
    assert "catalogue" in set(read_craters(path).craters["source"])
    for risk in (first, geoboost.risk_map(path)):
        assert len(lost) > 10
        assert np.isnan(risk.density_at(lost.get_coordinates())).all()
        assert risk.summary()["removed_craters"] == first.summary()["removed_craters"]


@pytest.mark.parametrize("is_written", [False, True])
def test_rejected_craters_may_be_deleted_together(home, is_written):
    path = home / "result/craters.gpkg"
    queue, judge = queue_of(home / "result")
    for crater in queue:
        if crater.shape.x > MIDDLE_X - 50:
            judge(crater, "not_crater")
    whole = geoboost.risk_map(path, home / "result" if is_written else None, report=False).summary()
    if is_written:
        (home / "result/verdicts.gpkg").unlink()
    assert len(keep_only(path, lambda craters: craters.geometry.x < MIDDLE_X)) > 10
    figures = geoboost.risk_map(path).summary()
    assert figures["removed_craters"] is None
    assert figures["expected_duds"] == pytest.approx(whole["expected_duds"])
