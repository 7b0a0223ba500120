"""The film's own border, with its lettering, clocks, fiducial marks and slices of the neighbouring frames.

A border is told from a road, a canal or the edge of a wood by several things at once: its edge is straight along the
whole side, the film outside has one tone that the ground hardly ever takes, it has no texture, and either another side
or lettering bears it out. Without that evidence nothing is taken from the photo.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from geoboost.geo.photos.border_edges import DEPTH_SHARE, Edge, find_edges, quantile
from geoboost.geo.photos.border_mount import enclosing_corners, find_mount

# The numbers of this file are judgements. Looser ones cut off true ground along a road or a wood. Stricter ones leave a
# border's lettering in, where it gives false craters.
_LARGEST_OVERVIEW = 640  # cells on a side: a border is then several wide, and grain is averaged out
_SMALLEST_OVERVIEW = 48  # on fewer cells, a border would be too thin to judge
_RIM = 4  # cells of the collar that the overview keeps
_SKEWED = 0.97  # of the rectangle's area; a quadrilateral that saves less may only follow a ragged outline
_SPECK = 0.005  # as a share of the picture
# As shares of the frame's side:
_MARGIN = 0.005  # also taken inside a border, whose edge is blurred
_NOTCH = 0.03  # how far a fiducial mark may reach in
_CORNER = 0.11  # how far a corner's plate may reach in


@dataclass(frozen=True)
class _Interior:
    """What the middle of the photo is like, on a scale from its 1st to its 99th percentile."""

    dark: float
    middle: float
    roughness: float

    def is_smooth(self, edge: Edge) -> bool:
        return edge.band_roughness <= max(0.7 * self.roughness, 0.02 * abs(edge.step))

    def is_sharp(self, edge: Edge) -> bool:
        """Straight, and of one tone that is not the ground's."""
        unlike_ground = edge.tone <= self.dark or edge.step < 0
        return edge.support >= 0.85 and edge.unevenness <= 0.2 * abs(edge.step) and unlike_ground

    def is_band(self, edge: Edge) -> bool:
        """Sharp, with such tones all the way out."""
        if not self.is_sharp(edge) or len(edge.band) < len(edge.depths) / 20:
            return False
        darkest = max(self.dark, edge.tone + 0.1) if edge.step > 0 else self.dark
        return bool(np.mean((edge.band <= darkest) | (edge.band > 1)) >= 0.5)

    def is_film(self, edge: Edge) -> bool:
        return self.is_band(edge) and self.is_smooth(edge)

    def is_lettered(self, edge: Edge) -> bool:
        return edge.step > 0 and edge.depth > 5 and float(np.mean(edge.band > max(self.middle, 0.7))) >= 0.01

    def is_frame(self, sides: list[list[Edge]]) -> bool:
        film = [edge for edges in sides for edge in edges if self.is_film(edge)]
        # A black side may be a collar, or the gap before the next frame, and so has no band to judge.
        black_sides = sum(any(self.is_sharp(edge) and edge.tone < 0 for edge in edges) for edges in sides)
        return (
            sum(any(map(self.is_film, edges)) for edges in sides) >= 2
            or any(map(self.is_lettered, film))
            or (black_sides >= 2 and any(edge.tone < 0 for edge in film))
        )


def find_border(sums: np.ndarray, blank: np.ndarray) -> np.ndarray:
    """The cells that are not inside the film's frame, or a print's mount; none if there is neither."""
    border = _film_border(sums, blank)
    specks = _specks(blank)
    mount = find_mount(sums, blank | specks)
    if mount.any() or specks.any():  # the print on a mount may have a border or a title strip of its own
        border |= mount | _film_border(sums, blank | specks | mount)
    return border


def _specks(blank: np.ndarray) -> np.ndarray:
    """Small islands in a collar: perhaps writing on a mount that is plain enough to pass for one."""
    if not blank.any():
        return np.zeros_like(blank)
    _, labels, stats, _ = cv2.connectedComponentsWithStats((~blank).view(np.uint8))
    areas = stats[:, cv2.CC_STAT_AREA]
    return (areas < _SPECK * areas[1:].max()).take(np.asarray(labels, np.int32)) & ~blank


