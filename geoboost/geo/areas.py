"""The user's pieces of ground: labelled areas, masks and sites."""

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import geopandas as gpd
import numpy as np
import shapely

from geoboost.errors import InputError
from geoboost.geo.crs import check_datum
from geoboost.geo.finding import names_photo
from geoboost.geo.tables import find_column, place_of
from geoboost.geo.vectors import Source, has_shape, in_crs, name_of, read_vector

if TYPE_CHECKING:
    from pathlib import Path

    from geoboost.geo.photo import Photo


def read_areas(source: Source, crs: Any, *, assumed_crs: Any = None) -> gpd.GeoDataFrame:
    """Valid polygons in `crs`, with their columns."""
    areas = read_polygons(source, ("area", "areas", "coverage"), assumed_crs)
    if areas.empty:
        raise InputError(f"{name_of(source)} holds no polygons. Draw the area, or leave the file out.")
    return in_crs(areas, crs, name_of(source))


def read_mask(source: Source, *, assumed_crs: Any = None) -> gpd.GeoDataFrame:
    """Polygons in their own CRS. `photo` names the one photo that a row applies to, or is empty for all."""
    mask = read_polygons(source, ("mask", "masks"), assumed_crs)
    return mask.assign(photo=mask["photo"].fillna("").astype(str) if "photo" in mask else "")[["photo", "geometry"]]


def mask_on(mask: gpd.GeoDataFrame, photo: "Photo") -> shapely.Geometry | None:
    """The masked part of one photo, in the photo's CRS."""
    surroundings = photo.footprint(mask.crs).envelope
    near = mask[mask.intersects(surroundings)]
    near = near.loc[[not typed.strip() or names_photo(typed, photo.path) for typed in near["photo"]]]
    pieces = near.intersection(surroundings).segmentize(surroundings.length / 200).to_crs(photo.crs)
    masked = shapely.union_all(_valid(pieces.to_numpy()))
    return masked if masked.area else None


def check_mask(mask: gpd.GeoDataFrame, paths: Sequence["Path"], opened: Sequence["Photo"]) -> None:
    """Warn of a mask that misses its photos: after a slip of the pen, cloud would count as observed ground."""
    for crs in {photo.crs.srs: photo.crs for photo in opened}.values():
        check_datum(mask.crs, crs, "The mask")
    typed = sorted({name for name in mask["photo"] if name.strip()})
    if unknown := [name for name in typed if not any(names_photo(name, path) for path in paths)]:
        logging.getLogger("geoboost").warning(
            f"The mask names photos that are not among those given: {', '.join(unknown[:5])}. Those rows mask nothing."
        )
    elif all(photo.mask is None for photo in opened):
        logging.getLogger("geoboost").warning("The mask lies on none of the photos and masks nothing. Check its CRS.")


def read_sites(source: Source, crs: Any, *, assumed_crs: Any = None) -> gpd.GeoDataFrame:
    """Plots, routes and points in `crs`, with the user's columns as they are."""
    sites, name = read_vector(source, ("sites", "site"), assumed_crs), name_of(source)
    if sites.empty:
        raise InputError(f"{name} holds no sites. Draw a plot or a route, or leave the file out.")
    if len(faults := np.flatnonzero(~has_shape(sites))):
        raise InputError(f"{name}, {place_of(sites, faults[0])}: this site has no geometry. Draw it or delete the row.")
    sites = in_crs(sites, crs, name).reset_index(drop=True)
    return sites.set_geometry(_valid(sites.geometry.to_numpy()), crs=sites.crs)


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
        return _valid(shape)
    return shapely.union_all(
        [_valid(part) if part.area else shapely.build_area(part) for part in shapely.get_parts(shape)]
    )


def _valid(shapes: Any) -> Any:
    return shapely.make_valid(shapes, method="structure")
