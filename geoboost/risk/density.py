"""The kernel density of craters, block by block and only where there is ground to map.

Each kernel is scaled by the part of it that falls on observed cells (Diggle's correction), so that the cells sum to
the craters' weight wherever the edges lie. Obscured ground takes the larger of two densities: that of the craters found
on and near it, and that of the observed ground around it.
"""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import shapely

from geoboost.errors import LimitError
from geoboost.geo.vectors.craters import NEAR_RESULT_M
from geoboost.progress import Progress, silent
from geoboost.risk.bandwidth import MIXTURE, fit_shares
from geoboost.risk.grid import BlockIndex, Grid, Window
from geoboost.risk.grounds import Grounds
from geoboost.risk.kernels import Gaussian, Stamp, bin_linearly, collect, own_share, spread
from geoboost.risk.surface import Block, Surface, cut_into_blocks
from geoboost.risk.surroundings import Surroundings
from geoboost.threads import ordered_map

INFLUENCE_M = NEAR_RESULT_M  # no crater counts from further away; `bandwidth` adds up the distances
MAX_CELLS_PER_BANDWIDTH = 320  # cells of 1 m under the widest kernel; a block's memory grows with the square
_LEAST_OBSERVED_SHARE = 0.05  # of a kernel; scaling up from less would raise its peak over twentyfold
CHURNED_PER_HA = 20.0
"""So many craters can still be counted, so churned ground has at least as many."""


@dataclass(frozen=True)
class Density:
    """Craters per hectare, and how each crater was spread: `shares[crater, kernel]` of `kernels`."""

    surface: Surface
    kernels: Sequence[Gaussian]
    shares: np.ndarray

    @property
    def bandwidths_m(self) -> np.ndarray:
        """For each crater, the geometric mean of its kernels' bandwidths."""
        return np.exp(self.shares @ np.log([kernel.bandwidth_m for kernel in self.kernels]))


def kernels_for(bandwidth_m: float | None) -> Sequence[Gaussian]:
    return MIXTURE if bandwidth_m is None else (Gaussian(bandwidth_m, bandwidth_m),)


def estimate_density(
    xy: np.ndarray,
    weights: np.ndarray,
    observed: shapely.Geometry,
    grid: Grid,
    *,
    bandwidth_m: float | None = None,
    mapped: shapely.Geometry | None = None,
    grounds: Grounds | None = None,
    jobs: int | None = 1,
    progress: Progress = silent,
) -> Density:
    """Smooth weighted craters over the `observed` ground, or just the part of it that is `mapped`.

    `bandwidth_m` is the standard deviation of a round Gaussian; None chooses a mixture from the craters nearby.
    With `grounds`, their obscured ground is mapped too.
    """
    is_obscured = grounds is not None and not grounds.obscured.is_empty
    over = [observed, grounds.shown] if grounds and is_obscured else [observed]
    smoother = _Smoother(xy, weights, over, grid, kernels_for(bandwidth_m))
    mapped = over[-1] if mapped is None else mapped
    pieces = cut_into_blocks(mapped, grid, smoother.block_cells)
    sums = np.empty((len(xy), len(over) + 1, len(smoother.kernels)), np.float32)
    groups = [members for _, members in smoother.index]
    for done, (members, own) in enumerate(zip(groups, ordered_map(smoother.measure, groups, jobs), strict=True), 1):
        sums[members] = own
        progress("Choosing the smoothing", done, len(groups))
    shares = fit_shares(xy, weights, sums[:, -1]) if bandwidth_m is None else np.ones_like(sums[:, -1])
    shared = weights[:, None].astype(np.float32) * shares / np.float32(grid.cell_ha)
    # A crater on a mere speck of observed ground is not heaped on to it, but spread as those on obscured ground are.
    in_sight = (sums[:, 0] / sums[:, -2]).max(axis=1) >= _LEAST_OBSERVED_SHARE
    if grounds and is_obscured:
        in_sight &= ~shapely.intersects_xy(grounds.obscured, *xy.T)
    peaks_on_shown = shared / sums[:, -2]
    peaks = np.where(in_sight[:, None], shared / sums[:, 0], peaks_on_shown)
    on_observed = in_sight & ~smoother.off_ground
    surroundings = Surroundings.of(xy[on_observed], weights[on_observed], observed) if is_obscured else None

    def fill(piece: tuple[Window, shapely.Geometry]) -> Block:
        window = piece[0]
        values = smoother.draw(window, peaks)
        if grounds and surroundings and (obscured := grid.inside(grounds.obscured, window)).any():
            around = surroundings.density_at(grid.to_ground(np.argwhere(obscured)[:, ::-1] + window.corner))
            values[obscured] = np.maximum(smoother.draw(window, peaks_on_shown)[obscured], around)
        if grounds and not grounds.churned.is_empty:
            np.maximum(values, CHURNED_PER_HA, out=values, where=grid.inside(grounds.churned, window))
        return Block(*piece, values)

    blocks: list[Block] = []
    for block in ordered_map(fill, pieces, jobs):
        blocks.append(block)
        progress("Mapping the density", len(blocks), len(pieces))
    return Density(Surface(grid, mapped, smoother.block_cells, blocks), smoother.kernels, shares)


