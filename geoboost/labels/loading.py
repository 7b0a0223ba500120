"""Reading photos into scenes, within a budget of memory."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import shapely

from geoboost.detection.model import Scale
from geoboost.detection.neighbours import nearest
from geoboost.errors import PhotoError
from geoboost.features.raster import Box
from geoboost.features.windows import WINDOW_PX, read_pyramid, windows
from geoboost.geo import Photo, View
from geoboost.labels.alignment import REACH_M, align_by_slopes
from geoboost.labels.photo_labels import PhotoLabels, Role
from geoboost.labels.scene import PhotoMetres, Scene, Tile, as_shape, within
from geoboost.labels.sizing import TRIED_M, TYPICAL_M, likeliest_sizes, rim_evidence, sizes_to_try
from geoboost.labels.table import LabelTable, with_verdicts_ruling
from geoboost.progress import Progress
from geoboost.threads import ordered_map

MOST_PIXELS = 48_000_000
"""At the model's resolution. Of more labelled ground than this, the windows with the most labels are used."""
SAMPLED_SQUARES = 320_000
"""The ground without labels that is learnt from, in squares of the smallest crater: 8 km² at 5 m."""
_SLIVER = 0.02  # of a whole window; less ground is not worth a pyramid
_SMALLEST_WINDOW_PX = 256  # or the halo outweighs the window
_LARGEST_WINDOW_DIAMETERS = 110  # so that the sample is many pieces of ground, and not a few
_log = logging.getLogger("geoboost")

type Look = Callable[[Photo], tuple[View, shapely.Geometry]]
"""Gives a photo's view, and its ground that is not open in the photo's CRS."""


def size_bare_points(
    photos: Sequence[Photo],
    table: LabelTable,
    range_m: tuple[float, float] | None,
    jobs: int | None,
    progress: Progress,
) -> LabelTable:
    """The table with a diameter, estimated from the photos, for each point that had none."""
    diameters_m = table.diameters_m.copy()
    sizes_m = sizes_to_try(range_m or TRIED_M)
    bare = np.isnan(diameters_m)
    if not bare.any():
        return table
    evidence = np.zeros((len(bare), len(sizes_m)))
    photos = [p for p in photos if bare[table.rows_on(p)].any()]
    for done, photo in enumerate(photos, 1):
        view = photo.view(sizes_m[0] / 6, jobs)
        labels = _aligned(view, table.labels_on(photo, PhotoMetres.of(view, table.crs), 0), TYPICAL_M)[0]
        labels = labels[bare[labels.number]]
        evidence[labels.number] = np.maximum(evidence[labels.number], rim_evidence(view, labels.circles, sizes_m))
        progress("Measuring the craters", done, len(photos))
    known_m = diameters_m[~bare]
    diameters_m[bare] = likeliest_sizes(evidence[bare], sizes_m, known_m)
    _log.info(f"Estimated the diameters of {bare.sum()} bare points: typically {np.median(diameters_m[bare]):.1f} m.")
    return table.with_diameters(diameters_m)


def load_scenes(
    photos: Sequence[Photo],
    table: LabelTable,
    scale: Scale,
    jobs: int | None,
    progress: Progress,
    look: Look | None = None,
) -> list[Scene | PhotoError]:
    """A scene for each photo. A broken photo gives its error, unless it has labels.

    Without `look`, all ground counts as open.
    """
    labelled_m2 = _fair_share([_labelled_m2(photo, table) for photo in photos], MOST_PIXELS * scale.pixel_m**2)
    whole_m2 = [photo.footprint(table.crs).area for photo in photos]
    sampled_m2 = _fair_share(whole_m2, SAMPLED_SQUARES * scale.smallest_m**2)

    def load(photo: Photo) -> Scene | PhotoError:
        try:
            view, covered = look(photo) if look else (photo.view(scale.pixel_m), shapely.Polygon())
            scene = _load(
                photo, view, table, scale, labelled_m2 * max(1, photo.pixel_m / scale.pixel_m) ** 2, sampled_m2
            )
            return replace(scene, covered=PhotoMetres.of(view, photo.crs).shape_from_ground(covered))
        except PhotoError as error:
            if table.speaks_of(photo):
                raise
            return PhotoError(str(error))

    loaded = []
    for scene in ordered_map(load, photos, jobs):
        loaded.append(scene)
        progress("Reading the photos", len(loaded), len(photos))
    ruled = iter(with_verdicts_ruling([scene.labels for scene in loaded if isinstance(scene, Scene)]))
    return [replace(scene, labels=next(ruled)) if isinstance(scene, Scene) else scene for scene in loaded]


