"""A piece of a photo on a grid that is anchored to the photo's origin, and how to move it to a coarser grid.

Coordinates are `x` (right) and `y` (down) in ground metres from the outer corner of the photo's first pixel.
Every value depends only on its place in that grid, bit for bit, so windows never show in a result.
"""

import math
from dataclasses import dataclass

import numpy as np

from geoboost.compiled import kernel


@dataclass(frozen=True)
class Box:
    """A rectangle in photo metres. It holds its left and top edge, but not its right and bottom one."""

    left: float
    top: float
    right: float
    bottom: float

    def grown(self, margin_m: float) -> Box:
        return Box(self.left - margin_m, self.top - margin_m, self.right + margin_m, self.bottom + margin_m)

    def within(self, other: Box) -> Box:
        left = max(self.left, other.left)
        top = max(self.top, other.top)
        return Box(left, top, max(left, min(self.right, other.right)), max(top, min(self.bottom, other.bottom)))

    def holds(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return (x >= self.left) & (x < self.right) & (y >= self.top) & (y < self.bottom)

    def pixels(self, pixel_m: float) -> tuple[int, int, int, int]:
        """Row, column, height and width of the pixels that the box touches."""
        row = math.floor(self.top / pixel_m)
        col = math.floor(self.left / pixel_m)
        return row, col, math.ceil(self.bottom / pixel_m) - row, math.ceil(self.right / pixel_m) - col


@dataclass(frozen=True)
class Raster:
    """Float32 `values` whose first pixel is number (`row`, `col`) of the grid with `pixel_m` spacing."""

    values: np.ndarray
    pixel_m: float
    row: int = 0
    col: int = 0

    @property
    def box(self) -> Box:
        height, width = self.values.shape
        return Box(*(self.pixel_m * edge for edge in (self.col, self.row, self.col + width, self.row + height)))

    def resampled(self, pixel_m: float, box: Box) -> Raster:
        """The pixels of another grid that `box` touches. Beyond the values, their edge is repeated."""
        row, col, height, width = box.pixels(pixel_m)
        ratio = pixel_m / self.pixel_m
        rows, row_weights = _taps(row, height, ratio, self.row, self.values.shape[0])
        cols, col_weights = _taps(col, width, ratio, self.col, self.values.shape[1])
        values = np.empty((height, width), np.float32)
        _resample(self.values, rows, row_weights, cols, col_weights, values)
        return Raster(values, pixel_m, row, col)

    def cropped(self, box: Box) -> Raster:
        """The values that `box` touches."""
        row, col, height, width = box.pixels(self.pixel_m)
        top = max(row - self.row, 0)
        left = max(col - self.col, 0)
        values = self.values[top : row + height - self.row, left : col + width - self.col]
        return Raster(np.ascontiguousarray(values), self.pixel_m, self.row + top, self.col + left)

    def to_pixels(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Row and column in `values` of the pixels under the points."""
        return np.floor(y / self.pixel_m).astype(int) - self.row, np.floor(x / self.pixel_m).astype(int) - self.col


_TAPS = 4


def _taps(first: int, count: int, ratio: float, source_first: int, source_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Source pixels and tent weights, each (taps, count). Four taps serve a `ratio` of up to 2."""
    centres = (np.arange(first, first + count) + 0.5) * ratio - 0.5
    sources = np.floor(centres).astype(int) + np.arange(-1, _TAPS - 1)[:, None]
    weights = np.maximum(1 - np.abs(sources - centres) / max(ratio, 1), 0)
    inside = np.clip(sources - source_first, 0, source_count - 1)
    return inside.astype(np.uint32), (weights / weights.sum(axis=0)).astype(np.float32)


@kernel
def _resample(
    source: np.ndarray, rows: np.ndarray, down: np.ndarray, cols: np.ndarray, across: np.ndarray, out: np.ndarray
) -> None:
    """Down the columns first, which vectorises; then across, four rows at a time, which share their taps."""
    lines = np.empty((4, source.shape[1]), np.float32)
    last = out.shape[0] - 1
    for first in range(0, out.shape[0], 4):
        for line in range(4):
            r = min(first + line, last)
            r0, r1, r2, r3 = rows[0, r], rows[1, r], rows[2, r], rows[3, r]
            w0, w1, w2, w3 = down[0, r], down[1, r], down[2, r], down[3, r]
            for c in range(source.shape[1]):
                lines[line, c] = (w0 * source[r0, c] + w1 * source[r1, c]) + (w2 * source[r2, c] + w3 * source[r3, c])
        for c in range(out.shape[1]):
            c0, c1, c2, c3 = cols[0, c], cols[1, c], cols[2, c], cols[3, c]
            w0, w1, w2, w3 = across[0, c], across[1, c], across[2, c], across[3, c]
            for line in range(4):
                value = (w0 * lines[line, c0] + w1 * lines[line, c1]) + (w2 * lines[line, c2] + w3 * lines[line, c3])
                out[np.uint64(min(first + line, last)), c] = value
