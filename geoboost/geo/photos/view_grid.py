"""A view's pixel grid: the file's grid, turned to the nearest north-up and reduced."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from affine import Affine
from rasterio.windows import Window

type Block = tuple[slice, slice]
"""Rows and columns of a view."""

_SQUARE_ENOUGH = 0.02  # a crater that is 2 % oval looks the same, and square pixels need no resampling
_ROUNDING = 1.005  # so that 0.5 m stays half of 1 m when it was measured through another CRS
_CELL_M = 4.0  # under the smallest usual crater, so little ground is lost along a border
_MOST_CELLS = 4_000_000  # bounds the time and memory of finding the collar and the border
_BLOCK_PX = 2**22  # of the file are decoded at a time: a few MB for each thread


@dataclass(frozen=True)
class Turn:
    """Transposing, then flipping, brings the file's rows to run south and its columns east."""

    transpose: bool
    flip_rows: bool
    flip_cols: bool

    @classmethod
    def to_north_up(cls, col_step: np.ndarray, row_step: np.ndarray) -> Turn:
        """From how far east and north one step along the file's columns and rows leads."""
        transpose = bool(abs(col_step[0] * row_step[1]) < abs(col_step[1] * row_step[0]))
        across, down = (row_step, col_step) if transpose else (col_step, row_step)
        return cls(transpose, bool(down[1] > 0), bool(across[0] < 0))

    def pair(self, of_rows: float, of_cols: float) -> tuple:
        return (of_cols, of_rows) if self.transpose else (of_rows, of_cols)

    def apply(self, pixels: np.ndarray) -> np.ndarray:
        turned = pixels.T if self.transpose else pixels
        return turned[:: -1 if self.flip_rows else 1, :: -1 if self.flip_cols else 1]


