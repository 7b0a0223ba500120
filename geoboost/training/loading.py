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
from geoboost.progress import Progress
from geoboost.threads import ordered_map
from geoboost.training.alignment import REACH_M, align_by_looks
from geoboost.training.catalogue import Catalogue, with_verdicts_ruling
from geoboost.training.marks import Marks, Role
from geoboost.training.scene import PhotoMetres, Scene, Tile, as_shape, within
from geoboost.training.sizing import TRIED_M, likeliest_sizes, rim_evidence, sizes_to_try

MOST_PIXELS = 48_000_000
"""At the model's resolution. Of more labelled ground than this, the windows with the most labels are used."""
_SMALLEST_WINDOW_PX = 256
_BOMB_CRATER_M = 10.0  # only sets the resolution at which bare points are aligned
_log = logging.getLogger("geoboost")


def size_bare_points(
    photos: Sequence[Photo],
    catalogue: Catalogue,
    range_m: tuple[float, float] | None,
    jobs: int | None,
    progress: Progress,
) -> Catalogue:
    """The catalogue with a diameter, estimated from the photos, for each point that had none."""
    diameters_m, sizes_m = catalogue.diameters_m.copy(), sizes_to_try(range_m or TRIED_M)
    bare = np.isnan(diameters_m)
    if not bare.any():
        return catalogue
    evidence, photos = np.zeros((len(bare), len(sizes_m))), [p for p in photos if bare[catalogue.rows_on(p)].any()]
    for done, photo in enumerate(photos, 1):
        view = photo.view(sizes_m[0] / 6, jobs)
        marks = _aligned(view, catalogue.marks_on(photo, PhotoMetres.of(view, catalogue.crs), 0), _BOMB_CRATER_M)[0]
        marks = marks[bare[marks.number]]
        evidence[marks.number] = np.maximum(evidence[marks.number], rim_evidence(view, marks.circles, sizes_m))
        progress("Measuring the craters", done, len(photos))
    known_m = diameters_m[~bare]
    diameters_m[bare] = likeliest_sizes(evidence[bare], sizes_m, known_m)
    _log.info(f"Estimated the diameters of {bare.sum()} bare points: typically {np.median(diameters_m[bare]):.1f} m.")
    return catalogue.with_diameters(diameters_m)


def load_scenes(
    photos: Sequence[Photo], catalogue: Catalogue, scale: Scale, jobs: int | None, progress: Progress
) -> list[Scene]:
    scenes, pixels = [], np.array([_labelled_m2(photo, catalogue) for photo in photos]) / scale.pixel_m**2
    # Small photos leave what they do not need to the large ones.
    ordered = np.sort(pixels)
    most_pixels = ((MOST_PIXELS - ordered.cumsum() + ordered) / np.arange(len(photos), 0, -1)).max()
    for scene in ordered_map(lambda photo: _load(photo, catalogue, scale, most_pixels), photos, jobs):
        scenes.append(scene)
        progress("Reading the photos", len(scenes), len(photos))
    ruled = with_verdicts_ruling([scene.marks for scene in scenes])
    return [replace(scene, marks=marks) for scene, marks in zip(scenes, ruled, strict=True)]


def _labelled_m2(photo: Photo, catalogue: Catalogue) -> float:
    area = catalogue.area_on(photo)
    return (area if area is not None and area.area else photo.footprint(catalogue.crs)).area


def _load(photo: Photo, catalogue: Catalogue, scale: Scale, most_pixels: float) -> Scene:
    view = photo.view(scale.pixel_m)
    metres = PhotoMetres.of(view, catalogue.crs)
    marks = catalogue.marks_on(photo, metres, REACH_M)
    in_range = (marks.circles[:, 2] >= scale.smallest_on(photo.pixel_m)) & (marks.circles[:, 2] <= scale.largest_m)
    marks = marks.keeping(in_range | (marks.role != Role.CRATER))
    marks, shift_m, confirmed = _aligned(view, marks, float(np.median(catalogue.diameters_m)))
    shown, area = metres.shape_from_ground(view.coverage(catalogue.crs)), catalogue.area_on(photo, REACH_M)
    if area is not None:
        area = shapely.transform(metres.shape_from_ground(area), lambda points: points + shift_m) & shown
    elif marks.reviewed.all():
        area = shapely.Polygon()  # the ground around verdicts was not looked at
    spots = shapely.buffer(shapely.points(marks.circles[:, :2]), 3 * scale.largest_m, quad_segs=1)
    wanted = shown if area is None else shapely.union_all([area, *spots]) & shown
    boxes = _chosen_boxes(view, wanted, marks, most_pixels * max(scale.pixel_m, view.pixel_m) ** 2)
    ground = wanted & shapely.union_all([as_shape(box) for box in boxes])
    marks = marks.keeping(within(ground, marks.circles))
    tiles = [Tile(box, read_pyramid(view, box, scale.pixel_m, scale.largest_m)) for box in boxes]
    if area is not None and area.area == 0 and not marks.reviewed.all():
        _log.info(f"{photo.name} has no fully labelled ground, so only its craters are learnt from.")
    labelled = ground if area is None else area & ground
    levels_m, moved_m = scale.levels_on(photo.pixel_m), float(np.hypot(*shift_m))
    return Scene(photo, metres, tiles, levels_m, ground, labelled, area is not None, marks, confirmed, moved_m)


def _aligned(view: View, marks: Marks, typical_m: float) -> tuple[Marks, np.ndarray, bool]:
    """The marks with the catalogue moved onto the photo, its typical shift, and whether they show there."""
    x, y = marks.circles[:, :2].T / view.pixel_m
    guides = marks.floating & (marks.role == Role.CRATER) & view.valid_at(x, y)
    if not guides.any():
        return marks, np.zeros(2), True
    shifts_m, confirmed = align_by_looks(view, marks.circles[guides], typical_m)
    guide = nearest(marks.circles, marks.circles[guides], 1)[1][:, 0]
    return marks.shifted(shifts_m[guide] * marks.floating[:, None]), np.median(shifts_m, axis=0), confirmed


def _chosen_boxes(view: View, wanted: shapely.Geometry, marks: Marks, most_m2: float) -> list[Box]:
    window_px = int(np.clip(np.sqrt(most_m2) / view.pixel_m, _SMALLEST_WINDOW_PX, WINDOW_PX))
    parts = [wanted & as_shape(box) for box in windows(view, window_px)]
    boxes = [Box(*part.bounds) for part in parts if part.area > 0]
    labels = np.array([box.holds(*marks.circles[:, :2].T).sum() for box in boxes])
    # Every third is taken as it comes, so that quiet ground is learnt too.
    order, shuffled = np.argsort(-labels, kind="stable"), np.random.default_rng(0).permutation(len(boxes))
    queue = list(dict.fromkeys(i for n, best in enumerate(order) for i in (best, shuffled[n // 2])[: 1 + n % 2]))
    before_m2 = np.cumsum([0, *(as_shape(boxes[i]).area for i in queue)])[:-1]
    chosen = sorted(i for i, used_m2 in zip(queue, before_m2, strict=True) if used_m2 < most_m2)
    if len(chosen) < len(boxes):
        _log.info(f"{view.photo.name}: learning from {len(chosen)} of its {len(boxes)} windows, to bound memory.")
    return [boxes[i] for i in chosen]
