from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from shapely.affinity import rotate

import geoboost
from benchmarks.cover import raid_with_woods
from geoboost.errors import InputError
from geoboost.geo.cover_classes import Cover
from tests.shortcuts import report_without_maps

WOODS = (400, 0, 700, 1000)
PLOT = shapely.box(500, 450, 600, 550)
EVERY_50_M = np.mgrid[25:1000:50, 25:1000:50].reshape(2, -1).T
OUTSIDE = EVERY_50_M[(EVERY_50_M[:, 0] < 400) | (EVERY_50_M[:, 0] > 700)]


def covered(scene, craterset, *boxes, cover="woods", photo=""):
    return replace(craterset, cover=scene.frame([shapely.box(*box) for box in boxes], cover=cover, photo=photo))


def site_of(scene, craterset, plot=PLOT, **options):
    return geoboost.risk_map(craterset, site=scene.frame([plot]), **options).sites.iloc[0]


def test_woods_take_the_density_around_them_and_do_not_thin_that_of_open_ground(scene):
    risk = geoboost.risk_map(covered(scene, scene.craters(OUTSIDE), WOODS))
    in_woods, beside = risk.density_at(scene.corner + np.array([(550, 500), (330, 500)]))
    assert in_woods == pytest.approx(4, rel=0.05)
    assert beside == pytest.approx(4, rel=0.15)
    sums = risk.zones.groupby("observed")["expected_duds"].sum() / risk.settings.duds_per_crater
    assert sums["yes"] == pytest.approx(len(OUTSIDE), rel=0.01)
    assert [risk.summary()[name] for name in ("observed_ha", "obscured_ha")] == pytest.approx([70, 30])


def test_craters_found_in_woods_count_if_they_are_denser(scene):
    craters = scene.craters(np.random.default_rng(0).normal((550, 500), 20, (15, 2)))
    hidden, seen = (site_of(scene, own) for own in (covered(scene, craters, WOODS), craters))
    assert hidden["expected_duds"] == pytest.approx(seen["expected_duds"], rel=0.01)


def test_obscured_ground_is_never_low_and_far_from_open_ground_it_has_no_figure(scene):
    craters = covered(scene, scene.craters([(3500, 500)], (0, 0, 4000, 1000)), (1000, 0, 4000, 1000))
    plots = [shapely.box(x, 450, x + 100, 550) for x in (1100, 2200, 3450)]
    risk = geoboost.risk_map(craters, site=scene.frame(plots))
    near, far, cratered = (row for _, row in risk.sites.iterrows())
    zones = risk.zones.sjoin(scene.frame([(plot.centroid) for plot in plots]), how="right")
    assert zones[["level", "observed"]].to_numpy().tolist() == [
        ["moderate", "obscured"],
        ["not observed", "no"],
        ["high", "obscured"],
    ]
    assert (near["observed_share"], near["obscured_share"]) == (0, 1)
    assert near["dud_chance_upper"] > 0.03
    assert np.isnan(far["dud_chance"])
    assert "100 % is under woods, and no open ground is near" in far["note"]
    assert cratered["dud_chance"] > 0.01
    assert cratered["dud_chance_upper"] > 0.99
    assert risk.zones.area.sum() == pytest.approx(risk.zones.union_all().envelope.area)


def test_a_site_covers_its_obscured_part_and_says_what_hid_it(scene):
    craters = covered(
        scene, scene.craters(OUTSIDE), (400, 0, 700, 500), (400, 500, 700, 1000), cover=["woods", "built_up"]
    )
    site = site_of(scene, craters, shapely.box(350, 425, 550, 525))
    assert (site["observed_share"], site["obscured_share"]) == (0.25, 0.75)
    assert site["expected_duds"] == pytest.approx(2 * 4 * 0.15 / 0.85, rel=0.1)
    assert "56 % is under woods and 19 % is built up" in site["note"]


def test_the_best_view_holds_and_is_written(scene, tmp_path):
    photos = scene.photos((0, 0, 1000, 1000), (0, 0, 1000, 600), photo=["a", "b"])
    boxes = (0, 0, 500, 1000), (0, 0, 200, 600), (800, 0, 1000, 100)
    craters = covered(scene, scene.craters([], photos), *boxes, cover=["hidden", "woods", "churned"], photo=list("abb"))
    risk = geoboost.risk_map(craters, tmp_path, report=False, dud_rate=0.01)
    places = scene.corner + np.array([(105, 305), (305, 305), (305, 805), (905, 55)])
    with rasterio.open(tmp_path / "cover.tif") as raster:
        assert [own[0] for own in raster.sample(places)] == [Cover.WOODS, Cover.OPEN, Cover.HIDDEN, Cover.CHURNED]
        assert raster.tags(1)["class_3"] == "built_up"
        assert raster.colormap(1)[Cover.WOODS] == (47, 125, 74, 255)
    assert risk.zones[risk.zones.contains(shapely.Point(places[3]))]["level"].item() == "very high"
    geoboost.risk_map(scene.craters([]), tmp_path, report=False, overwrite=True)
    assert not (tmp_path / "cover.tif").exists()


def test_a_photo_that_misses_most_craters_observes_nothing(scene):
    craters = scene.detections([], scene.photos((0, 0, 1000, 1000), smallest_m=18.0), probability=0.9)
    site = site_of(scene, craters)
    assert (site["observed_share"], site["obscured_share"]) == (0, 1)


