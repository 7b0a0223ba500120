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
    """Plots, routes and points in `crs`, with the user's columns as they are."""
    sites = read_vector(source, ("sites", "site"), assumed_crs)
    name = name_of(source)
    if sites.empty:
        raise InputError(f"{name} holds no sites. Draw a plot or a route, or leave the file out.")
    if len(faults := np.flatnonzero(~has_shape(sites))):
        raise InputError(f"{name}, {place_of(sites, faults[0])}: this site has no geometry. Draw it or delete the row.")
    sites = in_crs(sites, crs, name).reset_index(drop=True)
    return sites.set_geometry(repaired(sites.geometry.to_numpy()), crs=sites.crs)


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
    """Drawing programs give outlines as closed lines."""
    if shape is None or shape.geom_type.endswith("Polygon"):
        return repaired(shape)
    return shapely.union_all(
        [repaired(part) if part.area else shapely.build_area(part) for part in shapely.get_parts(shape)]
    )


def repaired(shapes: Any) -> Any:
    return shapely.make_valid(shapes, method="structure")


def site_ground(source: Source | None, crs: Any, assumed_crs: Any) -> shapely.Geometry | None:
    """All sites as one shape."""
    return None if source is None else read_sites(source, crs, assumed_crs=assumed_crs).union_all()
