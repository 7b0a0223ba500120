"""Gaussian kernels, and the loops that lay them on a pyramid of grids.

A kernel is drawn on the coarsest level that still resolves it, so a wide one costs no more than a narrow one. Level L
has a node on every 2**L-th cell. Expanding it to the cells blurs by a known variance, which is taken off beforehand.
"""

import math
from dataclasses import dataclass

import numpy as np

from geoboost.compiled import kernel

CUT_OFF_SIGMAS = 3.5
_NODES_PER_SIGMA = 1.5


@dataclass(frozen=True)
class Gaussian:
    """Standard deviations across and along a bearing, which runs clockwise from grid north."""

    across_m: float
    along_m: float
    bearing_deg: float = 0.0

    @property
    def bandwidth_m(self) -> float:
        """The standard deviation of the round kernel that has the same peak."""
        return math.sqrt(self.across_m * self.along_m)

    def level(self, cell_m: float) -> int:
        return max(0, math.floor(math.log2(self.across_m / _NODES_PER_SIGMA / cell_m)))

    def reach_cells(self, cell_m: float) -> int:
        """No cell further than this along an axis gets anything from a crater."""
        return math.ceil(CUT_OFF_SIGMAS * max(self.along_m / cell_m, 0.5)) + 2 * 2 ** self.level(cell_m)

    def precision(self, cell_m: float) -> np.ndarray:
        """The inverse covariance in nodes of the kernel's level, in the order (col, row)."""
        nodes = 4 ** self.level(cell_m)
        # Below half a cell, a kernel could fall between the centres.
        sigmas = np.maximum(np.array([self.across_m, self.along_m]) / cell_m, 0.5)
        variances = (sigmas**2 - (nodes - 1) / 3) / nodes
        sin, cos = math.sin(math.radians(self.bearing_deg)), math.cos(math.radians(self.bearing_deg))
        axes = np.array([[cos, sin], [sin, -cos]])
        return axes.T @ np.diag(1 / variances) @ axes


@kernel
def _rows(row: float, precision: np.ndarray) -> tuple[int, int]:
    """The range of rows that the cut-off ellipse spans."""
    half = CUT_OFF_SIGMAS / math.sqrt(precision[1, 1] - precision[0, 1] ** 2 / precision[0, 0])
    return math.ceil(row - half), math.floor(row + half) + 1


@kernel
def _chord(col: float, down: float, precision: np.ndarray) -> tuple[int, int, float, float]:
    """On the row `down` below the centre: the range of columns, the first value and the ratio of the next to it.

    Along a row that ratio itself changes by a constant factor, which saves an exponential at every node.
    """
    steep = precision[0, 0]
    middle = col - down * precision[0, 1] / steep
    off_axis = down * down * (precision[1, 1] - precision[0, 1] ** 2 / steep)
    half = math.sqrt(max(CUT_OFF_SIGMAS**2 - off_axis, 0.0) / steep)
    start = math.ceil(middle - half)
    left = start - middle
    value = math.exp(-0.5 * (off_axis + steep * left * left))
    return start, math.floor(middle + half) + 1, value, math.exp(-steep * (left + 0.5))


@kernel
def spread(field: np.ndarray, nodes: np.ndarray, peaks: np.ndarray, precision: np.ndarray) -> None:
    """Add a kernel of the given peak at each (col, row). Kernels may overhang the field."""
    decay = math.exp(-precision[0, 0])
    for i in range(len(nodes)):
        top, bottom = _rows(nodes[i, 1], precision)
        for row in range(max(top, 0), min(bottom, field.shape[0])):
            start, stop, value, ratio = _chord(nodes[i, 0], row - nodes[i, 1], precision)
            value *= peaks[i]
            for col in range(start, min(stop, field.shape[1])):
                if col >= 0:
                    field[row, col] += value
                value *= ratio
                ratio *= decay


@kernel
def collect(observed: np.ndarray, nodes: np.ndarray, precision: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """For a kernel of peak 1 at each (col, row): its sum, and its sums weighted by `observed` and by `counts`."""
    decay = math.exp(-precision[0, 0])
    sums = np.zeros((3, len(nodes)))
    for i in range(len(nodes)):
        whole = seen = counted = 0.0
        top, bottom = _rows(nodes[i, 1], precision)
        for row in range(top, bottom):
            start, stop, value, ratio = _chord(nodes[i, 0], row - nodes[i, 1], precision)
            for col in range(start, stop):
                whole += value
                seen += value * observed[row, col]
                counted += value * counts[row, col]
                value *= ratio
                ratio *= decay
        sums[0, i], sums[1, i], sums[2, i] = whole, seen, counted
    return sums


@kernel
def bin_linearly(counts: np.ndarray, nodes: np.ndarray, weights: np.ndarray) -> None:
    """Share each weight among the four nodes around it."""
    for i in range(len(nodes)):
        left, top = int(nodes[i, 0]), int(nodes[i, 1])
        for row in range(top, min(top + 2, counts.shape[0])):
            for col in range(left, min(left + 2, counts.shape[1])):
                counts[row, col] += weights[i] * (1 - abs(col - nodes[i, 0])) * (1 - abs(row - nodes[i, 1]))


@kernel
def own_share(nodes: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """What a point of weight 1, binned linearly, adds to its own sum in `collect`."""
    shares = np.zeros(len(nodes))
    for i in range(len(nodes)):
        for row in range(2):
            for col in range(2):
                right, down = col - nodes[i, 0] % 1, row - nodes[i, 1] % 1
                square = precision[0, 0] * right**2 + 2 * precision[0, 1] * right * down + precision[1, 1] * down**2
                if square <= CUT_OFF_SIGMAS**2:
                    shares[i] += (1 - abs(right)) * (1 - abs(down)) * math.exp(-0.5 * square)
    return shares
