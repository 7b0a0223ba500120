"""Squares of ground cut from the photos, as JPEG for the browser."""

import math
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import cv2
from pyproj import CRS

from geoboost.geo import Photo, open_photo

_BACKDROP_GREY = 24
_MAX_ENLARGEMENT = 2  # beyond this the browser enlarges as well, and at no cost


class Pictures:
    """Knows the photos by name, and opens each when it is first looked at."""

    def __init__(
        self, paths: Mapping[str, Path], crs: CRS, assumed_crs: str | None = None, negatives: Collection[str] = ()
    ) -> None:
        self._negatives = negatives
        self.paths = dict(paths)
        self.crs = crs
        self._assumed_crs = assumed_crs
        self.photo = lru_cache(maxsize=32)(self._open)

    def jpeg(self, name: str, x: float, y: float, width_m: float, size_px: int) -> bytes:
        """The square of `width_m` around (x, y), north up, at most `size_px` across."""
        photo = self.photo(name)
        half_m = width_m / 2
        size_px = min(size_px, math.ceil(_MAX_ENLARGEMENT * width_m / photo.pixel_m))
        grey, valid = photo.read_ground((x - half_m, y - half_m, x + half_m, y + half_m), self.crs, size_px)
        grey[~valid] = _BACKDROP_GREY
        return cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes()

    def _open(self, name: str) -> Photo:
        photo = open_photo(self.paths[name], crs=self._assumed_crs, name=name).as_in_gis()
        return replace(photo, negative=name in self._negatives)
