"""North-up pictures of a piece of ground, for people to look at."""

import math
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from pyproj import CRS
from rasterio.enums import Resampling
from rasterio.windows import Window

from geoboost.geo.host_settings import one_opencv_thread
from geoboost.geo.photos.bands import Bands
from geoboost.geo.photos.georeferencing import Placement
from geoboost.geo.photos.opening import open_raster
from geoboost.geo.photos.view import robust_range

_KNOT_PX = 16
_SAMPLE_PX = 128


@one_opencv_thread
def read_picture(
    path: Path, placement: Placement, bounds: tuple[float, float, float, float], crs: CRS, size: int | tuple[int, int]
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
    top, left = (max(int(value[valid].min()) - 2, 0) for value in (row, col))
    window = Window.from_slices(
        (top, min(int(row[valid].max()) + 3, height)), (left, min(int(col[valid].max()) + 3, width))
    )
    grey, present = _read_window(path, window, max(1, step_px))
    col = ((col - left) * (grey.shape[1] / window.width) - 0.5).astype(np.float32)
    row = ((row - top) * (grey.shape[0] / window.height) - 0.5).astype(np.float32)
    picture = cv2.remap(grey, col, row, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    valid &= cv2.remap(present.view(np.uint8), col, row, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE) > 0
    return picture * valid, valid


def _file_pixels(
    placement: Placement, bounds: tuple[float, float, float, float], crs: CRS, size: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray, float]:
    """Where the picture's pixels lie in the file, and how far apart. Only a mesh of knots is projected."""
    west, south, east, north = bounds
    down, across = ((np.arange(-1, math.ceil(count / _KNOT_PX) + 1) + 0.5) * _KNOT_PX / count for count in size)
    knots = placement.to_pixel(*np.meshgrid(west + across * (east - west), north - down * (north - south)), crs=crs)
    knot_col, knot_row = (np.nan_to_num(value, nan=-1e9, posinf=-1e9, neginf=-1e9) for value in knots)
    col, row = (
        cv2.resize(value, None, fx=_KNOT_PX, fy=_KNOT_PX)[_KNOT_PX:, _KNOT_PX:][: size[0], : size[1]]
        for value in (knot_col, knot_row)
    )
    return col, row, float(np.median(np.hypot(np.diff(knot_col), np.diff(knot_row)))) / _KNOT_PX


def _read_window(path: Path, window: Window, step_px: float) -> tuple[np.ndarray, np.ndarray]:
    black, span = _display_range(path, path.stat().st_mtime_ns if path.exists() else 0)
    shape = math.ceil(window.height / step_px), math.ceil(window.width / step_px)
    with open_raster(path) as dataset:
        bands = Bands.of(dataset)
        resampling = Resampling.average if bands.palette is None else Resampling.nearest
        pixels = bands.read(dataset, window=window, out_shape=shape, resampling=resampling)
    present = np.ones(shape, bool) if pixels.missing is None else ~pixels.missing
    if pixels.doubtful is not None:  # a shadow is enclosed by ground; a collar reaches out of the picture
        outside = np.pad(pixels.doubtful, 1, constant_values=True).view(np.uint8)
        cv2.floodFill(outside, None, (0, 0), 2)
        present &= outside[1:-1, 1:-1] != 2
    return (10 + (pixels.brightness - black) * (235 / span)).clip(0, 255).round().astype(np.uint8), present


@lru_cache(maxsize=1024)
def _display_range(path: Path, modified_ns: int) -> tuple[np.float32, np.float32]:
    """One stretch for the whole photo, so that neighbouring pictures match. Taken away from the borders."""
    samples = []
    with open_raster(path) as dataset:
        bands = Bands.of(dataset)
        for down in (0.15, 0.35, 0.55, 0.75):
            for across in (0.15, 0.35, 0.55, 0.75):
                window = Window(int(across * dataset.width), int(down * dataset.height), _SAMPLE_PX, _SAMPLE_PX)
                window = window.crop(*dataset.shape)
                brightness, *gaps = bands.read(dataset, window=window, out_shape=(window.height, window.width))
                absent = sum((gap for gap in gaps if gap is not None), np.zeros(brightness.shape))
                samples.append(brightness[absent == 0])
    found = np.concatenate(samples)
    return robust_range(found if len(found) else np.array([0, 255]))
