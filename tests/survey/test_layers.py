from datetime import date

import pytest
from pyproj import CRS

from geoboost.geo import read_craters, write_craters
from tests.survey.scenes import position, raid, seen, survey_of

CRATERS = raid()


def test_the_overlap_counts_the_photos_of_each_place():
    survey = survey_of([seen([], (x, 0, x + 300, 100)) for x in (0, 100, 200)])
    hectares = survey.overlap.area.groupby(survey.overlap["photos"]).sum() / 1e4
    assert hectares.to_dict() == pytest.approx({1: 2, 2: 2, 3: 1})
    assert survey.summary()["observed_ha"] == 5


def test_photos_in_two_utm_zones_give_one_result():
    west, east = seen(CRATERS, (0, 0, 400, 600)), seen(CRATERS, (200, 0, 600, 600))
    survey = survey_of([west, east.to_crs(CRS("EPSG:25833"))])
    assert len(survey.craters) == len(CRATERS)
    assert survey.overlap.area.groupby(survey.overlap["photos"]).sum().tolist() == pytest.approx([24e4, 12e4], 0.01)


def test_coverage_is_corrected_with_its_craters():
    survey = survey_of(
        [seen(CRATERS, noise_m=0), seen(CRATERS, shift_m=(40, 40), noise_m=0)],
        positions=[position(), position(move_m=(-40, -40))],
    )
    assert len(survey.craters) == len(CRATERS)
    assert survey.summary()["observed_ha"] == pytest.approx(36, abs=0.1)
    assert survey.craters.within(survey.coverage.union_all()).all()


def test_each_crater_gets_the_first_date_on_which_it_shows():
    days = [date(1945, 4, 1), date(1944, 7, 1), date(1943, 1, 1)]
    first_raid = CRATERS[: len(CRATERS) // 2]
    survey = survey_of([seen(CRATERS), seen(first_raid, seed=1), seen([])], days=days)
    counts = survey.craters["first_seen"].value_counts().to_dict()
    assert counts == {"1944-07-01": len(first_raid), "1945-04-01": len(CRATERS) - len(first_raid)}
    assert survey.metadata["survey"]["dates_known"]


def test_ground_that_only_early_photos_show_is_not_observed_but_keeps_its_craters():
    photos = [seen(CRATERS, (0, 0, 300, 600)), seen(CRATERS)]
    survey = survey_of(photos, days=[date(1945, 4, 1), date(1944, 7, 1)], after=date(1945, 3, 1))
    assert survey.coverage["status"].tolist() == ["searched", "too_early"]
    assert survey.summary()["observed_ha"] == pytest.approx(18, abs=0.1)
    assert len(survey.craters) == len(CRATERS)


@pytest.mark.parametrize("rows", [[], CRATERS], ids=["no craters", "craters"])
def test_the_layers_survive_a_file(rows, tmp_path):
    survey = survey_of([seen(rows), seen(rows, seed=1)])
    write_craters(survey, tmp_path / "craters.gpkg")
    kept = read_craters(tmp_path / "craters.gpkg")
    assert (len(kept.craters), len(kept.sightings)) == (len(rows), 2 * len(rows))
    assert kept.craters["first_seen"].isna().all()
    assert kept.metadata == survey.metadata
    assert not kept.metadata["survey"]["dates_known"]


def test_a_crater_takes_its_place_and_error_from_its_best_placed_photo():
    photos = [seen([[300, 300, 9, 0.9]], noise_m=0), seen([[304, 300, 9, 0.99], [100, 100, 9, 0.8]], noise_m=0)]
    craters = survey_of(photos, positions=[position(1), position(40)]).craters
    assert craters["position_error_m"].tolist() == [1, 40]
    assert craters.geometry.x[0] == pytest.approx(500_300, abs=0.1)


def test_overlapping_photos_that_nothing_joins_are_reported(caplog):
    survey = survey_of([seen(CRATERS), seen(raid(seed=2))], blocks=[0, 1])
    assert [pair["photos"] for pair in survey.summary()["unaligned"]] == [["0.tif", "1.tif"]]
    assert "counted twice" in caplog.text
