"""Where a photo shows a place of the result, and back. A GIS may draw the photo far from where the result has it."""

from functools import cache, partial

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from scipy.spatial import KDTree

from geoboost.geo import CraterSet
from geoboost.geo.photos.result_photos import correction_of
from geoboost.review.corrected import uncorrected

_ON_PHOTO, _IN_RESULT = range(2)


class PhotoShifts:
    """Moves points by the photo's correction, and then by what is left at the nearest crater that the photo shows.

    So the move is exact at each crater. Polygons get the correction alone, so that they keep their shape.
    """

    def __init__(self, craterset: CraterSet) -> None:
        self.correction = cache(partial(correction_of, craterset))
        self._rows_by_photo: dict[str, np.ndarray] = {}
        self._tree = cache(lambda photo, source: KDTree(self._places[source, self._rows_by_photo[photo]]))
        craters = uncorrected(craterset.craters)
        sightings = craterset.sightings
        if sightings is not None and len(sightings):
            crater_rows = pd.Index(craters["crater_id"]).get_indexer(sightings["crater_id"])
            sightings = sightings[crater_rows >= 0]
            on_photo = shapely.get_coordinates(sightings.geometry.to_crs(craters.crs))
            self._places = np.array(
                [on_photo, shapely.get_coordinates(craters.geometry)[crater_rows[crater_rows >= 0]]]
            )
            self._rows_by_photo = sightings.groupby("photo").indices

    def on_photo(self, photo: str, shapes: np.ndarray) -> np.ndarray:
        """Points and polygons of the result, where a GIS draws them on `photo`."""
        return self._moved(photo, shapes, _IN_RESULT)

    def in_result(self, photo: str, shapes: np.ndarray) -> np.ndarray:
        """Points and polygons on `photo`, where the result has them."""
        return self._moved(photo, shapes, _ON_PHOTO)

    def marks_in_result(self, marks: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
        """Each from the `photo` that it names. One that names none stays where it is."""
        shapes = marks.geometry.to_numpy().copy()
        for photo, rows in marks.groupby("photo").indices.items():
            shapes[rows] = self.in_result(photo, shapes[rows])
        return marks.set_geometry(shapes, crs=marks.crs)

    def _moved(self, photo: str, shapes: np.ndarray, source: int) -> np.ndarray:
        if not len(shapes):
            return shapes
        correct = self.correction(photo, source == _IN_RESULT)
        moved = shapely.transform(shapes, correct)
        is_point = shapely.get_dimensions(shapes) == 0
        if (rows := self._rows_by_photo.get(photo)) is not None and is_point.any():
            nearest = rows[self._tree(photo, source).query(shapely.get_coordinates(shapes[is_point]))[1]]
            rest_m = self._places[1 - source, nearest] - correct(self._places[source, nearest])
            moved[is_point] = shapely.points(shapely.get_coordinates(moved[is_point]) + rest_m)
        return moved
