"""The one tree grower: level by level, on histograms of binned features.

Every rule is a weighted least-squares problem. A row has a weight h and, for each output, a pull g (its weight times
its target), and a split maximises the sum of G² / (H + l2) over both sides. With classes as targets that is Gini's
criterion, and with derivatives it is Newton's.

A row's g and h are rounded to 2⁻³⁰ of their totals and share one 64-bit integer. So a histogram costs one addition a
row and feature, sums do not depend on their order, and a parent less one child is exactly the other child. The
rounding touches only the choice of splits: the rules compute leaf values from the true weights.
"""

from dataclasses import dataclass

import numpy as np

from geoboost.boosting.binning import Binned
from geoboost.boosting.settings import Settings
from geoboost.compiled import kernel

_UNITS = 2.0**30
_LOW_HALF = 2**32 - 1
_SHARE_BY_RANK = 1 / 3
_LANES = 4  # features whose histograms are filled in one pass over the rows


@dataclass(frozen=True, eq=False)
class Tree:
    """The splits of one tree in heap order, and the leaf of every row."""

    feature: np.ndarray
    threshold: np.ndarray
    gain: np.ndarray
    leaf: np.ndarray


class Grower:
    """Grows trees on one table, reusing its working memory."""

    def __init__(self, binned: Binned, settings: Settings, outputs: int = 1) -> None:
        self._binned, self._settings = binned, settings
        self._l2 = 0.0 if settings.rule == "discrete" else float(settings.l2)
        self._rng = np.random.default_rng(settings.seed)
        self._usable = np.flatnonzero(binned.edges[:, 0] < np.inf)
        wanted = max(settings.depth, round(settings.feature_share * len(self._usable)))
        self._tree_features = min(wanted, len(self._usable))
        self._split_rows = settings.split_rows if (settings.split_rows or 0) < binned.n_rows else None
        self.uses_chance = bool(self._tree_features < len(self._usable) or self._split_rows or settings.random_cuts)
        self._rows = np.empty(binned.n_rows, np.uint32)
        self._packed = np.empty((outputs, binned.n_rows), np.int64)
        shape = (self._tree_features, 2 ** (settings.depth - 1), outputs, binned.edges.shape[1])
        self._histograms = np.empty(shape, np.int64)

    def grow(self, pull: np.ndarray, weight: np.ndarray, importance: np.ndarray, total_importance: float) -> Tree:
        """Fit `pull` (outputs, rows) / `weight`. Rows are drawn by `importance`, and skipped if it is negligible."""
        settings, features = self._settings, self._usable
        if self._tree_features < len(features):
            features = self._rng.permutation(features)[: self._tree_features]
        sure = total_importance / (self._split_rows or _UNITS)
        phase = int(self._rng.random() * _UNITS) if self._split_rows else -1
        rows = self._rows[: _draw_rows(importance, sure, phase, self._rows)]
        pull_unit, weight_unit = _pack(pull, weight, importance, sure, rows, self._packed)
        feature = np.zeros(2**settings.depth - 1, np.int32)
        threshold, gain = np.full(len(feature), np.inf, np.float32), np.zeros(len(feature))
        leaf = np.zeros(len(weight), np.uint8)
        l2, least = self._l2 / weight_unit, max(0.5, 0.999999 * settings.min_leaf / weight_unit - 0.5 * len(rows))
        dice = self._rng.random((len(feature), len(features) if settings.random_cuts else 0))
        table, splits = (self._binned.codes, self._binned.edges), (feature, threshold, gain)
        _grow(table, features, dice, rows, self._packed, self._histograms, (l2, least), splits, leaf)
        return Tree(feature, threshold, gain * (pull_unit / weight_unit * pull_unit), leaf)


@kernel
def _draw_rows(importance: np.ndarray, sure: float, phase: int, rows: np.ndarray) -> int:
    """Systematic sampling: rows of importance `sure` or more are all kept, lighter ones in proportion."""
    count, scale = np.uint64(0), _UNITS / max(sure, 1e-290)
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
    per_pull, per_weight = _UNITS / total_pull, _UNITS * len(pull) / total_weight
    for output in range(len(pull)):
        for i in range(len(rows)):
            high = np.int64(np.rint(pull[output, rows[i]] * stands_for[i] * per_pull))
            packed[output, i] = (high << 32) + np.int64(np.rint(weight[rows[i]] * stands_for[i] * per_weight))
    return 1 / per_pull, 1 / per_weight


