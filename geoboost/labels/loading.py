"""Reading the photos that have labels into scenes, within a budget of memory."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely

from geoboost.detection.model import Scale
from geoboost.detection.neighbours import nearest
from geoboost.features.raster import Box
from geoboost.features.windows import WINDOW_PX, read_pyramid, windows
from geoboost.geo import Photo, View
from geoboost.labels.alignment import REACH_M, align_by_slopes
from geoboost.labels.photo_labels import PhotoLabels, Role
from geoboost.labels.scene import PhotoMetres, Scene, Tile, as_shape, within
from geoboost.labels.sizing import TRIED_M, likeliest_sizes, rim_evidence, sizes_to_try
from geoboost.labels.table import LabelTable, with_verdicts_ruling
from geoboost.progress import Progress
from geoboost.threads import ordered_map

MOST_PIXELS = 48_000_000
"""At the model's resolution. Of more labelled ground than this, the windows with the most labels are used."""
_SMALLEST_WINDOW_PX = 256
_BOMB_CRATER_M = 10.0  # only sets the resolution at which bare points are aligned
_log = logging.getLogger("geoboost")


def size_bare_points(
    photos: Sequence[Photo],
    table: LabelTable,
    range_m: tuple[float, float] | None,
    jobs: int | None,
    progress: Progress,
) -> LabelTable:
    """The catalogue with a diameter, estimated from the photos, for each point that had none."""
    diameters_m = table.diameters_m.copy()
    sizes_m = sizes_to_try(range_m or TRIED_M)
    bare = np.isnan(diameters_m)
    if not bare.any():
        return table
    evidence = np.zeros((len(bare), len(sizes_m)))
    photos = [p for p in photos if bare[table.rows_on(p)].any()]
    for done, photo in enumerate(photos, 1):
        view = photo.view(sizes_m[0] / 6, jobs)
        labels = _aligned(view, table.labels_on(photo, PhotoMetres.of(view, table.crs), 0), _BOMB_CRATER_M)[0]
        labels = labels[bare[labels.number]]
        evidence[labels.number] = np.maximum(evidence[labels.number], rim_evidence(view, labels.circles, sizes_m))
        progress("Measuring the craters", done, len(photos))
    known_m = diameters_m[~bare]
    diameters_m[bare] = likeliest_sizes(evidence[bare], sizes_m, known_m)
    _log.info(f"Estimated the diameters of {bare.sum()} bare points: typically {np.median(diameters_m[bare]):.1f} m.")
    return table.with_diameters(diameters_m)


def load_scenes(
    photos: Sequence[Photo], table: LabelTable, scale: Scale, jobs: int | None, progress: Progress
) -> list[Scene]:
    scenes = []
    pixels = np.array([_labelled_m2(photo, table) for photo in photos]) / scale.pixel_m**2
    # Small photos leave what they do not need to the large ones.
    ordered = np.sort(pixels)
    most_pixels = ((MOST_PIXELS - ordered.cumsum() + ordered) / np.arange(len(photos), 0, -1)).max()
    for scene in ordered_map(lambda photo: _load(photo, table, scale, most_pixels), photos, jobs):
        scenes.append(scene)
        progress("Reading the photos", len(scenes), len(photos))
    ruled = with_verdicts_ruling([scene.labels for scene in scenes])
    return [replace(scene, labels=labels) for scene, labels in zip(scenes, ruled, strict=True)]


def _labelled_m2(photo: Photo, table: LabelTable) -> float:
    area = table.area_on(photo)
    return (area if area is not None and area.area else photo.footprint(table.crs)).area


def _load(photo: Photo, table: LabelTable, scale: Scale, most_pixels: float) -> Scene:
    view = photo.view(scale.pixel_m)
    metres = PhotoMetres.of(view, table.crs)
    labels = table.labels_on(photo, metres, REACH_M)
    in_range = (labels.circles[:, 2] >= scale.smallest_on(photo.pixel_m)) & (labels.circles[:, 2] <= scale.largest_m)
    labels = labels.keeping(in_range | (labels.role != Role.CRATER))
    labels, shift_m, confirmed = _aligned(view, labels, float(np.median(table.diameters_m)))
    shown = metres.shape_from_ground(view.coverage(table.crs))
    area = table.area_on(photo, REACH_M)
    if area is not None:
        area = shapely.transform(metres.shape_from_ground(area), lambda points: points + shift_m) & shown
    elif labels.reviewed.all():
        area = shapely.Polygon()  # the ground around verdicts was not looked at
    spots = shapely.buffer(shapely.points(labels.circles[:, :2]), 3 * scale.largest_m, quad_segs=1)
    wanted = shown if area is None else shapely.union_all([area, *spots]) & shown
    boxes = _chosen_boxes(photo.name, view, wanted, labels, most_pixels * max(scale.pixel_m, view.pixel_m) ** 2)
    coverage = wanted & shapely.union_all([as_shape(box) for box in boxes])
    labels = labels.keeping(within(coverage, labels.circles))
    tiles = [Tile(box, read_pyramid(view, box, scale.pixel_m, scale.largest_m)) for box in boxes]
    if area is not None and area.area == 0 and not labels.reviewed.all():
        _log.info(f"{photo.name} has no fully labelled ground, so only its craters are learnt from.")
    labelled = coverage if area is None else area & coverage
    levels_m = scale.levels_on(photo.pixel_m)
    moved_m = float(np.hypot(*shift_m))
    return Scene(photo, metres, tiles, levels_m, coverage, labelled, area is not None, labels, confirmed, moved_m)


def _aligned(view: View, labels: PhotoLabels, typical_m: float) -> tuple[PhotoLabels, np.ndarray, bool]:
    """The labels with the catalogue moved onto the photo, its typical shift, and whether they show there."""
    x, y = labels.circles[:, :2].T / view.pixel_m
    guides = labels.floating & (labels.role == Role.CRATER) & view.valid_at(x, y)
    if not guides.any():
        return labels, np.zeros(2), True
    shifts_m, confirmed = align_by_slopes(view, labels.circles[guides], typical_m)
    guide = nearest(labels.circles, labels.circles[guides], 1)[1][:, 0]
    return labels.shifted(shifts_m[guide] * labels.floating[:, None]), np.median(shifts_m, axis=0), confirmed


def _chosen_boxes(name: str, view: View, wanted: shapely.Geometry, labels: PhotoLabels, most_m2: float) -> list[Box]:
    window_px = int(np.clip(np.sqrt(most_m2) / view.pixel_m, _SMALLEST_WINDOW_PX, WINDOW_PX))
    parts = [wanted & as_shape(box) for box in windows(view, window_px)]
    boxes = [Box(*part.bounds) for part in parts if part.area > 0]
    counts = np.array([box.holds(*labels.circles[:, :2].T).sum() for box in boxes])
    # Every third is taken as it comes, so that quiet ground is learnt too.
    order = np.argsort(-counts, kind="stable")
    shuffled = np.random.default_rng(0).permutation(len(boxes))
    queue = list(dict.fromkeys(i for n, best in enumerate(order) for i in (best, shuffled[n // 2])[: 1 + n % 2]))
    before_m2 = np.cumsum([0, *(as_shape(boxes[i]).area for i in queue)])[:-1]
    chosen = sorted(i for i, used_m2 in zip(queue, before_m2, strict=True) if used_m2 < most_m2)
    if len(chosen) < len(boxes):
        _log.info(f"{name}: learning from {len(chosen)} of its {len(boxes)} windows, to bound memory.")
    return [boxes[i] for i in chosen]
