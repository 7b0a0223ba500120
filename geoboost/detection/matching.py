"""Which detection found which crater, and the figures that follow from that."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from geoboost.geo.circles import same_crater


def match(found: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """For rows of x, y and diameter, the most probable first: the index of the crater each claims, or -1.

    Each claims the nearest free one that is the `same_crater`.
    """
    claims = np.full(len(found), -1)
    free = np.ones(len(truth), bool)
    if not len(found) or not len(truth):
        return claims
    nearby = cKDTree(truth[:, :2]).query_ball_point(found[:, :2], found[:, 2])
    detection = np.repeat(np.arange(len(found)), [len(near) for near in nearby])
    crater = np.concatenate(nearby).astype(int)
    distances_m = np.hypot(*(found[detection, :2] - truth[crater, :2]).T)
    pairs = np.lexsort((distances_m, detection))
    for pair in pairs[same_crater(distances_m, found[detection, 2], truth[crater, 2])[pairs]]:
        if claims[detection[pair]] < 0 and free[crater[pair]]:
            claims[detection[pair]] = crater[pair]
            free[crater[pair]] = False
    return claims


@dataclass(frozen=True, eq=False)
class Ranking:
    """Detections, the most probable first, and whether each was a hit, out of `craters` to be found."""

    probabilities: np.ndarray
    hits: np.ndarray
    craters: int

    @classmethod
    def of(cls, scores: np.ndarray, hits: np.ndarray, craters: int) -> Ranking:
        """From detections in any order."""
        order = np.argsort(-scores, kind="stable")
        return cls(scores[order], hits[order], craters)

    def at(self, cut: float) -> tuple[float, float]:
        """Precision and recall of the detections at or above `cut`; 0 where there is nothing to divide by."""
        hits = self.hits[self.probabilities >= cut]
        return float(hits.sum() / max(len(hits), 1)), float(hits.sum() / max(self.craters, 1))

    def f1_at(self, cut: float) -> float:
        hits = self.hits[self.probabilities >= cut]
        return float(2 * hits.sum() / max(len(hits) + self.craters, 1))

    @property
    def average_precision(self) -> float:
        precisions = self.hits.cumsum() / np.arange(1, len(self.hits) + 1)
        return float(precisions[self.hits].sum() / max(self.craters, 1))

    @property
    def best_f1(self) -> float:
        return float((2 * self.hits.cumsum() / (np.arange(1, len(self.hits) + 1) + self.craters)).max(initial=0))
