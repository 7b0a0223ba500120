"""What the observed ground around says of obscured ground."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
import shapely
from scipy.ndimage import map_coordinates

from geoboost.risk.contours import band, clip, join
from geoboost.risk.grid import BlockIndex, Grid, Window
from geoboost.risk.kernels import bin_linearly
from geoboost.risk.surface import cut_into_blocks, multipolygon_of

_GRID = Grid(20.0)  # a quarter of the narrowest width
_WIDTHS_M = (320.0, 160.0, 80.0)  # the widest round kernels of `bandwidth`, as the open ground may be far
_REACH_SIGMAS = 3  # leaves out 0.5 % of a kernel
_HALO = math.ceil(_REACH_SIGMAS * _WIDTHS_M[0] / _GRID.cell_m)
_TRUST = 0.05  # with this share of observed ground under it, a narrower kernel counts as much as the wider ones
_LEAST_SHARE = 0.05  # under the widest kernel; about 500 m from the edge of wide open country
_BLOCK_CELLS = 512  # large beside the halo of 48, and still only a few MB


def out_of_reach(obscured: shapely.Geometry, observed: shapely.Geometry) -> shapely.Geometry:
    """The part of `obscured` that has too little observed ground around it to be judged by."""
    pieces = [np.empty(0, object)]
    for window, ground in cut_into_blocks(obscured, _GRID, _BLOCK_CELLS):
        canvas = window.grown(_HALO)
        seen = _GRID.inside(observed, canvas)
        share = _smoothed(seen, _WIDTHS_M[0])[window.within(canvas)]
        # A small photo has little ground at all, yet what lies right beside its open ground can be judged.
        share = np.maximum(share, _smoothed(seen, _WIDTHS_M[-1])[window.within(canvas)])
        pieces.append(clip(band(share, window, _GRID, -np.inf, _LEAST_SHARE), ground))
    return multipolygon_of(join(np.concatenate(pieces))[0])


@dataclass(frozen=True, eq=False)
class Surroundings:
    """The craters on observed ground."""

    index: BlockIndex
    weights: np.ndarray
    observed: shapely.Geometry

    @classmethod
    def of(cls, xy: np.ndarray, weights: np.ndarray, observed: shapely.Geometry) -> Surroundings:
        return cls(BlockIndex(_GRID.to_cells(xy), _BLOCK_CELLS), weights, observed)

    def density_at(self, xy: np.ndarray) -> np.ndarray:
        """Craters per hectare of the observed ground around each point, with the nearest ground counting most."""
        cells = _GRID.to_cells(xy)
        canvas = Window.around(cells).grown(_HALO)
        near = self.index.inside(canvas)
        craters = np.zeros(canvas.shape)
        bin_linearly(craters, self.index.cells[near] - canvas.corner, self.weights[near] / _GRID.cell_ha)
        observed = _GRID.inside(self.observed, canvas)
        widest_m, *narrower_m = _WIDTHS_M
        density = _smoothed(craters, widest_m) / np.maximum(_smoothed(observed, widest_m), _LEAST_SHARE / 10)
        for width_m in narrower_m:
            density = (_smoothed(craters, width_m) + _TRUST * density) / (_smoothed(observed, width_m) + _TRUST)
        return map_coordinates(density, (cells - canvas.corner).T[::-1], order=1)


def _smoothed(cells: np.ndarray, width_m: float) -> np.ndarray:
    sigma = width_m / _GRID.cell_m
    side = 2 * math.ceil(_REACH_SIGMAS * sigma) + 1
    return cv2.GaussianBlur(cells.astype(np.float32), (side, side), sigma, borderType=cv2.BORDER_CONSTANT)
