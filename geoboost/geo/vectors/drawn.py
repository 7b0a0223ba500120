"""Marks that belong to a photo, brought to the ground by that photo's best placement."""

from collections.abc import Sequence
from functools import partial

import geopandas as gpd
import pandas as pd
import shapely

from geoboost.geo.photos.finding import names_photo
from geoboost.geo.photos.photo import Photo
from geoboost.geo.vectors.anchors import on_their_scans
from geoboost.geo.vectors.scans import OpenedScan

_OTHER_SCAN = "another scan once named "


def verdicts_on_the_ground(verdicts: gpd.GeoDataFrame, photos: Sequence[Photo], crs: object) -> gpd.GeoDataFrame:
    """Those that were given on these photos, each with the `path` that its photo has now."""
    placed = on_their_scans(verdicts.to_crs(crs), [OpenedScan.of(photo, crs) for photo in photos])
    return _from_gis(placed[placed["on_scan"] >= 0], photos, "path")


def labels_on_the_ground(labels: gpd.GeoDataFrame, photos: Sequence[Photo]) -> gpd.GeoDataFrame:
    """A label with an anchor finds its scan. Any other keeps the `photo` that it names, if any."""
    if "photo" not in labels:
        return labels
    labels = labels.reset_index(drop=True)
    if "scan" in labels and (anchored := labels["scan"].fillna("") != "").any():
        placed = on_their_scans(labels[anchored], [OpenedScan.of(photo, labels.crs) for photo in photos])
        paths = [str(photos[number].path.absolute()) if number >= 0 else None for number in placed["on_scan"]]
        names = pd.Series(paths, placed.index, object).fillna(_OTHER_SCAN + placed["photo"].str.replace("/", " "))
        labels = pd.concat([labels[~anchored], placed.assign(photo=names)[labels.columns]]).sort_index()
    return _from_gis(labels, photos, "photo")


def _from_gis(marks: gpd.GeoDataFrame, photos: Sequence[Photo], column: str) -> gpd.GeoDataFrame:
    """They are stored where a GIS draws the photo that `column` names."""
    shapes = marks.geometry.to_numpy().copy()
    elsewhere = [photo for photo in photos if photo.in_gis is not photo.placement]
    for typed, rows in marks.groupby(marks[column].fillna("").astype(str)).indices.items():
        meant = [photo for photo in elsewhere if typed.strip() and names_photo(typed, photo.path)]
        if len(meant) == 1:
            shapes[rows] = shapely.transform(shapes[rows], partial(meant[0].from_gis, crs=marks.crs))
    return marks.set_geometry(shapes, crs=marks.crs)
