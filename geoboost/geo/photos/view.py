"""The one form in which the rest of the program sees a photo: grey on square ground pixels, and what is ground."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np
import shapely
from affine import Affine
from numpy.typing import ArrayLike
from rasterio.features import rasterize, shapes

from geoboost.errors import PhotoError
from geoboost.geo.gdal import RASTERIZING
from geoboost.geo.host_settings import one_opencv_thread
from geoboost.geo.photos.border import find_border
from geoboost.geo.photos.collar import declared_blank, find_collar
from geoboost.geo.photos.cutout import Cutout
from geoboost.geo.photos.decoding import Decoded, PixelStore, decode
from geoboost.geo.photos.georeferencing import Coordinates, Placement
from geoboost.geo.photos.view_grid import ViewGrid
from geoboost.threads import ordered_map

_TILE_PX = 128


@dataclass(frozen=True, eq=False)
class View:
    """Made by `Photo.view`. Pixel coordinates are continuous, with (0, 0) the outer corner of the first pixel."""

    grid: ViewGrid
    placement: Placement
    _store: PixelStore
    _shown: np.ndarray
    corner_px: tuple[int, int] = (0, 0)
    """The row and column at which it starts in its mosaic."""

    @property
    def pixel_m(self) -> float:
        return self.grid.pixel_m

    @cached_property
    def shape(self) -> tuple[int, int]:
        return self.grid.shape

    def read(self, row: int, col: int, height: int, width: int) -> tuple[np.ndarray, np.ndarray]:
        """Grey (float32, about 0 to 1) and whether it is ground. Beyond the edges, the last pixels repeat."""
        rows = np.arange(row, row + height)
        cols = np.arange(col, col + width)
        return self._grey(rows, cols), self._valid(rows, cols)

    def valid_at(self, col: ArrayLike, row: ArrayLike) -> np.ndarray:
        """Whether each point lies on ground that the photo shows."""
        col = np.asarray(col, float)
        row = np.asarray(row, float)
        height, width = self.grid.extent_px
        inside = (col >= 0) & (col < width) & (row >= 0) & (row < height)
        cell_row, cell_col = (np.where(inside, value, 0).astype(int) // self.grid.cell_px for value in (row, col))
        return inside & self._shown[cell_row, cell_col]

    def to_ground(self, col: ArrayLike, row: ArrayLike, crs: Any) -> Coordinates:
        return self.placement.to_ground(col, row, crs)

    def to_pixel(self, x: ArrayLike, y: ArrayLike, crs: Any) -> Coordinates:
        return self.placement.to_pixel(x, y, crs)

    def coverage(self, crs: Any) -> shapely.Geometry:
        """The ground that the photo shows, as a valid polygon or multipolygon."""
        return _valid(self.placement.shape_on_ground(self._outline_px, crs))

    @cached_property
    def _outline_px(self) -> shapely.Geometry:
        whole = shapely.box(0, 0, *self.grid.extent_px[::-1])
        if self._shown.all():
            return whole
        traced = shapes(self._shown.view(np.uint8), self._shown, transform=Affine.scale(self.grid.cell_px))
        outline = shapely.MultiPolygon([shapely.geometry.shape(polygon) for polygon, _ in traced])
        return outline if outline.is_empty or whole.covers(outline.envelope) else outline & whole

    def _grey(self, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
        # Not mirrored: half a tree and its mirror image make a fine crater.
        rows, cols = (index.clip(0, size - 1) for index, size in zip((rows, cols), self.shape, strict=True))
        inner = self._store.pixels()[rows[0] : rows[-1] + 1, cols[0] : cols[-1] + 1]
        above, before = (int(np.count_nonzero(index == index[0])) - 1 for index in (rows, cols))
        below, after = len(rows) - above - inner.shape[0], len(cols) - before - inner.shape[1]
        return cv2.copyMakeBorder(inner, above, below, before, after, cv2.BORDER_REPLICATE)

    def _valid(self, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
        height, width = self.shape
        side = self.grid.cell_px
        cell_rows = rows.clip(0, height - 1) // side
        band = self._shown[cell_rows[0] : cell_rows[-1] + 1].take(cols.clip(0, width - 1) // side, axis=1)
        valid = (band & (cols >= 0) & (cols < width))[cell_rows - cell_rows[0]]
        valid[(rows < 0) | (rows >= height)] = False
        return valid


def _valid(shape: shapely.Geometry) -> shapely.Geometry:
    return shape if shape.is_valid else shapely.make_valid(shape, method="structure", keep_collapsed=False)


@one_opencv_thread
def make_view(
    cutout: Cutout,
    placement: Placement,
    grid: ViewGrid,
    mask_px: shapely.Geometry | None,
    negative: bool,
    jobs: int | None,
) -> View:
    """`placement` is that of the view's own pixels."""
    decoded = decode(cutout, grid, jobs)
    if negative:
        _turn_back(decoded, grid.cell_px)
    shown = _shown_cells(decoded, grid.cell_px * grid.pixel_m)
    if not shown.any():
        raise PhotoError(f"{cutout.path} is blank: it shows no ground. Check the file, and its nodata value and mask.")
    unmasked = shown if mask_px is None else shown & ~_masked_cells(mask_px, grid)
    _finish_grey(decoded, unmasked if unmasked.any() else shown, grid.cell_px, jobs)
    return View(grid, placement, decoded.store, unmasked)


