"""Blank parts of a photo: nodata, and the black or white collar that warping leaves without calling it nodata."""

import cv2
import numpy as np

from geoboost.geo.decode import Decoded

_LARGEST_SHADOW_M = 100.0
_SMALLEST_HOLE_M2 = 10_000.0
_NEIGHBOURS = np.ones((3, 3), np.uint8)


def declared_blank(decoded: Decoded, cell_m: float) -> np.ndarray:
    """What the file calls nodata, except for patches small enough to be shadows or glints."""
    blank = np.zeros(decoded.sums.shape, bool)
    if decoded.missing_share.any():
        blank |= _grown(decoded.missing_share > 0.5) & (decoded.missing_share > 0)
    if decoded.doubtful_share.any():
        labels, extent, contact, _ = _patches(decoded.doubtful_share > 0.5)
        large = (extent * cell_m > _LARGEST_SHADOW_M) | (contact >= min(blank.shape) / 4)
        blank |= _grown(large[labels]) & (decoded.doubtful_share > 0)
    return blank


def find_collar(sums: np.ndarray, blank: np.ndarray, cell_m: float) -> np.ndarray:
    """Flat black or white that lines the edge, or is too large for a shadow. Dark ground has texture, and stays."""
    lowest, highest, *_ = cv2.minMaxLoc(sums, (~blank).view(np.uint8))
    black = min(lowest, 0)
    level = (sums - np.float32(black)) / np.float32(highest - black or 1)
    darkest = np.float32(lowest - black) / np.float32(highest - black or 1)
    if darkest == 1:
        return ~blank
    collar = np.zeros_like(blank)
    for distance, extreme in ((level, darkest), (1 - level, 0)):
        if extreme <= 0.1:
            collar |= _flat_patches(np.where(blank, np.float32(1), distance), extreme, blank, cell_m)
    return collar


def _flat_patches(distance: np.ndarray, extreme: float, blank: np.ndarray, cell_m: float) -> np.ndarray:
    """`distance` is from pure black or white, as a share of the whole range; `extreme` is its least value."""
    near = distance <= extreme + 0.025
    shortest = min(near.shape)
    if np.count_nonzero(near) < min(shortest / 4, _SMALLEST_HOLE_M2 / cell_m**2):
        return np.zeros_like(near)
    labels, _, contact, area = _patches(near, blank)
    members, values = labels[near], distance[near]
    tones, counts = np.unique(values[:: 1 + len(values) // 2000].round(5), return_counts=True)
    fill = tones[counts.argmax()]
    # Grain never repeats exactly from cell to cell, but a fill does, even after JPEG.
    filled = np.bincount(members[np.abs(values - fill) <= 2e-5], minlength=len(area))
    flat = (filled >= 0.3 * area) & ((contact >= shortest / 4) | (filled * cell_m**2 >= _SMALLEST_HOLE_M2))
    flat[0] = False
    # Only the fill itself counts, so that the collar cannot leak into dark ground that touches it.
    collar = flat.take(labels) & (distance <= fill + 0.004) if flat.any() else np.zeros_like(near)
    for label in np.flatnonzero(~flat & (contact >= shortest / 2)):
        if _is_even(distance, labels == label):
            collar |= labels == label
    return _grown(collar | _grown(collar) & near)


def _is_even(distance: np.ndarray, patch: np.ndarray) -> bool:
    """Noise averages out over a few cells. The shading of dark ground does not."""
    inner = cv2.erode(patch.view(np.uint8), np.ones((5, 5), np.uint8)).view(bool)
    if not inner.any():
        return False
    low, high = np.quantile(cv2.blur(distance, (5, 5))[inner], [0.1, 0.9])
    return bool(high - low <= 0.002 and high <= 0.04)


def _patches(cells: np.ndarray, blank: np.ndarray | None = None) -> tuple[np.ndarray, ...]:
    """Connected patches: labels, and for each its longer side, its contact with the photo's edge and its area."""
    count, labels, stats, _ = cv2.connectedComponentsWithStats(cells.view(np.uint8))
    edge = [labels[0], labels[-1], labels[:, 0], labels[:, -1]]
    if blank is not None and blank.any():
        edge.append(labels[_grown(blank) & cells])
    contact = np.bincount(np.concatenate(edge), minlength=count)
    stats[0] = contact[0] = 0
    return labels, stats[:, 2:4].max(axis=1), contact, stats[:, 4]


def _grown(cells: np.ndarray) -> np.ndarray:
    return cv2.dilate(cells.view(np.uint8), _NEIGHBOURS).view(bool)
