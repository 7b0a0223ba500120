import cv2
import numpy as np
import pytest
from affine import Affine

from geoboost.registration.edges import edge_pyramid, halved, pattern, turned
from tests.registration.patchwork import fields

GREY = fields()[:256, :256]


def edges_of(grey):
    return edge_pyramid(np.ascontiguousarray(grey, np.float32), np.ones(grey.shape, bool))


def stripes(angle_deg, period_px=12):
    """Brightness changes along this direction, which turns from right to down."""
    down, right = np.indices((128, 128))
    along = right * np.cos(np.radians(angle_deg)) + down * np.sin(np.radians(angle_deg))
    return 0.5 + 0.3 * np.sin(2 * np.pi * along / period_px)


def test_halving_takes_means_of_four_and_drops_an_odd_row():
    picture = GREY[:7, :10]
    assert halved(picture) == pytest.approx(picture[:6].reshape(3, 2, 5, 2).mean(axis=(1, 3)), abs=1e-6)


@pytest.mark.parametrize("angle_deg", [0, 30, 45, 90, 140])
def test_the_edges_hold_twice_the_direction_of_the_gradient(angle_deg):
    cos, sin, _ = edges_of(stripes(angle_deg))[0][4:-4, 4:-4].mean(axis=(0, 1))
    assert complex(cos, sin) / abs(complex(cos, sin)) == pytest.approx(np.exp(2j * np.radians(angle_deg)), abs=0.02)


def test_a_negative_has_the_same_edges_on_every_level():
    for ours, theirs in zip(edges_of(GREY), edges_of(1 - GREY), strict=True):
        assert ours == pytest.approx(theirs, abs=1e-3)


def test_haze_hardly_weakens_the_edges():
    clear, hazy = (np.abs(edges_of(grey)[0][..., :2]).mean() for grey in (GREY, 0.6 + 0.3 * GREY))
    assert 0.8 < hazy / clear <= 1


def test_the_rim_of_the_ground_is_no_edge():
    valid = np.ones((128, 128), bool)
    valid[:, 64:] = False
    edges = edge_pyramid(np.where(valid, 0.7, 0).astype(np.float32), valid)[0]
    assert np.abs(edges[..., :2]).max() < 1e-3
    assert edges[5:-5, 5:30, 2].all()
    assert not edges[:, 32:, 2].any()


def test_furrows_too_fine_for_a_level_still_give_it_their_direction():
    assert edges_of(stripes(0, period_px=4))[2][4:-4, 4:-4, 0].min() > 0.3


def test_furrows_that_merely_run_alike_leave_no_pattern():
    edges = edges_of(stripes(30, period_px=5))[1]
    assert np.abs(pattern(edges)[10:-10, 10:-10]).mean() < 0.1 * np.abs(edges[10:-10, 10:-10, :2]).mean()


@pytest.mark.parametrize(
    ("change", "transform"),
    [(np.rot90, Affine.rotation(-90)), (np.fliplr, Affine.scale(-1, 1)), (np.transpose, Affine.permutation())],
)
def test_turned_edges_are_the_edges_of_the_turned_picture(change, transform):
    expected = edges_of(change(GREY))[0]
    channels = cv2.split(turned(edges_of(GREY)[0], transform))
    assert np.dstack([change(channel) for channel in channels]) == pytest.approx(expected, abs=1e-3)


def test_turning_by_any_angle_turns_the_direction_twice_as_far():
    ours = turned(edges_of(stripes(10))[0], Affine.rotation(25))
    theirs = edges_of(stripes(35))[0]
    assert ours[4:-4, 4:-4].mean(axis=(0, 1)) == pytest.approx(theirs[4:-4, 4:-4].mean(axis=(0, 1)), abs=0.02)
