"""Polar patches: the grey values on rings around a point, scaled to the crater that is sought there."""

import numpy as np

from geoboost.compiled import kernel
from geoboost.features.pyramid import Pyramid
from geoboost.features.texture import ANGLES, RADII

_LEAST_CRATER_PX = 8  # patches come from the octave on which the crater is 8 to 16 px wide

_OFFSETS = np.stack([np.outer(RADII, wave(ANGLES)).ravel() for wave in (np.cos, np.sin)]).astype(np.float32)


def polar_patches(pyramid: Pyramid, circles: np.ndarray) -> np.ndarray:
    """(circles, rings, angles) float32, for `circles` given as rows of x, y and diameter in photo metres."""
    patches = np.empty((len(circles), _OFFSETS.shape[1]), np.float32)
    numbers = pyramid.octave_numbers(circles[:, 2] / _LEAST_CRATER_PX)
    for number in np.unique(numbers):
        octave = pyramid.octave(number)
        chosen = np.flatnonzero(numbers == number)
        # Whole pixels and fractions are kept apart, so that rounding is the same wherever the window starts.
        whole, fraction = np.divmod(circles[chosen, :2] / octave.pixel_m - 0.5, 1)
        radii_px = circles[chosen, 2] / (2 * octave.pixel_m)
        centres = whole.astype(np.int32) - np.array([octave.col, octave.row], np.int32)
        _sample(octave.values, centres, np.c_[fraction, radii_px].astype(np.float32), _OFFSETS, chosen, patches)
    return patches.reshape(-1, len(RADII), len(ANGLES))


@kernel
def _sample(
    image: np.ndarray, centres: np.ndarray, circles: np.ndarray, offsets: np.ndarray, slots: np.ndarray, out: np.ndarray
) -> None:
    """In three loops, since only fetching the pixels cannot use vector instructions."""
    height, width = image.shape
    flat = image.reshape(-1)
    points = offsets.shape[1]
    corner = np.empty(points, np.uint32)
    right = np.empty(points, np.float32)
    down = np.empty(points, np.float32)
    upper_pairs = np.empty(2 * points, np.float32)
    lower_pairs = np.empty(2 * points, np.float32)
    one = np.uint64(1)
    stride = np.uint64(width)
    last_row, last_col = np.int32(height - 2), np.int32(width - 2)
    for n in range(len(centres)):
        col, row, x, y, radius = centres[n, 0], centres[n, 1], circles[n, 0], circles[n, 1], circles[n, 2]
        for p in range(points):
            px, py = x + radius * offsets[0, p], y + radius * offsets[1, p]
            cx = np.floor(px)
            cy = np.floor(py)
            right[p], down[p] = px - cx, py - cy
            top = min(max(np.int32(row + np.int32(cy)), np.int32(0)), last_row)
            left = min(max(np.int32(col + np.int32(cx)), np.int32(0)), last_col)
            corner[p] = top * np.int32(width) + left
        for p in range(points):
            i = np.uint64(corner[p])
            upper_pairs[2 * p], upper_pairs[2 * p + 1] = flat[i], flat[i + one]
            lower_pairs[2 * p], lower_pairs[2 * p + 1] = flat[i + stride], flat[i + stride + one]
        patch = out[slots[n]]
        for p in range(points):
            above = upper_pairs[2 * p] + right[p] * (upper_pairs[2 * p + 1] - upper_pairs[2 * p])
            below = lower_pairs[2 * p] + right[p] * (lower_pairs[2 * p + 1] - lower_pairs[2 * p])
            patch[p] = above + down[p] * (below - above)
