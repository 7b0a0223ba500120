"""Where a photo shows a place of the result, and back. A GIS may draw the photo far from where the result has it."""

from functools import cache

import numpy as np
import pandas as pd
import shapely
from scipy.spatial import KDTree

from geoboost.geo import CraterSet
from geoboost.geo.photos.control_points import interpolating
from geoboost.geo.photos.georeferencing import PointMap

_ON_PHOTO, _IN_RESULT = range(2)


class PhotoShifts:
    """Moves points by the photo's correction, and then by what is left at the nearest crater that the photo shows.

    So the move is exact at each crater.
    """

    def __init__(self, craterset: CraterSet) -> None:
        self._craterset = craterset
        self._correction = cache(self._fit_correction)
        self._rows_by_photo: dict[str, np.ndarray] = {}
        craters, sightings = craterset.craters, craterset.sightings
        if sightings is not None and len(sightings):
            crater_rows = pd.Index(craters["crater_id"]).get_indexer(sightings["crater_id"])
            sightings = sightings[crater_rows >= 0]
            on_photo = shapely.get_coordinates(sightings.geometry.to_crs(craters.crs))
            self._places = np.array(
                [on_photo, shapely.get_coordinates(craters.geometry)[crater_rows[crater_rows >= 0]]]
            )
            self._rows_by_photo = sightings.groupby("photo").indices

    def on_photo(self, photo: str, xy: np.ndarray) -> np.ndarray:
        """Points of the result, shape (n, 2), where `photo` shows them."""
        return self._moved(photo, xy, _IN_RESULT)

    def in_result(self, photo: str, xy: np.ndarray) -> np.ndarray:
        """Points on `photo`, shape (n, 2), where the result has them."""
        return self._moved(photo, xy, _ON_PHOTO)

    def _moved(self, photo: str, xy: np.ndarray, source: int) -> np.ndarray:
        correct = self._correction(photo, source)
        if (rows := self._rows_by_photo.get(photo)) is None:
            return correct(xy)
        sources, targets = self._places[source, rows], self._places[1 - source, rows]
        nearest = KDTree(sources).query(xy)[1]
        return correct(xy) + targets[nearest] - correct(sources[nearest])

    def _fit_correction(self, photo: str, source: int) -> PointMap:
        lines = self._craterset.corrections_of(photo)
        correct = None if lines is None else interpolating(lines[source], lines[1 - source])
        return correct or (lambda xy: xy)