def _film_border(sums: np.ndarray, blank: np.ndarray) -> np.ndarray:
    to_upright, size, reduction = _upright(blank)
    if min(size) < _SMALLEST_OVERVIEW:
        return np.zeros_like(blank)
    border = _border_of(*_overview(sums, blank, to_upright, size, reduction))
    if border is None:
        return np.zeros_like(blank)
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    cells = cv2.warpPerspective(border.view(np.uint8), to_upright, sums.shape[::-1], flags=flags, borderValue=(1,))
    return cells.view(bool)


def _upright(blank: np.ndarray) -> tuple[np.ndarray, tuple[int, int], int]:
    """The map onto an overview in which the photo stands square, that overview's size, and how much smaller it is."""
    corners = _corners_in_collar(blank)
    if corners is None:
        reduction = math.ceil(max(blank.shape) / _LARGEST_OVERVIEW)
        size = np.ceil(np.array(blank.shape[::-1]) / reduction)
        to_upright = np.diag([1 / reduction, 1 / reduction, 1])
        to_upright[:2, 2] = (size - 1) / 2 - (np.array(blank.shape[::-1]) - 1) / 2 / reduction
        return to_upright, (int(size[0]), int(size[1])), reduction
    sides = np.hypot(*(corners - np.roll(corners, -1, axis=0)).T).reshape(2, 2).mean(axis=0)
    reduction = math.ceil((sides.max() + 2 * _RIM) / _LARGEST_OVERVIEW)
    inner = np.maximum(np.round(sides / reduction), 1)
    upright = _RIM + inner * [(0, 0), (1, 0), (1, 1), (0, 1)]
    width, height = inner + 2 * _RIM + 1
    return cv2.getPerspectiveTransform(corners, upright.astype(np.float32)), (int(width), int(height)), reduction


