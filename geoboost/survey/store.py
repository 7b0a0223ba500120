"""Each photo's detections on disk, so that a survey computes only what is missing."""

import hashlib
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely

from geoboost import __version__
from geoboost.detection.searched import Searched
from geoboost.geo import atomic
from geoboost.survey.search import LOWEST_PROBABILITY, PhotoTask


@dataclass(frozen=True)
class Store:
    """One file a photo, which holds the fingerprint of everything that its detections depend on."""

    folder: Path
    model_sha256: str

    def fingerprint(self, task: PhotoTask) -> str:
        """Take this before searching, so that a photo which changes meanwhile is searched again next time."""
        photo = task.photo
        shapes = shapely.to_wkb([photo.footprint(photo.crs), photo.mask], hex=True).tolist()
        settings = [__version__, self.model_sha256, LOWEST_PROBABILITY, str(task.probability_map)]
        return _digest(repr([settings, photo.crs.srs, shapes, [_state(file) for file in photo.files]]))

    def load(self, task: PhotoTask, fingerprint: str) -> Searched | None:
        """None if the detections are missing, out of date or damaged."""
        if task.probability_map and not task.probability_map.exists():
            return None
        try:
            with self._path(task).open("rb") as file, np.load(file) as kept:
                if kept["fingerprint"] != fingerprint:
                    return None
                ground = shapely.from_wkb(kept["ground"].tobytes())
                return Searched(kept["rows"], ground, float(kept["smallest_m"]), task.photo.crs)
        except (OSError, ValueError, KeyError, EOFError, NotImplementedError, zipfile.BadZipFile):
            return None

    def save(self, task: PhotoTask, fingerprint: str, found: Searched) -> None:
        ground = np.frombuffer(found.coverage.wkb, np.uint8)
        with atomic(self._path(task)) as temporary:
            np.savez(temporary, fingerprint=fingerprint, rows=found.rows, ground=ground, smallest_m=found.smallest_m)

    def _path(self, task: PhotoTask) -> Path:
        return self.folder / f"{_digest(ascii(str(task.photo.path.resolve())))}.npz"


def _state(path: Path) -> tuple[int, int, int] | None:
    """The change time also shows an edit that kept the file's size and date."""
    try:
        state = path.stat()
    except OSError:
        return None  # searching the photo will say what is wrong
    return state.st_size, state.st_mtime_ns, state.st_ctime_ns


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]
