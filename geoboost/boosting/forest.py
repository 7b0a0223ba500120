"""A sum of trees as plain arrays, and the one predictor that every learner uses."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from geoboost.boosting.settings import MAX_DEPTH
from geoboost.compiled import kernel

_CHUNK_ROWS = 4096  # converted to float32 at a time
_BLOCK_ROWS = 256  # sent down a tree together
_VECTOR_ROWS = 64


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

    def __getitem__(self, trees: slice) -> Forest:
        """Some of the trees. The base goes with the first tree, so the scores of consecutive slices add up."""
        base = self.base if trees.indices(len(self))[0] == 0 else 0.0
        return Forest(self.feature[trees], self.threshold[trees], self.value[trees], base)

    @property
    def depth(self) -> int:
        return self.value.shape[1].bit_length() - 1

    def score(self, X: np.ndarray) -> np.ndarray:
        """The base plus every tree's value, as float64, for each row of X (rows, features)."""
        is_read = np.bincount(self.feature.ravel().astype(np.intp)) > 0
        if X.ndim != 2 or X.shape[1] < len(is_read):
            raise ValueError(f"The forest reads {len(is_read)} features a row, but X has the shape {X.shape}.")
        columns = np.flatnonzero(is_read).astype(np.uint32)
        slot = (is_read.cumsum() - 1)[self.feature]
        threshold, value = (np.require(part, np.float32, ["C", "W"]) for part in (self.threshold, self.value))
        scores = np.full(len(X), self.base, np.float64)
        for first in range(0, len(X), _CHUNK_ROWS):
            rows = slice(first, first + _CHUNK_ROWS)
            _add_trees(np.require(X[rows], np.float32, ["C", "W"]), columns, slot, threshold, value, scores[rows])
        return scores

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"feature": self.feature, "threshold": self.threshold, "value": self.value, "base": np.array(self.base)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], n_features: int) -> Forest:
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
    X: np.ndarray, columns: np.ndarray, slot: np.ndarray, threshold: np.ndarray, value: np.ndarray, scores: np.ndarray
) -> None:
    """Every node is put to every row of a block. In vector registers that beats following each row's own path."""
    inner_nodes = np.uint32(slot.shape[1])
    block = np.zeros((len(columns), _BLOCK_ROWS + 16), np.float32)  # padded, or its rows would share cache sets
    node = np.empty(_BLOCK_ROWS, np.uint32)
    for first in range(0, len(X), _BLOCK_ROWS):
        size = min(_BLOCK_ROWS, len(X) - first)
        out = scores[first:]
        whole_vectors = (size + _VECTOR_ROWS - 1) // _VECTOR_ROWS * _VECTOR_ROWS
        for row in range(size):
            values = X[first + row]
            for column in range(len(columns)):
                block[column, row] = values[columns[column]]
        for tree in range(len(value)):
            root = block[slot[tree, 0]]
            cut = threshold[tree, 0]
            for row in range(whole_vectors):
                node[row] = 1 + (root[row] > cut)
            for at in range(1, inner_nodes, 2):  # two siblings a pass
                left = np.uint32(at)
                left_values = block[slot[tree, at]]
                left_cut = threshold[tree, at]
                right = np.uint32(at + 1)
                right_values = block[slot[tree, at + 1]]
                right_cut = threshold[tree, at + 1]
                for row in range(whole_vectors):
                    below_left = np.uint32(2 * left + 1 + (left_values[row] > left_cut))
                    below_right = np.uint32(2 * right + 1 + (right_values[row] > right_cut))
                    node[row] = below_left if node[row] == left else below_right if node[row] == right else node[row]
            leaves = value[tree]
            for row in range(size):
                out[row] += leaves[np.uint32(node[row] - inner_nodes)]
