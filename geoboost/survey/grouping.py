"""Detections at one place become a crater. Two that one photo shows apart never do."""

import numpy as np

from geoboost.compiled import kernel
from geoboost.detection.neighbours import nearest
from geoboost.detection.searched import DIAMETER, PROBABILITY
from geoboost.geo.circles import same_crater
from geoboost.survey.detections import Detections

_NEIGHBOURS = 10  # a crater on more photos than this is still joined, through its nearest sightings
_SCATTERS = 2.5  # two sightings may lie this many times their photos' scatter apart; more would join neighbours


def group(detections: Detections, jobs: int | None) -> np.ndarray:
    """The crater of each detection, numbered from 0."""
    rows = detections.rows
    photo = detections.photo
    if len(detections.coverages) == 1:
        return np.arange(len(rows))
    distances_m, others = nearest(rows, rows, _NEIGHBOURS, jobs)
    ours, column = np.nonzero(photo[others] != photo[:, None])
    pairs = np.column_stack([ours, others[ours, column]])
    distances_m = distances_m[ours, column]
    slack_m = _SCATTERS * detections.scatter_m[photo[pairs]].max(axis=1)
    smaller_m, larger_m = np.sort(rows[pairs, DIAMETER]).T
    same = same_crater(np.maximum(distances_m - slack_m, 0), smaller_m, larger_m)
    # A crater's partner is the likely detection near it, not a faint one that happens to be nearer still.
    reach_m = larger_m / 2 + slack_m
    log_probability = np.log(rows[pairs, PROBABILITY] + 1e-9).sum(axis=1)
    misfit = (2 * distances_m / reach_m) ** 2 - log_probability
    return joined(photo, pairs[same][np.argsort(misfit[same], kind="stable")])


def joined(photo: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """The group of each detection. Where pairs contradict each other, the earlier one holds."""
    leader = np.arange(len(photo))
    _join(pairs, photo, leader, leader.copy())
    return np.unique(leader, return_inverse=True)[1]


@kernel
def _join(pairs: np.ndarray, photo: np.ndarray, leader: np.ndarray, following: np.ndarray) -> None:
    """Each group is a ring through `following`, and every member knows its `leader`."""
    for pair in range(len(pairs)):
        ours, theirs = leader[pairs[pair, 0]], leader[pairs[pair, 1]]
        if ours == theirs or _share_a_photo(ours, theirs, photo, following):
            continue
        member = theirs
        while leader[member] != ours:
            leader[member] = ours
            member = following[member]
        following[ours], following[theirs] = following[theirs], following[ours]


@kernel
def _share_a_photo(ours: int, theirs: int, photo: np.ndarray, following: np.ndarray) -> bool:
    one = ours
    other = theirs
    while photo[one] != photo[other]:
        other = following[other]
        if other == theirs:
            one = following[one]
            if one == ours:
                return False
    return True