def _turn_back(decoded: Decoded, cell_px: int) -> None:
    """Swap black and white. That comes before all else, since a border is known by its tones too."""
    present = decoded.samples[decoded.missing_share == 0]
    both_ends = present.max() + present.min() if len(present) else 0
    decoded.samples[:] = both_ends - decoded.samples
    decoded.sums[:] = both_ends * cell_px**2 - decoded.sums
    for top in range(0, len(decoded.sums) * cell_px, _TILE_PX):
        band = decoded.store.pixels()[top : top + _TILE_PX]
        band[:] = both_ends - band


def _shown_cells(decoded: Decoded, cell_m: float) -> np.ndarray:
    blank = declared_blank(decoded, cell_m)
    if not blank.all():
        blank |= find_collar(decoded.sums, blank, cell_m)
    if not blank.all():
        blank |= find_border(decoded.sums, blank)
    return ~blank


def _masked_cells(mask_px: shapely.Geometry, grid: ViewGrid) -> np.ndarray:
    with RASTERIZING:
        return rasterize([mask_px], grid.cells_shape, transform=Affine.scale(grid.cell_px), all_touched=True) > 0


def robust_range(samples: np.ndarray) -> tuple[np.float32, np.float32]:
    """Black and the distance to white. Both come from samples as they are, so that scaling by them is exact."""
    ordered = np.sort(samples[:: 1 + len(samples) // 50_000].astype(np.float32))
    tail = len(ordered) // 200
    return ordered[tail], (ordered[-1 - tail] - ordered[tail]) or (ordered[-1] - ordered[0]) or np.float32(1)


def _finish_grey(decoded: Decoded, shown: np.ndarray, cell_px: int, jobs: int | None) -> None:
    """Scale the pixels to the ground's range, and paint over what is not ground."""
    black, span = robust_range(decoded.samples[shown])
    cell_grey = (decoded.sums - black * cell_px**2) / (span * cell_px**2)
    backdrop = cell_grey if shown.all() else np.pad(_continued(cell_grey, shown), 1, mode="edge")
    step = max(1, _TILE_PX // cell_px)

    def finish_band(top: int) -> None:
        band = decoded.store.pixels()[top * cell_px : (top + step) * cell_px]
        band -= black
        band /= span
        hidden = ~shown[top : top + step]
        for left, right in np.flatnonzero(np.diff(hidden.any(axis=0), prepend=False, append=False)).reshape(-1, 2):
            around = backdrop[top : top + len(hidden) + 2, left : right + 2]
            paint = cv2.resize(around, None, fx=cell_px, fy=cell_px)[cell_px:-cell_px, cell_px:-cell_px]
            where = hidden[:, left:right].repeat(cell_px, axis=1).repeat(cell_px, axis=0)
            np.copyto(band[:, left * cell_px : right * cell_px], paint, where=where)

    list(ordered_map(finish_band, range(0, len(shown), step), jobs))


def _continued(grey: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Unknown cells take the mean of known ones, from a neighbourhood that grows with the distance."""
    if known.all():
        return grey
    share = cv2.pyrDown(known.astype(np.float32))
    coarse = _continued(cv2.pyrDown(grey * known) / np.maximum(share, 1e-6), share > 0)
    return np.where(known, grey, cv2.pyrUp(coarse, dstsize=grey.shape[::-1]))
