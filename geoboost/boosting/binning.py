"""Features reduced to one byte each, once, so that any number of fits can share them."""

from dataclasses import dataclass

import numpy as np

from geoboost.compiled import kernel

MAX_BINS = 256  # a code is one byte
_SAMPLE_ROWS_PER_BIN = 256  # a bin's share of the rows is then right to about 6 %
_BLOCK_ROWS = 512  # are transposed at a time, within the cache
_EDGE_GROUP = 8  # edges are compared in one unrolled step
_TAIL_FLOOR = 0.005  # the outermost bins hold up to five times fewer rows than the average


@dataclass(frozen=True, eq=False)
class Binned:
    """`codes[feature, row]` is the number of `edges[feature]` below the value. NaN has code 0."""

    codes: np.ndarray  # (features, rows) uint8
    edges: np.ndarray  # (features, bins) float32, ascending, padded with at least one +inf

    @property
    def n_rows(self) -> int:
        return self.codes.shape[1]

    @property
    def n_features(self) -> int:
        return self.codes.shape[0]

    def take(self, rows: np.ndarray) -> Binned:
        """The rows with these indices, in the same bins."""
        return Binned(self.codes.take(rows, axis=1), self.edges)


def bin_features(X: np.ndarray, bins: int = 64, weights: np.ndarray | None = None) -> Binned:
    """Cut each column of X (rows, features) at quantiles, closer in the tails, or into one bin a value if they fit.

    With `weights` the quantiles are weighted, which gives a rare class its share of them.
    """
    if not 2 <= bins <= MAX_BINS:
        raise ValueError(f"bins must be from 2 to {MAX_BINS}, not {bins!r}.")
    if X.ndim != 2 or 0 in X.shape:
        raise ValueError(f"X must have at least one row and one column, but its shape is {X.shape}.")
    sample = _columns(X, _sample_rows(len(X), _SAMPLE_ROWS_PER_BIN * bins, weights))
    sample.sort(axis=1)
    edges = np.full((X.shape[1], -(-bins // _EDGE_GROUP) * _EDGE_GROUP), np.inf, np.float32)
    for column, column_edges in zip(sample, edges, strict=True):
        _place_edges(column, column_edges[: bins - 1])
    used_groups = np.count_nonzero(edges < np.inf, axis=1).max() // _EDGE_GROUP + 1
    edges = edges[:, : used_groups * _EDGE_GROUP].copy()
    codes = np.empty(X.shape[::-1], np.uint8)
    for first in range(0, len(X), _BLOCK_ROWS):
        _encode(np.array(X[first : first + _BLOCK_ROWS].T, np.float32, order="C"), edges, codes, first)
    return Binned(codes, edges)


def _sample_rows(n_rows: int, most: int, weights: np.ndarray | None) -> np.ndarray:
    rng = np.random.default_rng(0)
    if weights is None:
        return np.arange(n_rows) if n_rows <= most else np.sort(rng.choice(n_rows, most, replace=False))
    cumulative = np.cumsum(weights, dtype=np.float64)
    return np.searchsorted(cumulative, (np.arange(most) + rng.random(most)) * (cumulative[-1] / most))


def _columns(X: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`X[rows].T` as float32, turned in blocks that fit the cache."""
    columns = np.empty((X.shape[1], len(rows)), np.float32)
    for first in range(0, len(rows), _BLOCK_ROWS):
        columns[:, first : first + _BLOCK_ROWS] = X[rows[first : first + _BLOCK_ROWS]].T
    return columns


@kernel
def _place_edges(ordered: np.ndarray, edges: np.ndarray) -> None:
    """Put edges midway between neighbours of a sorted column whose NaNs come last."""
    size = len(ordered)
    placed = 0
    while size > 0 and np.isnan(ordered[size - 1]):
        size -= 1
    if 0 < size < len(ordered):
        edges[0] = -np.inf  # a bin of their own for the missing values
        placed = 1
    # Rows in the tails count for more: there a bin of equal count would span a wide range of values.
    worth = np.empty(size)
    for i in range(size):
        worth[i] = size / np.sqrt((i + 0.5) * (size - i - 0.5) + _TAIL_FLOOR * size * size)
    # A value that fills many bins counts as about one, which leaves the other bins to the other values.
    cap = size // (len(edges) + 1) + 1
    run = 0
    gaps_left = -1
    worth_left = 0.0
    for i in range(size):
        run = run + 1 if i > 0 and ordered[i] == ordered[i - 1] else 1
        gaps_left += run == 1
        worth[i] *= run <= cap
        worth_left += worth[i]
    filled = 0.0
    for i in range(1, size):
        filled += worth[i - 1]
        low = ordered[i - 1]
        high = ordered[i]
        edges_left = len(edges) - placed
        if low < high and edges_left > 0:
            if gaps_left <= edges_left or (filled + worth[i] / 2) * (edges_left + 1) >= worth_left:
                middle = np.float32(0.5 * low + 0.5 * high)
                edges[placed] = middle if middle < high else low
                placed = placed + 1
                worth_left = worth_left - filled
                filled = 0.0
            gaps_left -= 1


@kernel
def _encode(block: np.ndarray, edges: np.ndarray, codes: np.ndarray, first_row: int) -> None:
    """Count the edges below each value. In vector registers that beats a binary search."""
    size = block.shape[1]
    below = np.zeros(size, np.int32)
    for feature in range(len(block)):
        values = block[feature]
        out = codes[feature, first_row:]
        for group in range(0, edges.shape[1], _EDGE_GROUP):
            group_edges = edges[feature, group:]
            if group_edges[0] == np.inf:
                break
            for row in range(size):
                count = below[row]
                for edge in range(_EDGE_GROUP):
                    count += values[row] > group_edges[edge]
                below[row] = count
        for row in range(size):
            out[row] = below[row]
            below[row] = 0
