"""An endless north-up grid of square cells, and windows on it.

Cells are numbered from a fixed corner, never from the data's extent, so that adding ground elsewhere moves nothing.
In cell coordinates (col, row), whole numbers are the centres of cells.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import shapely
from affine import Affine
from rasterio.features import rasterize

from geoboost.geo.gdal import RASTERIZING


@dataclass(frozen=True)
class Window:
    """The cells from (`top`, `left`) up to but not including (`bottom`, `right`)."""

    top: int
    left: int
    bottom: int
    right: int

    @classmethod
    def around(cls, cells: np.ndarray) -> Window:
        """The smallest window whose outer cell centres enclose these (col, row) points."""
        left, top = np.floor(cells.min(0)).astype(int)
        right, bottom = np.floor(cells.max(0)).astype(int) + 2
        return cls(int(top), int(left), int(bottom), int(right))

    @property
    def shape(self) -> tuple[int, int]:
        return self.bottom - self.top, self.right - self.left

    @property
    def corner(self) -> np.ndarray:
        return np.array([self.left, self.top])

    def grown(self, cells: int, multiple: int = 1) -> Window:
        """Wider by at least `cells` on each side, with edges on multiples of `multiple`."""
        top, left = ((edge - cells) // multiple * multiple for edge in (self.top, self.left))
        bottom, right = (math.ceil((edge + cells) / multiple) * multiple for edge in (self.bottom, self.right))
        return Window(top, left, bottom, right)

    def __and__(self, other: Window) -> Window:
        return Window(
            max(self.top, other.top),
            max(self.left, other.left),
            min(self.bottom, other.bottom),
            min(self.right, other.right),
        )

    def within(self, outer: Window) -> tuple[slice, slice]:
        """The index of this window in an array that holds `outer`."""
        return np.s_[self.top - outer.top : self.bottom - outer.top, self.left - outer.left : self.right - outer.left]


@dataclass(frozen=True)
class Grid:
    """Cell (0, 0) has its north-west corner at (`west`, `north`)."""

    cell_m: float
    west: float = 0.0
    north: float = 0.0

    @property
    def cell_ha(self) -> float:
        return self.cell_m**2 / 10_000

    def to_cells(self, xy: np.ndarray) -> np.ndarray:
        return (xy - (self.west, self.north)) / (self.cell_m, -self.cell_m) - 0.5

    def to_ground(self, cells: np.ndarray) -> np.ndarray:
        return (cells + 0.5) * (self.cell_m, -self.cell_m) + (self.west, self.north)

    def transform(self, window: Window) -> Affine:
        west, north = self.to_ground(window.corner - 0.5)
        return Affine(self.cell_m, 0, west, 0, -self.cell_m, north)

    def centres_box(self, window: Window) -> shapely.Polygon:
        """The rectangle through the centres of the window's outer cells."""
        corners = np.array([[window.left, window.bottom - 1], [window.right - 1, window.top]])
        return shapely.box(*self.to_ground(corners).ravel())

    def window_around(self, geometry: shapely.Geometry) -> Window:
        return Window.around(self.to_cells(np.reshape(geometry.bounds, (2, 2))))

    def window_over(self, geometry: shapely.Geometry) -> Window:
        """The cells that the geometry's bounding box overlaps."""
        edges = np.round(self.to_cells(np.reshape(geometry.bounds, (2, 2))) + 0.5, 6)
        left, top = np.floor(edges.min(0)).astype(int)
        right, bottom = np.ceil(edges.max(0)).astype(int)
        return Window(int(top), int(left), int(max(bottom, top + 1)), int(max(right, left + 1)))

    def inside(self, ground: shapely.Geometry, window: Window) -> np.ndarray:
        """Which cells have their centre on `ground`."""
        box = self.centres_box(window.grown(1))
        # Not `clip_by_rect`, which is quicker but fails on the thin spikes that overlays of cover leave.
        parts = shapely.get_parts(ground & box)
        parts = parts[shapely.area(parts) > 0]
        return self._burn(parts, np.ones(len(parts), np.uint8), window).view(bool)

    def labels(self, polygons: np.ndarray, window: Window) -> np.ndarray:
        """For each cell, one more than the index of the polygon that holds its centre, or 0."""
        return self._burn(polygons, np.arange(1, len(polygons) + 1, dtype=np.int32), window)

    def _burn(self, polygons: np.ndarray, values: np.ndarray, window: Window) -> np.ndarray:
        burnt = np.zeros(window.shape, values.dtype)
        if len(polygons):
            with RASTERIZING:
                rasterize(zip(polygons, values, strict=True), out=burnt, transform=self.transform(window))
        return burnt


def block_window(row: int, col: int, size: int) -> Window:
    """A block shares its last row and column with the next, so that values can be interpolated across the seam."""
    return Window(row * size, col * size, (row + 1) * size + 1, (col + 1) * size + 1)


class BlockIndex:
    """Points in cell coordinates, grouped by square blocks of `size` cells."""

    def __init__(self, cells: np.ndarray, size: int) -> None:
        self.cells = cells
        self.size = size
        cols, rows = np.floor(cells / size).astype(np.int64).T
        order = np.lexsort((cols, rows))
        starts = np.flatnonzero(np.diff(rows[order]) | np.diff(cols[order])) + 1
        self._members = {(int(rows[run[0]]), int(cols[run[0]])): run for run in np.split(order, starts) if len(run)}

    def __iter__(self) -> Iterator[tuple[tuple[int, int], np.ndarray]]:
        """Each (row, col) of a block that holds points, with their indices."""
        return iter(self._members.items())

    def inside(self, window: Window) -> np.ndarray:
        """The indices of the points between the centres of the window's outer cells."""
        rows = range(window.top // self.size, window.bottom // self.size + 1)
        cols = range(window.left // self.size, window.right // self.size + 1)
        runs = [self._members[row, col] for row in rows for col in cols if (row, col) in self._members]
        near = np.concatenate([np.empty(0, int), *runs])
        cells = self.cells[near]
        return near[((cells >= window.corner) & (cells < (window.right - 1, window.bottom - 1))).all(1)]
