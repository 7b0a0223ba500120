"""A sum of trees as plain arrays, and the one predictor that every learner uses."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from geoboost.boosting.settings import MAX_DEPTH
from geoboost.compiled import kernel

_CHUNK_ROWS = 4096  # converted to float32 at a time
_BLOCK_ROWS = 8  # walked down a tree together, so that no row waits for its own last step


@dataclass(frozen=True, eq=False)
class Forest:
    """Complete trees in heap order: the children of node i are 2i + 1 and 2i + 2.

    A row goes right when its value is above the threshold, so NaN goes left. A node that does not split has the
    threshold +inf.
    """

    feature: np.ndarray  # (trees, 2**depth - 1) int32
    threshold: np.ndarray  # (trees, 2**depth - 1) float32
    value: np.ndarray  # (trees, 2**depth) float32
    base: float = 0.0

    def __len__(self) -> int:
        return len(self.value)

    def __getitem__(self, trees: slice) -> "Forest":
        """Some of the trees. The base goes with the first tree, so the scores of consecutive slices add up."""
        base = self.base if trees.indices(len(self))[0] == 0 else 0.0
        return Forest(self.feature[trees], self.threshold[trees], self.value[trees], base)

    @property
    def depth(self) -> int:
        return self.value.shape[1].bit_length() - 1

    def score(self, X: np.ndarray) -> np.ndarray:
        """The base plus every tree's value, as float64, for each row of X (rows, features)."""
        needed = self.feature.max(initial=0) + 1
        if X.ndim != 2 or X.shape[1] < needed:
            raise ValueError(f"The forest reads {needed} features a row, but X has the shape {X.shape}.")
        feature = np.array(self.feature, np.uint32, order="C")
        threshold, value = (np.array(part, np.float32, order="C") for part in (self.threshold, self.value))
        scores = np.full(len(X), self.base, np.float64)
        for first in range(0, len(X), _CHUNK_ROWS):
            rows = slice(first, first + _CHUNK_ROWS)
            _add_trees(np.require(X[rows], np.float32, ["C", "W"]), feature, threshold, value, self.depth, scores[rows])
        return scores

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"feature": self.feature, "threshold": self.threshold, "value": self.value, "base": np.array(self.base)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], n_features: int) -> "Forest":
        """The inverse of `to_arrays`. Raises ValueError for anything that could not be scored safely."""
        for name, kinds in {"feature": "iu", "threshold": "f", "value": "f", "base": "f"}.items():
            if name not in arrays or arrays[name].dtype.kind not in kinds:
                raise ValueError(f"The forest's array {name!r} is missing or holds the wrong kind of number.")
        feature, threshold, value, base = (arrays[name] for name in ("feature", "threshold", "value", "base"))
        if value.ndim != 2 or value.shape[1] not in 2 ** np.arange(1, MAX_DEPTH + 1):
            raise ValueError(f"The forest's leaves have the shape {value.shape}, which no complete trees have.")
        if not feature.shape == threshold.shape == (len(value), value.shape[1] - 1) or base.size != 1:
            raise ValueError("The shapes of the forest's arrays do not fit each other.")
        if ((feature < 0) | (feature >= n_features)).any():
            raise ValueError(f"The forest reads features outside 0 to {n_features - 1}.")
        if np.isnan(threshold).any() or not (np.abs(np.append(value, base)) <= np.finfo(np.float32).max).all():
            raise ValueError("The forest holds values that are not finite numbers.")
        return cls(feature.astype(np.int32), threshold.astype(np.float32), value.astype(np.float32), base.item())


@kernel
def _add_trees(
    X: np.ndarray, feature: np.ndarray, threshold: np.ndarray, value: np.ndarray, depth: int, scores: np.ndarray
) -> None:
    # Unsigned indices spare Numba's test for negative ones, and loops of fixed length stay in registers.
    one, inner_nodes, last_row = np.uint64(1), np.uint64(feature.shape[1]), len(X) - 1
    node, total = np.empty(_BLOCK_ROWS, np.uint64), np.empty(_BLOCK_ROWS)
    block = np.empty((X.shape[1], _BLOCK_ROWS), np.float32)
    flat, width = block.reshape(-1), np.uint64(_BLOCK_ROWS)
    for first in range(0, len(X), _BLOCK_ROWS):
        for lane in range(_BLOCK_ROWS):
            row = X[min(first + lane, last_row)]
            total[lane] = 0.0
            for column in range(len(row)):
                block[column, lane] = row[column]
        for tree in range(len(value)):
            for lane in range(_BLOCK_ROWS):
                node[lane] = one + np.uint64(flat[feature[tree, 0] * width + np.uint64(lane)] > threshold[tree, 0])
            for _ in range(1, depth):
                for lane in range(_BLOCK_ROWS):
                    at = node[lane]
                    right = flat[feature[tree, at] * width + np.uint64(lane)] > threshold[tree, at]
                    node[lane] = at + at + one + np.uint64(right)
            for lane in range(_BLOCK_ROWS):
                total[lane] += value[tree, node[lane] - inner_nodes]
        for lane in range(min(_BLOCK_ROWS, len(X) - first)):
            scores[first + lane] += total[lane]
