"""The kernels of one level of a tree: list the rows to count, fill the histograms, find the splits, move the rows.

A row's pull and weight share one 64-bit integer, the pull in the high half. So a histogram costs one addition a row
and feature, sums do not depend on their order, and a parent less one child is exactly the other child.
`histograms[slot, node, output, bin]` holds the sums up to and including the bin, for the tree's feature in that slot.
"""

import numpy as np

from geoboost.compiled import kernel

_LOW_HALF = 2**32 - 1
_SHARE_BY_RANK = 1 / 3  # of random cuts; the others are drawn by value, which an outlier would leave in empty space
_LANES = 4  # features whose histograms are filled in one pass over the rows
_ALL_LEFT = 255  # no code is higher, so this cut splits nothing

type Arrays = tuple[np.ndarray, ...]


@kernel
def list_smaller_children(leaf: np.ndarray, rows: np.ndarray, packed: np.ndarray, bins: int, listing: Arrays) -> int:
    """Fill `listing` with the rows of the smaller of each two siblings, and return their number.

    It holds a flag for each node that is counted, then for each row its index, its parent's first bin and its sums.
    """
    counted, listed, offsets, sums = listing
    node_of = np.empty(len(rows), np.uint8)
    for i in range(len(rows)):
        node_of[i] = leaf[rows[i]]
    counted[0] = 1
    for pair in range(len(counted) // 2):
        left = np.uint8(2 * pair)
        right = np.uint8(2 * pair + 1)
        excess = np.int32(0)
        for i in range(len(rows)):
            excess = np.int32(excess + (node_of[i] == left) - (node_of[i] == right))
        counted[left] = excess <= 0
        counted[right] = excess > 0
    size = np.uint64(0)
    for i in range(len(rows)):
        listed[size] = i
        size += counted[node_of[i]]
    for output in range(len(packed)):
        for i in range(size):
            sums[output, i] = packed[output, listed[i]]
    for i in range(size):
        offsets[i] = (node_of[listed[i]] >> 1) * bins
        listed[i] = rows[listed[i]]
    return int(size)


@kernel
def search_features(table: Arrays, share: Arrays, listing: Arrays, size: int, l2: float, least_weight: float) -> None:
    """Find each node's best split among one thread's `share` of the features.

    That is their numbers, chances (slots, tree nodes) for random cuts if any, their histograms, and room for the
    answer: for each node the feature, the cut, the score with the split and the score without.
    """
    codes, edges = table
    features, dice, histograms, found = share
    counted, listed, offsets, sums = listing
    for output in range(len(sums)):
        _fill(codes, features, listed[:size], offsets, sums[output], counted, histograms, output)
    offered = np.empty(len(features) if dice.size else 0, np.int64)
    scores = np.empty(histograms.shape[3])
    for node in range(len(counted)):
        for slot in range(len(offered)):
            chance = dice[slot, len(counted) - 1 + node]
            offered[slot] = _random_cut(histograms[slot, node, 0], edges[features[slot]], chance)
        slot, cut, found[node, 2], found[node, 3] = _best_split(histograms, node, offered, l2, least_weight, scores)
        found[node, 0] = features[slot]
        found[node, 1] = cut


@kernel
def apply_splits(table: Arrays, found: np.ndarray, nodes: int, splits: Arrays, leaf: np.ndarray) -> None:
    """Record the best of what the threads `found` for each node, and send all rows on to the next level."""
    codes, edges = table
    feature, threshold, gain = splits
    for node in range(nodes - 1, -1, -1):  # downwards, so that children never take a waiting node's number
        best = found[0, node]
        at = nodes - 1 + node
        for thread in range(1, len(found)):
            if found[thread, node, 2] > best[2]:
                best = found[thread, node]
        cut = np.uint8(best[1])
        parent = np.uint8(node)
        if cut != _ALL_LEFT:
            feature[at] = best[0]
            threshold[at] = edges[int(best[0]), cut]
            gain[at] = max(0.0, best[2] - best[3])
        # A pass over all rows in vector registers beats keeping a list for each node.
        column = codes[feature[at]]
        for row in range(len(leaf)):
            child = np.uint8(2 * parent + (column[row] > cut))
            leaf[row] = child if leaf[row] == parent else leaf[row]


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
    bins = histograms.shape[3]
    parents = (len(counted) + 1) // 2
    last = len(features) - 1
    fresh = np.zeros((_LANES, parents * bins), np.int64)
    a, b, c, d = fresh[0], fresh[1], fresh[2], fresh[3]
    for first in range(0, len(features), _LANES):
        codes_a = codes[features[first]]
        codes_b = codes[features[min(first + 1, last)]]
        codes_c = codes[features[min(first + 2, last)]]
        codes_d = codes[features[min(first + 3, last)]]
        for i in range(len(rows)):
            row = rows[i]
            offset = offsets[i]
            amount = sums[i]
            # All codes are loaded before the first store, which is a fifth faster than taking turns.
            bin_a = offset + codes_a[row]
            bin_b = offset + codes_b[row]
            bin_c = offset + codes_c[row]
            bin_d = offset + codes_d[row]
            a[bin_a] += amount
            b[bin_b] += amount
            c[bin_c] += amount
            d[bin_d] += amount
        for slot in range(first, min(first + _LANES, len(features))):
            for parent in range(parents - 1, -1, -1):
                small = 2 * parent + 1 - counted[2 * parent]
                large = small ^ 1 if len(counted) > 1 else small
                counts = fresh[slot - first, parent * bins :]
                whole = histograms[slot, parent, output]
                small_sums = histograms[slot, small, output]
                large_sums = histograms[slot, large, output]
                running = 0
                for code in range(bins):
                    running += counts[code]
                    counts[code] = 0
                    large_sums[code] = whole[code] - running
                    small_sums[code] = running


@kernel
def _best_split(
    histograms: np.ndarray, node: int, offered: np.ndarray, l2: float, least_weight: float, scores: np.ndarray
) -> tuple[int, int, float, float]:
    """The feature's slot, the last bin on the left, and the sum of G² / (H + l2) with and without the split."""
    slots, _, outputs, bins = histograms.shape
    unsplit = 0.0
    for output in range(outputs):
        total = histograms[0, node, output, bins - 1]
        unsplit += float(total >> 32) ** 2 / ((total & _LOW_HALF) + l2)
    # A split that gains nothing is allowed, since the next level may gain (as in XOR).
    best_slot = 0
    best_cut = _ALL_LEFT
    best = unsplit * (1 - 1e-12) - 1e-12
    for slot in range(slots):
        first, size = (offered[slot], 1) if len(offered) else (0, bins)
        better = False
        for output in range(outputs):
            sums = histograms[slot, node, output, first:]
            total = histograms[slot, node, output, bins - 1]
            for cut in range(size):
                left = sums[cut]
                right = total - sums[cut]
                left_pull = float(np.int32(left >> 32))
                left_weight = float(np.int32(left))
                right_pull = float(np.int32(right >> 32))
                right_weight = float(np.int32(right))
                score = left_pull * left_pull * (right_weight + l2) + right_pull * right_pull * (left_weight + l2)
                score = score / ((left_weight + l2) * (right_weight + l2)) + (scores[cut] if output else 0.0)
                scores[cut] = score if min(left_weight, right_weight) >= least_weight else -1.0
                better |= scores[cut] > best
        if better:
            for cut in range(size):
                if scores[cut] > best:
                    best_slot = slot
                    best_cut = first + cut
                    best = scores[cut]
    if best_cut == _ALL_LEFT:
        return 0, _ALL_LEFT, best, unsplit
    sums = histograms[best_slot, node, 0]
    last_cut = best_cut
    while sums[last_cut + 1] == sums[best_cut]:  # cut in the middle of a stretch of empty bins
        last_cut += 1
    return best_slot, (best_cut + last_cut) // 2, best, unsplit


@kernel
def _random_cut(sums: np.ndarray, edges: np.ndarray, chance: float) -> int:
    """A cut within the node's range: evenly by value, which explores tails, or by rank, which outliers cannot spoil."""
    first = 0
    last = len(sums) - 1
    for code in range(len(sums)):
        first += sums[code] == 0
        last -= sums[code] == sums[len(sums) - 1]
    if first >= last:
        return min(first, len(sums) - 1)
    span = edges[last] - edges[first]
    if chance < _SHARE_BY_RANK or not np.isfinite(span):
        return first + int(chance / _SHARE_BY_RANK % 1 * (last + 1 - first))
    wanted = edges[first] + span * (1 - chance) / (1 - _SHARE_BY_RANK)
    cut = first
    while cut < last and edges[cut] + edges[cut + 1] < 2 * wanted:
        cut += 1
    return cut
