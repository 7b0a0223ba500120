"""Putting the labels right before the second round, and the layer that tells the user what was changed."""

from collections.abc import Sequence
from dataclasses import replace

import geopandas as gpd
import numpy as np
import pandas as pd

from geoboost.training.marks import Marks, Role, closest
from geoboost.training.scene import Scene
from geoboost.training.shaving import LabelHardness
from geoboost.training.validation import claimed_marks

_LIKELY = 0.2  # a detection that a label may be moved onto
_TRUST_IN_DETECTION = 0.7  # how much of the way a label is moved
_WORTH_A_LOOK = 0.25  # the misfit from which a move is reported
_IN_DOUBT = 0.3  # the chance of being a crater from which unlabelled ground is no negative


def moved_onto(scene: Scene, found: np.ndarray) -> Scene:
    """Labels drawn towards the centre and size of the detection that claims them."""
    found = found[found[:, 3] > _LIKELY, :3]
    claims, circles = claimed_marks(scene, found), scene.marks.circles.copy()
    movable = (claims >= 0) & np.append(scene.marks.role == Role.CRATER, False)[claims]
    circles[claims[movable]] += _TRUST_IN_DETECTION * (found[movable] - circles[claims[movable]])
    return replace(scene, marks=replace(scene.marks, circles=circles))


def unlabelled_craters(scene: Scene, found: np.ndarray, labelled_share: float) -> np.ndarray:
    """Detections on labelled ground that may well be craters although nobody marked them, with the chance of that."""
    missed = found[:, 3] * (1 - labelled_share)
    chance = missed / (missed + 1 - found[:, 3] + 1e-12)
    rejected = closest(found[:, :3], scene.marks.circles[scene.marks.role == Role.REJECTED])[1] < 1
    return np.column_stack([found[:, :3], chance])[(chance > _IN_DOUBT) & scene.is_background(found[:, :3]) & ~rejected]


def corrected(scene: Scene, dropped: np.ndarray, unlabelled: np.ndarray) -> Scene:
    """Neither a dropped label nor an unlabelled crater is sure enough to become an example of the other class."""
    role = scene.marks.role.copy()
    role[np.flatnonzero(role == Role.CRATER)[dropped]] = Role.NEUTRAL
    return replace(scene, marks=replace(scene.marks, role=role) + Marks.neutral(unlabelled))


def findings(
    before: Scene, after: Scene, shaved: LabelHardness, unlabelled: np.ndarray, found: np.ndarray
) -> gpd.GeoDataFrame:
    """The audit of one photo. `after` has the moved labels, and `shaved` one entry for each of them."""
    old, new = before.marks.craters.circles, after.marks.craters.circles
    moved_m = np.hypot(*(new - old)[:, :2].T)
    misfit = np.maximum(2 * moved_m / old[:, 2], np.abs(np.log2(new[:, 2] / old[:, 2])))
    detection, detection_misfit = closest(new, found[:, :3])
    probability = np.where(detection_misfit < 1, np.append(found[:, 3], 0)[detection], 0)
    changed = shaved.dropped | (misfit > _WORTH_A_LOOK)
    # As a negative, a crater of these odds would have this logarithm of its weight in AdaBoost.
    missed_hardness = 0.5 * np.log(unlabelled[:, 3] / (1 - unlabelled[:, 3] + 1e-9))
    circles = np.vstack([np.where(shaved.dropped[:, None], old, new)[changed], unlabelled[:, :3]])
    table = {
        "finding": [*np.where(shaved.dropped, "dropped", "moved")[changed], *["unlabelled"] * len(unlabelled)],
        "hardness": np.append(shaved.hardness[changed], missed_hardness),
        "diameter_m": circles[:, 2],
        "probability": np.append(probability[changed], unlabelled[:, 3]),
        "moved_m": np.append(np.where(shaved.dropped, 0, moved_m)[changed], np.zeros(len(unlabelled))),
        "photo": before.photo.name,
        "path": str(before.photo.path.resolve()),
    }
    points = gpd.points_from_xy(*before.metres.to_ground(circles).T, crs=before.metres.crs)
    return gpd.GeoDataFrame(table, geometry=points).astype({"finding": str})


def nothing(scene: Scene) -> gpd.GeoDataFrame:
    """The audit of a learner that takes its labels as they come."""
    blank, none = replace(scene, marks=scene.marks[np.empty(0, int)]), np.empty((0, 4))
    return findings(blank, blank, LabelHardness(np.empty(0), np.empty(0, bool)), none, none)


def hardest_first(parts: Sequence[gpd.GeoDataFrame]) -> gpd.GeoDataFrame:
    return pd.concat(parts, ignore_index=True).sort_values(
        "hardness", ascending=False, kind="stable", ignore_index=True
    )
