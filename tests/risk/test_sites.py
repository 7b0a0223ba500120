import numpy as np
import pandas as pd
import pytest
import shapely
from scipy.special import erf

import geoboost
from benchmarks.risk_accuracy import trial

PLOT = shapely.box(400, 400, 500, 500)


def assess(scene, craterset, *shapes, **options):
    return geoboost.risk_map(craterset, site=scene.frame(shapes), **options).sites


def test_craters_on_and_near_a_site_are_counted(scene):
    craters = scene.craters([(450, 450), (549, 450), (551, 450), (410, 410)], verdict=[None] * 3 + ["not_crater"])
    sites = assess(scene, craters, PLOT, shapely.box(400, 600, 500, 700))
    assert sites[["craters", "craters_within_50m", "nearest_crater_m"]].to_numpy().tolist() == [[1, 2, 0], [0, 0, 150]]


@pytest.mark.parametrize("half_m", [2, 17, 50, 300])
def test_expected_duds_are_the_integral_of_the_kernel(scene, half_m):
    plot = shapely.box(*[503 - half_m] * 2, *[503 + half_m] * 2)
    site = assess(scene, scene.craters([(503, 503)] * 10), plot, bandwidth_m=60, dud_rate=0.1).iloc[0]
    assert site["expected_duds"] == pytest.approx(10 / 9 * erf(half_m / 60 / np.sqrt(2)) ** 2, rel=0.015)
    assert site["dud_chance"] == pytest.approx(1 - np.exp(-site["expected_duds"]))
    assert site["dud_chance"] < site["dud_chance_upper"] < 1


@pytest.mark.parametrize("xy", [[], [(9000, 9000)]])
def test_seeing_no_crater_never_gives_a_chance_of_zero(scene, xy):
    site = assess(scene, scene.craters(xy, (0, 0, 10_000, 10_000)), PLOT).iloc[0]
    assert 0 < site["dud_chance"] < site["dud_chance_upper"] < 0.01
    assert np.isnan(site["nearest_crater_m"])


def test_a_small_quiet_survey_proves_less_than_a_large_one(scene):
    small, large = (assess(scene, scene.craters([], box), PLOT) for box in [(400, 400, 500, 500), (0, 0, 900, 900)])
    assert small["dud_chance_upper"][0] == pytest.approx(1 - np.exp(-3 * 0.15 / 0.85), rel=0.01)  # the rule of three
    assert large["dud_chance_upper"][0] < small["dud_chance_upper"][0] / 30


def test_unobserved_ground_is_named_in_the_row_and_a_wholly_unobserved_site_has_no_figure(scene):
    shapes = PLOT, shapely.box(975, 0, 1075, 100), shapely.box(1000, 0, 1100, 100)
    sites = assess(scene, scene.craters([(100, 100)]), *shapes)
    assert sites["observed_share"].tolist() == [1, 0.25, 0]
    assert "unobserved" not in sites["note"][0]
    assert "leave out the 75 %" in sites["note"][1]
    assert sites["note"][2].startswith("Not observed")
    assert sites.loc[2, ["craters", "expected_duds", "dud_chance", "dud_chance_upper"]].isna().all()


def test_a_site_under_coarse_photos_says_so(scene):
    photos = scene.photos((0, 0, 440, 1000), (0, 0, 1000, 1000), smallest_m=[5, 10])
    site = assess(scene, scene.detections([], photos, probability=1.0), PLOT).iloc[0]
    assert site["partly_observed_share"] == 0.6
    assert "60 % shows only larger craters" in site["note"]


def test_without_coverage_the_observed_share_is_unknown(scene, caplog):
    sites = assess(scene, scene.craters([(450, 450)], None), PLOT, shapely.box(9000, 0, 9100, 100))
    assert sites["observed_share"].isna().all()
    assert sites["note"].str.contains("Observed share unknown").all()
    assert (sites["dud_chance"] > 0).all()
    assert sites["note"].str.contains("may not cover this site").tolist() == [False, True]
    assert "within 5 km of 1 of the 2 sites" in caplog.text


