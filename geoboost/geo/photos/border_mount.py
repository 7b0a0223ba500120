"""The mount of a print: plain card, or the scanner's lid, of any width around a four-sided picture."""

import cv2
import numpy as np

from geoboost.geo.photos.border_edges import quantile

_LARGEST_OVERVIEW = 400  # cells on a side: a mount is wide, so this is fine enough, and it averages out the grain
_SMALLEST_OVERVIEW = 48  # on fewer, the erosions below would leave nothing to judge
# As shares of the photo's range of grey:
_PLAIN = 0.03  # the step between neighbours on card
_SAME_TONE = 0.1  # wider, for card that is stained or unevenly lit
# As shares of an area or of an outline:
_LEAST_PICTURE = 0.15  # a smaller patch on plain ground may be a wood in snow
_LEAST_PLAIN_MOUNT = 0.7  # the rest may be writing and stamps
_LEAST_FILLED = 0.95  # of its quadrilateral: a print has straight sides, and an island has not
_LEAST_SURROUNDED = 0.7  # a little under three sides of four
_NEIGHBOURS = np.ones((3, 3), np.uint8)


def find_mount(sums: np.ndarray, blank: np.ndarray) -> np.ndarray:
    """The cells around the picture, with whatever is written there; none if there is no mount."""
    step = -(-max(sums.shape) // _LARGEST_OVERVIEW)
    grey = cv2.blur(sums, (step, step))[::step, ::step]
    shown = ~blank[::step, ::step]
    picture = _picture(grey, shown) if min(grey.shape) >= _SMALLEST_OVERVIEW and shown.any() else None
    if picture is None:
        return np.zeros_like(blank)
    inside = cv2.erode(picture, _NEIGHBOURS).repeat(step, axis=0).repeat(step, axis=1)
    return inside[: blank.shape[0], : blank.shape[1]] == 0


def enclosing_corners(points: np.ndarray) -> np.ndarray | None:
    """The four corners, in order, of a tight quadrilateral around these points. None if they have no such shape."""
    hull = cv2.convexHull(points)
    corners = cv2.approxPolyN(hull, 4).reshape(-1, 2) if len(hull) >= 4 else hull
    return corners.astype(np.float32) if len(corners) == 4 else None


def _picture(grey: np.ndarray, shown: np.ndarray) -> np.ndarray | None:
    span = quantile(grey[shown], 0.99) - quantile(grey[shown], 0.01)
    plain = shown & (cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, _NEIGHBOURS) <= _PLAIN * span)
    inner = cv2.erode(shown.view(np.uint8), _NEIGHBOURS, iterations=6, borderValue=(0,)).view(bool)
    card = shown & (np.abs(grey - quantile(grey[plain & ~inner])) <= _SAME_TONE * span)
    # Opening cuts the picture loose from the card's own edge and from pencil lines.
    rest = cv2.morphologyEx((shown & ~card).view(np.uint8), cv2.MORPH_OPEN, _NEIGHBOURS, iterations=2)
    outlines, _ = cv2.findContours(rest, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    outline = max(outlines, key=cv2.contourArea, default=None)
    if outline is None or cv2.contourArea(outline) < _LEAST_PICTURE * np.count_nonzero(shown):
        return None
    corners = enclosing_corners(outline)
    if corners is None or cv2.contourArea(outline) < _LEAST_FILLED * cv2.contourArea(corners):
        return None
    picture = cv2.fillConvexPoly(np.zeros_like(rest), cv2.convexHull(outline), (1,))
    around = cv2.dilate(picture, _NEIGHBOURS, iterations=3) > cv2.dilate(picture, _NEIGHBOURS, iterations=2)
    # A lake or a snowfield may line one side of the ground, or two. A mount lines at least three.
    if np.count_nonzero(around & card) < _LEAST_SURROUNDED * 2 * sum(cv2.boundingRect(outline)[2:]):
        return None
    return picture if (plain & card)[shown & (picture == 0)].mean() >= _LEAST_PLAIN_MOUNT else None
