"""Putting the labels right before the second round, and the layer that tells the user what was changed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd

from geoboost.geo.circles import misfit_of
from geoboost.labels.photo_labels import PhotoLabels, Role, closest
from geoboost.labels.scene import Scene
from geoboost.labels.scoring import claimed_labels

_LIKELY = 0.2  # a detection that a label may be moved onto
_TRUST_IN_DETECTION = 0.7  # how much of the way a label is moved
_WORTH_A_LOOK = 0.25  # the misfit from which a move is reported
_MOST_LABELLED = 0.85  # a hundred labels cannot show that none is missing
_IN_DOUBT = 0.3  # the chance of being a crater from which unlabelled ground is no negative
_COLUMNS = {
    "finding": str,
    "hardness": float,
    "diameter_m": float,
    "probability": float,
    "moved_m": float,
    "label": int,
    "photo": str,
    "path": str,
}


@dataclass(frozen=True, eq=False)
class Correction:
    """One photo's labels as `given`, and `moved`. The arrays have an entry for each of their `labels.craters`."""

    given: Scene
    moved: Scene
    hardness: np.ndarray
    dropped: np.ndarray
    spared: PhotoLabels
    """Likely craters without a label."""

    @property
    def corrected(self) -> Scene:
        """Neither a dropped label nor an unlabelled crater is sure enough to become an example of the other class."""
        labels = self.moved.labels
        kept = np.ones(len(self.moved.labels), bool)
        kept[labels.role == Role.CRATER] = ~self.dropped
        return replace(self.moved, labels=labels.keeping(kept) + self.spared)


def moved_onto(scene: Scene, found: np.ndarray) -> Scene:
    """Labels drawn towards the centre and size of the detection that claims them."""
    found = found[found[:, 3] > _LIKELY, :3]
    claims = claimed_labels(scene, found)
    circles = scene.labels.circles.copy()
    movable = np.append(scene.labels.role == Role.CRATER, False)[claims]
    circles[claims[movable]] += _TRUST_IN_DETECTION * (found[movable] - circles[claims[movable]])
    return replace(scene, labels=replace(scene.labels, circles=circles))


def unlabelled_craters(scene: Scene, found: np.ndarray, labelled_share: float) -> np.ndarray:
    """The detections on labelled ground that may well be craters although nobody marked them."""
    missed = found[:, 3] * (1 - min(labelled_share, _MOST_LABELLED))
    in_doubt = missed > _IN_DOUBT * (missed + 1 - found[:, 3])
    rejected = closest(found[:, :3], scene.labels.circles[scene.labels.role == Role.REJECTED])[1] < 1
    return found[in_doubt & scene.is_background(found[:, :3]) & ~rejected]


def audit_layer(
    corrections: Sequence[Correction], found: Sequence[np.ndarray], labelled_share: float
) -> gpd.GeoDataFrame:
    """The audit, the hardest first. Its probabilities are the final detector's, on ground that it had not seen."""
    parts = [_findings_on(*pair, labelled_share) for pair in zip(corrections, found, strict=True)]
    return pd.concat(parts).sort_values("hardness", ascending=False, kind="stable", ignore_index=True)


def empty_audit(crs: Any) -> gpd.GeoDataFrame:
    """The audit of a learner that takes its labels as they come."""
    return gpd.GeoDataFrame(columns=list(_COLUMNS), geometry=[], crs=crs).astype(_COLUMNS)


def _findings_on(correction: Correction, found: np.ndarray, labelled_share: float) -> gpd.GeoDataFrame:
    scene = correction.moved
    dropped = correction.dropped
    old = correction.given.labels.craters.circles
    # What training spared as a likely crater is listed too, even if the final detector is less sure of it.
    spared = found[(closest(found[:, :3], correction.spared.circles)[1] < 1) & (found[:, 3] > _LIKELY)]
    unlabelled = np.unique(np.vstack([unlabelled_craters(scene, found, labelled_share), spared]), axis=0)
    new = np.where(dropped[:, None], old, scene.labels.craters.circles)
    moved_m = np.hypot(*(new - old)[:, :2].T)
    changed = dropped | (misfit_of(moved_m, new[:, 2], old[:, 2]) > _WORTH_A_LOOK)
    detection, misfit = closest(new, found[:, :3])
    probability = np.where(misfit < 1, np.append(found[:, 3], 0)[detection], 0)
    # As a negative, a crater of these odds would have this logarithm of its weight in AdaBoost.
    missed_hardness = 0.5 * np.log(unlabelled[:, 3] / (1 - unlabelled[:, 3] + 1e-9))
    circles = np.vstack([new[changed], unlabelled[:, :3]])
    table = {
        "finding": [*np.where(dropped, "dropped", "moved")[changed], *["unlabelled"] * len(unlabelled)],
        "hardness": np.append(correction.hardness[changed], missed_hardness),
        "diameter_m": circles[:, 2],
        "probability": np.append(probability[changed], unlabelled[:, 3]),
        "moved_m": np.append(moved_m[changed], np.zeros(len(unlabelled))),
        "label": np.append(correction.given.labels.craters.number[changed], np.full(len(unlabelled), -1)),
        "photo": scene.photo.name,
        "path": str(scene.photo.path.resolve()),
    }
    crs = scene.metres.crs
    points = gpd.points_from_xy(*scene.photo.to_gis(scene.metres.to_ground(circles), crs).T, crs=crs)
    return gpd.GeoDataFrame(table, geometry=points).astype(_COLUMNS)