def test_rows_give_the_dates_of_their_own_photos(scene):
    boxes = (0, 0, 450, 1000), (450, 0, 700, 1000), (700, 0, 1000, 1000)
    craters = scene.craters([], scene.photos(*boxes, date=["1945-04-10", "1945-03-02", None]))
    sites = assess(scene, craters, PLOT, shapely.box(650, 0, 750, 50), shapely.box(800, 0, 900, 50))
    assert sites["photo_dates"].tolist() == ["1945-03-02 to 1945-04-10", "1945-03-02, some unknown", "unknown"]
    assert sites["note"][2] == "Photo dates unknown."


def test_routes_and_points_are_widened_to_the_corridor(scene):
    route = shapely.LineString([(100, 100), (900, 700)])
    sites = assess(scene, scene.craters([(500, 405)]), route, shapely.Point(500, 400), corridor_m=10)
    assert sites.geom_type.tolist() == ["Polygon", "Polygon"]
    assert sites["area_ha"].tolist() == pytest.approx([1 + np.pi * 25e-4, np.pi * 25e-4], rel=0.01)
    assert sites["craters"][0] == 1


def test_the_users_columns_are_kept_even_where_names_clash(scene):
    given = scene.frame([PLOT], name="School", note="theirs", note_="also theirs")
    site = geoboost.risk_map(scene.craters([]), site=given).sites.iloc[0]
    assert (site["name"], site["note__"], site["note_"]) == ("School", "theirs", "also theirs")


def test_stated_chances_match_the_duds_of_simulated_raids():
    plots = pd.concat([trial(seed, plots=150)[0] for seed in range(10)])
    for _, group in plots.groupby(plots["dud_chance"] > 0.2):
        stated = group["dud_chance"].sum()
        assert group["has_dud"].sum() == pytest.approx(stated, abs=3 * np.sqrt(stated))
    assert (plots["due"] <= plots["dud_chance_upper"]).mean() > 0.95


def test_a_site_in_the_wrong_place_is_warned_of_and_does_not_stretch_the_map(scene, caplog):
    risk = geoboost.risk_map(scene.craters([]), site=scene.frame([shapely.box(90_000, 0, 90_100, 100)]))
    assert "No usable photo shows 1 of the 1 sites" in caplog.text
    assert risk.zones["area_ha"].sum() == pytest.approx(121)


@pytest.mark.parametrize(
    ("record", "measured_on"),
    [
        ({"measured_on": "planted", "trained_on": ["a.tif"]}, "planted craters"),
        ({"trained_on": ["b.tif"]}, "other photos"),
        ({"labelled_photos": [{"name": "a.tif", "lon": 10.0, "lat": 48.76}]}, "other photos"),
    ],
    ids=["planted", "other film", "a namesake elsewhere"],
)
def test_the_upper_bound_allows_for_half_the_recall_until_it_is_measured_on_these_photos(scene, record, measured_on):
    def mapped(record):
        metadata = {"model": scene.model | record, "min_probability": 0.5}
        craters = scene.craters(
            [(300, 300)], scene.photos((0, 0, 1000, 1000), photo="a.tif"), metadata, probability=0.9
        )
        return geoboost.risk_map(craters, site=scene.frame([shapely.box(600, 600, 700, 700)]))

    own = mapped({"labelled_photos": [{"name": "1945/a.tif", "lon": 9.005, "lat": 48.757}]})
    doubted = mapped(record)
    assert [risk.summary()["recall_measured_on"] for risk in (own, doubted)] == ["these photos", measured_on]
    assert doubted.sites["dud_chance"].item() == own.sites["dud_chance"].item()
    assert 1 - doubted.sites["dud_chance_upper"].item() == pytest.approx(
        (1 - own.sites["dud_chance_upper"].item()) ** 2
    )
