"""What was found on one photo, and on all photos of a survey, as plain arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import shapely
from pyproj import CRS

from geoboost.geo import reproject

X, Y, DIAMETER, PROBABILITY = range(4)
"""The columns of a table of detections. Lengths are metres."""

_LONGEST_EDGE_M = 500.0  # a straight edge bends in another CRS


@dataclass(frozen=True)
class Searched:
    """One photo's detections and the ground that was searched, both in `crs`."""

    rows: np.ndarray
    ground: shapely.Geometry
    smallest_m: float
    crs: CRS

    def to_crs(self, crs: CRS) -> "Searched":
        if crs == self.crs:
            return self
        move = partial(reproject, source=self.crs, target=crs)
        rows = np.column_stack([*move(self.rows[:, X], self.rows[:, Y]), self.rows[:, DIAMETER:]])
        ground = shapely.transform(self.ground.segmentize(_LONGEST_EDGE_M), move, interleaved=False)
        return Searched(rows, ground, self.smallest_m, crs)


@dataclass(frozen=True)
class Detections:
    """The detections of many photos in one CRS: photo after photo, each from west to east."""

    rows: np.ndarray
    starts: np.ndarray
    grounds: np.ndarray
    smallest_m: np.ndarray

    @classmethod
    def gather(cls, photos: Sequence[Searched], crs: CRS) -> "Detections":
        photos = [photo.to_crs(crs) for photo in photos]
        rows = np.vstack([photo.rows[np.lexsort((photo.rows[:, Y], photo.rows[:, X]))] for photo in photos])
        starts = np.cumsum([0, *(len(photo.rows) for photo in photos)])
        grounds = np.array([photo.ground for photo in photos], object)
        return cls(rows, starts, grounds, np.array([photo.smallest_m for photo in photos]))

    @cached_property
    def photo(self) -> np.ndarray:
        """The photo of each row."""
        return np.repeat(np.arange(len(self.grounds)), np.diff(self.starts))

    def within(self, photo: int, bounds: np.ndarray) -> np.ndarray:
        """The indices of a photo's rows within `bounds`."""
        start, stop = self.starts[photo : photo + 2]
        start, stop = start + self.rows[start:stop, X].searchsorted(bounds[::2])
        y = self.rows[start:stop, Y]
        return start + ((y >= bounds[1]) & (y <= bounds[3])).nonzero()[0]
