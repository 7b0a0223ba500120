"""Reading any vector file, or a GeoDataFrame, into two-dimensional geometries with a CRS."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from geoboost.errors import InputError
from geoboost.geo.crs import as_crs, check_datum, stated_or_assumed
from geoboost.geo.crs_area import far_outside, outside_message
from geoboost.geo.gdal import RESULT_TAG
from geoboost.geo.outputs.replacing import finish_replacing
from geoboost.geo.vectors.coordinates import PLACE_COLUMNS, with_geometry
from geoboost.geo.vectors.datasets import choose_layer, file_metadata, list_layers, read_layer, split_layer
from geoboost.geo.vectors.rows import TABLE_SUFFIXES
from geoboost.geo.vectors.tables import place_of, read_table

type Source = str | os.PathLike | gpd.GeoDataFrame | gpd.GeoSeries | shapely.Geometry


def as_sources(given: Source | Sequence[Source] | None) -> list[Source]:
    """One source, several or none."""
    if given is None:
        return []
    if isinstance(given, str | os.PathLike | pd.DataFrame | gpd.GeoSeries | shapely.Geometry):
        return [given]
    return list(given)


def file_of(source: object) -> Path | None:
    """None for what is in memory."""
    return split_layer(source)[0] if isinstance(source, str | os.PathLike) else None


def name_of(source: Source) -> str:
    return str(source) if file_of(source) else f"The {type(source).__name__}"


def layer_names(source: Source) -> list[str]:
    """The layers that have geometries; none for a table or for what is in memory."""
    path = file_of(source)
    return [] if path is None or path.suffix.lower() in TABLE_SUFFIXES else list(list_layers(path))


def read_vector(source: Source, layers: tuple[str, ...], assumed_crs: Any = None) -> gpd.GeoDataFrame:
    """All rows, in their own CRS. Of several layers, the first that is named in `layers` is taken."""
    name = name_of(source)
    if (path := file_of(source)) is None:
        frame = _as_frame(source, assumed_crs)
    elif path.suffix.lower() in TABLE_SUFFIXES:
        finish_replacing(path.parent)
        frame = with_geometry(read_table(str(source), PLACE_COLUMNS, layers), name, assumed_crs)
    else:
        frame = _read_layers(str(source), layers)
    frame = _placed(frame, name, assumed_crs)
    coordinates, owner = shapely.get_coordinates(frame.geometry.to_numpy(), return_index=True)
    if len(faults := np.flatnonzero(far_outside(coordinates, frame.crs))) and not _is_result(path):
        message = outside_message(coordinates[faults[0]], frame.crs)
        raise InputError(f"{name}, {place_of(frame, owner[faults[0]])}: {message}")
    return frame


def _as_frame(source: Source, assumed_crs: Any) -> gpd.GeoDataFrame:
    if isinstance(source, gpd.GeoDataFrame) and source.active_geometry_name:
        return source
    if isinstance(source, pd.DataFrame):
        return with_geometry(source, name_of(source), assumed_crs)
    try:
        return gpd.GeoDataFrame(geometry=gpd.GeoSeries(source).rename(None))
    except TypeError, ValueError:
        raise InputError(f"{name_of(source)} holds no geometries. Give one file, or a GeoDataFrame.") from None


def _read_layers(source: str, wanted: tuple[str, ...]) -> gpd.GeoDataFrame:
    path, named = split_layer(source)
    if not (present := list_layers(path)):
        raise InputError(f"{path} holds no layer with geometries. Export it again from your GIS.")
    is_chosen = named or any(name.casefold() in wanted for name in present)
    if path.suffix.lower() in (".kml", ".kmz") and not is_chosen:  # KML's layers are mere folders
        return pd.concat([read_layer(path, *layer) for layer in present.values()], ignore_index=True)
    return read_layer(path, *present[choose_layer(source, present, wanted)])


def _is_result(path: Path | None) -> bool:
    """A result may have been asked for in the CRS of another region."""
    return path is not None and companion_of(path).exists() and RESULT_TAG in file_metadata(companion_of(path))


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
