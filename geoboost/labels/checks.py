"""Refusing labels from which no sound model can come, each time with the likely cause."""

import logging
from collections.abc import Sequence

import numpy as np

from geoboost.detection.matching import Ranking
from geoboost.detection.model import Scale
from geoboost.errors import InputError
from geoboost.labels.photo_labels import Role
from geoboost.labels.scene import Scene
from geoboost.labels.sizing import apparent_size_ratio
from geoboost.labels.table import LabelTable

LEAST_LABELS = 10
"""Three for each fold to hold out. With fewer, precision and recall say nothing."""
_LEAST_GROUND_CRATERS = 40  # the labelled ground must have room for so many
_USELESS_F1 = 0.2  # most detections and most labels then disagree
_WEAK_F1 = 0.5  # half of them do
_LEAST_LOOK_ALIKES = 10  # as for labels
_TOO_LITTLE_GROUND = (
    "There is too little ground, or too little to see on it, to learn what is not a crater. "
    "Give more photos, or a model. Draw any labelled area around whole groups of craters, with trees and houses too."
)
_log = logging.getLogger("geoboost")


def count_labels(scenes: Sequence[Scene]) -> int:
    return len({number for scene in scenes for number in scene.labels.craters.number} - {-1})


def has_enough_labels(scenes: Sequence[Scene], typical_m: float) -> bool:
    """Whether a detector can be learnt from the labels and their ground alone."""
    room = sum(scene.labelled.area for scene in scenes) / typical_m**2
    return count_labels(scenes) >= LEAST_LABELS and room >= _LEAST_GROUND_CRATERS


def require_usable_labels(scenes: Sequence[Scene], table: LabelTable, scale: Scale) -> None:
    """Labels or an area that cannot be used at all are a mistake. Learning without them would hide it."""
    clicked = table.points[~table.points["reviewed"] & (table.points["role"] == Role.CRATER)]
    if len(clicked) and not count_labels(scenes):
        raise InputError(
            f"Of the {len(clicked)} labels, there are 0 of {scale.smallest_m:.3g} to {scale.largest_m:.3g} m on the "
            "photos' ground. Check their sizes, and --diameters."
        )
    if table.areas is not None and not any(scene.labelled.area for scene in scenes):
        raise InputError("The labelled area holds none of the photos' ground. Check that it lies on the photos.")


def require_look_alikes(scenes: Sequence[Scene], peaks: Sequence[np.ndarray]) -> None:
    if (
        sum(
            scene.is_background(own[:, :3]).sum() for scene, own in zip(scenes, peaks, strict=True) if not scene.planted
        )
        < _LEAST_LOOK_ALIKES
    ):
        raise InputError(_TOO_LITTLE_GROUND)


def check_sizes(scenes: Sequence[Scene]) -> None:
    ratio = apparent_size_ratio(scenes)
    finding = f"The craters on the photos look about {ratio:.1f} times as large as the labels say."
    remedy = "Check that they are diameters in metres, not radii or feet. Bare points would get theirs from the photos."
    if not 0.42 < ratio < 2.6:
        raise InputError(f"{finding} {remedy}")
    if not 0.6 < ratio < 1.7:
        _log.warning(f"{finding} {remedy}")


def check_skill(held_out: Ranking, cut: float) -> None:
    """A model that finds nothing would paint bombed ground as quiet."""
    f1 = held_out.f1_at(cut)
    finding = f"On held-out ground the model agrees poorly with the labels (F1 {f1:.2f})."
    remedy = (
        "Most often, many craters near the labels have none. Mark every crater in a few squares and say which "
        "(`geoboost label`, or --area); check too that the labels sit on the craters of these photos."
    )
    if held_out.craters >= LEAST_LABELS / 2 and f1 < _USELESS_F1:
        raise InputError(f"{finding} It would be of no use, and was not written. {remedy}")
    if held_out.craters and f1 < _WEAK_F1:
        _log.warning(f"{finding} {remedy}")
