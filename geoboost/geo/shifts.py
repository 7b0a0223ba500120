"""The shift between two patterns of points."""

import numpy as np
from scipy.spatial import KDTree

_MOST_VOTERS = 200  # enough for a clear majority; the votes take time by more than their number
_NEIGHBOURS = 60  # targets for each voter; on dense ground, more would find longer shifts and cost more time
_FEWEST_VOTES = 3  # two points often fit by chance
_OTHER_SHIFT = 2.5  # tolerances from the best shift; within two, both would count the same votes


def common_shift(
    points: np.ndarray, targets: np.ndarray, reach_m: float, tolerance_m: float
) -> tuple[np.ndarray, float] | None:
    """The shift that brings most points onto a target, and the share that it does. None unless it stands out."""
    if min(len(points), len(targets)) < _FEWEST_VOTES:
        return None
    voters = points[:: 1 + len(points) // _MOST_VOTERS]
    distances_m, near = KDTree(targets).query(voters, _NEIGHBOURS, distance_upper_bound=reach_m)
    voter, column = np.nonzero(np.isfinite(distances_m))
    if not len(voter):
        return None
    offsets = targets[near[voter, column]] - voters[voter]
    index = KDTree(offsets)
    votes = index.query_ball_point(offsets, tolerance_m, return_length=True)
    best = offsets[votes.argmax()]
    # In a stick of bombs, a shift by one crater also gets many votes.
    rival = votes[np.hypot(*(offsets - best).T) > _OTHER_SHIFT * tolerance_m].max(initial=0)
    if votes.max() < max(_FEWEST_VOTES, rival + np.sqrt(rival) + 1):
        return None
    agreeing = index.query_ball_point(best, tolerance_m)
    return np.median(offsets[agreeing], axis=0), len(set(voter[agreeing])) / len(voters)
