"""The film's own border, with its lettering, clocks, fiducial marks and slices of the neighbouring frames.

A border is told from a road, a canal or the edge of a wood by several things at once: its edge is straight along the
whole side, the film outside has one tone that the ground hardly ever takes, it has no texture, and either another side
or lettering bears it out. Without that evidence nothing is taken from the photo.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from geoboost.geo.photos.border_edges import DEPTH_SHARE, Edge, find_edges, quantile

_LARGEST_OVERVIEW = 640
_SMALLEST_OVERVIEW = 48
# As shares of the frame's side:
_MARGIN = 0.005
_NOTCH = 0.03
_CORNER = 0.11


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
    """The cells that are not inside the film's frame; none if there is no frame."""
    to_upright, size = _upright(blank)
    if min(size) < _SMALLEST_OVERVIEW:
        return np.zeros_like(blank)
    grey, hidden = _overview(sums, blank, to_upright, size)
    border = _border_of(grey, hidden)
    if border is None:
        return np.zeros_like(blank)
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(border.view(np.uint8), to_upright, sums.shape[::-1], flags=flags, borderValue=(1,)).view(bool)


def _upright(blank: np.ndarray) -> tuple[np.ndarray, tuple[int, int]]:
    """The map onto an overview in which the photo stands square, out of any collar, and that overview's size."""
    centre = (np.array(blank.shape[::-1]) - 1) / 2
    size = np.array(blank.shape[::-1], float)
    angle = 0.0
    if blank.any():
        outlines, _ = cv2.findContours((~blank).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        box_centre, box_size, box_angle = cv2.minAreaRect(np.concatenate(outlines))
        turns = round(box_angle / 90)
        if np.prod(box_size) < 0.9 * blank.size:
            centre = np.round(box_centre)
            angle = box_angle - 90 * turns
            size = 2 * (np.array(box_size[::-1] if turns % 2 else box_size) // 2) + 9  # with a rim of the collar
    scale = 1 / np.ceil(size.max() / _LARGEST_OVERVIEW)
    size = np.ceil(size * scale)
    to_upright = cv2.getRotationMatrix2D(tuple(centre), angle, scale)
    to_upright[:, 2] += (size - 1) / 2 - centre
    return to_upright, (int(size[0]), int(size[1]))


def _overview(
    sums: np.ndarray, blank: np.ndarray, to_upright: np.ndarray, size: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray]:
    """Grey on the scale of the photo's middle, with blank cells as black as the darkest film; and those cells."""
    lowest, highest, *_ = cv2.minMaxLoc(sums, (~blank).view(np.uint8))
    grey = (sums - np.float32(lowest)) / np.float32(highest - lowest or 1)
    if not np.array_equal(to_upright, np.eye(2, 3)):
        grey[blank] = 0
        reduction = round(1 / np.hypot(*to_upright[0, :2]))
        grey = cv2.warpAffine(cv2.blur(grey, (reduction, reduction)), to_upright, size)
        flags = cv2.INTER_NEAREST
        blank = cv2.warpAffine(blank.view(np.uint8), to_upright, size, flags=flags, borderValue=(1,)).view(bool)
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
    _, labels = cv2.connectedComponents(plate, connectivity=4)
    at_tip = labels[: len(tip), : len(tip)]
    if at_tip.any():
        points = np.argwhere(labels == np.bincount(at_tip[at_tip > 0]).argmax())[:, ::-1]
        hull = cv2.convexHull(np.vstack([points, (0, 0)]).astype(np.int32))
        border[top : top + side, left : left + side] |= cv2.fillConvexPoly(np.zeros_like(plate), hull, (1,)) > 0
