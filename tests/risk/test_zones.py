import numpy as np
import pytest
import shapely

import geoboost
from geoboost.risk.settings import LEVELS


@pytest.fixture(scope="module")
def risk(scene):
    """Across a seam between blocks, with a gap and a broken photo."""
    photos = scene.photos((0, 0, 2500, 1000), (2600, 0, 3000, 1000), (3000, 0, 3500, 1000))
    photos["status"] = ["searched", "searched", "broken"]
    return geoboost.risk_map(scene.craters(scene.clusters(300) + np.array([1200, 0]), photos))


def test_zones_are_valid_and_fill_the_rectangle_without_overlap(risk):
    zones = risk.zones
    assert zones.is_valid.all()
    assert set(zones["level"]) == {*LEVELS, "not observed"}
    assert zones["area_ha"].sum() == pytest.approx(360 * 1.1)
    assert zones.union_all().area == pytest.approx(3600 * 1100)


def test_each_zone_holds_the_densities_of_its_level(risk, scene):
    places = scene.corner + np.random.default_rng(0).uniform(0, (2500, 1000), (4000, 2))
    place, zone = risk.zones.sindex.query(shapely.points(places), "within")
    duds = risk.density_at(places[place]) * 0.15 / 0.85
    expected = np.array(list(LEVELS))[np.digitize(duds, [0.01, 0.1, 1])]
    assert (risk.zones["level"].to_numpy()[zone] == expected).mean() > 0.995


def test_ground_of_no_usable_photo_is_not_observed_and_has_no_figure(risk, scene):
    unseen = risk.zones[risk.zones["level"] == "not observed"]
    assert unseen["expected_duds"].isna().all()
    assert unseen.union_all().contains(shapely.multipoints(scene.corner + np.array([[2550, 500], [3250, 500]])))


def test_expected_duds_add_up_to_the_craters_share(risk):
    assert risk.zones["expected_duds"].sum() == pytest.approx(300 * 0.15 / 0.85, rel=0.01)


def test_zones_are_joined_across_blocks(risk):
    assert len(risk.density.surface.blocks) > 1
    for _, zones in risk.zones.groupby("level"):
        assert len(shapely.get_parts(zones.union_all())) == len(zones)


def test_buffer_zone_is_the_union_of_discs(risk):
    exact = risk.evidence.craters.buffer(50).union_all()
    assert risk.buffer_zone.is_valid.all()
    assert risk.buffer_zone.union_all().symmetric_difference(exact).area < 0.005 * exact.area


@pytest.mark.parametrize("max_chance", [0.02, 0.4])
def test_chance_zone_leaves_just_the_allowed_chance_outside(scene, max_chance):
    risk = geoboost.risk_map(scene.craters(scene.clusters(60, side_m=2000), (0, 0, 2000, 2000)), max_chance=max_chance)
    places = scene.corner + np.mgrid[2:2000:4, 2:2000:4].reshape(2, -1).T
    outside = ~shapely.contains_xy(risk.chance_zone.union_all(), *places.T)
    duds = risk.density_at(places[outside]).sum() * 16 / 1e4 * 0.15 / 0.85
    assert 1 - np.exp(-duds) == pytest.approx(max_chance, rel=0.05)


def test_ground_under_coarse_photos_is_marked_as_partly_observed(scene):
    photos = scene.photos((0, 0, 500, 500), (400, 0, 1000, 500), smallest_m=[5, 10])
    zones = geoboost.risk_map(scene.detections([(450, 250)], photos, probability=0.9)).zones
    assert zones.groupby("observed")["area_ha"].sum()[["yes", "partly"]].tolist() == pytest.approx([25, 25])


def test_zones_of_a_bare_catalogue_say_that_the_coverage_is_unknown(scene):
    risk = geoboost.risk_map(scene.craters([(0, 0), (30, 0)], None))
    assert set(risk.zones["observed"]) == {"unknown", "no"}
    assert risk.summary()["observed_ha"] is None
    assert scene.total(risk) == pytest.approx(2, rel=1e-3)


def test_without_observed_ground_there_is_no_figure(scene):
    risk = geoboost.risk_map(scene.craters([(50, 50)], scene.photos((0, 0, 100, 100), status="too_early")))
    assert set(risk.zones["level"]) == {"not observed"}
    assert risk.summary()["expected_duds"] is None
    assert "Expected duds: no estimate" in risk.text()