@kernel
def _grow(
    table: tuple[np.ndarray, np.ndarray],
    features: np.ndarray,
    dice: np.ndarray,
    rows: np.ndarray,
    packed: np.ndarray,
    histograms: np.ndarray,
    limits: tuple[float, float],
    splits: tuple[np.ndarray, np.ndarray, np.ndarray],
    leaf: np.ndarray,
) -> None:
    """`histograms[feature, node, output, bin]` holds sums up to and including the bin, for the current level."""
    (codes, edges), (l2, least_weight), (feature, threshold, gain) = table, limits, splits
    _, most_nodes, outputs, bins = histograms.shape
    counted = np.zeros(most_nodes, np.uint8)
    chosen, gains = np.empty(len(rows), np.uint32), np.empty(bins)
    chosen_rows, offsets = np.empty(len(rows), np.uint32), np.empty(len(rows), np.uint32)
    sums, offered = np.empty(len(rows), np.int64), np.empty(dice.shape[1], np.int64)
    nodes = 1
    while nodes <= most_nodes:
        size = _choose_smaller_children(leaf, rows, nodes, counted, chosen)
        for i in range(size):
            chosen_rows[i] = rows[chosen[i]]
            offsets[i] = (leaf[chosen_rows[i]] >> 1) * bins
        for output in range(outputs):
            for i in range(size):
                sums[i] = packed[output, chosen[i]]
            _fill(codes, features, chosen_rows[:size], offsets, sums, counted[:nodes], histograms, output)
        for node in range(nodes - 1, -1, -1):  # downwards, so that children never take a waiting node's number
            at = nodes - 1 + node
            for slot in range(len(offered)):
                offered[slot] = _random_cut(histograms[slot, node, 0], edges[features[slot]], dice[at, slot])
            slot, cut, gain[at] = _best_split(histograms, node, offered, l2, least_weight, gains)
            if slot >= 0:
                feature[at], threshold[at] = features[slot], edges[features[slot], cut]
            _route(codes[feature[at]], np.uint8(cut), np.uint8(node), leaf)
        nodes *= 2


