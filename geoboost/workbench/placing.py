"""Control points by hand, for a scan that matching could not place."""

import shutil
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from affine import Affine
from pyproj import CRS

from geoboost.errors import GeoboostError, InputError
from geoboost.geo import Photo, atomic, reproject
from geoboost.geo.photos.georeferencing import Placement, fit_affine
from geoboost.geo.photos.opening import open_raster
from geoboost.geo.photos.photo import open_scan
from geoboost.geo.photos.stated_place import stated_place

LEAST_PAIRS = 3
_LEAST_SPREAD = 0.03  # of the scan's side, across the line that the points are nearest to
_MOST_STRETCH = 1.3  # a vertical photo has nearly the same scale in all directions


@dataclass(frozen=True, eq=False)
class UnplacedScan:
    name: str
    path: Path
    reason: str
    beside: Photo
    """Any placed photo of the job."""

    @cached_property
    def photo(self) -> Photo:
        """With one unit for each pixel: x is the column, and y is minus the row."""
        scan = open_scan(self.path, self.name, self.beside)
        return replace(scan, placement=Placement(scan.crs, Affine.scale(1, -1), scan.shape), spacing_m=(1, 1))

    def turned(self, quarters: int) -> Photo:
        """Anticlockwise around its first pixel, since a scan is easier to compare with north up."""
        transform = Affine.rotation(90 * (quarters % 4)) @ Affine.scale(1, -1)
        return replace(self.photo, placement=Placement(self.photo.crs, transform, self.photo.shape))

    def describe(self, crs: CRS) -> dict[str, Any]:
        height, width = self.photo.shape
        pixels, ground = (side.tolist() for side in self._earlier_pairs(crs))
        facts = {"name": self.name, "reason": self.reason, "bounds": [0, -height, width, 0]}
        return facts | {"pixels": pixels, "ground": ground}

    @property
    def points_file(self) -> Path:
        """As the Georeferencer of QGIS names it."""
        return self.path.with_name(f"{self.path.name}.points")

    def save(self, pixels: np.ndarray, ground: np.ndarray, crs: CRS) -> None:
        """Store the pairs beside the scan, where every command finds them. Earlier ones are kept as a copy."""
        self._check(pixels, ground)
        table = pd.DataFrame(
            np.column_stack([ground, pixels * [1, -1]]), columns=["mapX", "mapY", "sourceX", "sourceY"]
        )
        backup = self.points_file.with_name(f"{self.points_file.name}.bak")
        with atomic(self.points_file) as temporary:
            if self.points_file.exists() and not backup.exists():
                shutil.copy(self.points_file, temporary.with_name(backup.name))
            rows = table.round(3).assign(enable=1).to_csv(index=False, lineterminator="\n")
            temporary.write_text(f"#CRS: {crs.to_wkt()}\n{rows}", encoding="utf-8")

    def _earlier_pairs(self, crs: CRS) -> tuple[np.ndarray, np.ndarray]:
        with suppress(GeoboostError), open_raster(self.path) as dataset:
            place = stated_place(dataset, self.path, crs)
            if place.points is not None:
                x, y = place.points.ground.T
                return place.points.pixels, np.column_stack(reproject(x, y, place.placement.crs, crs))
        return np.empty((0, 2)), np.empty((0, 2))

    def _check(self, pixels: np.ndarray, ground: np.ndarray) -> None:
        """A slip of the hand mostly shows as a shape that no air photo has."""
        if len(pixels) < LEAST_PAIRS:
            raise InputError(f"It takes {LEAST_PAIRS} pairs of points. Click some more.")
        if ((pixels < 0) | (pixels > self.photo.shape[::-1])).any():
            raise InputError("A point lies off the scan. Take it back, and click on the scan.")
        spread_px = np.linalg.svd(pixels - pixels.mean(axis=0), compute_uv=False)[1] / np.sqrt(len(pixels))
        if spread_px < _LEAST_SPREAD * min(self.photo.shape):
            raise InputError("The points lie close together or in a line. Spread them over the scan.")
        to_ground = fit_affine(pixels, ground)
        longest, shortest = np.linalg.svd([[to_ground.a, to_ground.b], [to_ground.d, to_ground.e]], compute_uv=False)
        if longest >= _MOST_STRETCH * shortest:
            raise InputError("These pairs would stretch the scan, so one of them is probably wrong. Check each pair.")
