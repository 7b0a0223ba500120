"""Which cells of a photo show ground: not nodata, not a collar, not the film's border."""

import cv2
import numpy as np
import shapely
from rasterio.features import shapes

from geoboost.geo.decode import Decoded

_LARGEST_SHADOW_M = 50.0
_NEIGHBOURS = np.ones((3, 3), np.uint8)


def find_ground(decoded: Decoded, cell_m: float) -> np.ndarray:
    absent = _with_fringe(decoded.missing_share > 0.5, decoded.missing_share)
    if decoded.doubtful_share.any():
        _, labels, stats, _ = cv2.connectedComponentsWithStats((decoded.doubtful_share > 0.5).view(np.uint8))
        large = stats[:, 2:4].max(axis=1) * cell_m > _LARGEST_SHADOW_M
        large[0] = False
        absent |= _with_fringe(large[labels], decoded.doubtful_share)
    return ~absent


def _with_fringe(core: np.ndarray, share: np.ndarray) -> np.ndarray:
    return cv2.dilate(core.view(np.uint8), _NEIGHBOURS).view(bool) & (share > 0)


def outline_of(cells: np.ndarray) -> shapely.Geometry:
    """The cells as polygons, with x the column and y the row."""
    parts = [shapely.geometry.shape(part) for part, _ in shapes(cells.view(np.uint8), cells)]
    return shapely.MultiPolygon(parts)
