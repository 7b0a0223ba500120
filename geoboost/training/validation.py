"""How detections on held-out ground compare with the user's labels, none of which is shaved here."""

from collections.abc import Sequence

import numpy as np

from geoboost.detection.matching import Ranking, match
from geoboost.training.marks import Role
from geoboost.training.scene import Scene, within


def claimed_marks(scene: Scene, found: np.ndarray) -> np.ndarray:
    """For detections sorted best first, the row in `scene.marks` that each claims, or -1."""
    rows = np.flatnonzero(scene.marks.role != Role.REJECTED)
    return np.append(rows, -1)[match(found, scene.marks.circles[rows])]


def outcomes(scene: Scene, found: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which detections count, since they lie on labelled ground and claim no neutral mark, and which are hits."""
    claims = claimed_marks(scene, found)
    counted_marks = np.append(_counted(scene), False)
    return np.where(claims >= 0, counted_marks[claims], within(scene.labelled, found)), counted_marks[claims]


def ranking(scenes: Sequence[Scene], found: Sequence[np.ndarray]) -> Ranking:
    rows = []
    for scene, own in zip(scenes, found, strict=True):
        counted, hit = outcomes(scene, own)
        rows.append(np.column_stack([own[:, 3], hit])[counted])
    probabilities, hits = np.vstack(rows).T
    return Ranking.of(probabilities, hits > 0, sum(int(_counted(scene).sum()) for scene in scenes))


def _counted(scene: Scene) -> np.ndarray:
    return (scene.marks.role == Role.CRATER) & within(scene.labelled, scene.marks.circles)
