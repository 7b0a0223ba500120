"""Reading any vector file, or a GeoDataFrame, into two-dimensional geometries with a CRS."""

import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import RLock
from typing import Any, TypeAlias

import geopandas as gpd
import numpy as np
import pandas as pd
import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError

from geoboost.errors import InputError
from geoboost.geo.crs import WGS84, as_crs, check_datum, stated_or_assumed
from geoboost.geo.gdal import OFFLINE, check_vector_path
from geoboost.geo.vectors.tables import find_column, numbers, place_of, read_table

Source: TypeAlias = str | os.PathLike | gpd.GeoDataFrame

TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
_GDAL_SUFFIXES = (".gpkg", ".shp", ".geojson", ".json", ".kml", ".kmz", ".fgb", ".zip")
_EAST = ("x", "easting", "east", "rechtswert", "x_m", "easting_m", "point_x", "xcoord", "x_coord")
_NORTH = ("y", "northing", "north", "hochwert", "y_m", "northing_m", "point_y", "ycoord", "y_coord")
_LONGITUDE = ("lon", "longitude", "long", "lng")
_LATITUDE = ("lat", "latitude")
_WKT = ("wkt", "geometry", "geom", "wkt_geom")
_SETTINGS_IN_USE = RLock()  # they hold for the whole process


def as_sources(given: Source | Sequence[Source] | None) -> list[Source]:
    """One source, several or none."""
    if given is None:
        return []
    return [given] if isinstance(given, str | os.PathLike | pd.DataFrame) else list(given)


def name_of(source: Source) -> str:
    return "The GeoDataFrame" if isinstance(source, pd.DataFrame) else str(source)


