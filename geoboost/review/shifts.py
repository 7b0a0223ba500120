"""Where a photo shows a place of the result, and back. Overlapping photos lie tens of metres apart."""

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from scipy.spatial import KDTree


class PhotoShifts:
    """Moves points by the shift of the nearest crater that the photo shows, which is exact at that crater."""

    def __init__(self, craters: gpd.GeoDataFrame, sightings: gpd.GeoDataFrame | None) -> None:
        self._rows_by_photo: dict[str, np.ndarray] = {}
        if sightings is not None and len(sightings):
            crater_rows = pd.Index(craters["crater_id"]).get_indexer(sightings["crater_id"])
            sightings = sightings[crater_rows >= 0]
            self._on_photo = shapely.get_coordinates(sightings.geometry.to_crs(craters.crs))
            self._in_result = shapely.get_coordinates(craters.geometry)[crater_rows[crater_rows >= 0]]
            self._rows_by_photo = sightings.groupby("photo").indices

    def on_photo(self, photo: str, xy: np.ndarray) -> np.ndarray:
        """Points of the result, shape (n, 2), where `photo` shows them."""
        rows = self._rows_by_photo.get(photo)
        return xy if rows is None else _moved(xy, self._in_result[rows], self._on_photo[rows])

    def in_result(self, photo: str, xy: np.ndarray) -> np.ndarray:
        """Points on `photo`, shape (n, 2), where the result has them."""
        rows = self._rows_by_photo.get(photo)
        return xy if rows is None else _moved(xy, self._on_photo[rows], self._in_result[rows])


def _moved(xy: np.ndarray, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    nearest = KDTree(sources).query(xy)[1]
    return xy + targets[nearest] - sources[nearest]
