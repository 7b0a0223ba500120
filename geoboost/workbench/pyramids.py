"""Large scans, decoded once and kept in memory at falling resolutions, so that any view of them comes at once."""

import math
from collections import OrderedDict
from dataclasses import dataclass
from pathlib import Path
from threading import Lock

import cv2
import numpy as np
from rasterio.windows import Window

from geoboost.geo import Photo
from geoboost.geo.host_settings import one_opencv_thread
from geoboost.geo.photos.picture import Excerpt, read_excerpt

KEPT_BYTES = 1500 * 2**20  # a judgement: with less, paging through the sorties of a place decodes them again
_LARGEST_LEVEL_BYTES = KEPT_BYTES // 4  # so that one photo never pushes out all others
_QUICK_PIXELS = 4e6  # are read from any file in under a tenth of a second
MOST_PIXELS = 1e9
"""A larger mosaic is never read whole, and needs overviews of its own."""
_SMALLEST_SIDE_PX = 512  # less than any view needs
_READ_IN_PARTS = (".tif", ".tiff", ".img", ".vrt", ".xml", ".ovr", ".tfw", ".prj", ".points")


@dataclass(frozen=True)
class _Pyramid:
    levels: list[Excerpt]
    """The whole file, each time at half the resolution of the level before."""

    @property
    def size_bytes(self) -> int:
        return sum(level.brightness.nbytes + getattr(level.present, "nbytes", 0) for level in self.levels)

    def excerpt(self, window: Window, step_px: float) -> Excerpt:
        sharp_enough = [level for level in self.levels if _steps_px(level).max() <= 1.2 * step_px]
        level = (sharp_enough or self.levels[:1])[-1]
        steps_px = _steps_px(level)
        corner = np.array([window.row_off, window.col_off])
        top, left = (corner // steps_px).astype(int)
        bottom, right = np.ceil((corner + np.array([window.height, window.width])) / steps_px).astype(int)
        brightness = level.brightness[top:bottom, left:right]
        present = None if level.present is None else level.present[top:bottom, left:right]
        down, across = steps_px
        height, width = brightness.shape
        return Excerpt(Window(left * across, top * down, width * across, height * down), brightness, present)


class Pyramids:
    """Keeps those of the photos that were looked at last. Several threads may use it."""

    def __init__(self) -> None:
        self._kept: OrderedDict[Path, _Pyramid] = OrderedDict()
        self._decoding: dict[Path, Lock] = {}
        self._changed = Lock()

    def excerpt(self, photo: Photo, window: Window, step_px: float) -> Excerpt:
        """From the file itself where that is as quick."""
        first_step_px = _first_step_px(photo)
        if first_step_px is None or step_px < 0.7 * first_step_px:
            return read_excerpt(photo.path, window, step_px)
        is_small_part = first_step_px > 1 and window.width * window.height < 0.2 * math.prod(photo.shape)
        if is_small_part and photo.path not in self._kept:
            return read_excerpt(photo.path, window, step_px)
        return self._pyramid(photo, first_step_px).excerpt(window, step_px)

    def build(self, photo: Photo) -> None:
        if first_step_px := _first_step_px(photo):
            self._pyramid(photo, first_step_px)

    def _pyramid(self, photo: Photo, first_step_px: int) -> _Pyramid:
        with self._decoding.setdefault(photo.path, Lock()):
            pyramid = self._kept.get(photo.path) or _decoded(photo, first_step_px)
            with self._changed:
                self._kept[photo.path] = pyramid
                self._kept.move_to_end(photo.path)
                while sum(own.size_bytes for own in self._kept.values()) > KEPT_BYTES:
                    self._kept.popitem(last=False)
        return pyramid


def pyramid_bytes(photo: Photo) -> float:
    step_px = _first_step_px(photo)
    return 4 / 3 * _level_bytes(photo, step_px) if step_px else 0


def _first_step_px(photo: Photo) -> int | None:
    """None for a photo that needs no pyramid, or cannot have one. A JPEG or a PNG is slow to read even a part of."""
    if not _QUICK_PIXELS < math.prod(photo.shape) <= MOST_PIXELS:
        return None
    step_px = 2 if all(file.suffix.lower() in _READ_IN_PARTS for file in photo.files) else 1
    while _level_bytes(photo, step_px) > _LARGEST_LEVEL_BYTES:
        step_px *= 2
    return step_px


def _level_bytes(photo: Photo, step_px: int) -> float:
    """Colours are summed, which takes twice the room of one band."""
    pixel_bytes = np.dtype(photo.band_types[0]).itemsize * min(len(photo.band_types), 2)
    return pixel_bytes * math.prod(photo.shape) / step_px**2


@one_opencv_thread
def _decoded(photo: Photo, first_step_px: int) -> _Pyramid:
    whole = Window(0, 0, *photo.shape[::-1])
    _, brightness, present = read_excerpt(photo.path, whole, first_step_px)
    if brightness.dtype not in (np.uint8, np.uint16):
        brightness = brightness.astype(np.float32)
    levels = [Excerpt(whole, brightness, present)]
    while min(brightness.shape) > _SMALLEST_SIDE_PX:
        size = brightness.shape[1] // 2, brightness.shape[0] // 2
        brightness = cv2.resize(brightness, size, interpolation=cv2.INTER_AREA)
        if present is not None:
            present = cv2.resize(present.view(np.uint8), size, interpolation=cv2.INTER_NEAREST).view(bool)
        levels.append(Excerpt(whole, brightness, present))
    return _Pyramid(levels)


def _steps_px(level: Excerpt) -> np.ndarray:
    """Down and across."""
    return np.array([level.window.height, level.window.width]) / level.brightness.shape