@kernel
def _choose_smaller_children(
    leaf: np.ndarray, rows: np.ndarray, nodes: int, counted: np.ndarray, chosen: np.ndarray
) -> int:
    """Mark the smaller of each two siblings in `counted`, and list the positions in `rows` that fall there."""
    node_of = np.empty(len(rows), np.uint8)
    for i in range(len(rows)):
        node_of[i] = leaf[rows[i]]
    counted[0] = 1
    for pair in range(nodes // 2):
        left, right, excess = np.uint8(2 * pair), np.uint8(2 * pair + 1), np.int32(0)
        for i in range(len(rows)):
            excess = np.int32(excess + (node_of[i] == left) - (node_of[i] == right))
        counted[left], counted[right] = excess <= 0, excess > 0
    size = np.uint64(0)
    for i in range(len(rows)):
        chosen[size] = i
        size += counted[node_of[i]]
    return int(size)


@kernel
def _fill(
    codes: np.ndarray,
    features: np.ndarray,
    rows: np.ndarray,
    offsets: np.ndarray,
    sums: np.ndarray,
    counted: np.ndarray,
    histograms: np.ndarray,
    output: int,
) -> None:
    """Replace the parents' histograms by their children's: the counted one from its rows, the other by subtraction."""
    bins, parents, last = histograms.shape[3], (len(counted) + 1) // 2, len(features) - 1
    fresh = np.zeros((_LANES, parents * bins), np.int64)
    a, b, c, d = fresh[0], fresh[1], fresh[2], fresh[3]
    for first in range(0, len(features), _LANES):
        codes_a, codes_b = codes[features[first]], codes[features[min(first + 1, last)]]
        codes_c, codes_d = codes[features[min(first + 2, last)]], codes[features[min(first + 3, last)]]
        for i in range(len(rows)):
            row, offset, amount = rows[i], offsets[i], sums[i]
            a[offset + codes_a[row]] += amount
            b[offset + codes_b[row]] += amount
            c[offset + codes_c[row]] += amount
            d[offset + codes_d[row]] += amount
        for slot in range(first, min(first + _LANES, len(features))):
            for parent in range(parents - 1, -1, -1):
                small = 2 * parent + 1 - counted[2 * parent]
                large = small ^ 1 if len(counted) > 1 else small
                counts, whole = fresh[slot - first, parent * bins :], histograms[slot, parent, output]
                small_sums, large_sums = histograms[slot, small, output], histograms[slot, large, output]
                running = 0
                for code in range(bins):
                    running += counts[code]
                    counts[code] = 0
                    large_sums[code] = whole[code] - running
                    small_sums[code] = running


@kernel
def _best_split(
    histograms: np.ndarray, node: int, offered: np.ndarray, l2: float, least_weight: float, gains: np.ndarray
) -> tuple[int, int, float]:
    """The feature's slot, the last bin on the left and the gain; the slot is -1 if no split is allowed."""
    slots, _, outputs, bins = histograms.shape
    if slots == 0:
        return -1, 255, 0.0
    unsplit = 0.0
    for output in range(outputs):
        total = histograms[0, node, output, bins - 1]
        unsplit += float(total >> 32) ** 2 / ((total & _LOW_HALF) + l2)
    # A split that gains nothing is allowed, since the next level may gain (as in XOR).
    best_slot, best_cut, best = -1, 255, unsplit * (1 - 1e-12) - 1e-12
    for slot in range(slots):
        first, size = (offered[slot], 1) if len(offered) else (0, bins)
        better = False
        for output in range(outputs):
            sums, total = histograms[slot, node, output, first:], histograms[slot, node, output, bins - 1]
            for cut in range(size):
                left, right = sums[cut], total - sums[cut]
                left_pull, left_weight = float(np.int32(left >> 32)), float(np.int32(left))
                right_pull, right_weight = float(np.int32(right >> 32)), float(np.int32(right))
                gain = left_pull * left_pull * (right_weight + l2) + right_pull * right_pull * (left_weight + l2)
                gain = gain / ((left_weight + l2) * (right_weight + l2)) + (gains[cut] if output else 0.0)
                gains[cut] = gain if min(left_weight, right_weight) >= least_weight else -1.0
                better |= gains[cut] > best
        if better:
            for cut in range(size):
                if gains[cut] > best:
                    best_slot, best_cut, best = slot, first + cut, gains[cut]
    if best_slot < 0:
        return -1, 255, 0.0
    sums, last_cut = histograms[best_slot, node, 0], best_cut
    while sums[last_cut + 1] == sums[best_cut]:  # cut in the middle of a stretch of empty bins
        last_cut += 1
    return best_slot, (best_cut + last_cut) // 2, max(0.0, best - unsplit)


@kernel
def _random_cut(sums: np.ndarray, edges: np.ndarray, chance: float) -> int:
    """A cut within the node's range: evenly by value, which explores tails, or by rank, which outliers cannot spoil."""
    first, last = 0, len(sums) - 1
    for code in range(len(sums)):
        first += sums[code] == 0
        last -= sums[code] == sums[len(sums) - 1]
    if first >= last:
        return min(first, len(sums) - 1)
    span = edges[last] - edges[first]
    if chance < _SHARE_BY_RANK or not np.isfinite(span):
        return first + int(chance / _SHARE_BY_RANK % 1 * (last + 1 - first))
    wanted, cut = edges[first] + span * (1 - chance) / (1 - _SHARE_BY_RANK), first
    while cut < last and edges[cut] + edges[cut + 1] < 2 * wanted:
        cut += 1
    return cut


@kernel
def _route(codes: np.ndarray, cut: np.uint8, node: np.uint8, leaf: np.ndarray) -> None:
    """Send one node's rows to its children. A pass over all rows in vector registers beats a list of its own."""
    for row in range(len(leaf)):
        child = np.uint8(2 * node + (codes[row] > cut))
        leaf[row] = child if leaf[row] == node else leaf[row]
