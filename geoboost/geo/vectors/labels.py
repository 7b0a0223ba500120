"""Craters as people mark them, reduced to centres and diameters."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from geoboost.errors import InputError
from geoboost.geo.circles import same_crater
from geoboost.geo.crs import reproject, result_crs
from geoboost.geo.vectors.areas import Placed, read_polygons
from geoboost.geo.vectors.datasets import split_layer
from geoboost.geo.vectors.kinds import CRATER, named_kinds
from geoboost.geo.vectors.reading import Source, has_shape, in_crs, layer_names, name_of, read_vector
from geoboost.geo.vectors.tables import columns_named, find_column, numbers, place_of

ANCHOR = ["scan", "scan_pixels", "scan_drawn"]
"""Of a mark: the id of its scan, its shape in those pixels, and the longitude and latitude at which it was drawn."""
CRATER_LAYERS = ("craters", "labels", "crater")
_IN_METRES = "(_(in_)?(m|meters?|metres?))?"
_DIAMETER = (
    *("diameter_m", "durchmesser", "crater_diameter", "trichterdurchmesser"),
    f"(crater_?|trichter_?)?(diameter|diam|durchmesser|durchm|ø){_IN_METRES}",
)
_RADIUS = ("radius_m", "crater_radius", "trichterradius", f"(crater_?|trichter_?)?radius{_IN_METRES}")
_YES = ("", "true", "t", "yes", "y", "1", "wahr", "ja")
_NO = ("false", "f", "no", "n", "0", "falsch", "nein")
_DOUBLE_CLICK_M = 1.0  # a pixel or so, and far less than the smallest crater
_log = logging.getLogger("geoboost")


@dataclass(frozen=True, eq=False)
class Labels:
    name: str
    craters: gpd.GeoDataFrame
    """Points with `diameter_m` (NaN if unknown), and `photo` and `sure` if the file has them."""
    areas: gpd.GeoDataFrame | None
    """The squares that were labelled in full, if the file records them."""
    file_crs: Any
    empty: int = 0
    double_clicks: int = 0
    off_photos: int = 0
    skip: shapely.Geometry | None = None
    """Ground on which the craters could not be told apart."""

    @property
    def sure(self) -> np.ndarray:
        """False for the labels that may or may not be craters."""
        return self.craters["sure"].to_numpy(bool) if "sure" in self.craters else np.ones(len(self.craters), bool)

    @property
    def area(self) -> shapely.Geometry | None:
        return None if self.areas is None else self.areas.union_all()

    def on(self, photos: Sequence[Placed]) -> Labels:
        """The labels that lie on a photo. The others are counted and reported; it is an error if that is all."""
        if self.craters.empty:
            raise InputError(f"{self.name} holds no craters. Mark some, for example with `geoboost label`.")
        footprints = shapely.union_all([photo.footprint(self.craters.crs) for photo in photos])
        x, y = self.craters.get_coordinates().to_numpy().T
        inside = shapely.intersects_xy(footprints, x, y)
        if not inside.any():
            raise InputError(self._none_on(footprints, x, y))
        if off := int((~inside).sum()):
            _log.warning(f"{self.name}: left out {off} of {len(inside)} labels, which lie on none of the photos.")
        return replace(self, craters=self.craters[inside].reset_index(drop=True), off_photos=self.off_photos + off)

    def _none_on(self, footprints: shapely.Geometry, x: np.ndarray, y: np.ndarray) -> str:
        crs = self.craters.crs
        swapped = reproject(*reproject(x, y, crs, self.file_crs)[::-1], self.file_crs, crs)
        if shapely.intersects_xy(footprints, *swapped).any():
            remedy = "They would with their axes swapped: put east (x, longitude) first."
        else:
            remedy = f"Check that they belong to these photos and really are in {self.file_crs.name}."
        extent = "x {0:.0f} to {2:.0f}, y {1:.0f} to {3:.0f}".format
        return (
            f"None of the {len(x)} labels in {self.name} lies on a photo. In {crs.name} the labels span "
            f"{extent(*self.craters.total_bounds)} and the photos {extent(*footprints.bounds)}. {remedy}"
        )


def read_labels(source: Source, crs: Any = None, *, assumed_crs: Any = None) -> Labels:
    """Labels in `crs`, which must be in true metres; by default one that suits them."""
    name = name_of(source)
    frame = read_vector(source, CRATER_LAYERS, assumed_crs)
    if column := find_column(frame, "sure"):
        frame = frame.assign(sure=yes_or_no(frame, column, name))
    # A catalogue's ponds and duds must not be learnt as craters.
    if (is_other := ~named_kinds(frame).fillna(CRATER).eq(CRATER)).any():
        _log.warning(f"{name}: {is_other.sum()} rows are of another class than craters, and count as no label.")
        frame = frame.assign(sure=~is_other & frame.get("sure", True))
    craters, empty = as_craters(frame, crs or result_crs(frame), name)
    craters = craters.rename(columns={find_column(craters, "photo"): "photo"})
    craters = craters[[column for column in ("diameter_m", "photo", "sure", *ANCHOR, "geometry") if column in craters]]
    repeats = _double_clicks(craters)
    if repeats.any():
        _log.warning(f"{name}: left out {repeats.sum()} double clicks, each within {_DOUBLE_CLICK_M:g} m of a label.")
    areas, skipped = (_polygon_layer(source, layer, craters.crs, assumed_crs) for layer in ("area", "skip"))
    skip = None if skipped is None else skipped.union_all()
    return Labels(
        name, craters[~repeats].reset_index(drop=True), areas, frame.crs, empty, int(repeats.sum()), skip=skip
    )


def _polygon_layer(source: Source, layer: str, crs: Any, assumed_crs: Any) -> gpd.GeoDataFrame | None:
    layers = layer_names(source)
    if len(layers) < 2 or layer not in layers:
        return None
    polygons = read_polygons(split_layer(source)[0], (layer,), assumed_crs)
    return None if polygons.empty else in_crs(polygons, crs, name_of(source))


def yes_or_no(frame: pd.DataFrame, column: str, name: str) -> np.ndarray:
    """An empty cell means yes."""
    words = frame[column].astype("string").fillna("").str.strip().str.casefold().str.removesuffix(".0")
    if len(faults := np.flatnonzero(~words.isin([*_YES, *_NO]))):
        raise InputError(
            f"{name}, {place_of(frame, faults[0])}: {column} is {frame[column].iloc[faults[0]]!r}. Write true or false."
        )
    return words.isin(_YES).to_numpy(bool)


def as_craters(frame: gpd.GeoDataFrame, crs: Any, name: str) -> tuple[gpd.GeoDataFrame, int]:
    """One point with `diameter_m` for each part of each row, and the number of rows without a geometry."""
    frame = in_crs(frame.assign(diameter_m=_stated_diameters_m(frame, name)), crs, name)
    drawn = has_shape(frame)
    if empty := int((~drawn).sum()):
        _log.warning(f"{name}: left out {empty} without a geometry, first at {place_of(frame, int(drawn.argmin()))}.")
    frame = frame[drawn].reset_index(drop=True)
    if (frame.geom_type == "Point").all():
        return frame, empty
    frame = frame.explode().explode(ignore_index=True)  # twice, for multi-part members of a collection
    frame = frame[has_shape(frame)].reset_index(drop=True)
    hulls = shapely.convex_hull(frame.geometry.to_numpy())
    diameters_m = frame["diameter_m"].fillna(pd.Series(_drawn_diameters_m(hulls)))
    return frame.assign(diameter_m=diameters_m).set_geometry(shapely.centroid(hulls), crs=frame.crs), empty


def _stated_diameters_m(frame: pd.DataFrame, name: str) -> np.ndarray:
    diameters_m = np.full(len(frame), np.nan)
    alike = columns_named(frame, "(crater_?|trichter_?)?(diam|durchm|radius|ø_).*")
    if alike and not find_column(frame, *_DIAMETER, *_RADIUS):
        raise InputError(
            f"{name} has a column {alike[0]!r} in an unknown unit. Give metres, as diameter_m or radius_m."
        )
    for column, factor in size_columns(frame).items():
        sizes = numbers(frame, [column], name)[:, 0]
        if len(faults := np.flatnonzero((sizes < 0) | np.isinf(sizes))):
            raise InputError(
                f"{name}, {place_of(frame, faults[0])}: {column} is {sizes[faults[0]]:g}. "
                "Give metres, or leave it empty if it is unknown."
            )
        diameters_m = np.where(sizes > 0, factor * sizes, diameters_m)  # a Shapefile stores "unknown" as 0
    return diameters_m


def size_columns(frame: pd.DataFrame) -> dict[str, int]:
    """The columns that give a size, each with the factor to a diameter. The later one holds."""
    found = ((find_column(frame, *_RADIUS), 2), (find_column(frame, *_DIAMETER), 1))
    return {column: factor for column, factor in found if column}


def _drawn_diameters_m(hulls: np.ndarray) -> np.ndarray:
    """A box is drawn around a crater, an outline along its rim, and a line across it."""
    area = shapely.area(hulls)
    box_area = shapely.area(shapely.oriented_envelope(hulls))
    diameters_m = np.where(area > 0.95 * box_area, np.sqrt(area), 2 * np.sqrt(area / np.pi))
    diameters_m = np.where(area > 0, diameters_m, shapely.length(hulls))
    return np.where(diameters_m > 0, diameters_m, np.nan)


def _double_clicks(craters: gpd.GeoDataFrame) -> np.ndarray:
    """Labels that repeat an earlier one: the same crater, clicked at the same spot of the same photo."""
    points = craters.geometry.to_numpy()
    sizes = craters["diameter_m"].to_numpy()
    photos = craters["photo"].fillna("").to_numpy() if "photo" in craters else np.zeros(len(craters))
    # Exact copies go first, or thousands on one spot would make millions of pairs.
    repeats = craters.get_coordinates().assign(size=sizes, photo=photos).duplicated().to_numpy(copy=True)
    rest = np.flatnonzero(~repeats)
    later, earlier = rest[shapely.STRtree(points[rest]).query(points[rest], "dwithin", _DOUBLE_CLICK_M)]
    same = same_crater(shapely.distance(points[later], points[earlier]), sizes[later], sizes[earlier])
    repeats[later[(later > earlier) & (photos[later] == photos[earlier]) & same]] = True
    return repeats
