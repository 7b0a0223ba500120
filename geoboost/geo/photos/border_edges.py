"""Straight edges near one side of a photo, and what lies outside them.

The side is always the top of the array. Grey runs from 0 to 1 over the range of the ground.
"""

from dataclasses import dataclass

import cv2
import numpy as np

DEPTH_SHARE = 0.2
"""How far into the photo a border may reach."""

_CORNER_SHARE = 0.12  # left out, as cameras mask their corners
_STEEPEST = 0.07
_SEGMENTS = 20
_LEAST_STEP = 0.03
_LEAST_SUPPORT = 0.6


@dataclass(frozen=True)
class Edge:
    depths: np.ndarray
    """For each column, the first row on the inner side."""
    support: float
    """The share of its length along which brightness steps the same way."""
    step: float
    """Brightness inside less brightness outside."""
    tone: float
    """Brightness just outside."""
    unevenness: float
    """How much that varies along the edge."""
    roughness: float
    """The median step along it, just outside."""
    band: np.ndarray
    """Grey of all that lies outside, apart from blank cells."""
    band_roughness: float
    """The lower quartile of the steps along the band, which lettering hardly changes."""

    @property
    def depth(self) -> int:
        return int(self.depths[len(self.depths) // 2])


def quantile(values: np.ndarray, share: float = 0.5) -> float:
    """Several times quicker than NumPy's on short arrays."""
    return float(np.sort(values, axis=None)[int(share * values.size)]) if values.size else 0.0


def find_edges(grey: np.ndarray, blank: np.ndarray) -> list[Edge]:
    """Edges with a darker outside, and with an outside brighter than the ground; outermost first."""
    height, width = grey.shape
    segment = int(width * (1 - 2 * _CORNER_SHARE)) // _SEGMENTS
    left = (width - segment * _SEGMENTS) // 2
    strip = np.s_[: int(DEPTH_SHARE * min(height, width)) + 3, left : left + segment * _SEGMENTS]
    grey = np.ascontiguousarray(grey[strip])
    blank = np.ascontiguousarray(blank[strip])
    steps = grey[2:] - grey[:-2]
    edges = []
    for sign, votes in ((1, steps > _LEAST_STEP), (-1, (steps < -_LEAST_STEP) & (grey[:-2] > 1))):
        for middle, slope, support in _lines(votes, segment):
            rows = np.rint(middle + slope * (np.arange(width) - width / 2)).astype(int) + 1
            edges.append(_measured(grey, blank, rows, strip[1], sign, support))
    return sorted(edges, key=lambda edge: edge.depth)


def _lines(votes: np.ndarray, segment: int) -> list[tuple[int, float, float]]:
    """A Hough transform for nearly level lines: the row in the middle, the slope, and the share of votes."""
    shares = cv2.resize(votes.astype(np.float32), (_SEGMENTS, len(votes)), interpolation=cv2.INTER_AREA)
    if shares.max(axis=0).mean() < _LEAST_SUPPORT:
        return []
    reach = min(int(_STEEPEST * votes.shape[1] / 2), len(votes))
    slopes = np.arange(-reach, reach + 0.25, 0.5) / (votes.shape[1] / 2)
    shifts = np.rint(slopes[:, None] * (np.arange(_SEGMENTS) + 0.5 - _SEGMENTS / 2) * segment).astype(int)
    padded = np.zeros((_SEGMENTS, len(votes) + 2 * reach), np.float32)
    padded[:, reach : reach + len(votes)] = shares.T
    shifted = np.lib.stride_tricks.sliding_window_view(padded, len(votes), axis=1)
    support = shifted[np.arange(_SEGMENTS), shifts + reach].sum(axis=1) / _SEGMENTS
    best = support.max(axis=0)
    lines: list[tuple[int, float, float]] = []
    while best.max() >= _LEAST_SUPPORT and len(lines) < 6:
        row = int(best.argmax())
        lines.append((row, slopes[int(quantile(np.flatnonzero(support[:, row] == best[row])))], float(best[row])))
        best[max(row - 2, 0) : row + 3] = 0
    return lines


def _measured(grey: np.ndarray, blank: np.ndarray, depths: np.ndarray, part: slice, sign: int, support: float) -> Edge:
    rows = depths[part]
    cols = np.arange(grey.shape[1])
    across = sign * grey[(rows + np.arange(-3, 3)[:, None]).clip(0, len(grey) - 1), cols]
    outside = across[:4].min(axis=0)  # the least of a few rows, since the edge passes through cells
    tone = quantile(outside)
    deepest = max(rows.max(), 1)
    in_band = (np.arange(deepest)[:, None] < np.maximum(rows - 1, 1))[: len(grey)] & ~blank[:deepest]
    band_roughness = quantile(np.abs(np.diff(grey[:deepest], axis=1))[in_band[:, 1:]], 0.25)
    step = sign * quantile(across[-1] - outside)
    unevenness = quantile(np.abs(outside - tone))
    roughness = quantile(np.abs(np.diff(across[0])))
    return Edge(depths + 1, support, step, sign * tone, unevenness, roughness, grey[:deepest][in_band], band_roughness)