@dataclass(frozen=True)
class ViewGrid:
    """Each cell of `cell_px` × `cell_px` view pixels is either ground or not."""

    turn: Turn
    turned_shape: tuple[int, int]
    pixel_m: float
    cell_px: int
    unit_px: int
    """Blocks start at multiples of this many view pixels, ..."""
    unit_file_px: tuple[int, int]
    """... which are this many of the turned file's rows and columns."""

    @classmethod
    def choose(cls, shape: tuple[int, int], turn: Turn, spacing_m: tuple[float, float], pixel_m: float) -> ViewGrid:
        """`spacing_m` is the ground distance between the file's rows and between its columns."""
        shape = turn.pair(*shape)
        spacing_m = turn.pair(*spacing_m)
        factor = max(1, int(pixel_m * _ROUNDING / max(spacing_m)))
        square = max(spacing_m) / min(spacing_m) <= 1 + _SQUARE_ENOUGH
        view_m = factor * max(spacing_m)
        rows, cols = (count * step_m / view_m for count, step_m in zip(shape, spacing_m, strict=True))
        cell_px = min(round(_CELL_M / view_m), math.ceil(max(rows, cols) / 256))
        cell_px = max(cell_px, math.ceil(math.sqrt(rows * cols / _MOST_CELLS)))
        unit_px = cell_px if square else cell_px * math.ceil(64 / cell_px)
        unit_rows, unit_cols = (unit_px * factor if square else round(unit_px * view_m / step) for step in spacing_m)
        return cls(turn, shape, view_m, cell_px, unit_px, (unit_rows, unit_cols))

    @property
    def extent_px(self) -> tuple[float, float]:
        """The photo's height and width in view pixels; the last pixel may be only partly on it."""
        rows, cols = self.turned_shape
        return rows * self.unit_px / self.unit_file_px[0], cols * self.unit_px / self.unit_file_px[1]

    @property
    def shape(self) -> tuple[int, int]:
        return math.ceil(self.extent_px[0]), math.ceil(self.extent_px[1])

    @property
    def cells_shape(self) -> tuple[int, int]:
        return -(-self.shape[0] // self.cell_px), -(-self.shape[1] // self.cell_px)

    @property
    def padded_shape(self) -> tuple[int, int]:
        """The shape in whole cells."""
        return self.cells_shape[0] * self.cell_px, self.cells_shape[1] * self.cell_px

    @property
    def to_file(self) -> Affine:
        rows, cols = self.turned_shape
        scale = Affine.scale(self.unit_file_px[1] / self.unit_px, self.unit_file_px[0] / self.unit_px)
        flip_rows = Affine(1, 0, 0, 0, -1, rows) if self.turn.flip_rows else Affine.identity()
        flip_cols = Affine(-1, 0, cols, 0, 1, 0) if self.turn.flip_cols else Affine.identity()
        return (Affine.permutation() if self.turn.transpose else Affine.identity()) @ flip_rows @ flip_cols @ scale

    def cells_of(self, block: Block) -> Block:
        rows, cols = (slice(part.start // self.cell_px, part.stop // self.cell_px) for part in block)
        return rows, cols

    def blocks(self, stored_shape: tuple[int, int]) -> list[Block]:
        """Blocks in the file's own order, shaped so that hardly any of its strips or tiles is decoded twice."""
        stored = self.turn.pair(*stored_shape)
        units = [math.lcm(tile, unit) // unit for tile, unit in zip(stored, self.unit_file_px, strict=True)]
        along, across = self.turn.pair(0, 1)
        for axis in (across, along):  # where whole tiles make too large a block, GDAL's cache has to bridge the cuts
            if np.minimum(np.multiply(units, self.unit_file_px), self.turned_shape).prod() > 8 * _BLOCK_PX:
                units[axis] = math.ceil(stored[axis] / self.unit_file_px[axis])
        for axis in (across, along):
            sides = np.minimum(np.multiply(units, self.unit_file_px), self.turned_shape)
            units[axis] *= max(1, _BLOCK_PX // int(sides.prod()))
        rows, cols = (
            [slice(start, min(start + count * self.unit_px, size)) for start in range(0, size, count * self.unit_px)]
            for count, size in zip(units, self.padded_shape, strict=True)
        )
        blocks = [(row, col) for row in rows for col in cols]
        return sorted(blocks, key=lambda block: (self.window(block).row_off, self.window(block).col_off))

    def window(self, block: Block) -> Window:
        """The part of the file that a block covers."""
        spans = []
        flips = (self.turn.flip_rows, self.turn.flip_cols)
        for part, unit, size, flip in zip(block, self.unit_file_px, self.turned_shape, flips, strict=True):
            start = part.start // self.unit_px * unit
            stop = min(-(-part.stop // self.unit_px) * unit, size)
            spans.append((size - stop, size - start) if flip else (start, stop))
        return Window.from_slices(*(spans[::-1] if self.turn.transpose else spans))

    def reduce(self, pixels: np.ndarray, block: Block) -> np.ndarray:
        """The block's view pixels, each in proportion to the sum of the file's pixels under it."""
        height, width = (part.stop - part.start for part in block)
        units = -(-height // self.unit_px), -(-width // self.unit_px)
        pixels = self.turn.apply(pixels)
        lacking = [(0, n * unit - have) for n, unit, have in zip(units, self.unit_file_px, pixels.shape, strict=True)]
        if any(after for _, after in lacking):
            pixels = np.pad(pixels, lacking, mode="edge")
        factor, remainder = divmod(self.unit_file_px[0], self.unit_px)
        if remainder or self.unit_file_px[0] != self.unit_file_px[1]:
            size = units[1] * self.unit_px, units[0] * self.unit_px
            return cv2.resize(pixels.astype(np.float32), size, interpolation=cv2.INTER_AREA)[:height, :width]
        return block_sums(pixels, factor)


def block_sums(pixels: np.ndarray, side: int) -> np.ndarray:
    """Sums of `side` × `side` pixels. Unlike means they are exact, so every bit depth gives the same picture."""
    if side == 1:
        return pixels
    dtype = np.uint16 if pixels.dtype in (np.uint8, bool) and side <= 16 else np.float32
    rows: np.ndarray = pixels[::side].astype(dtype)
    for offset in range(1, side):
        rows += pixels[offset::side]
    sums = rows[:, ::side] + rows[:, 1::side]
    for offset in range(2, side):
        sums += rows[:, offset::side]
    return sums
