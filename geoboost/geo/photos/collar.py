"""Blank parts of a photo: nodata, and the black or white collar that warping leaves without calling it nodata."""

import cv2
import numpy as np

from geoboost.geo.photos.decoding import Decoded

# Judgements of what ground can be. Below these sizes, flat black or white is taken for a shadow, a glint or a road, and
# is searched. Larger values would let more holes in a photo count as observed ground.
_LONGEST_SHADOW_M = 100.0
_WIDEST_SHADOW_M = 30.0
_SMALLEST_HOLE_M2 = 10_000.0
_WIDEST_ROAD_M = 50.0
_SMOOTHING_CELLS = 15  # wide enough to remove a field's ragged edge, while a collar's straight one stays
_RAGGED = 1.6  # times the length of the smoothed outline
_NEIGHBOURS = np.ones((3, 3), np.uint8)


def declared_blank(decoded: Decoded, cell_m: float) -> np.ndarray:
    """What the file calls nodata, except for patches small enough to be shadows or glints."""
    blank = np.zeros(decoded.sums.shape, bool)
    if decoded.missing_share.any():
        blank |= _grown(decoded.missing_share > 0.5) & (decoded.missing_share > 0)
    if decoded.doubtful_share.any():
        nodata = decoded.doubtful_share > 0.5
        _, labels, stats, _ = cv2.connectedComponentsWithStats(nodata.view(np.uint8))
        longest = stats[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].max(axis=1)
        large = (longest * cell_m > _LONGEST_SHADOW_M) | (_edge_contact(labels, blank) >= min(blank.shape) / 4)
        large[labels[_wider_than(nodata, _WIDEST_SHADOW_M / cell_m)]] = True
        large[0] = False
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
    if darkest <= 0.1:
        collar |= _flat_patches(level, float(darkest), blank, cell_m)
    return collar | _cleanly_cut(_flat_patches(1 - level, 0.0, blank, cell_m), blank)


def _cleanly_cut(patches: np.ndarray, blank: np.ndarray) -> np.ndarray:
    """The patches with a simple outline. Burnt-out ground is as flat as a collar, but ragged and full of islands."""
    if not patches.any():
        return patches
    count, labels = cv2.connectedComponents(patches.view(np.uint8))
    ground = ~patches & ~blank
    beside = cv2.dilate(labels.astype(np.float32), _NEIGHBOURS).astype(int)[ground]
    outline = np.bincount(beside, minlength=count)
    smoothed = cv2.medianBlur(patches.view(np.uint8), _SMOOTHING_CELLS).view(bool)
    simplified = np.bincount(labels[patches & smoothed & _grown(~smoothed & ~blank)], minlength=count)
    is_ragged = outline > _RAGGED * simplified
    return patches & ~is_ragged[np.asarray(labels, int)]


def _flat_patches(distance: np.ndarray, extreme: float, blank: np.ndarray, cell_m: float) -> np.ndarray:
    """`distance` is from pure black or white, as a share of the whole range; `extreme` is its least value."""
    near = (distance <= extreme + 0.025) & ~blank
    shortest = min(near.shape)
    if np.count_nonzero(near) < min(shortest / 4, _SMALLEST_HOLE_M2 / cell_m**2):
        return np.zeros_like(near)
    _, labels = cv2.connectedComponents(near.view(np.uint8))
    members = labels[near]
    values = distance[near]
    contact = _edge_contact(labels, blank)
    area = np.bincount(members)
    tones, counts = np.unique(values[:: 1 + len(values) // 2000].round(5), return_counts=True)
    fill = tones[counts.argmax()]
    # Grain never repeats exactly from cell to cell, but a fill does, even after JPEG.
    filled = np.bincount(members[np.abs(values - fill) <= 2e-5], minlength=len(area))
    flat = (filled >= 0.3 * area) & (contact >= shortest / 4)
    for label in np.flatnonzero((filled >= 0.3 * area) & ~flat & (filled * cell_m**2 >= _SMALLEST_HOLE_M2)):
        flat[label] = _wider_than(labels == label, _WIDEST_ROAD_M / cell_m).any()  # roads may be burnt out to white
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
    return bool(high - low <= 0.005 and high <= 0.04)


def _edge_contact(labels: np.ndarray, blank: np.ndarray) -> np.ndarray:
    """For each patch, the number of its cells that lie at the photo's edge or next to blank ones."""
    edge = [labels[0], labels[-1], labels[:, 0], labels[:, -1]]
    if blank.any():
        edge.append(labels[_grown(blank) & ~blank])
    contact = np.bincount(np.concatenate(edge), minlength=labels.max() + 1)
    contact[0] = 0
    return contact


def _wider_than(cells: np.ndarray, width: float) -> np.ndarray:
    """The centres of squares of this many cells that fit inside."""
    return cv2.erode(cells.view(np.uint8), np.ones((int(width) + 1,) * 2, np.uint8), borderValue=(0,)).view(bool)


def _grown(cells: np.ndarray) -> np.ndarray:
    return cv2.dilate(cells.view(np.uint8), _NEIGHBOURS).view(bool)
