"""The one tree grower: level by level, on histograms of binned features.

Every rule is a weighted least-squares problem. A row has a weight h and, for each output, a pull g (its weight times
its target), and a split maximises the sum of G² / (H + l2) over both sides. With classes as targets that is Gini's
criterion, and with derivatives it is Newton's.

Pulls and weights are rounded to 2⁻³⁰ of their totals. That touches only the choice of splits: the rules compute leaf
values from the true weights.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from geoboost.boosting.binning import Binned
from geoboost.boosting.settings import Settings
from geoboost.boosting.splits import Arrays, apply_splits, list_smaller_children, search_features
from geoboost.compiled import kernel

_UNITS = 2.0**30  # sums are whole numbers, and two of them share 64 bits
_CELLS_A_THREAD = 400_000  # with fewer rows × features, waking a thread costs more than it saves


@dataclass(frozen=True, eq=False)
class Tree:
    """The splits of one tree in heap order, and the leaf of every row."""

    feature: np.ndarray
    threshold: np.ndarray
    gain: np.ndarray
    leaf: np.ndarray


class Grower:
    """Grows trees on one table, reusing its working memory. The number of `threads` never changes a tree."""

    def __init__(self, binned: Binned, settings: Settings, outputs: int, threads: int) -> None:
        self._table = (binned.codes, binned.edges)
        self._settings = settings
        n_rows = binned.n_rows
        self._l2 = 0.0 if settings.rule == "discrete" else float(settings.l2)
        self._rng = np.random.default_rng(settings.seed)
        varies = binned.edges[:, 0] < np.inf
        self._usable = np.flatnonzero(varies) if varies.any() else np.arange(1)
        self._slots = min(len(self._usable), max(settings.depth, round(settings.feature_share * len(self._usable))))
        self._split_rows = settings.split_rows if (settings.split_rows or 0) < n_rows else None
        self.uses_chance = bool(self._slots < len(self._usable) or self._split_rows or settings.random_cuts)

        self._rows = np.empty(n_rows, np.uint32)
        self._packed = np.empty((outputs, n_rows), np.int64)
        listed = (np.empty_like(self._rows), np.empty_like(self._rows), np.empty_like(self._packed))
        self._listings = [(np.empty(2**level, np.uint8), *listed) for level in range(settings.depth)]
        widest = 2 ** (settings.depth - 1)
        self._histograms = np.empty((self._slots, widest, outputs, binned.edges.shape[1]), np.int64)

        threads = max(1, min(threads, self._slots, (self._split_rows or n_rows) * self._slots // _CELLS_A_THREAD))
        self._parts = [slice(*ends) for ends in pairwise(self._slots * part // threads for part in range(threads + 1))]
        self._found = np.empty((threads, widest, 4))
        self._pool = ThreadPoolExecutor(threads)  # kept, since a level takes hardly longer than starting a thread

    def grow(self, pull: np.ndarray, weight: np.ndarray, importance: np.ndarray, total_importance: float) -> Tree:
        """Fit `pull` (outputs, rows) / `weight`. Rows are drawn by `importance`, and skipped if it is negligible."""
        sure = total_importance / (self._split_rows or _UNITS)
        phase = int(self._rng.random() * _UNITS) if self._split_rows else -1
        rows = self._rows[: _draw_rows(importance, sure, phase, self._rows)]
        pull_unit, weight_unit = _pack(pull, weight, importance, sure, rows, self._packed)
        # A leaf of exactly the least weight must pass however its rows were rounded.
        least = max(0.5, self._settings.min_leaf / weight_unit - 0.5 * len(rows))
        inner_nodes = 2**self._settings.depth - 1
        l2 = self._l2 / weight_unit
        splits = (np.zeros(inner_nodes, np.int32), np.full(inner_nodes, np.inf, np.float32), np.zeros(inner_nodes))
        leaf = np.zeros(len(weight), np.uint8)
        (own, *others) = self._deal_features(inner_nodes)
        for listing in self._listings:
            size = list_smaller_children(leaf, rows, self._packed, self._histograms.shape[3], listing)
            waiting = [self._pool.submit(search_features, self._table, s, listing, size, l2, least) for s in others]
            search_features(self._table, own, listing, size, l2, least)
            for search in waiting:
                search.result()
            apply_splits(self._table, self._found, len(listing[0]), splits, leaf)
        return Tree(splits[0], splits[1], splits[2] * (pull_unit / weight_unit * pull_unit), leaf)

    def _deal_features(self, inner_nodes: int) -> list[Arrays]:
        features = self._usable
        if self._slots < len(features):
            features = self._rng.permutation(features)
        dice = self._rng.random((self._slots, inner_nodes if self._settings.random_cuts else 0))
        return [(features[p], dice[p], self._histograms[p], self._found[i]) for i, p in enumerate(self._parts)]


@kernel
def _draw_rows(importance: np.ndarray, sure: float, phase: int, rows: np.ndarray) -> int:
    """Systematic sampling: rows of importance `sure` or more are all kept, lighter ones in proportion."""
    count = np.uint64(0)
    scale = _UNITS / max(sure, 1e-290)
    if phase < 0:
        for row in range(len(importance)):
            rows[count] = row
            count += np.uint64(importance[row] > sure)
        return int(count)
    for row in range(len(importance)):
        reached = phase + int(min(importance[row] * scale, _UNITS))
        rows[count] = row
        count += np.uint64((reached >> 30) - (phase >> 30))
        phase = reached
    return int(count)


@kernel
def _pack(
    pull: np.ndarray, weight: np.ndarray, importance: np.ndarray, sure: float, rows: np.ndarray, packed: np.ndarray
) -> tuple[float, float]:
    """Round the drawn rows' pulls and weights into `packed`, and return what one unit of each is worth."""
    stands_for = np.empty(len(rows))
    for i in range(len(rows)):
        stands_for[i] = max(1.0, sure / importance[rows[i]])
    total_pull = total_weight = 1e-290
    for output in range(len(pull)):
        for i in range(len(rows)):
            total_pull += abs(pull[output, rows[i]]) * stands_for[i]
            total_weight += weight[rows[i]] * stands_for[i]
    per_pull = _UNITS / total_pull
    per_weight = _UNITS * len(pull) / total_weight
    for output in range(len(pull)):
        for i in range(len(rows)):
            high = np.int64(np.rint(pull[output, rows[i]] * stands_for[i] * per_pull))
            packed[output, i] = (high << 32) + np.int64(np.rint(weight[rows[i]] * stands_for[i] * per_weight))
    return 1 / per_pull, 1 / per_weight
