"""Values on a grid, kept only for the blocks that hold mapped ground."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
import shapely
from scipy.ndimage import map_coordinates

from geoboost.errors import LimitError
from geoboost.risk.grid import BlockIndex, Grid, Window, block_window

MAX_MAPPED_CELLS = 500_000_000  # 2 GB of float32
SLIVER_M2 = 0.01  # far less than any ground that a photo resolves
_SAMPLED_BLOCK_CELLS = 256  # a long route is sampled piece by piece, since its whole rectangle is mostly empty
_SAMPLES_ACROSS = 16  # a strip's width, so that its edges hardly bias the mean
_MOST_SAMPLES_A_SIDE = 2000  # bounds the memory for a very thin shape


@dataclass(frozen=True)
class Block:
    """`values` run on smoothly past the edge of `ground`, which lies between the window's outer cell centres."""

    window: Window
    ground: shapely.Geometry
    values: np.ndarray

    @property
    def own(self) -> Window:
        """The window without the row and column that belong to the next block."""
        return Window(self.window.top, self.window.left, self.window.bottom - 1, self.window.right - 1)

    def at(self, cells: np.ndarray) -> np.ndarray:
        """Interpolated values at (col, row) points."""
        return map_coordinates(self.values, (cells - self.window.corner).T[::-1], order=1, mode="nearest")


@dataclass(frozen=True)
class Surface:
    grid: Grid
    ground: shapely.Geometry
    block_cells: int
    blocks: list[Block]

    def at(self, xy: np.ndarray) -> np.ndarray:
        """Interpolated values at points on the mapped ground. Off it they mean nothing."""
        cells = self.grid.to_cells(xy)
        values = np.zeros(len(xy), np.float32)
        for key, members in BlockIndex(cells, self.block_cells):
            if key in self._by_key:
                values[members] = self._by_key[key].at(cells[members])
        return values

    def cells(self) -> Iterator[tuple[Window, np.ndarray]]:
        """Each block's own cells, NaN where the centre is off the ground."""
        for block in self.blocks:
            yield block.own, np.where(self.grid.inside(self.ground, block.own), block.values[:-1, :-1], np.nan)

    def mean_over(self, area: shapely.Geometry) -> float:
        """The mean value over a polygon of any size, from points close enough to follow its outline."""
        cell_m = self.grid.cell_m
        total = 0.0
        area_m2 = 0.0
        for _, part in cut_into_blocks(area, self.grid, _SAMPLED_BLOCK_CELLS):
            width_m = 2 * part.area / part.length
            spacing_m = min(width_m / _SAMPLES_ACROSS, cell_m)
            fine = Grid(max(spacing_m, math.sqrt(part.envelope.area) / _MOST_SAMPLES_A_SIDE))
            window = fine.window_around(part)
            rows, cols = np.nonzero(fine.inside(part, window))
            xy = fine.to_ground(np.column_stack([cols, rows]) + window.corner)
            values = self.at(xy if len(xy) else shapely.get_coordinates(part.representative_point()))
            total += float(values.mean()) * part.area
            area_m2 += part.area
        return total / area_m2

    @cached_property
    def _by_key(self) -> dict[tuple[int, int], Block]:
        size = self.block_cells
        return {(block.window.top // size, block.window.left // size): block for block in self.blocks}


def polygons_of(geometry: shapely.Geometry | np.ndarray) -> np.ndarray:
    """The single polygons, without the lines and points that an overlay can leave."""
    parts = shapely.get_parts(shapely.get_parts(geometry))
    return parts[shapely.area(parts) > 0]


def multipolygon_of(geometry: shapely.Geometry | np.ndarray) -> shapely.MultiPolygon:
    return shapely.MultiPolygon(list(polygons_of(geometry)))


def without(ground: shapely.Geometry, other: shapely.Geometry) -> shapely.MultiPolygon:
    """The difference, less the slivers that rounding leaves along shared edges."""
    parts = polygons_of(shapely.Polygon() if ground is other else ground - other)
    return multipolygon_of(parts[shapely.area(parts) > SLIVER_M2])


def cut_into_blocks(ground: shapely.Geometry, grid: Grid, size: int) -> list[tuple[Window, shapely.Geometry]]:
    """The part of `ground` in each block that it touches, with the smallest window around that part."""
    parts = polygons_of(ground)
    _check_size(shapely.area(parts).sum() / grid.cell_m**2, grid)
    touching: dict[tuple[int, int], list[shapely.Geometry]] = {}
    for part in parts:
        box = grid.window_around(part)
        rows = range(box.top // size, box.bottom // size + 1)
        cols = range(box.left // size, box.right // size + 1)
        for key in product(rows, cols):
            touching.setdefault(key, []).append(part)
    pieces = []
    for key, near in sorted(touching.items()):
        window = block_window(*key, size)
        piece = multipolygon_of(shapely.intersection(near, grid.centres_box(window)))
        if not piece.is_empty:
            pieces.append((grid.window_around(piece).grown(1) & window, piece))
    _check_size(sum(math.prod(window.shape) for window, _ in pieces), grid)
    return pieces


def _check_size(cells: float, grid: Grid) -> None:
    if cells > MAX_MAPPED_CELLS:
        raise LimitError(
            f"The map would hold {cells:,.0f} cells of {grid.cell_m:g} m; the limit is {MAX_MAPPED_CELLS:,}. "
            "Choose larger cells with --cell, or map the ground in parts."
        )
