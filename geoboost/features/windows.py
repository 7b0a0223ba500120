"""Cutting a photo of any size into windows, and reading each with the halo that keeps its seams from showing."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Protocol

import numpy as np

from geoboost.features.pyramid import Pyramid
from geoboost.features.raster import Box, Raster

WINDOW_PX = 1024
"""Large enough that the halo costs little, and small enough that a frame gives each thread some work."""
_HALO_DIAMETERS = 3.0  # the channels look 1.8 diameters out, and the halvings beneath them blur a little further
_NEAR_ENOUGH = 0.9  # pixels this close to the wanted size are used as they are, since resampling blurs


class Grey(Protocol):
    """A photo on square ground pixels."""

    @property
    def pixel_m(self) -> float: ...
    @property
    def shape(self) -> tuple[int, int]: ...
    def read(self, row: int, col: int, height: int, width: int) -> tuple[np.ndarray, np.ndarray]: ...


@dataclass(frozen=True)
class InMosaic:
    """A piece of a mosaic, counted from the mosaic's corner. So every piece is resampled as the whole would be."""

    piece: Grey
    corner_px: tuple[int, int]

    @property
    def pixel_m(self) -> float:
        return self.piece.pixel_m

    @property
    def shape(self) -> tuple[int, int]:
        return self.corner_px[0] + self.piece.shape[0], self.corner_px[1] + self.piece.shape[1]

    @property
    def corner_m(self) -> np.ndarray:
        return self.pixel_m * np.array(self.corner_px[::-1])

    def read(self, row: int, col: int, height: int, width: int) -> tuple[np.ndarray, np.ndarray]:
        return self.piece.read(row - self.corner_px[0], col - self.corner_px[1], height, width)


def windows(grey: Grey, window_px: int = WINDOW_PX) -> Iterator[Box]:
    """Boxes of equal size, at most `window_px` wide, that share out the photo."""
    rows, cols = (np.linspace(0, side, math.ceil(side / window_px) + 1).round() * grey.pixel_m for side in grey.shape)
    for top, bottom in pairwise(rows):
        for left, right in pairwise(cols):
            yield Box(left, top, right, bottom)


def trimmed_to_ground(grey: Grey, box: Box, margin_m: float) -> Box | None:
    """The part of `box` within `margin_m` of its ground's rectangle; None if it is all collar or border."""
    row, col, height, width = box.grown(margin_m).pixels(grey.pixel_m)
    valid = grey.read(row, col, height, width)[1]
    rows, cols = (np.flatnonzero(valid.any(axis=axis)) for axis in (1, 0))
    if not len(rows):
        return None
    ground = Box(*grey.pixel_m * np.array([col + cols[0], row + rows[0], col + cols[-1] + 1, row + rows[-1] + 1]))
    return box.within(ground.grown(margin_m))


def read_pyramid(grey: Grey, box: Box, pixel_m: float, largest_m: float) -> Pyramid:
    """The pyramid for craters of up to `largest_m` in `box`. It starts at `pixel_m`, unless the photo is coarser."""
    reach = box.grown(_HALO_DIAMETERS * largest_m + 4 * max(pixel_m, grey.pixel_m))
    row, col, height, width = reach.pixels(grey.pixel_m)
    base = Raster(grey.read(row, col, height, width)[0], grey.pixel_m, row, col)
    return Pyramid(base.resampled(pixel_m, reach) if grey.pixel_m < _NEAR_ENOUGH * pixel_m else base)