def _off_ground(xy: np.ndarray, observed: shapely.Geometry, cell_m: float) -> np.ndarray:
    """Which craters lie more than a cell outside the observed ground."""
    shapely.prepare(observed)
    off = ~shapely.intersects_xy(observed, *xy.T)
    off[off] = ~shapely.dwithin(observed, shapely.points(xy[off]), cell_m)
    if off.any():
        logging.getLogger("geoboost").warning(
            f"Craters off the observed ground: {off.sum():,}. They raise the density only on observed ground nearby."
        )
    return off


class _Smoother:
    """The two passes over a block: measuring the kernels of its craters, and drawing them."""

    def __init__(
        self,
        xy: np.ndarray,
        weights: np.ndarray,
        grounds: list[shapely.Geometry],
        grid: Grid,
        kernels: Sequence[Gaussian],
    ) -> None:
        """The last of the `grounds` holds the others."""
        finest_m = max(kernel.along_m for kernel in kernels) / MAX_CELLS_PER_BANDWIDTH
        if grid.cell_m < finest_m:
            raise LimitError(f"Cells of {grid.cell_m:g} m are too fine for this smoothing. Use {finest_m:g} m or more.")
        self.weights = weights
        self.grounds = grounds
        self.grid = grid
        self.kernels = kernels
        self.levels = [kernel.level(grid.cell_m) for kernel in kernels]
        self.stamps = [kernel.stamp(grid.cell_m) for kernel in kernels]
        self.halo = max(kernel.reach_cells(grid.cell_m) for kernel in kernels)
        self.block_cells = 1024 * math.ceil(self.halo / 1024)
        self.cells = grid.to_cells(xy)
        self.index = BlockIndex(self.cells, self.block_cells)
        self.off_ground = _off_ground(xy, grounds[-1], grid.cell_m)

    def measure(self, members: np.ndarray) -> np.ndarray:
        """For these craters and each kernel of peak 1: its sum over each ground, then the other craters' density."""
        window = self._with_halo(Window.around(self.cells[members]))
        near = self.index.inside(window)
        grounds: list[np.ndarray] = [self.grid.inside(own, window).astype(np.float32) for own in self.grounds]
        sums = np.empty((len(members), len(grounds) + 1, len(self.kernels)))
        for level in range(max(self.levels) + 1):
            grounds = [cv2.pyrDown(own) for own in grounds] if level else grounds
            if level not in self.levels:
                continue
            counts = np.zeros(grounds[0].shape)
            bin_linearly(counts, (self.cells[near] - window.corner) / 2**level, self.weights[near])
            nodes = (self.cells[members] - window.corner) / 2**level
            for k, stamp in self._on_level(level):
                for number, ground in enumerate(grounds):
                    seen, counted = collect(ground, counts, nodes, stamp)
                    # A crater off the ground must not be heaped on to the nearest edge: only its fringe counts.
                    mass = np.where(self.off_ground[members], stamp.total, np.maximum(seen, 1e-4)) * 4**level
                    sums[:, number, k] = mass
                others = counted - self.weights[members] * own_share(nodes, stamp.precision)
                sums[:, -1, k] = np.maximum(others, 0) / mass / self.grid.cell_ha
        return sums

    def draw(self, window: Window, peaks: np.ndarray) -> np.ndarray:
        """The sum of all kernels on the window's cells."""
        near = self.index.inside(window.grown(self.halo))
        top = max(self.levels)
        canvas = window.grown(3 * 2**top, 2**top)
        field = np.zeros(np.array(canvas.shape) >> top, np.float32)
        for level in range(top, -1, -1):
            for k, stamp in self._on_level(level):
                spread(field, (self.cells[near] - canvas.corner) / 2**level, peaks[near, k], stamp)
            field = cv2.pyrUp(field) if level else field
        return field[window.within(canvas)].copy()

    def _with_halo(self, window: Window) -> Window:
        return window.grown(self.halo, 2 ** max(self.levels))

    def _on_level(self, level: int) -> list[tuple[int, Stamp]]:
        return [(k, self.stamps[k]) for k, own in enumerate(self.levels) if own == level]