@contextmanager
def vector_settings(**options: str) -> Iterator[None]:
    """GDAL's settings for vector files: offline, and without .aux.xml files.

    Merely asking for a GeoPackage's metadata would leave a copy in one, which outranks that of a later file.
    """
    options = {**OFFLINE, "GDAL_PAM_ENABLED": "NO", **options}
    with _SETTINGS_IN_USE:
        earlier = {key: pyogrio.get_gdal_config_option(key) for key in options}
        pyogrio.set_gdal_config_options(options)
        try:
            yield
        finally:
            pyogrio.set_gdal_config_options(earlier)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    if not path.is_file():
        raise InputError(f"{path} {'is a folder' if path.is_dir() else 'does not exist'}. Give the path of a file.")
    if path.suffix.lower() not in _GDAL_SUFFIXES:
        raise InputError(
            f"{path} is not a kind of file that can be read here. Use GeoPackage, Shapefile, GeoJSON, KML or CSV."
        )
    check_vector_path(path)
    try:
        with vector_settings(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Measured")
            yield
    except (DataSourceError, DataLayerError, UnicodeDecodeError, shapely.errors.GEOSException) as error:
        cause = str(error).split(";")[0].rstrip(". ")
        raise InputError(f"{path} is damaged or incomplete ({cause}). Export it again from your GIS.") from error


def layer_names(source: Source) -> list[str]:
    """The layers that have geometries; none for a CSV file or a GeoDataFrame."""
    if isinstance(source, pd.DataFrame) or Path(source).suffix.lower() in TABLE_SUFFIXES:
        return []
    path, _ = split_layer(source)
    with _reading(path):
        return [name for name, kind in pyogrio.list_layers(path.absolute()) if kind]


def split_layer(source: Source) -> tuple[Path, str]:
    """`FILE|layername=NAME`, as QGIS writes it, names a layer outright."""
    file, _, layer = str(source).partition("|layername=")
    return Path(file), layer


def file_metadata(path: Path) -> dict[str, str]:
    with _reading(path):
        return pyogrio.read_info(path.absolute(), layer=0)["dataset_metadata"] or {}


def read_vector(source: Source, layers: tuple[str, ...], assumed_crs: Any = None) -> gpd.GeoDataFrame:
    """All rows, in their own CRS. Of several layers, the first that is named in `layers` is taken."""
    if isinstance(source, gpd.GeoDataFrame) and source.active_geometry_name:
        frame = source
    elif isinstance(source, pd.DataFrame):
        frame = _with_geometry(source, name_of(source), assumed_crs)
    elif Path(source).suffix.lower() in TABLE_SUFFIXES:
        table = read_table(Path(source), _EAST + _NORTH + _LONGITUDE + _LATITUDE + _WKT)
        frame = _with_geometry(table, str(source), assumed_crs)
    else:
        path, chosen = _choose_layers(str(source), layers)
        with _reading(path):
            parts = [pyogrio.read_dataframe(path.absolute(), layer=layer, on_invalid="fix") for layer in chosen]
        if path.suffix.lower() == ".shp" and not is_whole_shapefile(path):
            raise InputError(f"{path} is damaged or incomplete. Copy it again, together with its .dbf, .shx and .prj.")
        frame = parts[0] if len(parts) == 1 else pd.concat(parts, ignore_index=True)
    return _placed(frame, name_of(source), assumed_crs)


def is_whole_shapefile(path: Path) -> bool:
    """Whether its parts are as long as they say. GDAL takes cut-off shapes as empty, and a lost table as no columns."""
    table, index = (
        next((file for end in (suffix, suffix.upper()) if (file := path.with_suffix(end)).exists()), None)
        for suffix in (".dbf", ".shx")
    )
    if table is None or index is None or min(table.stat().st_size, path.stat().st_size) < 32:
        return False
    _, rows, header_bytes, row_bytes = np.fromfile(table, "<u4,<u4,<u2,<u2", count=1)[0].tolist()
    return (
        path.stat().st_size >= 2 * int(np.fromfile(path, ">i4", count=7)[6])
        and table.stat().st_size >= header_bytes + rows * row_bytes
        and index.stat().st_size == 100 + 8 * rows
    )


def _choose_layers(spec: str, wanted: tuple[str, ...]) -> tuple[Path, list[str]]:
    path, named = split_layer(spec)
    present = layer_names(spec)
    if not present:
        raise InputError(f"{path} holds no layer with geometries. Export it again from your GIS.")
    for name in (named,) if named else wanted:
        if matches := [layer for layer in present if layer.casefold() == name.casefold()]:
            return path, matches[:1]
    if not named and (len(present) == 1 or path.suffix.lower() in (".kml", ".kmz")):  # KML's layers are mere folders
        return path, present
    raise InputError(
        f"{path} has the layers {', '.join(present)}, and none is called {named or wanted[0]!r}. "
        f"Name the one to use, as in '{path}|layername={present[0]}'."
    )


def _with_geometry(table: pd.DataFrame, name: str, assumed_crs: Any) -> gpd.GeoDataFrame:
    crs_column = find_column(table, "crs", "epsg")
    stated = set() if crs_column is None else set(table[crs_column].dropna()) - {""}
    if len(stated) > 1:
        raise InputError(f"{name} names several systems in its column {crs_column!r}. Bring all rows into one CRS.")
    crs = as_crs(stated.pop()) if stated else None
    projected = [find_column(table, *_EAST), find_column(table, *_NORTH)]
    degrees = [find_column(table, *_LONGITUDE), find_column(table, *_LATITUDE)]
    if all(degrees) and not (all(projected) and crs):
        given = crs or (assumed_crs and as_crs(assumed_crs))
        geometry = _points(table, degrees, name)
        crs = given if given and given.is_geographic else WGS84
    elif wkt := find_column(table, *_WKT):
        geometry = _shapes(table, wkt, name)
        table = table.drop(columns=wkt)
    elif all(projected):
        geometry = _points(table, projected, name)
    else:
        raise InputError(
            f"{name} has the columns {', '.join(map(str, table.columns))}, but no coordinates. "
            "Name them x and y, lon and lat, or wkt."
        )
    table = table.drop(columns=[crs_column] if crs_column else [])
    return gpd.GeoDataFrame(table, geometry=geometry, crs=crs if crs or len(table) else assumed_crs or WGS84)


def _points(table: pd.DataFrame, columns: list, name: str) -> np.ndarray:
    coordinates = numbers(table, columns, name)
    points = shapely.points(coordinates)
    points[np.isnan(coordinates).any(axis=1)] = None
    return points


def _shapes(table: pd.DataFrame, column: str, name: str) -> np.ndarray:
    text = table[column].fillna("").astype(str).to_numpy(object)
    shapes = shapely.from_wkt(text, on_invalid="ignore")
    if len(faults := np.flatnonzero(shapely.is_missing(shapes) & (text != ""))):
        raise InputError(
            f"{name}, {place_of(table, faults[0])}: {text[faults[0]][:40]!r} is not a geometry. "
            "Write it as WKT, such as POINT (500100 5400200)."
        )
    return shapes


def _placed(frame: gpd.GeoDataFrame, name: str, assumed_crs: Any) -> gpd.GeoDataFrame:
    geometry = shapely.force_2d(frame.geometry.to_numpy())
    coordinates, owner = shapely.get_coordinates(geometry, return_index=True)
    geometry[owner[~np.isfinite(coordinates).all(axis=1)]] = None
    beyond_degrees = np.flatnonzero((np.abs(coordinates) > (360, 90)).any(axis=1))
    crs = stated_or_assumed(frame.crs, assumed_crs, name)
    # GeoJSON counts as degrees unless it says otherwise, and many programs write metres into it without saying so.
    if crs.is_geographic and len(beyond_degrees):
        if not assumed_crs or as_crs(assumed_crs).is_geographic or len(beyond_degrees) < len(coordinates):
            x, y = coordinates[beyond_degrees[0]]
            remedy = (
                "Its axes seem swapped: put longitude first"
                if max(abs(x) * 2, abs(y)) <= 180
                else "Correct it, or give the file's CRS with --crs"
            )
            raise InputError(
                f"{name}, {place_of(frame, owner[beyond_degrees[0]])}: ({x:.10g}, {y:.10g}) is not a longitude and "
                f"a latitude. {remedy}."
            )
        crs = as_crs(assumed_crs)
    return gpd.GeoDataFrame(pd.DataFrame(frame.drop(columns=frame.geometry.name)), geometry=geometry, crs=crs)


def has_shape(frame: gpd.GeoDataFrame) -> np.ndarray:
    return shapely.get_num_coordinates(frame.geometry.to_numpy()) > 0


def in_crs(frame: gpd.GeoDataFrame, crs: Any, name: str) -> gpd.GeoDataFrame:
    """The rows in another CRS, which must be able to hold them."""
    moved = frame.to_crs(crs)
    check_datum(frame.crs, moved.crs, name)
    if len(faults := np.flatnonzero(has_shape(moved) & ~np.isfinite(moved.bounds.to_numpy()).all(axis=1))):
        raise InputError(
            f"{name}, {place_of(frame, faults[0])} lies far outside {moved.crs.name}. "
            "Check its coordinates, their order and the file's CRS."
        )
    return moved


def companion_of(path: Path) -> Path:
    """The GeoPackage that holds a result's further layers and metadata: itself, or one beside it."""
    return path if path.suffix.lower() == ".gpkg" else path.with_name(f"{path.name}.extra.gpkg")
