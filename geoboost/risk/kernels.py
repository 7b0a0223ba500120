"""Gaussian kernels, and the loops that lay them on a pyramid of grids.

A kernel is drawn on the coarsest level that still resolves it, so a wide one costs no more than a narrow one. Level L
has a node on every 2**L-th cell. Expanding it to the cells blurs by a known variance, which is taken off beforehand.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from geoboost.compiled import kernel

CUT_OFF_SIGMAS = 3.5  # leaves out 0.2 % of a kernel; the time grows with its square
_CUT_OFF = math.exp(-0.5 * CUT_OFF_SIGMAS**2)
_NODES_PER_SIGMA = 2  # at least; with this the density is within 0.5 % of a direct sum's peak, as the tests hold it
_index = np.uint64  # spares the check for negative indices in inner loops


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
        return (self.stamp(cell_m).half + 3) * 2 ** self.level(cell_m)

    def _precision(self, cell_m: float) -> np.ndarray:
        """The inverse covariance in nodes of the kernel's level, in the order (col, row)."""
        nodes = 4 ** self.level(cell_m)
        # Below half a cell, a kernel could fall between the centres.
        sigmas = np.maximum(np.array([self.across_m, self.along_m]) / cell_m, 0.5)
        variances = (sigmas**2 - (nodes - 1) / 3) / nodes
        sin = math.sin(math.radians(self.bearing_deg))
        cos = math.cos(math.radians(self.bearing_deg))
        axes = np.array([[cos, sin], [sin, -cos]])
        return axes.T @ np.diag(1 / variances) @ axes

    def stamp(self, cell_m: float) -> Stamp:
        precision = self._precision(cell_m)
        # Half a node's shift must not carry the cut-off ellipse past the table's edge.
        radius = CUT_OFF_SIGMAS + math.sqrt(np.abs(precision).sum()) / 2
        half = math.floor(radius * math.sqrt(np.linalg.inv(precision).diagonal().max()))
        offsets = np.mgrid[-half : half + 1, -half : half + 1][::-1]
        squares = np.einsum("ayx,ab,byx->yx", offsets, precision, offsets)
        inside = squares <= radius**2
        chords = np.column_stack([inside.argmax(1), inside.argmax(1) + inside.sum(1)])
        return Stamp(precision, np.exp(-0.5 * squares), chords)


class Stamp(NamedTuple):
    """A kernel of peak 1 centred on a node, with the range of columns that matters in each row.

    Moving a Gaussian multiplies it by one factor for each column and one for each row, so laying it anywhere takes
    three exponentials rather than one at every node.
    """

    precision: np.ndarray
    table: np.ndarray
    chords: np.ndarray

    @property
    def total(self) -> float:
        return float(self.table.sum())

    @property
    def half(self) -> int:
        return len(self.table) // 2


@kernel
def _move(stamp: Stamp, col: float, row: float, factors: np.ndarray) -> tuple[int, int]:
    """Fill in the factors of columns and rows for a kernel at (col, row); return the top and left of its table."""
    half = len(stamp.table) // 2
    precision = stamp.precision
    right, down = col - round(col), row - round(row)
    col_slope = precision[0, 0] * right + precision[0, 1] * down
    row_slope = precision[0, 1] * right + precision[1, 1] * down
    by_col = 1.0
    by_row = math.exp(-half * (col_slope + row_slope) - 0.5 * (right * col_slope + down * row_slope))
    col_step = math.exp(col_slope)
    row_step = math.exp(row_slope)
    for i in range(len(stamp.table)):
        factors[0, i] = by_col
        factors[1, i] = by_row
        by_col = by_col * col_step
        by_row = by_row * row_step
    return round(row) - half, round(col) - half


@kernel
def spread(field: np.ndarray, nodes: np.ndarray, peaks: np.ndarray, stamp: Stamp) -> None:
    """Add a kernel of the given peak at each (col, row). Kernels may overhang the field."""
    table = stamp.table
    chords = stamp.chords
    factors = np.empty((2, len(stamp.table)))
    for i in range(len(nodes)):
        top, left = _move(stamp, nodes[i, 0], nodes[i, 1], factors)
        for y in range(max(-top, 0), min(len(table), field.shape[0] - top)):
            row = _index(top + y)
            by_row = factors[1, y]
            peak = peaks[i]
            for x in range(max(chords[y, 0], -left), min(chords[y, 1], field.shape[1] - left)):
                value = table[_index(y), _index(x)] * factors[0, _index(x)] * by_row
                field[row, _index(left + x)] += peak * value if value >= _CUT_OFF else 0.0


@kernel
def collect(observed: np.ndarray, counts: np.ndarray, nodes: np.ndarray, stamp: Stamp) -> np.ndarray:
    """For a kernel of peak 1 at each (col, row), its sums weighted by each array. It must not overhang them."""
    table = stamp.table
    chords = stamp.chords
    factors = np.empty((2, len(stamp.table)))
    sums = np.empty((2, len(nodes)))
    for i in range(len(nodes)):
        top, left = _move(stamp, nodes[i, 0], nodes[i, 1], factors)
        seen = counted = 0.0
        for y in range(len(table)):
            row = _index(top + y)
            by_row = factors[1, y]
            for x in range(chords[y, 0], chords[y, 1]):
                value = table[_index(y), _index(x)] * factors[0, _index(x)] * by_row
                value = value if value >= _CUT_OFF else 0.0
                seen += value * observed[row, _index(left + x)]
                counted += value * counts[row, _index(left + x)]
        sums[0, i] = seen
        sums[1, i] = counted
    return sums


@kernel
def bin_linearly(counts: np.ndarray, nodes: np.ndarray, weights: np.ndarray) -> None:
    """Share each weight among the four nodes around it."""
    for i in range(len(nodes)):
        left = int(nodes[i, 0])
        top = int(nodes[i, 1])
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
