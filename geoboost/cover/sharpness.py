"""How sharp a photo really is. A blurred or enlarged scan has small pixels, and still shows no small crater.

Halving a sharp picture leaves its steepest edges as steep, from pixel to pixel, as they were. Halving a blurred one
makes them steeper, until the pixels are as wide as the blur.
"""

import cv2
import numpy as np

from geoboost.features.windows import Grey

_PATCH_PX = 128  # 16 pixels are left after the last halving
_PATCH_PIXEL_M = 1.0  # finer blur hides no crater of 5 m
_MOST_PATCHES = 16  # enough for a quantile, at the same cost on any photo
_HALVINGS = 3  # up to a blur of 4 m, beyond which no bomb crater shows
_STEEPEST = 0.01  # the share of the pixels that lie on real edges; the rest is grain
_SETTLED = 0.75  # of the slopes before and after a halving: 0.5 for a blur of many pixels, and 1 for none
_BLURS_A_CRATER = 8.7  # a photo that was enlarged from pixels of 5 m then shows craters from about 12 m
_SHARPER_PATCHES = 0.3  # smooth ground looks blurred, so the sharper patches decide


def smallest_sharp_m(grey: Grey, telling: np.ndarray) -> float:
    """The diameter of the smallest crater that the photo's blur leaves visible; 0 if no blur can be measured.

    `telling` is a coarse raster over the photo that is true where there is ground with something to see.
    """
    factor = max(1, round(_PATCH_PIXEL_M / grey.pixel_m))
    side = min(_PATCH_PX, min(grey.shape) // factor) >> _HALVINGS << _HALVINGS
    if side < _PATCH_PX / 2:
        return 0.0
    blurs_m = []
    for row, col in _corners(grey, telling, side * factor):
        patch = grey.read(row, col, side * factor, side * factor)[0]
        blurs_m.append(factor * grey.pixel_m * _blur_px(cv2.resize(patch, (side, side), interpolation=cv2.INTER_AREA)))
    return _BLURS_A_CRATER * float(np.quantile(blurs_m or [0], _SHARPER_PATCHES))


def _corners(grey: Grey, telling: np.ndarray, side_px: int) -> list[list[int]]:
    """Of the patches that lie most on telling ground, some that are spread over the photo."""
    rows, cols = (side // side_px for side in grey.shape)
    used = np.ceil(np.multiply((rows, cols), side_px) / grey.shape * telling.shape).astype(int)
    shares = cv2.resize(telling[: used[0], : used[1]].astype(np.float32), (cols, rows), interpolation=cv2.INTER_AREA)
    fit = np.argwhere(shares > 0.9 * shares.max())
    return (side_px * np.random.default_rng(0).permutation(fit)[:_MOST_PATCHES]).tolist()


def _blur_px(patch: np.ndarray) -> float:
    """The pixel size from which halving hardly steepens the edges."""
    slopes = []
    for _ in range(_HALVINGS + 1):
        squares = (cv2.Scharr(patch, -1, 1, 0) ** 2 + cv2.Scharr(patch, -1, 0, 1) ** 2).ravel()
        rank = int((1 - _STEEPEST) * len(squares))
        slopes.append(np.sqrt(np.partition(squares, rank)[rank]) + 1e-9)
        patch = cv2.pyrDown(patch)
    ratios = np.divide(slopes[:-1], slopes[1:])
    # Grain is sharp on any photo, and may make the first ratio high. So the search starts from the lowest.
    lowest = int(ratios[:2].argmin())
    if ratios[lowest] >= _SETTLED:
        return _blur_from_ratio(ratios[0])
    halvings = np.interp(_SETTLED, np.maximum.accumulate(ratios[lowest:]), np.arange(lowest, _HALVINGS))
    return float(2**halvings)


def _blur_from_ratio(ratio: float) -> float:
    """For a blur under a pixel, as a straight edge would give it: 1 at `_SETTLED`, and 0 for no blur."""
    blur, settled = (np.sqrt(max(1 - own**2, 0) / (4 * own**2 - 1)) for own in (ratio, _SETTLED))
    return float(blur / settled)
