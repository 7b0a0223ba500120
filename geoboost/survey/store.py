"""Each photo's detections and each pair's ties on disk, so that a survey computes only what is missing."""

import hashlib
import zipfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from geoboost.detection.searched import Searched
from geoboost.geo import Photo, atomic
from geoboost.geo.cover_classes import Cover
from geoboost.geo.file_state import file_state
from geoboost.registration.links import Link
from geoboost.survey.search import LOWEST_PROBABILITY, PhotoTask
from geoboost.version import __version__

_DAMAGE = (OSError, ValueError, KeyError, EOFError, NotImplementedError, zipfile.BadZipFile)


@dataclass(frozen=True)
class Store:
    """One file a photo, which holds the fingerprint of everything that its detections depend on."""

    folder: Path
    model_sha256: str

    def fingerprint(self, task: PhotoTask) -> str:
        """Take this before searching, so that a photo which changes meanwhile is searched again next time."""
        settings = [
            self.model_sha256,
            LOWEST_PROBABILITY,
            str(task.probability_map),
            task.guide.fingerprint(task.photo),
        ]
        tiles = [(tile.window, file_state(tile.path)) for tile in task.cutout.tiles] if task.cutout else []
        origin = task.cutout and task.cutout.origin
        return _digest(repr([settings, _photo_state(task.photo), tiles, origin]))

    def load(self, task: PhotoTask, fingerprint: str) -> Searched | None:
        """None if the detections are missing, out of date or damaged."""
        if task.probability_map and not task.probability_map.exists():
            return None
        try:
            with self._path(task).open("rb") as file, np.load(file) as kept:
                if kept["fingerprint"] != fingerprint:
                    return None
                ground = shapely.from_wkb(kept["ground"].tobytes())
                covered = {own: shapely.from_wkb(kept[own.label].tobytes()) for own in Cover if own.label in kept}
                smallest_m = float(kept["smallest_m"])
                negative = bool(kept["negative"])
                content_id = str(kept["scan_id"])
                return Searched(kept["rows"], ground, smallest_m, task.photo.crs, covered, negative, content_id)
        except _DAMAGE:
            return None

    def save(self, task: PhotoTask, fingerprint: str, found: Searched) -> None:
        grounds = {"ground": found.coverage} | {cover.label: ground for cover, ground in found.covered.items()}
        arrays: dict[str, Any] = {name: np.frombuffer(ground.wkb, np.uint8) for name, ground in grounds.items()}
        arrays |= {
            "rows": found.rows,
            "smallest_m": found.smallest_m,
            "negative": found.negative,
            "scan_id": found.scan_id,
        }
        with atomic(self._path(task)) as temporary:
            np.savez(temporary, fingerprint=fingerprint, **arrays)

    def _path(self, task: PhotoTask) -> Path:
        return self.folder / f"{_digest(ascii(str(task.photo.path.resolve())))}.npz"


@dataclass(frozen=True)
class LinkStore:
    """One file for each pair of photos and kind of match. A match that failed is kept too."""

    folder: Path

    def __call__(self, photos: tuple[Photo, Photo], kind: str, compute: Callable[[], Link | None]) -> Link | None:
        path = self.folder / f"{_digest(ascii([kind, *(str(photo.path.resolve()) for photo in photos)]))}.npz"
        fingerprint = _digest(repr([_photo_state(photo) for photo in photos]))
        with suppress(*_DAMAGE), path.open("rb") as file, np.load(file) as kept:
            if kept["fingerprint"] == fingerprint:
                return Link(kept["pixels"], kept["resolution_px"]) if "pixels" in kept else None
        link = compute()
        with atomic(path) as temporary:
            np.savez(temporary, fingerprint=fingerprint, **(vars(link) if link else {}))
        return link


def _photo_state(photo: Photo) -> list[object]:
    shapes = shapely.to_wkb([photo.footprint(photo.crs), photo.mask], hex=True).tolist()
    return [__version__, photo.crs.srs, shapes, [file_state(file) for file in photo.files]]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]
