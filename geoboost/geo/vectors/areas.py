"""Polygons that the user drew: labelled areas and sites."""

import logging
from pathlib import Path
from typing import Any, Protocol

import geopandas as gpd
import numpy as np
import shapely

from geoboost.errors import InputError
from geoboost.geo.vectors.reading import Source, has_shape, in_crs, name_of, read_vector
from geoboost.geo.vectors.tables import find_column, place_of

_WIDEST_GAP = 0.005  # of a line's length: its ends were meant to meet, but were not snapped
_ROUNDING = 1e-11  # of a coordinate. A wider buffer of a jagged outline overlaps itself, which takes GEOS minutes.


class Placed(Protocol):
    """What labels and masks need to know of a photo."""

    @property
    def path(self) -> Path: ...
    @property
    def crs(self) -> Any: ...
    @property
    def mask(self) -> shapely.Geometry | None: ...
    def footprint(self, crs: Any) -> shapely.Geometry: ...


def read_areas(source: Source, crs: Any, *, assumed_crs: Any = None) -> gpd.GeoDataFrame:
    """Valid polygons in `crs`, with their columns."""
    areas = read_polygons(source, ("area", "areas", "coverage"), assumed_crs)
    if areas.empty:
        raise InputError(f"{name_of(source)} holds no polygons. Draw the area, or leave the file out.")
    return in_crs(areas, crs, name_of(source))


def read_sites(source: Source, crs: Any, *, assumed_crs: Any = None) -> gpd.GeoDataFrame:
    """Plots, routes and points in `crs`, with the user's columns as they are. A closed line is a plot."""
    sites = read_vector(source, ("sites", "site"), assumed_crs)
    name = name_of(source)
    if sites.empty:
        raise InputError(f"{name} holds no sites. Draw a plot or a route, or leave the file out.")
    if len(faults := np.flatnonzero(~has_shape(sites))):
        raise InputError(f"{name}, {place_of(sites, faults[0])}: this site has no geometry. Draw it or delete the row.")
    sites = in_crs(sites, crs, name).reset_index(drop=True)
    shapes = np.array([_enclosed(shape) for shape in sites.geometry], object)
    if closed := int(((shapely.area(shapes) > 0) & sites.geom_type.str.contains("Line")).sum()):
        logging.getLogger("geoboost").info(f"{name}: {closed} closed lines are assessed with the ground inside them.")
    return sites.set_geometry(shapes, crs=sites.crs)


def read_polygons(source: Source, layers: tuple[str, ...], assumed_crs: Any) -> gpd.GeoDataFrame:
    frame = read_vector(source, layers, assumed_crs)
    drawn = has_shape(frame)
    shapes = np.array([_enclosed(shape) for shape in frame.geometry], object)
    if len(faults := np.flatnonzero(drawn & ~(shapely.area(shapes) > 0))):
        raise InputError(
            f"{name_of(source)}, {place_of(frame, faults[0])}: a {frame.geom_type.iloc[faults[0]]} that encloses no "
            "ground. Draw polygons."
        )
    if not drawn.all():
        logging.getLogger("geoboost").warning(f"{name_of(source)}: left out {(~drawn).sum()} without a geometry.")
    frame = frame.set_geometry(shapes, crs=frame.crs)[drawn].reset_index(drop=True)
    return frame.rename(columns={find_column(frame, "photo"): "photo"})


def _enclosed(shape: shapely.Geometry | None) -> shapely.Geometry | None:
    """Drawing programs give outlines as closed lines. Open lines and points stay as they are."""
    if shape is None or shape.geom_type.endswith("Polygon"):
        return repaired(shape)
    parts = shapely.get_parts(shapely.get_parts(repaired(shape)))
    is_line = shapely.get_dimensions(parts) == 1
    lines = shapely.get_parts(shapely.line_merge(shapely.multilinestrings(parts[is_line])))
    gaps = shapely.distance(shapely.get_point(lines, 0), shapely.get_point(lines, -1))
    is_closed = gaps <= _WIDEST_GAP * shapely.length(lines)
    rings = [shapely.LineString([*line.coords, line.coords[0]]) for line in lines[is_closed]]
    ground = shapely.build_area(shapely.union_all(rings))
    if ground.is_empty:
        return repaired(shape)
    beyond = ~shapely.covered_by(lines, ground.buffer(_ROUNDING * np.abs(ground.bounds).max()))
    return shapely.union_all([ground, *lines[beyond], *parts[~is_line]])


def repaired(shapes: Any) -> Any:
    return shapely.make_valid(shapes, method="structure")


def site_ground(source: Source | None, crs: Any, assumed_crs: Any) -> shapely.Geometry | None:
    """All sites as one shape."""
    return None if source is None else read_sites(source, crs, assumed_crs=assumed_crs).union_all()
