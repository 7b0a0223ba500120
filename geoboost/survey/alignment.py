"""Ties between all overlapping photos, in two rounds.

Pairs with a clear pattern of craters come first and fix each photo's correction. The other pairs are then tried
again: with that correction where other photos join them, and on what little evidence there is where none do.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from threading import Lock

import numpy as np
import shapely

from geoboost.detection.searched import DIAMETER, X, Y
from geoboost.progress import Progress
from geoboost.survey.adjustment import Adjustment, adjust
from geoboost.survey.detections import Detections
from geoboost.survey.ties import REACH_M, find_ties
from geoboost.threads import ordered_map

_SPREAD_M = 30.0  # how far two photos usually lie apart, along each axis
_ADJUSTED_SPREAD_M = 6.0
_CONTROL_TIES = 24  # of each pair, for the adjustment
_PAIRS_A_TASK = 32
_GEOS_LOCK = Lock()  # a polygon builds its index on first use, which two threads must not do at once


@dataclass(frozen=True)
class Link:
    """Two overlapping photos. `ties` are pairs of rows of the survey's detections."""

    first: int
    second: int
    ties: np.ndarray
    certainty: np.ndarray
    aligned: bool

    def control_ties(self) -> np.ndarray:
        sure = self.ties[self.certainty > 0]
        return sure[:: 1 + len(sure) // _CONTROL_TIES]


def align(detections: Detections, jobs: int | None, progress: Progress) -> tuple[list[Link], Adjustment]:
    """A link for each pair of photos that may share ground, and the correction of each photo."""
    # Photos that seem only to touch can show the same ground, since each lies a little off.
    coverages = detections.coverages
    pairs = shapely.STRtree(coverages).query(coverages, "dwithin", 2 * _SPREAD_M).T
    pairs = sorted((first, second) for first, second in pairs.tolist() if first < second)
    reach = shapely.bounds(coverages) + REACH_M * np.array([-1, -1, 1, 1])

    def link(pair: tuple[int, int], adjustment: Adjustment | None = None) -> Link:
        ours = detections.within(pair[0], reach[pair[1]])
        theirs = detections.within(pair[1], reach[pair[0]])
        return _link(detections, pair, ours, theirs, adjustment)

    clear = [found for found in _each(link, pairs, "Aligning", jobs, progress) if found.aligned]
    adjustment = adjust(detections, np.vstack([np.empty((0, 2), int), *(found.control_ties() for found in clear)]))
    rest = sorted(set(pairs) - {(found.first, found.second) for found in clear})
    faint = _each(lambda pair: link(pair, adjustment), rest, "Aligning sparse overlaps", jobs, progress)
    return sorted(clear + faint, key=lambda found: (found.first, found.second)), adjustment


def _each(
    link: Callable[[tuple[int, int]], Link],
    pairs: Sequence[tuple[int, int]],
    stage: str,
    jobs: int | None,
    progress: Progress,
) -> list[Link]:
    links: list[Link] = []
    tasks = (pairs[start : start + _PAIRS_A_TASK] for start in range(0, len(pairs), _PAIRS_A_TASK))
    for done in ordered_map(lambda task: [link(pair) for pair in task], tasks, jobs):
        links += done
        progress(stage, len(links), len(pairs))
    return links


def _link(
    detections: Detections, pair: tuple[int, int], ours: np.ndarray, theirs: np.ndarray, adjustment: Adjustment | None
) -> Link:
    first, second = pair
    joined = adjustment is not None and bool(adjustment.block[first] == adjustment.block[second])
    if len(ours) == 0 or len(theirs) == 0:
        return Link(first, second, np.empty((0, 2), int), np.empty(0), joined)
    rows = detections.rows[ours]
    if adjustment is not None and joined:
        xy = rows[:, :DIAMETER]
        xy += adjustment.correction(first, xy) - adjustment.correction(second, xy)
        order = rows[:, X].argsort(kind="stable")
        rows, ours = rows[order], ours[order]
    with _GEOS_LOCK:
        covered = shapely.contains_xy(detections.coverages[second], rows[:, X], rows[:, Y])
    spread_m = _ADJUSTED_SPREAD_M if joined else _SPREAD_M
    found = find_ties(rows, detections.rows[theirs], covered, spread_m, strict=adjustment is None)
    tied = found.partner >= 0
    ties = np.column_stack([ours[tied], theirs[found.partner[tied]]])
    return Link(first, second, ties, found.certainty[tied], found.aligned or joined)
