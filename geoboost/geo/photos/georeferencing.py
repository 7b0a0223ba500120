"""Where a raster's pixels lie on the ground. Pixel (0, 0) is the outer corner of the first pixel."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
import shapely
from affine import Affine
from numpy.typing import ArrayLike
from pyproj import CRS
lazy from scipy.ndimage import map_coordinates

from geoboost.geo.crs import reproject

type Coordinates = tuple[np.ndarray, np.ndarray]
type PointMap = Callable[[np.ndarray], np.ndarray]
"""From points (n, 2) to points (n, 2)."""

_IDENTITY = Affine.identity()
_BEND_CELLS = 64  # on a side; straight lines between the knots are then true to centimetres
_MESH_CELLS = 24  # on the longer side of a picture; mapping every pixel would take far longer than reading it


@dataclass(frozen=True, eq=False)
class Placement:
    """An affine map from a file's pixels to `crs`, plus the bend that control points may add."""

    crs: CRS
    transform: Affine
    file_shape: tuple[int, int]
    bend: np.ndarray | None = None
    """(2, knots, knots): what to add east and north on an even lattice over the file."""
    to_file: Affine = _IDENTITY
    """From the pixels that callers count in to those of the file."""

    @classmethod
    def following(cls, to_ground: PointMap, crs: CRS, shape: tuple[int, int]) -> Placement:
        """The placement that any smooth map of the file's pixels gives."""
        knots = lattice((0, 0, shape[1], shape[0]), _BEND_CELLS + 1)
        ground = to_ground(knots)
        transform = fit_affine(knots, ground)
        bend = ground - moved(transform, knots)
        if np.abs(bend).max() <= 0.01 * scale_of(transform):
            return cls(crs, transform, shape)
        return cls(crs, transform, shape, bend.T.reshape(2, _BEND_CELLS + 1, -1))

    def on_grid(self, to_own: Affine) -> Placement:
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

    def points_on_ground(self, pixels: np.ndarray, crs: Any) -> np.ndarray:
        return np.column_stack(self.to_ground(pixels[:, 0], pixels[:, 1], crs))

    def points_in_pixels(self, points: np.ndarray, crs: Any) -> np.ndarray:
        return np.column_stack(self.to_pixel(points[:, 0], points[:, 1], crs))

    def shape_on_ground(self, shape_px: shapely.Geometry, crs: Any) -> shapely.Geometry:
        """A shape drawn in pixels, with enough vertices for its edges to curve."""
        if self.bend is not None or self.crs != crs:
            shape_px = shapely.segmentize(shape_px, max(self.file_shape) / 32 / scale_of(self.to_file))
        return shapely.transform(shape_px, lambda pixels: self.points_on_ground(pixels, crs))

    def shape_in_pixels(self, shape: shapely.Geometry, crs: Any) -> shapely.Geometry:
        return shapely.transform(shape, lambda points: self.points_in_pixels(points, crs))

    def _bend_at(self, col: np.ndarray, row: np.ndarray) -> np.ndarray:
        """Held constant beyond the photo, where a curve would fold distant ground back onto it."""
        assert self.bend is not None
        height, width = self.file_shape
        shares = np.nan_to_num(np.broadcast_arrays(row / height, col / width)).clip(0, 1)
        knots = _BEND_CELLS * shares.reshape(2, -1)
        return np.reshape([map_coordinates(part, knots, order=1) for part in self.bend], shares.shape)


def lattice(bounds: ArrayLike, count: int) -> np.ndarray:
    """`count` × `count` points from corner to corner, row after row."""
    left, top, right, bottom = np.asarray(bounds, float)
    return np.dstack(np.meshgrid(np.linspace(left, right, count), np.linspace(top, bottom, count))).reshape(-1, 2)


def sampled_places(to_other: PointMap, width: int, height: int) -> np.ndarray:
    """(height, width, 2): where a smooth map takes the middle of each pixel. Only a mesh of knots is mapped."""
    spacing = max(4, -(-max(width, height) // _MESH_CELLS))
    across, down = ((np.arange(-1, -(-count // spacing) + 1) + 0.5) * spacing for count in (width, height))
    knots = to_other(np.dstack(np.meshgrid(across, down)).reshape(-1, 2))
    places = cv2.resize(knots.reshape(len(down), -1, 2).astype(np.float32), None, fx=spacing, fy=spacing)
    return places[spacing : spacing + height, spacing : spacing + width]


def fit_affine(sources: np.ndarray, targets: np.ndarray) -> Affine:
    """By least squares."""
    source_middle = sources.mean(axis=0)
    target_middle = targets.mean(axis=0)
    (a, d), (b, e) = np.linalg.lstsq(sources - source_middle, targets - target_middle)[0]
    return Affine.translation(*target_middle) @ Affine(a, b, 0, d, e, 0) @ Affine.translation(*-source_middle)


def moved(transform: Affine, points: np.ndarray) -> np.ndarray:
    return np.column_stack(_apply(transform, points[:, 0], points[:, 1]))


def _apply(transform: Affine, x: ArrayLike, y: ArrayLike) -> Coordinates:
    x = np.asarray(x, float)
    y = np.asarray(y, float)
    return transform.a * x + transform.b * y + transform.c, transform.d * x + transform.e * y + transform.f


def scale_of(transform: Affine) -> float:
    return abs(transform.determinant) ** 0.5
