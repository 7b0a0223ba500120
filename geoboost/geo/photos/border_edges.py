"""Straight edges near one side of a photo, and what lies outside them.

The side is always the top of the array. Grey runs from 0 to 1 over the range of the ground.
"""

from dataclasses import dataclass

import cv2
import numpy as np
lazy from skimage.transform import hough_line

DEPTH_SHARE = 0.2
"""How far into the photo a border may reach."""

_CORNER_SHARE = 0.12  # left out, as cameras mask their corners
_STEEPEST = 0.07  # 4°, for a film that lay askew on the scanner; more would admit more roads
_SEGMENTS = 20  # of the side, for a quick check that spares most photos the Hough transform
_LEAST_STEP = 0.03  # of the range of grey: low, for fogged film, since the support rules out grain
_LEAST_SUPPORT = 0.6  # lettering and dark ground hide parts of a true edge; `border` then asks for more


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
        for middle, slope, support in _lines(votes):
            rows = np.rint(middle + slope * (np.arange(width) - width / 2)).astype(int) + 1
            edges.append(_measured(grey, blank, rows, strip[1], sign, support))
    return sorted(edges, key=lambda edge: edge.depth)


def _lines(votes: np.ndarray) -> list[tuple[int, float, float]]:
    """Nearly level lines: the row in the middle, the slope, and the share of the columns that vote for it."""
    height, width = votes.shape
    shares = cv2.resize(votes.astype(np.float32), (_SEGMENTS, height), interpolation=cv2.INTER_AREA)
    if shares.max(axis=0).mean() < _LEAST_SUPPORT:
        return []
    reach = min(int(_STEEPEST * width / 2), height)
    slopes = np.arange(-reach, reach + 1) / ((width - 1) / 2)  # whole rows at the ends, so that rounding is even
    angles = np.pi / 2 + np.arctan(slopes)
    counts, _, distances = hough_line(votes, angles)
    # The transform measures from the corner. Here each line is known by its row in the middle.
    distance = np.cos(angles)[:, None] * (width - 1) / 2 + np.sin(angles)[:, None] * np.arange(height)
    support = np.take_along_axis(counts.T, np.rint(distance - distances[0]).astype(int), axis=1) / width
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
