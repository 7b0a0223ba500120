"""How detections on held-out ground compare with the user's labels, none of which is shaved here."""

from collections.abc import Sequence

import numpy as np

from geoboost.detection.matching import Ranking, match
from geoboost.labels.photo_labels import Role
from geoboost.labels.scene import Scene, within


def claimed_labels(scene: Scene, found: np.ndarray) -> np.ndarray:
    """For detections sorted best first, the row in `scene.labels` that each claims, or -1."""
    rows = np.flatnonzero(scene.labels.role != Role.REJECTED)
    return np.append(rows, -1)[match(found, scene.labels.circles[rows])]


def outcomes(scene: Scene, found: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which detections count, since they lie on labelled ground and claim no neutral mark, and which are hits."""
    claims = claimed_labels(scene, found)
    counted_labels = np.append(_counted(scene), False)
    return np.where(claims >= 0, counted_labels[claims], within(scene.labelled, found)), counted_labels[claims]


def ranking(scenes: Sequence[Scene], found: Sequence[np.ndarray]) -> Ranking:
    rows = []
    for scene, own in zip(scenes, found, strict=True):
        counted, hit = outcomes(scene, own)
        rows.append(np.column_stack([own[:, 3], hit])[counted])
    probabilities, hits = np.vstack(rows).T
    return Ranking.of(probabilities, hits > 0, sum(int(_counted(scene).sum()) for scene in scenes))


def _counted(scene: Scene) -> np.ndarray:
    return (scene.labels.role == Role.CRATER) & within(scene.labelled, scene.labels.circles)
