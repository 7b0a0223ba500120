"""The first stage: boosted trees over every pixel of every level, which leave a few peaks worth a closer look."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from geoboost.boosting import Forest
from geoboost.compiled import inlined, kernel
from geoboost.features.channels import BLOCK_HEIGHT, BLOCK_WIDTH, REACH_PX, ChannelBlock
from geoboost.features.pyramid import Pyramid
from geoboost.features.raster import Box

DEPTH = 3
"""The kernel asks all questions of a tree, so one more level would double its time."""
_STEPS_PER_UNIT = 256  # scores are 16-bit integers, of which a processor handles twice as many at once as of floats
_REJECTED = -32768
_VECTOR = 128  # pixels in one unrolled step of the widest processors
_RUN = 512  # pixels whose channels fit into the fastest cache together


@dataclass(frozen=True, eq=False)
class Cascade:
    """After `gate_trees[i]` trees, only pixels that score above `gate_scores[i]` go on. The last gate is the end."""

    forest: Forest
    gate_trees: np.ndarray
    gate_scores: np.ndarray

    @cached_property
    def _integers(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The forest and the gates as the kernel takes them. Channels are integers, so rounding down is exact."""
        thresholds = np.floor(self.forest.threshold.clip(-32768, 32767)).astype(np.int16)
        values, scores = (
            np.rint(_STEPS_PER_UNIT * a).clip(-32000, 32000) for a in (self.forest.value, self.gate_scores)
        )
        gates = np.array([self.gate_trees, scores], np.int64)
        return self.forest.feature.astype(np.uint64), thresholds, values.astype(np.int16), gates

    def peaks(self, pyramid: Pyramid, box: Box, diameters_m: np.ndarray) -> np.ndarray:
        """Rows of x, y, diameter and score: the local maxima of each level whose pixel is centred in `box`."""
        block = ChannelBlock()
        found = []
        for diameter_m in diameters_m:
            level = pyramid.level(diameter_m, box)
            scores = self._score_level(level.values, block)
            peaks = np.empty((scores.size // 4 + sum(scores.shape), 5))
            col, row, right, down, score = peaks[: _find_peaks(scores, peaks)].T
            col, row = col + (level.col + REACH_PX + 0.5), row + (level.row + REACH_PX + 0.5)
            x, y = (col + right) * level.pixel_m, (row + down) * level.pixel_m
            rows = np.column_stack([x, y, np.full(len(x), diameter_m), score / _STEPS_PER_UNIT])
            found.append(rows[box.holds(col * level.pixel_m, row * level.pixel_m)])
        return np.concatenate(found)

    def _score_level(self, level: np.ndarray, block: ChannelBlock) -> np.ndarray:
        """The scores of all pixels but a margin of `REACH_PX`."""
        scores = np.full_like(level[REACH_PX:-REACH_PX, REACH_PX:-REACH_PX], _REJECTED, np.int16)
        for row in range(0, scores.shape[0], BLOCK_HEIGHT):
            for col in range(0, scores.shape[1], BLOCK_WIDTH):
                count = block.compute(level, row + REACH_PX, col + REACH_PX)
                _run_gates(block.values, count, *self._integers, scores, row, col, BLOCK_WIDTH)
        return scores


@inlined
def _pick(channel: np.int16, threshold: np.int16, left: np.int16, right: np.int16) -> np.int16:
    return right if channel > threshold else left


@inlined
def _add_tree(
    x: np.ndarray, f: np.ndarray, t: np.ndarray, v: np.ndarray, n: int, score: np.ndarray, start: int, stop: int
) -> None:
    """Unlike `Forest.score`, this asks all seven questions of tree `n` and then selects, 32 pixels at a time."""
    f0, f1, f2, f3, f4, f5, f6 = f[n, 0], f[n, 1], f[n, 2], f[n, 3], f[n, 4], f[n, 5], f[n, 6]
    t0, t1, t2, t3, t4, t5, t6 = t[n, 0], t[n, 1], t[n, 2], t[n, 3], t[n, 4], t[n, 5], t[n, 6]
    v0, v1, v2, v3, v4, v5, v6, v7 = v[n, 0], v[n, 1], v[n, 2], v[n, 3], v[n, 4], v[n, 5], v[n, 6], v[n, 7]
    for pixel in range(start, stop):
        i = np.uint64(pixel)
        low = _pick(x[f1, i], t1, _pick(x[f3, i], t3, v0, v1), _pick(x[f4, i], t4, v2, v3))
        high = _pick(x[f2, i], t2, _pick(x[f5, i], t5, v4, v5), _pick(x[f6, i], t6, v6, v7))
        score[i] += _pick(x[f0, i], t0, low, high)


@kernel
def _run_gates(
    channels: np.ndarray,
    count: int,
    feature: np.ndarray,
    threshold: np.ndarray,
    value: np.ndarray,
    gates: np.ndarray,
    out: np.ndarray,
    top: int,
    left: int,
    width: int,
) -> None:
    """Score one block into `out`. `channels` is used up: after each gate the survivors move to its front."""
    score = np.zeros(count, np.int16)
    pixel = np.empty(count, np.uint16)
    kept = np.empty(count, np.uint16)
    for i in range(count):
        pixel[i] = i
    first = 0
    for gate in range(gates.shape[1]):
        padded = min(-(-count // _VECTOR) * _VECTOR, len(score))  # a few stale pixels cost less than a scalar tail
        for start in range(0, padded, _RUN):
            for tree in range(first, gates[0, gate]):
                _add_tree(channels, feature, threshold, value, tree, score, start, min(start + _RUN, padded))
        first = gates[0, gate]
        passed = np.uint64(0)
        for i in range(count):
            kept[passed] = i
            passed += np.uint64(score[i] > gates[1, gate])
        count = int(np.int64(passed))
        for i in range(count):
            score[i], pixel[i] = score[kept[i]], pixel[kept[i]]
        if gate + 1 < gates.shape[1]:
            for channel in range(len(channels)):
                for i in range(count):
                    channels[channel, i] = channels[channel, kept[i]]
    for i in range(count):
        col = left + pixel[i] % width
        if col < out.shape[1]:
            out[top + pixel[i] // width, col] = score[i]


@inlined
def _vertex(before: int, here: int, after: int) -> float:
    """Where a parabola through three scores peaks. A rejected neighbour counts as two units below the middle."""
    fall_before = min(here - before, 2 * _STEPS_PER_UNIT)
    fall_after = min(here - after, 2 * _STEPS_PER_UNIT)
    return 0.5 * (fall_before - fall_after) / max(fall_before + fall_after, 1)


@kernel
def _find_peaks(scores: np.ndarray, out: np.ndarray) -> int:
    """Fill rows of column, row, offset right, offset down and score. Of equal neighbours the first one wins."""
    found = 0
    for r in range(1, scores.shape[0] - 1):
        for c in range(1, scores.shape[1] - 1):
            here = scores[np.uint64(r), np.uint64(c)]
            if here == _REJECTED:
                continue
            earlier = max(max(scores[r - 1, c - 1], scores[r - 1, c]), max(scores[r - 1, c + 1], scores[r, c - 1]))
            later = max(max(scores[r + 1, c - 1], scores[r + 1, c]), max(scores[r + 1, c + 1], scores[r, c + 1]))
            if here > earlier and here >= later:
                out[found, 0] = c
                out[found, 1] = r
                out[found, 4] = here
                out[found, 2] = _vertex(scores[r, c - 1], here, scores[r, c + 1])
                out[found, 3] = _vertex(scores[r - 1, c], here, scores[r + 1, c])
                found += 1
    return found
