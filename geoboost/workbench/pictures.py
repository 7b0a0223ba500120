"""The photos of a job, and pictures of their ground as JPEG for the browser."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from threading import Lock, Thread
from typing import Any

import cv2
import numpy as np
import shapely
from pyproj import CRS

from geoboost.errors import GeoboostError, InputError, PhotoError
from geoboost.geo import Photo
from geoboost.geo.photos.picture import Bounds, Tone
from geoboost.workbench.placing import UnplacedScan
from geoboost.workbench.pyramids import KEPT_BYTES, MOST_PIXELS, Pyramids, pyramid_bytes

_BACKDROP_GREY = 24
_MAX_ENLARGEMENT = 2  # beyond this the browser enlarges as well, and at no cost
_MOST_PREPARED = 24  # photos of one place; small ones would otherwise never reach the limit of memory
_OUTLINE_SIDE_PX = 1500  # enough to find the film's border


@dataclass(eq=False)
class ListedPhoto:
    """It is opened when it is first looked at."""

    name: str
    path: Path
    crs: CRS
    outline: shapely.Geometry
    opener: Callable[[], Photo]
    """Gives it where the workbench shows it: at its best place, so that all photos agree."""
    known_ground: shapely.Geometry | None = None
    date: str | None = None
    note: str = ""
    takes_marks: bool = True
    is_reference: bool = False
    _reading: Lock = field(default_factory=Lock)

    @cached_property
    def photo(self) -> Photo:
        return self.opener()

    def ground(self) -> shapely.Geometry:
        """What it shows, without border and collar. Unless a result knows that, the photo is read for it once."""
        with self._reading:
            if self.known_ground is None:
                pixel_m = self.photo.pixel_m * max(1, max(self.photo.shape) // _OUTLINE_SIDE_PX)
                is_mosaic = math.prod(self.photo.shape) > MOST_PIXELS
                self.known_ground = self.outline if is_mosaic else self.photo.view(pixel_m, None).coverage(self.crs)
            return self.known_ground


class Pictures:
    """`photos` are in the order of their dates. `unplaced` are the scans that have no place, with the reason."""

    def __init__(self, photos: Sequence[ListedPhoto], crs: CRS, unplaced: Sequence[UnplacedScan] = ()) -> None:
        in_order = sorted(photos, key=lambda photo: (photo.date is None, photo.date or ""))
        self.photos = {photo.name: photo for photo in in_order}
        self.unplaced = {scan.name: scan for scan in unplaced}
        self.crs = crs
        self._pyramids = Pyramids()
        self._wanted: list[ListedPhoto] = []
        self._prepared_bytes = 0.0
        self._changed = Lock()
        self._worker: Thread | None = None
        self._outlines = shapely.STRtree([photo.outline for photo in in_order])

    def __getitem__(self, name: Any) -> ListedPhoto:
        if not isinstance(name, str) or name not in self.photos:
            raise InputError("There is no such photo here. Reload the page.")
        return self.photos[name]

    def showing(self, shape: shapely.Geometry) -> list[ListedPhoto]:
        photos = list(self.photos.values())
        return [photos[row] for row in sorted(self._outlines.query(shape, "intersects"))]

    def jpeg(self, name: str, bounds: Bounds, size_px: int, tone: Tone) -> bytes:
        """North up, and at most `size_px` on its longer side."""
        listed = self[name]
        if not listed.path.exists():
            raise PhotoError(f"The photo {listed.path} is no longer there. Put it back. Your marks are not affected.")
        return self.jpeg_of(listed.photo, bounds, size_px, replace(tone, ground=listed.ground()))

    def jpeg_of(self, photo: Photo, bounds: Bounds, size_px: int, tone: Tone, crs: CRS | None = None) -> bytes:
        longer_m = max(bounds[2] - bounds[0], bounds[3] - bounds[1])
        size_px = min(size_px, math.ceil(_MAX_ENLARGEMENT * longer_m / photo.pixel_m))
        grey, valid = photo.read_ground(bounds, crs or self.crs, size_px, tone, partial(self._pyramids.excerpt, photo))
        picture = np.where(valid, grey, np.uint8(_BACKDROP_GREY))
        return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes()

    def prepare(self, name: str, view: shapely.Geometry) -> None:
        """Get the photos of this view ready in the background: this one, and then those next to it in time."""
        showing = self.showing(view)
        here = next((row for row, listed in enumerate(showing) if listed.name == name), 0)
        nearest = sorted(range(len(showing)), key=lambda row: abs(row - here - 0.25))
        with self._changed:
            self._wanted = [showing[row] for row in nearest[:_MOST_PREPARED]]
            self._prepared_bytes = 0
            if self._worker is None:
                self._worker = Thread(target=self._prepare_wanted, daemon=True)
                self._worker.start()

    def _prepare_wanted(self) -> None:
        while listed := self._next_wanted():
            with suppress(GeoboostError):  # it is named when it is looked at
                self._prepared_bytes += pyramid_bytes(listed.photo)
                # Past that, each would push out one that is wanted more.
                if self._prepared_bytes <= KEPT_BYTES:
                    self._pyramids.build(listed.photo)
                    listed.ground()

    def _next_wanted(self) -> ListedPhoto | None:
        with self._changed:
            if not self._wanted:
                self._worker = None
            return self._wanted.pop(0) if self._wanted else None
