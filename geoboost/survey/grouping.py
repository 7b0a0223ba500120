"""Tied detections become craters. Two that one photo shows apart never do."""

import numpy as np

from geoboost.compiled import kernel
from geoboost.survey.alignment import Link


def group(photo: np.ndarray, links: list[Link]) -> np.ndarray:
    """The crater of each detection, numbered from 0. Where ties contradict each other, the surer one holds."""
    ties = np.vstack([np.empty((0, 2), int), *(link.ties for link in links)])
    if len(ties) == 0:
        return np.arange(len(photo))
    surest_first = np.argsort(-np.concatenate([link.certainty for link in links]), kind="stable")
    leader = np.arange(len(photo))
    _join(ties[surest_first], photo, leader, leader.copy())
    return np.unique(leader, return_inverse=True)[1]


@kernel
def _join(ties: np.ndarray, photo: np.ndarray, leader: np.ndarray, following: np.ndarray) -> None:
    """Each group is a ring through `following`, and every member knows its `leader`."""
    for tie in range(len(ties)):
        ours, theirs = leader[ties[tie, 0]], leader[ties[tie, 1]]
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