def _fair_share(wanted: list[float], total: float) -> float:
    """The most that one photo gets. Small photos leave what they do not need to the large ones."""
    ordered = np.sort(wanted)
    return float(((total - ordered.cumsum() + ordered) / np.arange(len(ordered), 0, -1)).max())


def _labelled_m2(photo: Photo, table: LabelTable) -> float:
    area = table.area_on(photo)
    if area is not None and area.area:
        return area.area
    return photo.footprint(table.crs).area * table.speaks_of(photo)


def _load(photo: Photo, view: View, table: LabelTable, scale: Scale, labelled_m2: float, sampled_m2: float) -> Scene:
    metres = PhotoMetres.of(view, table.crs)
    labels = table.labels_on(photo, metres, REACH_M)
    in_range = (labels.circles[:, 2] >= scale.smallest_on(photo.pixel_m)) & (labels.circles[:, 2] <= scale.largest_m)
    labels = labels.keeping(in_range | (labels.role != Role.CRATER))
    labels, shift_m, confirmed = _aligned(view, labels, table.typical_m)
    shown = metres.shape_from_ground(view.coverage(table.crs))
    area = table.area_on(photo, REACH_M)
    if area is not None:
        area = shapely.transform(metres.shape_from_ground(area), lambda points: points + shift_m) & shown
    elif labels.reviewed.all() or not table.speaks_of(photo):
        area = shapely.Polygon()  # nobody looked at this ground, or only at single detections on it
    spots = shapely.buffer(shapely.points(labels.circles[:, :2]), 3 * scale.largest_m, quad_segs=1)
    wanted = shown if area is None else shapely.union_all([area, *spots]) & shown

    window_m = min(np.sqrt(min(labelled_m2, sampled_m2 / 4)), _LARGEST_WINDOW_DIAMETERS * scale.smallest_m)
    window_px = int(np.clip(window_m / view.pixel_m, _SMALLEST_WINDOW_PX, WINDOW_PX))
    squares = np.array([as_shape(box) for box in windows(view, window_px)])
    parts = _labelled_parts(photo.name, shapely.intersection(squares, wanted), labels, labelled_m2)
    if area is not None:
        parts |= _sampled_parts(photo.name, shapely.intersection(squares, shown), sampled_m2)
    boxes = [Box(*parts[index].bounds) for index in sorted(parts)]
    # Where ground only touches a box, lines are left over, on which GEOS fails later. The buffer drops them.
    coverage = (shown & shapely.union_all([as_shape(box) for box in boxes])).buffer(0)
    labels = labels.keeping(within(coverage, labels.circles))
    tiles = [Tile(box, read_pyramid(view, box, scale.pixel_m, scale.largest_m)) for box in boxes]
    labelled = coverage if area is None else area & coverage
    if table.skip is not None:
        labelled -= metres.shape_from_ground(table.skip & photo.footprint(table.crs))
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


def _labelled_parts(name: str, parts: np.ndarray, labels: PhotoLabels, most_m2: float) -> dict[int, shapely.Geometry]:
    """By the number of its window, each part to learn from: mostly those with the most labels."""
    filled = np.flatnonzero(shapely.area(parts) > 0)
    counts = np.array([Box(*part.bounds).holds(*labels.circles[:, :2].T).sum() for part in parts[filled]])
    # Every third is taken as it comes, so that quiet ground is learnt too.
    order = filled[np.argsort(-counts, kind="stable")]
    shuffled = np.random.default_rng(0).permutation(filled)
    queue = list(dict.fromkeys(i for n, best in enumerate(order) for i in (best, shuffled[n // 2])[: 1 + n % 2]))
    chosen = _first_parts(parts, queue, most_m2)
    if len(chosen) < len(filled):
        _log.info(f"{name}: learning from {len(chosen)} of its {len(filled)} labelled windows, to bound memory.")
    return chosen


def _sampled_parts(name: str, parts: np.ndarray, most_m2: float) -> dict[int, shapely.Geometry]:
    filled = np.flatnonzero(shapely.area(parts) > _SLIVER * shapely.area(parts).max())
    random = np.random.default_rng(list(map(ord, name)))  # or every frame would give the same corner
    return _first_parts(parts, random.permutation(filled).tolist(), most_m2)


def _first_parts(parts: np.ndarray, queue: list[int], most_m2: float) -> dict[int, shapely.Geometry]:
    before_m2 = np.cumsum([0, *(parts[index].envelope.area for index in queue)])[:-1]
    return {index: parts[index] for index, used_m2 in zip(queue, before_m2, strict=True) if used_m2 < most_m2}
