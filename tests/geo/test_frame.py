import cv2
import numpy as np
import pytest

from tests.geo.scenes import north_up, texture, whole, write

SIDE = 800
PLAIN = texture(SIDE, SIDE)


def film(tone, seed=1):
    return np.random.default_rng(seed).normal(tone, 2, (SIDE, SIDE)).clip(0, 255).astype(np.uint8)


def frame(tone=35, neighbours=False, plates=False, notches=False):
    """A frame with a data strip, and where it shows ground."""
    ground = np.zeros((SIDE, SIDE), np.uint8)
    ground[90:-25, 45:-45] = 1
    if plates:
        for corner in ((45, 90), (SIDE - 45, 90), (45, SIDE - 25), (SIDE - 45, SIDE - 25)):
            cv2.circle(ground, corner, 65, 0, -1)
    if notches:
        ground[-42:, 385:415] = ground[385:415, :62] = 0
    grey = np.where(ground, PLAIN, film(tone))
    if neighbours:
        grey[90:-25, :35], grey[90:-25, -35:] = PLAIN[90:-25, 100:135], PLAIN[90:-25, 300:335]
    ink = 245 if tone < 128 else 20
    cv2.putText(grey, "106G/UK 3195 14.MAR.45", (60, 60), cv2.FONT_HERSHEY_SIMPLEX, 1.1, ink, 3)
    cv2.circle(grey, (650, 45), 30, ink, -1)
    return grey, ground


def turned(picture, angle_deg, fill):
    turn = cv2.getRotationMatrix2D((SIDE / 2, SIDE / 2), angle_deg, 1)
    turn[:, 2] += 180
    return cv2.warpAffine(picture, turn, (SIDE + 360, SIDE + 360), borderValue=fill)


def valid_of(grey, folder, **options):
    return whole(write(folder / "photo.tif", grey, north_up(2), **options), 2)[1]


@pytest.mark.parametrize("collar", [None, (2, 0), (31, 0), (-44, 255)], ids=str)
@pytest.mark.parametrize(
    "kind",
    [{"tone": 4}, {"tone": 75}, {"tone": 240}, {"neighbours": True}, {"plates": True}, {"notches": True}],
    ids=str,
)
def test_the_border_goes_and_the_ground_stays(kind, collar, tmp_path):
    grey, ground = frame(**kind)
    if collar:
        grey, ground = turned(grey, *collar), turned(ground, collar[0], 0)
    valid = valid_of(grey, tmp_path, **({"compress": "jpeg", "tiled": True} if collar else {}))
    assert not valid[ground == 0].any()
    assert valid[ground == 1].mean() > 0.92


def warped(picture, fill):
    """Sheared and tapered, as a tilted frame is on a north-up grid."""
    square = np.float32([(0, 0), (SIDE, 0), (SIDE, SIDE), (0, SIDE)])
    skewed = np.float32([(150, 0), (900, 190), (820, 1060), (0, 800)])
    return cv2.warpPerspective(picture, cv2.getPerspectiveTransform(square, skewed), (900, 1060), borderValue=fill)


def mounted(card_tone):
    """A print with a title strip, on a card whose lower margin is a quarter of its height."""
    grey = film(card_tone)
    ground = np.zeros_like(grey)
    ground[70:540, 90:680] = 1
    grey[70:600, 90:680] = film(12)[70:600, 90:680]
    grey[ground == 1] = PLAIN[ground == 1]
    cv2.putText(grey, "E 365 540 SQ 13 OCT 43", (130, 585), cv2.FONT_HERSHEY_SIMPLEX, 1, 235, 2)
    cv2.putText(grey, "No. 17", (300, 720), cv2.FONT_HERSHEY_SIMPLEX, 1, 90, 2)
    return grey, ground


@pytest.mark.parametrize("fill", [None, 0, 255])
@pytest.mark.parametrize("picture", [frame(), mounted(243), mounted(228)], ids=["film", "white card", "grey card"])
def test_borders_mounts_and_titles_go_also_after_a_warp(picture, fill, tmp_path):
    grey, ground = picture
    if fill is not None:
        grey, ground = warped(grey, fill), warped(ground, 0)
    valid = valid_of(grey, tmp_path)
    assert not valid[ground == 0].any()
    assert valid[ground == 1].mean() > 0.9


def test_one_lettered_side_is_enough_and_the_other_sides_keep_their_edge(tmp_path):
    valid = valid_of(frame()[0][:700, 50:740], tmp_path)
    assert not valid[:90].any()
    assert valid[115:].all()


def with_part(rows, cols, replacement):
    grey = PLAIN.copy()
    grey[rows, cols] = replacement[rows, cols]
    return grey


def with_lines(tone):
    grey = PLAIN.copy()
    grey[40:50] = grey[-60:-50] = grey[:, 30:40] = grey[:, -50:-40] = tone
    return grey


def with_coast():
    shore = 70 + 25 * np.sin(np.arange(SIDE) / 70)
    return np.where((np.arange(SIDE)[:, None] < shore) | (np.arange(SIDE) < shore[:, None]), film(18), PLAIN)


def with_shadows(radius_px):
    grey = PLAIN.copy()
    for centre in ((0, 300), (400, 400), (SIDE, SIDE), (500, 3)):
        cv2.circle(grey, centre, radius_px, 0, -1)
    return grey


ALL = slice(None)
GROUND = {
    "plain": PLAIN,
    "dark wood along a side": with_part(slice(90), ALL, PLAIN // 6),
    "nearly black wood": with_part(ALL, slice(300), PLAIN // 16),
    "lake behind a straight dam": with_part(slice(90), ALL, film(25)),
    "coast on two sides": with_coast(),
    "snow along a side": with_part(ALL, slice(-80, None), 215 + PLAIN // 8),
    "burnt out": (PLAIN * 1.75).clip(0, 255).astype(np.uint8),
    "ring road": with_lines(250),
    "canals all round": with_lines(25),
    "black shadows": with_shadows(18),
}


@pytest.mark.parametrize("name", GROUND)
def test_nothing_is_taken_from_a_photo_without_a_border(name, tmp_path):
    assert valid_of(GROUND[name], tmp_path).all()


def test_black_shadows_are_ground_even_where_black_is_nodata(tmp_path):
    grey = with_shadows(7)
    grey[600:620, 100:120] = 0
    valid = valid_of(grey, tmp_path, nodata=0)
    assert not valid[600:620, 100:120].any()
    assert (~valid).sum() == 20**2


@pytest.mark.parametrize("fill", [0, 255, "noise"])
def test_an_undeclared_collar_of_any_shape_is_not_ground(fill, tmp_path):
    inside = cv2.circle(np.zeros_like(PLAIN), (350, 420), 390, 1, -1)
    outside = np.random.default_rng(0).integers(0, 7, PLAIN.shape, np.uint8) if fill == "noise" else np.uint8(fill)
    valid = valid_of(np.where(inside, PLAIN, outside), tmp_path)
    assert valid[inside == 0].mean() < 0.001  # slivers, where the collar tapers to less than a cell
    assert valid[inside == 1].mean() > 0.97


def test_a_black_hole_in_a_mosaic_is_not_ground(tmp_path):
    valid = valid_of(with_part(slice(300, 400), slice(300, 500), 0 * PLAIN), tmp_path)
    assert not valid[300:400, 300:500].any()
    assert valid.mean() > 0.96
