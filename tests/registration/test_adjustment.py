from itertools import combinations

import numpy as np
import pytest
from affine import Affine

from geoboost.geo.photos.georeferencing import lattice, moved
from geoboost.registration.adjustment import Corrections, GroundTies, adjust

BOUNDS = (0, 0, 1000, 1000)
TRUE = lattice(BOUNDS, 14)


def adjusted(placed, trust):
    """`placed` holds where each body puts the points `TRUE`. Every pair is tied at all of them."""
    pairs = list(combinations(range(len(placed)), 2))
    bodies = np.repeat(pairs, len(TRUE), axis=0).T
    points = np.hstack([[placed[first], placed[second]] for first, second in pairs])
    ties = GroundTies(bodies, points, np.full(bodies.shape[1], 2.0))
    return adjust(ties, np.tile(BOUNDS, (len(placed), 1)), np.array(trust, float), np.zeros(len(placed), int))


def errors_m(adjustment, body, placed):
    return np.hypot(*(adjustment.corrections.corrected(body, placed) - TRUE).T)


def test_the_splines_of_a_body_sum_to_one_and_touch_no_other_body():
    blank = Corrections.none(np.array([BOUNDS, (0, 0, 600, 300)], float))
    design = blank.design(np.zeros(len(TRUE), int), TRUE).toarray()
    own_splines = np.s_[12 : 12 + 6 * 6]  # after six terms for each body; four spans need six knots
    assert design[:, own_splines].sum(axis=1) == pytest.approx(1)
    assert not design[:, 6:12].any()
    assert not design[:, own_splines.stop :].any()


def test_a_shift_a_turn_and_a_scale_are_undone_and_the_fixed_body_stays():
    placed = moved(Affine.translation(40, -25) @ Affine.rotation(3) @ Affine.scale(1.02), TRUE)
    adjustment = adjusted([TRUE, placed], [np.inf, 1])
    assert adjustment.moves_m[0] == 0
    assert errors_m(adjustment, 1, placed).max() < 0.1


@pytest.mark.parametrize("top_m", [10, 20])
def test_most_of_a_hill_is_followed_and_the_misses_state_the_rest(top_m):
    hill_m = top_m * np.exp(-((TRUE - 500) ** 2).sum(axis=1, keepdims=True) / (2 * 200**2))
    placed = TRUE + hill_m * [1, 0]
    adjustment = adjusted([TRUE, placed], [np.inf, 1])
    left_m = errors_m(adjustment, 1, placed)
    assert left_m.max() < 4  # two pixels of the ties; a plane alone would leave three quarters of the hill
    assert 1 <= np.quantile(adjustment.misses_m, 2 / 3) / np.quantile(left_m, 2 / 3) < 2


def test_equals_meet_half_way():
    placed = [TRUE + np.array([10, 0]), TRUE - np.array([10, 0])]
    adjustment = adjusted(placed, [1, 1])
    assert adjustment.moves_m == pytest.approx([10, 10], abs=0.1)
    assert errors_m(adjustment, 0, placed[0]).max() < 0.1


@pytest.mark.parametrize("trust", [[1, 1, 1], [3, 1]], ids=["two that agree", "one that is trusted more"])
def test_the_weaker_side_goes_the_whole_way(trust):
    placed = [*[TRUE] * (len(trust) - 1), TRUE + np.array([30, 40])]
    adjustment = adjusted(placed, trust)
    assert not adjustment.moves_m[:-1].any()
    assert adjustment.moves_m[-1] == pytest.approx(50, abs=0.1)


def test_noise_moves_nothing_and_is_what_the_ties_miss_by():
    noise_m = np.random.default_rng(0).normal(0, 0.7, TRUE.shape)
    adjustment = adjusted([TRUE, TRUE + noise_m], [1, 1])
    assert not adjustment.moves_m.any()
    assert adjustment.misses_m == pytest.approx(np.hypot(*noise_m.T))
