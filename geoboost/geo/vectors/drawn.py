"""Marks that name their photo. They are stored where a GIS draws that photo, which need not be its best placement."""

from collections.abc import Sequence
from functools import partial

import geopandas as gpd
import shapely

from geoboost.geo.photos.finding import names_photo
from geoboost.geo.photos.photo import Photo


def on_the_ground(marks: gpd.GeoDataFrame, photos: Sequence[Photo], column: str = "photo") -> gpd.GeoDataFrame:
    """The marks, each moved with the photo that `column` names."""
    if column not in marks:
        return marks
    shapes = marks.geometry.to_numpy().copy()
    elsewhere = [photo for photo in photos if photo.in_gis is not photo.placement]
    for typed, rows in marks.groupby(marks[column].fillna("").astype(str)).indices.items():
        meant = [photo for photo in elsewhere if typed.strip() and names_photo(typed, photo.path)]
        if len(meant) == 1:
            shapes[rows] = shapely.transform(shapes[rows], partial(meant[0].from_gis, crs=marks.crs))
    return marks.set_geometry(shapes, crs=marks.crs)
