from functools import partial

import cv2
import numpy as np
import pytest
from affine import Affine

from geoboost.geo.photos.georeferencing import moved
from geoboost.registration.ties import find_ties
from tests.registration.patchwork import SIDE_PX, about_the_middle, between_frames, cut, fields, frame_of


def guess_of(transform):
    return partial(moved, between_frames(transform))


def as_they_lie(points):
    return points


@pytest.mark.parametrize(("turn_deg", "mirrored"), [(0, False), (25, True)])
def test_ties_are_true_to_part_of_a_pixel_in_another_season(turn_deg, mirrored):
    truth = about_the_middle(400, turn_deg, mirrored=mirrored)
    first = frame_of(cut(fields(tones_seed=1), truth, 400))
    ties = find_ties(first, frame_of(fields()), guess_of(Affine.translation(15, -11) @ truth), step_px=2)
    misses_px = np.hypot(*(ties.second - guess_of(truth)(ties.first)).T)
    assert len(misses_px) > 100
    assert np.median(misses_px) < 0.3
    assert misses_px.max() < 2


def test_ties_follow_a_hill():
    down, right = np.indices((SIDE_PX, SIDE_PX), np.float32)
    hill_px = 8 * np.exp(-((right - 300) ** 2 + (down - 300) ** 2) / (2 * 80**2))
    first = frame_of(cv2.remap(fields(), right + hill_px, down, cv2.INTER_LINEAR))
    ties = find_ties(first, frame_of(fields()), as_they_lie, step_px=1)
    top_and_foot = np.array([[150.0, 150.0], [40.0, 40.0]])
    assert ties.to_second(top_and_foot) - top_and_foot == pytest.approx(np.array([[4, 0], [0, 0]]), abs=0.4)


@pytest.mark.parametrize("seed", range(1, 5))
def test_other_ground_gives_no_ties(seed):
    assert find_ties(frame_of(fields(seed)), frame_of(fields()), as_they_lie, step_px=2) is None


@pytest.mark.parametrize("shift_px", [90, 5000])
def test_a_guess_beyond_the_reach_gives_no_ties(shift_px):
    frame = frame_of(fields())
    assert find_ties(frame, frame, guess_of(Affine.translation(shift_px, 0)), step_px=2) is None


def test_a_shared_border_proves_nothing():
    other = fields().copy()
    other[60:-60, 60:-60] = fields(seed=1)[60:-60, 60:-60]
    assert find_ties(frame_of(other), frame_of(fields()), as_they_lie, step_px=1) is None
