"""What was found on all photos of a survey, as plain arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from pyproj import CRS

from geoboost.detection.searched import Searched, X, Y


@dataclass(frozen=True)
class Detections:
    """The detections of many photos in one CRS: photo after photo, each from west to east."""

    rows: np.ndarray
    starts: np.ndarray
    coverages: np.ndarray
    smallest_m: np.ndarray

    @classmethod
    def gather(cls, photos: Sequence[Searched], crs: CRS) -> "Detections":
        photos = [photo.to_crs(crs) for photo in photos]
        rows = np.vstack([photo.rows[np.lexsort((photo.rows[:, Y], photo.rows[:, X]))] for photo in photos])
        starts = np.cumsum([0, *(len(photo.rows) for photo in photos)])
        coverages = np.array([photo.coverage for photo in photos], object)
        return cls(rows, starts, coverages, np.array([photo.smallest_m for photo in photos]))

    @cached_property
    def photo(self) -> np.ndarray:
        """The photo of each row."""
        return np.repeat(np.arange(len(self.coverages)), np.diff(self.starts))

    def within(self, photo: int, bounds: np.ndarray) -> np.ndarray:
        """The indices of a photo's rows within `bounds`."""
        start, stop = self.starts[photo : photo + 2]
        start, stop = start + self.rows[start:stop, X].searchsorted(bounds[::2])
        y = self.rows[start:stop, Y]
        return start + ((y >= bounds[1]) & (y <= bounds[3])).nonzero()[0]
