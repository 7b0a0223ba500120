"""Which photos show the labels, and which of their ground was labelled, as a first detector sees it."""

from dataclasses import replace

import numpy as np
import shapely

from geoboost.detection.neighbours import nearest
from geoboost.labels.alignment import align_by_detections
from geoboost.labels.photo_labels import Role, closest
from geoboost.labels.scene import Scene, within

_NEAR_LABELS_M = 120.0  # about what is on the screen around a click
_MANY_LABELS = 120  # whoever clicked so many has worked through the ground
_LIKELY = 0.3  # about the usual cut
_CLEAR = 0.8  # nobody who looked there would have missed it
_WITNESSES = 7  # the nearest labels and clear craters, which vote on a cell
_UNLABELLED_WITNESSES = 5  # more than a careless labeller leaves out
_CELL_M = 40.0  # a few craters wide


def near_labels(scene: Scene, label_count: int) -> Scene:
    """Until more is known, only the surroundings of labels are taken as labelled. `label_count` counts all photos'."""
    return scene if scene.area_given else replace(scene, labelled=scene.labelled & _surroundings(scene, label_count))


def _surroundings(scene: Scene, label_count: int) -> shapely.Geometry:
    # Someone who has clicked a dozen craters has not looked far beyond them.
    reach_m = _NEAR_LABELS_M * min(1, np.sqrt(label_count / _MANY_LABELS))
    clicked = scene.labels.circles[~scene.labels.reviewed]
    step_m = reach_m / 3  # one disc for each cell of this size, or thousands of labels take seconds to join
    centres = (np.unique(np.floor(clicked[:, :2] / step_m), axis=0) + 0.5) * step_m
    return shapely.union_all(shapely.buffer(shapely.points(centres), reach_m, quad_segs=3))


def set_aside(scene: Scene) -> Scene:
    """To be searched, but not learnt from."""
    return replace(scene, labels=scene.labels.keeping(scene.labels.reviewed), labelled=shapely.Polygon())


def aligned_to(scene: Scene, found: np.ndarray) -> Scene:
    """Takes up what aligning by slopes has left: photos with few labels, and shifts that change within a group."""
    rows = np.flatnonzero(scene.labels.floating & (scene.labels.role == Role.CRATER))
    shifts_m = np.zeros((len(scene.labels), 2))
    shifts_m[rows] = align_by_detections(scene.labels.circles[rows], found[found[:, 3] > _LIKELY])
    labels = scene.labels.shifted(shifts_m)
    typical_m = np.median(shifts_m[rows], axis=0) if len(rows) else np.zeros(2)
    labelled = shapely.transform(scene.labelled, lambda points: points + scene.area_given * typical_m) & scene.coverage
    shift_m = scene.shift_m or float(np.hypot(*typical_m))
    return replace(
        scene, labels=labels.keeping(within(scene.coverage, labels.circles)), labelled=labelled, shift_m=shift_m
    )


def shown_labels(scene: Scene, found: np.ndarray) -> tuple[int, int]:
    """How many labels of the catalogue have a likely crater on them, out of how many."""
    labels = scene.labels.craters
    labels = labels.circles[labels.floating]
    return int((closest(labels, found[found[:, 3] > _LIKELY, :3])[1] < 1).sum()), len(labels)


def without_unlabelled_ground(scene: Scene, found: np.ndarray, label_count: int) -> Scene:
    """Give up the ground on which clear craters mostly have no label."""
    if scene.area_given:
        return scene
    clicked = scene.labels.circles[~scene.labels.reviewed]
    detection, misfit = closest(clicked, found[:, :3])
    as_labels = np.median(found[detection[misfit < 1], 3]) if (misfit < 1).any() else _CLEAR
    clear = found[found[:, 3] > np.clip(as_labels, _LIKELY, _CLEAR), :3]
    unlabelled = clear[closest(clear, clicked)[1] > 1]
    far_from_labels = ~within(_surroundings(scene, label_count), unlabelled)
    if far_from_labels.sum() < max(5, 0.2 * len(clicked)):
        return scene
    left, top, right, bottom = scene.labelled.bounds
    cell_m = max(_CELL_M, np.sqrt(scene.labelled.envelope.area) / 150)
    x, y = (steps.ravel() for steps in np.meshgrid(np.arange(left, right, cell_m), np.arange(top, bottom, cell_m)))
    witnesses = nearest(np.column_stack([x, y]) + cell_m / 2, np.vstack([unlabelled, clicked]), _WITNESSES)[1]
    lost = (witnesses < len(unlabelled)).sum(axis=1) >= _UNLABELLED_WITNESSES
    cells = shapely.box(x[lost], y[lost], x[lost] + 1.001 * cell_m, y[lost] + 1.001 * cell_m)
    scene = replace(scene, labelled=scene.labelled - shapely.union_all(cells))
    return scene if label_count >= _MANY_LABELS else near_labels(scene, label_count)