def _corners_in_collar(blank: np.ndarray) -> np.ndarray | None:
    """The photo's corners, clockwise from the top left. None if it fills its file."""
    if not blank.any() or blank.all():
        return None
    outlines, _ = cv2.findContours((~blank).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    points = np.concatenate(outlines)
    corners = cv2.boxPoints(cv2.minAreaRect(points))
    # A warp also shears and tapers a frame. Where it has not, the rectangle is less upset by a ragged outline.
    skewed = enclosing_corners(points)
    if skewed is not None and cv2.contourArea(skewed) < _SKEWED * cv2.contourArea(corners):
        corners = skewed
    if not 0 < cv2.contourArea(corners) < 0.9 * blank.size:
        return None
    right, down = (corners - corners.mean(axis=0)).T
    return corners[np.argsort(np.arctan2(down, right))]


def _overview(
    sums: np.ndarray, blank: np.ndarray, to_upright: np.ndarray, size: tuple[int, int], reduction: int
) -> tuple[np.ndarray, np.ndarray]:
    """Grey on the scale of the photo's middle, with blank cells as black as the darkest film; and those cells."""
    lowest, highest, *_ = cv2.minMaxLoc(sums, (~blank).view(np.uint8))
    grey = (sums - np.float32(lowest)) / np.float32(highest - lowest or 1)
    if not np.array_equal(to_upright, np.eye(3)):
        grey[blank] = 0
        grey = cv2.warpPerspective(cv2.blur(grey, (reduction, reduction)), to_upright, size)
        flags = cv2.INTER_NEAREST
        blank = cv2.warpPerspective(blank.view(np.uint8), to_upright, size, flags=flags, borderValue=(1,)).view(bool)
    shown = _middle(grey)[~_middle(blank)]
    low = quantile(shown, 0.01)
    high = quantile(shown, 0.99)
    grey -= low
    grey /= high - low or 1
    grey[blank] = min(-low / (high - low or 1), -0.1)
    return grey, blank


def _middle(cells: np.ndarray) -> np.ndarray:
    """Some rows from where no border reaches."""
    top, left = (int(DEPTH_SHARE * side) for side in cells.shape)
    return cells[top:-top:6, left:-left]


def _border_of(grey: np.ndarray, blank: np.ndarray) -> np.ndarray | None:
    interior = _describe_interior(grey, blank)
    sides = [find_edges(np.rot90(grey, turns), np.rot90(blank, turns)) for turns in range(4)]
    if not interior.is_frame(sides):
        return None
    base = max(
        [edge.tone for edges in sides for edge in edges if interior.is_film(edge) and edge.step > 0], default=0.0
    )
    border = np.zeros(grey.shape, bool)
    depths = []
    for turns, edges in enumerate(sides):
        fitting = [edge for edge in edges if _bounds_frame(edge, interior, base)]
        side = np.rot90(grey, turns)
        marked = np.rot90(border, turns)
        depths.append(fitting[-1].depths.clip(0) if fitting else np.zeros(side.shape[1], int))
        reach = depths[-1] + (_intrusions(side, fitting[-1], interior) if fitting else 0)
        marked[: reach.max()] |= np.arange(reach.max())[:, None] < reach
    for turns in range(4):
        _cover_corner(
            np.rot90(border, turns), np.rot90(grey, turns), (depths[turns][0], depths[turns - 1][-1]), interior, base
        )
    # The last side of a whole frame has a border too, if only a sliver. A piece cut from a frame has none there.
    is_whole = sum(side.any() for side in depths) >= 3
    margin = np.ones((2 * max(2, round(_MARGIN * min(grey.shape))) + 1,) * 2, np.uint8)
    return cv2.dilate(border.view(np.uint8), margin, borderValue=(int(is_whole),)).view(bool)


def _describe_interior(grey: np.ndarray, blank: np.ndarray) -> _Interior:
    middle = _middle(grey)
    shown = ~_middle(blank)
    steps = np.abs(np.diff(middle))[shown[:, 1:]]
    return _Interior(quantile(middle[shown], 0.05), quantile(middle[shown]), quantile(steps, 0.25))


def _bounds_frame(edge: Edge, interior: _Interior, base: float) -> bool:
    """Once there is a frame, less is asked: a side may be fogged, or have the next frame beyond a narrow gap."""
    is_gap = interior.is_sharp(edge) and edge.step > 0 and edge.tone <= min(base + 0.1, 0)
    is_fogged = edge.support >= 0.75 and edge.step > 0 and edge.depth <= 0.05 * len(edge.depths)
    return interior.is_band(edge) or is_gap or (is_fogged and edge.roughness <= 0.7 * interior.roughness)


def _intrusions(grey: np.ndarray, edge: Edge, interior: _Interior) -> np.ndarray:
    """For each column, how far a fiducial notch or lettering reaches in over the edge."""
    deepest = int(_NOTCH * min(grey.shape))
    cols = np.arange(grey.shape[1])
    across = grey[(edge.depths + np.arange(-4, deepest)[:, None]).clip(0, len(grey) - 1), cols]
    is_base = np.abs(across[4:] - edge.tone) <= 0.1 * abs(edge.step)
    notch = np.logical_and.accumulate(is_base).sum(axis=0)
    notch = np.where((notch > 0) & (notch < len(is_base)), notch + 1, 0)  # what does not end is dark ground
    crossed = (across[:3].min(axis=0) > interior.middle) & (edge.depths > 7)
    if edge.step < 0 or crossed.mean() > 0.25:
        return notch
    crossed = np.convolve(crossed, np.ones(deepest), "same") > 0
    return np.maximum(notch, deepest * crossed)


def _cover_corner(
    border: np.ndarray, grey: np.ndarray, corner: tuple[int, int], interior: _Interior, base: float
) -> None:
    """Add the plate with which a camera covers the top left corner, and any mark or number on it."""
    top, left = corner
    side = int(_CORNER * min(grey.shape))
    square = grey[top : top + side, left : left + side]
    tip = square[: side // 3 + 1, : side // 3 + 1]
    tone = quantile(tip)
    roughness = quantile(np.abs(np.diff(tip)), 0.25)
    beside = grey[max(top - 4, 0) : top, left : left + len(tip)], grey[top : top + len(tip), max(left - 4, 0) : left]
    film_tones = [base, *(quantile(film) for film in beside if film.size)]  # fog changes the tone around the frame
    if roughness > interior.roughness or tone > min(max(film_tones) + 0.1, interior.middle):
        return
    plate = cv2.morphologyEx((square <= tone + 0.08).view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    labels = np.asarray(cv2.connectedComponents(plate, connectivity=4)[1], np.int32)
    at_tip = labels[: len(tip), : len(tip)]
    if at_tip.any():
        points = np.argwhere(labels == np.bincount(at_tip[at_tip > 0]).argmax())[:, ::-1]
        hull = cv2.convexHull(np.vstack([points, (0, 0)]).astype(np.int32))
        border[top : top + side, left : left + side] |= cv2.fillConvexPoly(np.zeros_like(plate), hull, (1,)) > 0
