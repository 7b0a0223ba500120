"""Writing vector layers in the format that the extension names."""

import json
import sqlite3
import warnings
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import pyogrio

from geoboost.geo.crs import WGS84
from geoboost.geo.gdal import RESULT_TAG, vector_settings
from geoboost.geo.outputs.files import VECTOR_SUFFIXES, check_output
from geoboost.geo.outputs.replacing import replacing
from geoboost.geo.vectors.craters import CraterSet
from geoboost.geo.vectors.reading import companion_of, has_shape
from geoboost.geo.vectors.shapefiles import is_whole, shapefile_parts
from geoboost.geo.vectors.tables import write_table

_POLYGON_LAYERS = ("coverage", "cover", "overlap", "area", "zones", "hotspots")
_INDEXED_LAYERS = """
    SELECT table_name FROM gpkg_extensions JOIN sqlite_master ON name = 'rtree_' || table_name || '_' || column_name
    WHERE extension_name = 'gpkg_rtree_index'
"""


def write_layers(
    path: str | Path,
    layers: Mapping[str, gpd.GeoDataFrame],
    metadata: Mapping[str, Any] | None = None,
    styles: Mapping[str, str] | None = None,
) -> None:
    """Write layers, JSON metadata and QGIS styles (QML by layer name), all or nothing.

    Formats that hold one layer get the first. The others and the metadata go into a GeoPackage beside it.
    """
    path = check_output(path, overwrite=True, suffixes=VECTOR_SUFFIXES)
    rest = dict(layers)
    with replacing(path, [companion_of(path).name]) as staging:
        temporary = staging / path.name
        if path.suffix.lower() != ".gpkg":
            _write_single(rest.pop(next(iter(layers))), temporary)
        if rest or metadata:
            # `replacing` syncs the finished file, so SQLite need not sync each step.
            with vector_settings(OGR_SQLITE_SYNCHRONOUS="OFF", OGR_SQLITE_JOURNAL="MEMORY"):
                _write_package(companion_of(temporary), rest, metadata or {}, styles or {})


def as_json(metadata: Mapping[str, Any]) -> str:
    return json.dumps(metadata, default=lambda value: value.tolist() if hasattr(value, "tolist") else str(value))


def _write_single(frame: gpd.GeoDataFrame, path: Path) -> None:
    if path.suffix.lower() == ".csv":
        is_points = (frame.geom_type == "Point").all()
        place = {"x": frame.geometry.x, "y": frame.geometry.y} if is_points else {"wkt": frame.geometry.to_wkt()}
        write_table(
            pd.DataFrame(frame.drop(columns=frame.geometry.name)).assign(**place, crs=frame.crs.to_string()), path
        )
        return
    if path.suffix.lower() == ".geojson":
        path.write_text(frame.to_crs(WGS84).to_json(drop_id=True, default=str, ensure_ascii=False), encoding="utf-8")
        return
    with warnings.catch_warnings(record=True) as caught:  # most are about names cut to ten letters
        warnings.simplefilter("always")
        pyogrio.write_dataframe(frame, path, driver="ESRI Shapefile")
    path.with_suffix(".shp").rename(path)  # GDAL writes the extension in lower case
    # A disk that fills is at most a warning to GDAL.
    is_cut_off = any("not successfully written" in str(warning.message) for warning in caught)
    if is_cut_off or not is_whole(shapefile_parts(path)):
        raise OSError("it came out incomplete")


def _write_package(
    path: Path, layers: Mapping[str, gpd.GeoDataFrame], metadata: Mapping[str, Any], styles: Mapping[str, str]
) -> None:
    options = {
        "driver": "GPKG",
        "dataset_options": {"VERSION": "1.2"},
        "dataset_metadata": {RESULT_TAG: as_json(metadata)},
    }
    for name, frame in layers.items():
        kind = None if has_shape(frame).any() else "MultiPolygon" if name in _POLYGON_LAYERS else "Point"
        pyogrio.write_dataframe(
            _with_distinct_columns(frame), path, layer=name, geometry_type=kind, use_arrow=False, **options
        )
    styled = {name: qml for name, qml in styles.items() if name in layers}
    if styled or not layers:
        pyogrio.write_dataframe(_style_table(styled), path, layer="layer_styles", **options)
    if layers and not _is_whole_package(path, layers):
        raise OSError("it came out incomplete")


def _is_whole_package(path: Path, layers: Mapping[str, gpd.GeoDataFrame]) -> bool:
    """GDAL adds the index and the metadata on closing, and reports no failure then. SQLite opens it fastest."""
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(path)) as database:

        def count(table: str) -> int:
            return int(database.execute(f'SELECT count(*) FROM "{table}"').fetchone()[0])

        indexed = {name for (name,) in database.execute(_INDEXED_LAYERS)}
        return count("gpkg_metadata_reference") > 0 and all(
            name in indexed and count(name) == len(frame) for name, frame in layers.items()
        )
    return False


def _with_distinct_columns(frame: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """SQLite ignores case in names, and keeps two for itself. The last of a name keeps it, as ours come last."""
    taken = {"fid", "geom"}
    names = {}
    for column in reversed(frame.columns.drop(frame.geometry.name)):
        name = str(column)
        while name.lower() in taken:
            name += "_"
        taken.add(name.lower())
        names[column] = name
    return frame.rename(columns=names).reset_index(drop=True)


def _style_table(styles: Mapping[str, str]) -> pd.DataFrame:
    """The table from which QGIS takes each layer's default style."""
    table = pd.DataFrame(
        {"f_table_name": list(styles), "styleName": list(styles), "styleQML": list(styles.values())}, dtype=str
    )
    blank = dict.fromkeys(
        ("f_table_catalog", "f_table_schema", "styleSLD", "description", "owner", "ui", "update_time"), ""
    )
    return table.assign(f_geometry_column="geom", useAsDefault=np.ones(len(table), bool), **blank)


def write_craters(craterset: CraterSet, path: str | Path, styles: dict[str, str] | None = None) -> None:
    """Write in the format of the extension. `styles` holds QGIS styles (QML) by layer.

    A survey is written in the CRS that was asked for, which need not be in true metres as its frames are.
    """
    crs = craterset.metadata.get("survey", {}).get("crs")
    write_layers(path, (craterset.to_crs(crs) if crs else craterset).layers, craterset.metadata, styles)
