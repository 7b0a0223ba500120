"""The work on one photo, which is the same on a thread here and on a worker elsewhere."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from geoboost.cover.guide import CoverGuide
from geoboost.detection.detector import detect_photo
from geoboost.detection.model import Model
from geoboost.detection.searched import Searched
from geoboost.errors import PhotoError
from geoboost.geo import Photo
from geoboost.geo.photos.cutout import Cutout
from geoboost.progress import Progress, silent

LOWEST_PROBABILITY = 0.001
"""Every photo is searched down to this. Faint detections count in the merging, and the cut can change for free."""

type Outcome = Searched | PhotoError


@dataclass(frozen=True)
class PhotoTask:
    photo: Photo
    probability_map: Path | None = None
    cutout: Cutout | None = None
    """Of a tile: itself with a margin of its neighbours."""
    guide: CoverGuide = field(default_factory=CoverGuide)


def search(task: PhotoTask, model: Model, jobs: int = 1, progress: Progress = silent) -> Outcome:
    """A broken photo's error is returned, not raised, so that it stops no other."""
    try:
        return detect_photo(
            model,
            task.photo,
            min_probability=LOWEST_PROBABILITY,
            jobs=jobs,
            progress=progress,
            probability_map=task.probability_map,
            cutout=task.cutout,
            guide=task.guide,
        )
    except PhotoError as error:
        if task.cutout:  # the fault may be a neighbour's
            return search(replace(task, cutout=None), model, jobs, progress)
        return PhotoError(str(error))  # without the traceback, which would keep the photo's pixels in memory
