"""From photos and whatever labels there are to scenes: sized, aligned, and with the ground that counts as labelled."""

import itertools
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import partial

import numpy as np
import shapely

from geoboost.cover.guide import CoverGuide
from geoboost.detection.context import craters_of
from geoboost.detection.detector import read_with
from geoboost.detection.model import Scale
from geoboost.errors import InputError, PhotoError
from geoboost.geo import Photo, View
from geoboost.geo.cover_classes import is_too_coarse
from geoboost.labels.checks import LEAST_LABELS, check_sizes, count_labels, has_enough_labels, require_usable_labels
from geoboost.labels.labelled_area import aligned_to, near_labels, set_aside, shown_labels, without_unlabelled_ground
from geoboost.labels.loading import load_scenes, size_bare_points
from geoboost.labels.sampling import sample_photos
from geoboost.labels.scene import Scene
from geoboost.labels.sizing import check_range, choose_scale
from geoboost.labels.table import LabelTable
from geoboost.training.calibration import fit_to_labels
from geoboost.training.effort import Effort
from geoboost.training.folds import FOLDS, make_folds
from geoboost.training.stages import STEPS, Fitting
from geoboost.training.starter import load_starter

_log = logging.getLogger("geoboost")


@dataclass(frozen=True, eq=False)
class Prepared:
    scale: Scale
    typical_m: float
    scenes: list[Scene]
    left_out: dict[str, str]
    """The reason for each photo that could not be learnt from."""
    found: list[np.ndarray] | None = None
    """For each scene, the craters of a first detector that knows only the labels. None if they are too few for one."""
    labelled_share: float = 1.0
    """Of the clear craters on labelled ground, the share that has a label."""
    verdicts_until: str | None = None


def prepare(
    photos: Sequence[Photo],
    table: LabelTable,
    diameters_m: tuple[float, float] | None,
    effort: Effort,
    days: Mapping[str, date | None] | None = None,
    guide: CoverGuide | None = None,
) -> Prepared:
    """`days` holds the dates that are known, by the photo's name."""
    if diameters_m is not None:
        check_range(diameters_m)
    labelled = [photo for photo in photos if table.speaks_of(photo)]
    table = size_bare_points(labelled, table, diameters_m, effort.jobs, effort.progress)
    pixels_m = [photo.pixel_m for photo in labelled or photos]
    pixel_m = float(np.quantile(pixels_m, 0.5 if len(table.crater_diameters_m) >= LEAST_LABELS else 0, method="lower"))
    scale = choose_scale(table.crater_diameters_m, diameters_m, pixel_m)
    typical_m = float(np.clip(table.typical_m, scale.smallest_m, scale.largest_m))

    usable = [photo for photo in photos if len(scale.levels_on(photo.pixel_m))]
    left_out = {photo.name: "it is too coarse for these craters" for photo in photos if photo not in usable}
    chosen = {*labelled, *sample_photos([photo for photo in usable if photo not in labelled], days or {})}
    photos = [photo for photo in usable if photo in chosen]
    look = partial(_look, scale, guide or CoverGuide())
    loaded = load_scenes(photos, table, scale, effort.jobs, effort.progress, look) if photos else []
    scenes = [scene for scene in loaded if isinstance(scene, Scene) and scene.tiles]
    for photo, scene in zip(photos, loaded, strict=True):
        if scene not in scenes:
            left_out[photo.name] = str(scene) if isinstance(scene, PhotoError) else "the mask covers all its ground"
    if not scenes:
        name, reason = next(iter(left_out.items()))
        raise InputError(f"No photo can be learnt from. {name}: {reason.rstrip('.')}.")
    require_usable_labels(scenes, table, scale)
    checked = _with_labels_checked(Prepared(scale, typical_m, scenes, left_out), effort)
    return replace(checked, verdicts_until=table.verdicts_until)


def _look(scale: Scale, guide: CoverGuide, photo: Photo) -> tuple[View, shapely.Geometry]:
    """The photo as a positive, and its ground on which a planted crater would show better than a real one."""
    reading = read_with(load_starter(), photo, scale, guide)
    if is_too_coarse(scale.smallest_on(photo.pixel_m, reading.smallest_sharp_m), scale.smallest_m):
        return reading.view, photo.footprint(photo.crs)
    return reading.view, shapely.union_all(list(guide.covered(reading, np.empty((0, 4))).values()))


def _with_labels_checked(prepared: Prepared, effort: Effort) -> Prepared:
    """A first detector takes up what aligning has left, and shows which photos and which ground were labelled."""
    scenes = prepared.scenes
    label_count = count_labels(scenes)
    cautious = _cautious(scenes, label_count)
    if not has_enough_labels(cautious, prepared.typical_m):
        unsaid = [scene if scene.area_given else replace(scene, labelled=shapely.Polygon()) for scene in scenes]
        return replace(prepared, scenes=unsaid)
    check_sizes(scenes)
    spoken_of = [index for index, scene in enumerate(scenes) if len(scene.labels) or scene.labelled.area]
    cautious = [cautious[index] for index in spoken_of]
    fitting = Fitting(cautious, make_folds(cautious, FOLDS, effort.seed), "real", False, effort.seed, effort.jobs)
    spots = fitting.run(effort.counter("Checking the labels", STEPS)).spots
    context, labelled_share = fit_to_labels(cautious, spots, prepared.typical_m)
    by_scene = {index: craters_of(own, context) for index, own in zip(spoken_of, spots, strict=True)}
    found = [by_scene.get(index, np.empty((0, 4))) for index in range(len(scenes))]

    scenes = list(map(aligned_to, scenes, found, strict=True))
    shown = _showing_their_labels(scenes, found)
    hidden = [scene.photo.name for scene, shows in zip(scenes, shown, strict=True) if not shows]
    left_out = prepared.left_out | dict.fromkeys(hidden, "its craters are not where the labels are")
    found = list(itertools.compress(found, shown))
    pairs = zip(itertools.compress(scenes, shown), found, strict=True)
    scenes = [without_unlabelled_ground(scene, own, label_count) for scene, own in pairs]
    if not has_enough_labels(scenes, prepared.typical_m):
        return replace(prepared, scenes=scenes, left_out=left_out)
    return replace(prepared, scenes=scenes, left_out=left_out, found=found, labelled_share=labelled_share)


def _cautious(scenes: Sequence[Scene], label_count: int) -> list[Scene]:
    """Only the photos that clearly show their labels, if those hold enough, and only the ground near the labels."""
    if not label_count:
        return list(scenes)
    sure = count_labels([scene for scene in scenes if scene.confirmed])
    choosy = sure >= max(LEAST_LABELS, 0.25 * label_count)
    return [set_aside(s) if choosy and not s.confirmed else near_labels(s, label_count) for s in scenes]


def _showing_their_labels(scenes: Sequence[Scene], found: Sequence[np.ndarray]) -> list[bool]:
    """False for a photo on which far fewer labels show than on the others, as when it is from before the raid."""
    counts = list(map(shown_labels, scenes, found, strict=True))
    usual = max((shown / label_count for shown, label_count in counts if label_count >= LEAST_LABELS), default=0)
    return [
        any(scene.labels.reviewed) or shown >= 0.25 * usual * label_count or usual * label_count < 2
        for scene, (shown, label_count) in zip(scenes, counts, strict=True)
    ]


def warn_of_left_out(prepared: Prepared) -> None:
    for name, reason in prepared.left_out.items():
        _log.warning(f"Left out {name}: {reason.rstrip('.')}.")
