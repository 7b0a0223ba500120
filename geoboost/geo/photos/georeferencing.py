"""Where a raster's pixels lie on the ground. Pixel (0, 0) is the outer corner of the first pixel."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import shapely
from affine import Affine
from numpy.typing import ArrayLike
from pyproj import CRS
from rasterio.control import GroundControlPoint

from geoboost.geo.crs import reproject

Coordinates = tuple[np.ndarray, np.ndarray]
_IDENTITY = Affine.identity()


@dataclass(frozen=True)
class Placement:
    """An affine map from a file's pixels to `crs`, plus the second-order bend that control points may add."""

    crs: CRS
    transform: Affine
    file_shape: tuple[int, int]
    bend: tuple[tuple[float, float], ...] | None = None
    worst_miss_px: float = 0.0
    """How far the fit is from the control point that it suits least."""
    to_file: Affine = _IDENTITY
    """From the pixels that callers count in to those of the file."""

    def on_grid(self, to_own: Affine) -> "Placement":
        """The same place for another pixel grid."""
        return replace(self, to_file=self.to_file @ to_own)

    def to_ground(self, col: ArrayLike, row: ArrayLike, crs: Any) -> Coordinates:
        col, row = _apply(self.to_file, col, row)
        x, y = _apply(self.transform, col, row)
        if self.bend is not None:
            east, north = self._bend_at(col, row)
            x, y = x + east, y + north
        return reproject(x, y, self.crs, crs)

    def to_pixel(self, x: ArrayLike, y: ArrayLike, crs: Any) -> Coordinates:
        x, y = reproject(x, y, crs, self.crs)
        with np.errstate(invalid="ignore"):
            col, row = _apply(~self.transform, x, y)
            if self.bend is not None:
                for _ in range(20):  # the bend is slight, so this converges quickly
                    east, north = self._bend_at(col, row)
                    col, row = _apply(~self.transform, x - east, y - north)
            return _apply(~self.to_file, col, row)

    def shape_on_ground(self, shape_px: shapely.Geometry, crs: Any) -> shapely.Geometry:
        """A shape drawn in pixels, with enough vertices for its edges to curve."""
        if self.bend is not None or self.crs != crs:
            shape_px = shapely.segmentize(shape_px, max(self.file_shape) / 32 / abs(self.to_file.determinant) ** 0.5)
        return shapely.transform(
            shape_px, lambda points: np.column_stack(self.to_ground(points[:, 0], points[:, 1], crs))
        )

    def shape_in_pixels(self, shape: shapely.Geometry, crs: Any) -> shapely.Geometry:
        return shapely.transform(shape, lambda points: np.column_stack(self.to_pixel(points[:, 0], points[:, 1], crs)))

    def _bend_at(self, col: ArrayLike, row: ArrayLike) -> np.ndarray:
        return np.moveaxis(_second_order(col, row, self.file_shape) @ np.array(self.bend), -1, 0)


def fit_control_points(points: Sequence[GroundControlPoint], crs: CRS, shape: tuple[int, int]) -> Placement | None:
    """The polynomial by which GDAL, and so a GIS, shows such a file. None if the points do not fix one."""
    col, row, x, y = np.array([(point.col, point.row, point.x, point.y) for point in points]).T
    terms = np.column_stack([col / shape[1], row / shape[0], np.ones(len(col)), _second_order(col, row, shape)])
    for count in (6, 3):
        fit, _, rank, _ = np.linalg.lstsq(terms[:, :count], np.column_stack([x, y]), rcond=1e-4)
        if rank == count:
            transform = Affine(*fit[:3, 0], *fit[:3, 1]) @ Affine.scale(1 / shape[1], 1 / shape[0])
            miss = np.hypot(*(terms[:, :count] @ fit - np.column_stack([x, y])).T).max()
            miss_px = miss / (abs(transform.determinant) ** 0.5 or 1)
            return Placement(crs, transform, shape, tuple(map(tuple, fit[3:].tolist())) or None, miss_px)
    return None


def _second_order(col: ArrayLike, row: ArrayLike, shape: tuple[int, int]) -> np.ndarray:
    # Held constant far from the photo, where a parabola would fold distant ground back onto it.
    u = np.clip(np.divide(col, shape[1]) - 0.5, -1, 1)
    v = np.clip(np.divide(row, shape[0]) - 0.5, -1, 1)
    return np.stack([u * u, u * v, v * v], axis=-1)


def _apply(transform: Affine, x: ArrayLike, y: ArrayLike) -> Coordinates:
    x = np.asarray(x, float)
    y = np.asarray(y, float)
    return transform.a * x + transform.b * y + transform.c, transform.d * x + transform.e * y + transform.f
