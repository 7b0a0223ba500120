"""North-up pictures of a piece of ground, for people to look at."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import shapely
from pyproj import CRS
from rasterio.enums import Resampling
from rasterio.windows import Window

from geoboost.geo.host_settings import one_opencv_thread
from geoboost.geo.photos.bands import Bands
from geoboost.geo.photos.georeferencing import Placement
from geoboost.geo.photos.opening import open_raster
from geoboost.geo.photos.view import robust_range

type Bounds = tuple[float, float, float, float]
_KNOT_PX = 16  # a projection is as good as straight over so few pixels
_SAMPLES_A_SIDE = 128  # enough to find the darkest and the brightest half per cent


class Excerpt(NamedTuple):
    """The `window` of a file, perhaps reduced."""

    window: Window
    brightness: np.ndarray
    present: np.ndarray | None
    """None if every pixel has a value."""


type Excerpts = Callable[[Window, float], Excerpt]
"""Gives at least this window, with about one pixel for so many of the file's."""


@dataclass(frozen=True)
class Tone:
    """A picture is stretched from the darkest to the brightest of the `ground` in it, and then adjusted."""

    ground: shapely.Geometry | None = None
    """What the photo shows without its border and collar, in the picture's CRS. None is all of it."""
    brightness: float = 0.0
    """At -1 and 1, middle grey becomes black and white."""
    contrast: float = 1.0


@one_opencv_thread
def read_picture(
    excerpts: Excerpts, placement: Placement, bounds: Bounds, crs: CRS, size: int | tuple[int, int], tone: Tone
) -> tuple[np.ndarray, np.ndarray]:
    west, south, east, north = bounds
    if not isinstance(size, tuple):
        pixel = max(east - west, north - south) / size
        size = max(1, round((north - south) / pixel)), max(1, round((east - west) / pixel))
    col, row, step_px = _file_pixels(placement, bounds, crs, size)
    height, width = placement.file_shape
    valid = (col >= 0) & (col < width) & (row >= 0) & (row < height)
    if not valid.any():
        return np.zeros(size, np.uint8), valid
    rows, cols = (cv2.minMaxLoc(value, valid.view(np.uint8))[:2] for value in (row, col))
    wanted = Window.from_slices(
        (max(int(rows[0]) - 2, 0), min(int(rows[1]) + 3, height)),
        (max(int(cols[0]) - 2, 0), min(int(cols[1]) + 3, width)),
    )
    window, brightness, present = excerpts(wanted, max(1, step_px))
    col = (col - np.float32(window.col_off)) * np.float32(brightness.shape[1] / window.width) - np.float32(0.5)
    row = (row - np.float32(window.row_off)) * np.float32(brightness.shape[0] / window.height) - np.float32(0.5)
    values = cv2.remap(brightness.astype(np.float32), col, row, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    if present is not None:
        valid &= cv2.remap(present.view(np.uint8), col, row, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE) > 0
    return _stretched(values, valid, bounds, tone) * valid, valid


def _stretched(values: np.ndarray, valid: np.ndarray, bounds: Bounds, tone: Tone) -> np.ndarray:
    step = max(1, max(values.shape) // _SAMPLES_A_SIDE)
    rows, cols = step * np.array(np.nonzero(valid[::step, ::step]))
    if tone.ground is not None:
        west, south, east, north = bounds
        x = west + (cols + 0.5) / values.shape[1] * (east - west)
        y = north - (rows + 0.5) / values.shape[0] * (north - south)
        # An outline is not exact, and a black rim inside it would take up the dark half of the range.
        inner = shapely.clip_by_rect(tone.ground.buffer(-step * (east - west) / values.shape[1], 1), *bounds)
        shapely.prepare(inner)
        if (on_ground := shapely.contains_xy(inner, x, y)).any():
            rows, cols = rows[on_ground], cols[on_ground]
    black, span = robust_range(values[rows, cols] if len(rows) else values.ravel())
    gain = 235 * tone.contrast / span
    middle = 128 * (1 + tone.brightness)
    return ((values - (black + span / 2)) * gain + middle).clip(0, 255).astype(np.uint8)


def _file_pixels(
    placement: Placement, bounds: Bounds, crs: CRS, size: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray, float]:
    """Where the picture's pixels lie in the file, and how far apart. Only a mesh of knots is projected."""
    west, south, east, north = bounds
    down, across = ((np.arange(-1, math.ceil(count / _KNOT_PX) + 1) + 0.5) * _KNOT_PX / count for count in size)
    knots = placement.to_pixel(*np.meshgrid(west + across * (east - west), north - down * (north - south)), crs=crs)
    knot_col, knot_row = (
        np.nan_to_num(value, nan=-1e9, posinf=-1e9, neginf=-1e9).astype(np.float32) for value in knots
    )
    col, row = (
        cv2.resize(value, None, fx=_KNOT_PX, fy=_KNOT_PX)[_KNOT_PX:, _KNOT_PX:][: size[0], : size[1]]
        for value in (knot_col, knot_row)
    )
    return col, row, float(np.median(np.hypot(np.diff(knot_col), np.diff(knot_row)))) / _KNOT_PX


def read_excerpt(path: Path, window: Window, step_px: float) -> Excerpt:
    shape = math.ceil(window.height / step_px), math.ceil(window.width / step_px)
    with open_raster(path) as dataset:
        bands = Bands.of(dataset)
        resampling = Resampling.average if bands.palette is None else Resampling.nearest
        pixels = bands.read(dataset, window=window, out_shape=shape, resampling=resampling)
    present = None if pixels.missing is None else ~pixels.missing
    if pixels.doubtful is not None:  # a shadow is enclosed by ground; a collar reaches out of the picture
        outside = np.pad(pixels.doubtful, 1, constant_values=True).view(np.uint8)
        cv2.floodFill(outside, None, (0, 0), 2)
        present = (outside[1:-1, 1:-1] != 2) & (True if present is None else present)
    return Excerpt(window, pixels.brightness, present)
