"""Craters among their neighbours: which candidates are one crater, and how many others lie near."""

import numpy as np
from scipy.spatial import cKDTree

from geoboost.compiled import kernel
from geoboost.geo.circles import same_crater
from geoboost.threads import thread_count

_RIVALS = 10  # one crater gives a few peaks on each of up to three levels
_NEIGHBOURS = 16  # their count enters as a logarithm, so more hardly change it
_SIZE_TOLERANCE = np.log2(1.05)  # one crater also shows on the level that is exactly an octave away


def nearest(points: np.ndarray, among: np.ndarray, count: int, jobs: int | None = 1) -> tuple[np.ndarray, np.ndarray]:
    """Distances and indices, (points, up to `count`), nearest first. Only the first two columns are read."""
    if not len(among):
        return np.empty((len(points), 0)), np.empty((len(points), 0), np.intp)
    tree = cKDTree(among[:, :2], balanced_tree=False)
    ranks = range(1, min(count, len(among)) + 1)
    return tree.query(points[:, :2], ranks, workers=thread_count(jobs))


def best_first(circles: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """An order that depends on nothing but the candidates themselves."""
    return np.lexsort((*circles.T, -scores))


def leaders(circles: np.ndarray, jobs: int | None = 1) -> np.ndarray:
    """For circles sorted best first, the index of the one that stands for each: itself, or a better one on its spot."""
    distances, others = nearest(circles, circles, _RIVALS, jobs)
    same = same_crater(distances, circles[:, 2, None], circles[others, 2], _SIZE_TOLERANCE)
    leader = np.arange(len(circles))
    _follow_the_best(np.where(same, others, len(circles)), leader)
    return leader


@kernel
def _follow_the_best(rivals: np.ndarray, leader: np.ndarray) -> None:
    for i in range(len(leader)):
        for rival in rivals[i]:
            if rival < leader[i] and leader[rival] == rival:
                leader[i] = rival


def craters_nearby(
    circles: np.ndarray, probabilities: np.ndarray, reaches_m: tuple[float, ...], jobs: int | None = 1
) -> np.ndarray:
    """(circles, reaches): the expected number of other craters nearby, each faded by a Gaussian of that reach."""
    likely = np.flatnonzero(probabilities > 0.1)
    distances, others = nearest(circles, circles[likely], _NEIGHBOURS, jobs)
    weights = np.where(likely[others] == np.arange(len(circles))[:, None], 0, probabilities[likely[others]])
    return np.column_stack([(weights * np.exp(-0.5 * (distances / reach) ** 2)).sum(axis=1) for reach in reaches_m])
