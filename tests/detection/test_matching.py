import numpy as np
import pytest

from geoboost.detection.matching import Ranking, match
from geoboost.detection.neighbours import craters_nearby, leaders
from geoboost.detection.sun import estimate_light


@pytest.mark.parametrize(
    ("found", "claims"),
    [
        ([[4.9, 0, 10]], [0]),
        ([[5.1, 0, 10]], [-1]),
        ([[0, 0, 20.1], [0, 0, 4.9], [0, 0, 5]], [-1, -1, 0]),
        ([[3, 0, 10], [0, 0, 10]], [0, -1]),
        ([[100, 3, 8], [100, 0, 4]], [1, -1]),
    ],
    ids=["inside the rim", "outside", "within twice the size", "first come", "a bare point"],
)
def test_the_matching_rule(found, claims):
    assert match(np.array(found, float), np.array([[0, 0, 10], [100, 0, np.nan]])).tolist() == claims


def test_figures_of_a_ranking():
    ranking = Ranking.of(np.array([0.3, 0.9, 0.6]), np.array([True, True, False]), craters=4)
    assert ranking.at(0.5) == (0.5, 0.25)
    assert ranking.average_precision == pytest.approx((1 + 2 / 3) / 4)
    assert ranking.best_f1 == pytest.approx(4 / 7)


def test_one_crater_keeps_one_point_but_neighbours_and_craters_within_craters_keep_their_own():
    circles = np.array([[0, 0, 10], [2, 0, 12], [7, 0, 10], [1, 1, 3]], float)
    assert leaders(circles).tolist() == [0, 0, 2, 3]


def test_a_crater_is_not_its_own_neighbour():
    near = craters_nearby(np.array([[0, 0, 9], [10, 0, 9], [900, 0, 9]], float), np.array([1, 0.5, 1]), (10.0,))
    np.testing.assert_allclose(near[:, 0], np.exp(-0.5) * np.array([0.5, 1, 0]), atol=1e-9)


def test_each_part_of_a_mosaic_has_its_own_sun():
    circles = np.random.default_rng(0).uniform(0, 500, (80, 3))
    circles[40:, 0] += 6000
    own = np.repeat([0.9, -0.9], 40).astype(complex)
    light, trust = estimate_light(circles, own, np.ones(80))
    np.testing.assert_allclose(light / abs(light), own / 0.9)
    assert (trust == 1).all()


@pytest.mark.parametrize(
    "own", [np.full(3, 0.9 + 0j), 0.9 * np.exp(2.4j * np.arange(60))], ids=["one crater", "discord"]
)
def test_the_sun_is_not_trusted_on_thin_evidence(own):
    assert (estimate_light(np.zeros((len(own), 3)), own, np.ones(len(own)))[1] == 0).all()
