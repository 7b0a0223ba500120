"""The work on one photo, which is the same on a thread here and on a worker elsewhere."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from geoboost.detection.detector import detect_photo
from geoboost.detection.model_file import Model
from geoboost.errors import PhotoError
from geoboost.geo import Photo
from geoboost.progress import Progress, silent
from geoboost.survey.detections import Searched

LOWEST_PROBABILITY = 0.001
"""Every photo is searched down to this. Faint detections help to align photos, and the cut can change for free."""

Outcome = Searched | PhotoError


@dataclass(frozen=True)
class Task:
    photo: Photo
    probability_map: Path | None = None


def search(task: Task, model: Model, jobs: int = 1, progress: Progress = silent) -> Outcome:
    """A broken photo's error is returned, not raised, so that it stops no other."""
    try:
        found = detect_photo(
            model,
            task.photo,
            min_probability=LOWEST_PROBABILITY,
            jobs=jobs,
            progress=progress,
            probability_map=task.probability_map,
        )
    except PhotoError as error:
        return PhotoError(str(error))  # without the traceback, which would keep the photo's pixels in memory
    assert found.coverage is not None
    craters, coverage = found.craters, found.coverage.iloc[0]
    rows = np.column_stack([craters.get_coordinates(), craters["diameter_m"], craters["probability"]]).astype(float)
    return Searched(rows, coverage.geometry, float(coverage["smallest_m"]), task.photo.crs)
