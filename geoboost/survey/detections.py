"""What was found on all photos of a survey, as plain arrays, at the photos' corrected places."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from pyproj import CRS

from geoboost.detection.searched import DIAMETER, Searched, X, Y
from geoboost.geo.cover_classes import Covered
from geoboost.registration.positions import Position

_LONGEST_EDGE_M = 100.0  # a straight edge bends with the correction


@dataclass(frozen=True)
class Detections:
    """The detections of many photos in one CRS: photo after photo, each from west to east."""

    rows: np.ndarray
    uncorrected: np.ndarray
    """Where each photo's own placement puts them."""
    errors_m: np.ndarray
    starts: np.ndarray
    coverages: np.ndarray
    covers: list[Covered]
    smallest_m: np.ndarray
    scatter_m: np.ndarray
    """How far each photo still disagrees with its neighbours; 0 if that is unknown."""

    @classmethod
    def gather(cls, photos: Sequence[Searched], positions: Sequence[Position], crs: CRS) -> Detections:
        tables = []
        coverages = []
        covers = []
        for searched, position in zip(photos, positions, strict=True):
            photo = searched.to_crs(crs)
            own = photo.rows[:, :DIAMETER]
            xy = position.corrected(own)
            table = np.column_stack([xy, photo.rows[:, DIAMETER:], own, position.errors_m(own)])
            tables.append(table[np.lexsort((xy[:, Y], xy[:, X]))])
            coverages.append(_corrected(photo.coverage, position))
            covers.append({cover: _corrected(ground, position) for cover, ground in photo.covered.items()})
        rows, uncorrected, errors_m = np.hsplit(np.vstack(tables), [4, 6])
        return cls(
            rows,
            uncorrected,
            errors_m[:, 0],
            np.cumsum([0, *map(len, tables)]),
            np.array(coverages, object),
            covers,
            np.array([photo.smallest_m for photo in photos]),
            np.nan_to_num([position.scatter_m for position in positions]),
        )

    @cached_property
    def photo(self) -> np.ndarray:
        """The photo of each row."""
        return np.repeat(np.arange(len(self.coverages)), np.diff(self.starts))

    def of_photo(self, photo: int) -> slice:
        return slice(*self.starts[photo : photo + 2])


def _corrected(ground: shapely.Geometry, position: Position) -> shapely.Geometry:
    if position.correct:
        ground = shapely.transform(ground.segmentize(_LONGEST_EDGE_M), position.correct)
    return shapely.make_valid(ground, method="structure", keep_collapsed=False)
