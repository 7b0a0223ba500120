import numpy as np
import pytest
from affine import Affine

from geoboost.geo.photos.georeferencing import lattice, moved
from geoboost.registration.search import Guess, search_anywhere, search_near
from tests.registration.patchwork import about_the_middle, between_frames, cut, fields, frame_of


def miss_px(guess, truth, frame):
    """At the frame's worst corner, in pixels of the search."""
    corners = lattice(frame.bounds_px, 2)
    return np.hypot(*(moved(~truth @ guess.transform, corners) - corners).T).max() / guess.step_px


@pytest.mark.parametrize(("turn_deg", "mirrored"), [(0, False), (37, False), (200, False), (110, True), (290, True)])
def test_the_best_guess_has_the_turn_the_scale_and_the_mirror(turn_deg, mirrored):
    truth = Affine.translation(30, -20) @ about_the_middle(300, turn_deg, 1.2, mirrored)
    scan = frame_of(cut(fields(tones_seed=1), truth, 300))
    guesses = search_anywhere(scan, frame_of(fields()), (0.55, 0.66), 72, 1)
    assert miss_px(guesses[0], between_frames(truth), scan) < 3


def test_a_scan_may_be_the_larger_of_the_two():
    truth = about_the_middle(360, 70)
    scan = frame_of(fields())
    guesses = search_anywhere(scan, frame_of(cut(fields(), truth, 360)), (1.5, 1.8), 72, 1)
    assert miss_px(guesses[0], ~between_frames(truth), scan) < 3


def test_a_search_nearby_corrects_a_shift_and_a_slight_turn():
    truth = about_the_middle(300)
    expected = between_frames(Affine.translation(70, -50) @ about_the_middle(300, turn_deg=3))
    small = frame_of(cut(fields(), truth, 300))
    guesses = search_near(small, frame_of(fields()), expected, reach_m=150)
    assert miss_px(guesses[0], between_frames(truth), small) < 3
    assert [guess.score for guess in guesses] == sorted((guess.score for guess in guesses), reverse=True)
    assert all(miss_px(guess, guesses[0].transform, small) > 3 for guess in guesses[1:])


def test_a_reversed_guess_counts_its_step_in_the_other_frame():
    back = Guess(Affine.scale(4), step_px=2, score=1).reversed()
    assert back == Guess(Affine.scale(0.25), step_px=8, score=1)
