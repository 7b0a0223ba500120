"""Matching two photos: where their placements say that they overlap, or anywhere."""

from collections import OrderedDict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache, partial
from threading import Lock
from typing import Any

import numpy as np
import shapely
from affine import Affine

from geoboost.errors import PhotoError
from geoboost.geo import Photo
from geoboost.geo.photos.georeferencing import Placement, fit_affine, lattice, moved, scale_of
from geoboost.registration.frames import Frame, is_large, read_frame
from geoboost.registration.search import Guess, search_anywhere, search_near
from geoboost.registration.ties import REACH_PX, Ties, find_ties

LARGEST_ERROR_M = 300.0
"""Of a photo's placement, that a search around it finds. A wider search would need coarser pictures."""
SEARCH_SIDES_PX = (72, 120)
"""The quick search, and the thorough one that also finds small overlaps. The time grows with the fourth power."""
_USUAL_ERROR_M = 45.0  # the first try reaches this far without a search; further would need coarser patches
_SIZES = (1 / 4.4, 4.4)  # a tenth more than the fourfold range of widths that the manual promises
_FIRST_SIDE_PX = 200  # a large frame is first matched at twice this many pixels, which is quick and reaches far
_KEPT_BYTES = 300 * 2**20  # about a dozen of the largest frames: a photo and its neighbours


@dataclass(frozen=True, eq=False)
class Link:
    """Ties in the pixels of two files, so that they hold wherever the photos are placed."""

    pixels: np.ndarray
    """(2, ties, 2)"""
    resolution_px: np.ndarray
    """At which they were matched, in the pixels of each file."""

    def reversed(self) -> Link:
        return Link(self.pixels[::-1], self.resolution_px[::-1])

    def on_ground(self, first: Photo, second: Photo, crs: Any) -> np.ndarray:
        """(2, ties, 2): where each of the photos puts them."""
        return np.array(
            [photo.placement.points_on_ground(at, crs) for photo, at in zip((first, second), self.pixels, strict=True)]
        )


type Pair = tuple[int, int]
type Links = dict[Pair, Link]
type Memory = Callable[[tuple[Photo, Photo], str, Callable[[], Link | None]], Link | None]
"""Given two photos and a kind of match, it returns the stored outcome, or computes and stores it."""


def moved_photo(photo: Photo, transform: Affine, crs: Any) -> Photo:
    """The photo after a move of the ground."""
    return photo.placed(
        Placement.following(
            lambda pixels: moved(transform, photo.placement.points_on_ground(pixels, crs)), crs, photo.shape
        )
    )


class Matcher:
    """Keeps the frames that were used last. Several threads may use it."""

    def __init__(self, memory: Memory | None = None) -> None:
        self._memory: Memory = memory or (lambda photos, kind, compute: compute())
        self._frames: OrderedDict[tuple, tuple[Lock, Callable[[], Frame | PhotoError]]] = OrderedDict()
        self._sizes: dict[tuple, int] = {}
        self._lock = Lock()

    def near(self, first: Photo, second: Photo) -> Link | None:
        """The link of two photos that both lie about right."""
        return self._remembered((first, second), "near", lambda: self._near(first, second))

    def anywhere(
        self, scan: Photo, known: Photo, part: shapely.Geometry | None, side_px: int, jobs: int | None
    ) -> Link | None:
        """The link of a scan at any turn and scale with a photo, or with a `part` of that in its CRS."""

        def compute() -> Link | None:
            frames = self.frame(scan), self.frame(known, part)
            return _first_proven(*frames, search_anywhere(*frames, _SIZES, side_px, jobs))

        return self._remembered((scan, known), f"anywhere {side_px} {part}", compute)

    def frame(self, photo: Photo, part: shapely.Geometry | None = None) -> Frame:
        key = (photo.path, part and part.bounds)
        with self._lock:
            lock, read = self._frames.setdefault(key, (Lock(), cache(partial(_frame_or_error, photo, part))))
            self._frames.move_to_end(key)
        with lock:
            frame = read()
        if isinstance(frame, PhotoError):
            raise frame
        with self._lock:
            if key in self._frames:
                self._sizes[key] = sum(level.nbytes for level in frame.levels)
            while sum(self._sizes.values()) > _KEPT_BYTES:
                self._sizes.pop(self._frames.popitem(last=False)[0], None)
        return replace(frame, photo=photo)

    def frame_beside(self, photo: Photo, other: Photo) -> Frame:
        """Of a large mosaic, only the part that the other photo may show."""
        return self.frame(photo, surroundings(other, photo))

    def forget_frames(self) -> None:
        with self._lock:
            self._frames.clear()
            self._sizes.clear()

    def _remembered(self, photos: tuple[Photo, Photo], kind: str, compute: Callable[[], Link | None]) -> Link | None:
        try:
            return self._memory(photos, kind, compute)
        except PhotoError:
            return None  # a broken photo is named when it is searched

    def _near(self, first: Photo, second: Photo) -> Link | None:
        frames = [self.frame_beside(first, second), self.frame_beside(second, first)]
        small, large = sorted(frames, key=lambda frame: frame.side_px * frame.pixel_m)

        def as_placed(pixels: np.ndarray) -> np.ndarray:
            return large.placement.points_in_pixels(small.placement.points_on_ground(pixels, first.crs), first.crs)

        step_px = max(_USUAL_ERROR_M / REACH_PX / small.pixel_m, small.side_px / 2 / _FIRST_SIDE_PX)
        link = _link(small, large, find_ties(small, large, as_placed, step_px))
        if link is None:
            points = lattice(small.bounds_px, 5)
            guesses = search_near(small, large, fit_affine(points, as_placed(points)), 2 * LARGEST_ERROR_M)
            link = _first_proven(small, large, guesses[:2])
        return link.reversed() if link and small is not frames[0] else link


def surroundings(photo: Photo, mosaic: Photo) -> shapely.Geometry | None:
    """The ground that the photo may show, if the mosaic is too large to be read whole."""
    return photo.footprint(mosaic.crs).buffer(2 * LARGEST_ERROR_M).envelope if is_large(mosaic) else None


def _frame_or_error(photo: Photo, part: shapely.Geometry | None) -> Frame | PhotoError:
    try:
        return read_frame(photo, part)
    except PhotoError as error:
        return PhotoError(str(error))


def _first_proven(first: Frame, second: Frame, guesses: Iterable[Guess]) -> Link | None:
    for guess in guesses:
        # A search is good to about three of its pixels.
        if ties := find_ties(first, second, partial(moved, guess.transform), guess.step_px * 3 / REACH_PX):
            return _link(first, second, ties)
    return None


def _link(first: Frame, second: Frame, ties: Ties | None) -> Link | None:
    if ties is None:
        return None
    pixels = np.array([moved(first.to_file, ties.first), moved(second.to_file, ties.second)])
    resolution_px = ties.step_px * scale_of(first.to_file)
    return Link(pixels, resolution_px * np.array([1, scale_of(fit_affine(*pixels))]))
