"""Searching one photo."""

import math
from dataclasses import astuple
from pathlib import Path

import numpy as np
import shapely

from geoboost.cover.guide import CoverGuide
from geoboost.cover.reading import CraterCount, Reading, read_photo
from geoboost.detection.candidates import Candidates
from geoboost.detection.model import Model, Scale
from geoboost.detection.probability_map import write_probability_map
from geoboost.detection.searched import Searched
from geoboost.errors import PhotoError
from geoboost.features.channels import CRATER_PX
from geoboost.features.raster import Box
from geoboost.features.windows import WINDOW_PX, InMosaic, read_pyramid, trimmed_to_ground, windows
from geoboost.geo import Photo, View
from geoboost.geo.host_settings import one_opencv_thread
from geoboost.geo.photos.content import scan_id
from geoboost.geo.photos.cutout import Cutout
from geoboost.progress import Progress, silent
from geoboost.threads import ordered_map
from geoboost.version import __version__

_MOST_TRIAL_WINDOWS = 9  # so that telling a negative takes no longer on a mosaic than on a frame


@one_opencv_thread
def detect_photo(
    model: Model,
    photo: Photo,
    *,
    min_probability: float,
    jobs: int | None = 1,
    progress: Progress = silent,
    probability_map: Path | None = None,
    cutout: Cutout | None = None,
    guide: CoverGuide | None = None,
    window_px: int = WINDOW_PX,
) -> Searched:
    """The craters of one photo in its own CRS, with the ground searched and its cover.

    `jobs` and `window_px` change no result. With a `cutout`, a tile is searched with the edges of its neighbours.
    """
    check_resolution(model.scale, photo)
    guide = guide or CoverGuide()
    reading = read_with(model, photo, model.scale, guide, jobs, cutout)
    view = reading.view
    craters = find_craters(model, view, model.scale.levels_on(photo.pixel_m), jobs, progress, window_px)
    metadata = {"version": __version__, "min_probability": min_probability, "model": model.describe()}
    if probability_map is not None:
        write_probability_map(view, craters, probability_map, metadata)
    x, y, diameter_m, probability = craters[craters[:, 3] >= min_probability].T
    east, north = view.to_ground(x / view.pixel_m, y / view.pixel_m, photo.crs)
    rows = np.column_stack([east, north, diameter_m, probability])
    coverage = view.coverage(photo.crs)
    if cutout is not None:
        own = photo.footprint(photo.crs)
        # Two tiles may each see a crater's centre just beyond their seam. So both keep it, and merging makes it one.
        rows = rows[shapely.dwithin(own, shapely.points(east, north), diameter_m / 4)]
        coverage = (coverage & own).buffer(0)  # without the lines along which a neighbour only touches
    smallest_m = model.scale.smallest_on(photo.pixel_m, reading.smallest_sharp_m)
    covered = guide.covered(reading, craters)
    return Searched(rows, coverage, smallest_m, photo.crs, covered, reading.photo.negative, scan_id(photo.path) or "")


def read_with(
    model: Model, photo: Photo, scale: Scale, guide: CoverGuide, jobs: int | None = 1, cutout: Cutout | None = None
) -> Reading:
    """The photo at the pixel size of `scale`. The model helps to tell whether it is a negative."""
    levels_m = model.scale.levels_on(max(photo.pixel_m, scale.pixel_m))

    def count_craters(view: View) -> CraterCount:
        boxes = list(windows(view))
        spread = boxes[:: math.ceil(len(boxes) / _MOST_TRIAL_WINDOWS)]
        probabilities = _craters_in(spread, model, view, levels_m, jobs, silent)[:, 3]
        searched_m2 = sum((box.right - box.left) * (box.bottom - box.top) for box in spread)
        return CraterCount(float(np.sum(probabilities**2)), searched_m2 / 1e6)

    return read_photo(photo, scale.pixel_m, guide.classifier, count_craters if len(levels_m) else None, jobs, cutout)


def check_resolution(scale: Scale, photo: Photo) -> None:
    if not len(scale.levels_on(photo.pixel_m)):
        raise PhotoError(
            f"{photo.path} is too coarse: at {photo.pixel_m:.3g} m a pixel it cannot show craters of "
            f"{scale.smallest_m:.3g} to {scale.largest_m:.3g} m. That needs a resolution of "
            f"{scale.coarsest_pixel_m:.3g} m a pixel or finer."
        )


def find_craters(
    model: Model, view: View, levels_m: np.ndarray, jobs: int | None, progress: Progress, window_px: int
) -> np.ndarray:
    """Rows of x, y, diameter (in photo metres) and probability, the most probable first."""
    return _craters_in(list(windows(view, window_px)), model, view, levels_m, jobs, progress)


def _craters_in(
    boxes: list[Box], model: Model, view: View, levels_m: np.ndarray, jobs: int | None, progress: Progress
) -> np.ndarray:
    grey = InMosaic(view, view.corner_px)

    def on_ground(circles: np.ndarray) -> np.ndarray:
        return view.valid_at(*((circles[:, :2] - grey.corner_m) / view.pixel_m).T)

    def search(window: Box) -> Candidates:
        box = trimmed_to_ground(
            grey, Box(*np.add(astuple(window), np.tile(grey.corner_m, 2))), levels_m[-1] / CRATER_PX
        )
        if box is None:
            return Candidates.none()
        pyramid = read_pyramid(grey, box, model.scale.pixel_m, model.scale.largest_m)
        return model.candidates(pyramid, box, levels_m, on_ground)

    parts = []
    for part in ordered_map(search, boxes, jobs):
        parts.append(part)
        progress("Detecting", len(parts), len(boxes))
    candidates = Candidates.joined(parts)
    parts.clear()
    craters = model.craters(candidates, jobs)
    return craters[on_ground(craters)] - [*grey.corner_m, 0, 0]