def test_ground_that_only_late_photos_show_is_partly_observed(scene):
    photos = scene.photos((0, 0, 1000, 1000), (0, 0, 525, 1000), photo=["a", "b"], date=["1953-05-01", "1945-04-10"])
    late, timely = (
        site_of(scene, scene.craters([], photos, {"survey": {"after": day}})) for day in ("1945-03-01", "1952-06-01")
    )
    assert (late["observed_share"], late["partly_observed_share"]) == (1, 0.75)
    assert "75 % shows only on photos from over a year after" in late["note"]
    assert timely["partly_observed_share"] == 0


def test_without_the_date_of_the_last_raid_its_craters_date_it(scene):
    photos = scene.photos((0, 0, 300, 1000), (0, 0, 1000, 1000), photo=["a", "b"], date=["1945-04-10", "1953-05-01"])
    craters = scene.detections(EVERY_50_M[:12], photos, probability=0.9, first_seen="1945-04-10")
    assert site_of(scene, craters)["partly_observed_share"] == 1


def test_ground_that_an_earlier_raid_churned_stays_saturated(scene):
    photos = scene.photos(*[(0, 0, 1000, 1000)] * 2, photo=["a", "b"], status=["too_early", "searched"])
    site = site_of(scene, covered(scene, scene.craters([], photos), WOODS, cover="churned", photo="a"))
    assert (site["saturated"], site["dud_chance_upper"]) == (True, 1)
    assert site["expected_duds"] == pytest.approx(20 * 0.15 / 0.85)


def test_a_sites_dates_are_those_of_the_latest_usable_photo_of_each_part(scene):
    photos = scene.photos(*[(0, 0, 1000, 1000)] * 3, photo=list("abc"), date=["1943-01-01", "1944-01-01", "1945-01-01"])
    craters = scene.craters([], photos)
    assert site_of(scene, craters)["photo_dates"] == "1945-01-01"
    clouded = covered(scene, craters, (0, 0, 550, 1000), cover="hidden", photo="c")
    assert site_of(scene, clouded)["photo_dates"] == "1944-01-01 to 1945-01-01"


@pytest.mark.parametrize("seed", range(4))
def test_one_more_of_a_few_craters_never_lowers_a_chance(seed, scene):
    random = np.random.default_rng(seed)
    xy = random.normal(500, random.choice([30, 150]), (10, 2)).clip(5, 995)
    corners = random.uniform(0, 900, (8, 2))
    sites = scene.frame(shapely.box(*corners.T, *(corners + 100).T))
    chances = [geoboost.risk_map(scene.craters(xy[:count]), site=sites).sites["dud_chance"] for count in range(11)]
    assert np.diff(chances, axis=0).min() >= -1e-7


def test_chances_in_woods_are_about_true_and_their_bounds_hold():
    plots = pd.concat(map(raid_with_woods, range(8))).query("obscured_share > 0.5").dropna(subset="dud_chance")
    assert (plots["due"] <= plots["dud_chance_upper"]).mean() >= 0.93
    assert plots["dud_chance"].mean() == pytest.approx(plots["due"].mean(), rel=1 / 3)


def test_polygons_of_cover_need_a_coverage(scene):
    with pytest.raises(InputError, match="layer 'coverage'"):
        geoboost.risk_map(scene.craters([(0, 0)], None), cover=scene.frame([PLOT], cover="woods"))


@report_without_maps()
def test_the_report_gives_a_mostly_unseen_site_no_small_bold_figure(scene, tmp_path):
    craters = covered(scene, scene.craters([(50, 50)]), WOODS)
    geoboost.risk_map(craters, tmp_path, site=scene.frame([PLOT, shapely.box(800, 800, 900, 900)]))
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    rows = page.split('<table class="sites')[1].split("</tr>")[1:3]
    hidden, seen = sorted(rows, key=lambda row: "woods" not in row)
    assert "<b>Not known</b>" in hidden
    assert "%</b>" not in hidden
    assert "%</b>" in seen
    assert "30 ha are obscured" in page


def test_many_turned_photos_with_ragged_cover_fill_their_zones_once(scene):
    random = np.random.default_rng(0)
    corners = 8 * random.integers(-2, 60, (2, 150))
    woods = shapely.union_all(shapely.box(*corners, *(corners + 40)))
    photos, covers = (
        scene.frame([shape] * 12, photo=list("abcdefghijkl")) for shape in (shapely.box(0, 0, 480, 480), woods)
    )
    for frame in (photos, covers):
        frame.geometry = [rotate(shape, 7 * turn, tuple(scene.corner)) for turn, shape in enumerate(frame.geometry)]
    coverage = photos.assign(path="", smallest_m=5.0, date=None, status="searched")
    zones = geoboost.risk_map(replace(scene.craters([(200, 200)], coverage), cover=covers.assign(cover="woods"))).zones
    assert zones.is_valid.all()
    assert zones.area[zones["observed"] != "no"].sum() == pytest.approx(photos.union_all().area)


def test_a_crater_at_the_edge_of_a_hidden_photo_makes_no_spike(scene):
    craters = covered(scene, scene.craters([(-2, 500)]), (-50, -50, 1050, 1050), cover="hidden")
    assert geoboost.risk_map(craters).zones["expected_duds"].sum() < 0.15 / 0.85
