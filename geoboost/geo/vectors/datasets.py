"""The layers and geometries that GDAL reads for us."""

import csv
import re
import tempfile
import warnings
import zipfile
import zlib
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

import geopandas as gpd
import numpy as np
import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError

from geoboost.errors import InputError
from geoboost.geo.gdal import check_spelling, vector_settings
from geoboost.geo.outputs.replacing import finish_replacing
from geoboost.geo.vectors.drawings import read_drawing
from geoboost.geo.vectors.shapefiles import read_shapefile

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".ods")
_LAYER_SUFFIXES = (
    *(".gpkg", ".shp", ".gdb", ".geojson", ".json", ".kml", ".kmz", ".fgb"),
    *(".dxf", ".gml", ".gpx", ".tab", ".mif", ".sqlite"),
)
_DAMAGE = (DataSourceError, DataLayerError, UnicodeDecodeError, shapely.errors.GEOSException, zipfile.BadZipFile)


def split_layer(source: object) -> tuple[Path, str]:
    """`FILE|layername=NAME`, as QGIS writes it, names a layer outright."""
    file, _, layer = str(source).partition("|layername=")
    return Path(file), layer


def choose_layer(source: object, present: Collection[str], wanted: Sequence[str]) -> str:
    """The layer that `source` names, or else the first that is `wanted`, or else the only one."""
    path, named = split_layer(source)
    for name in [named] if named else wanted:
        if matches := [layer for layer in present if layer.casefold() == name.casefold()]:
            return matches[0]
    first = next(iter(present))
    if len(present) == 1 and not named:
        return first
    missing = f", and none is called {named or wanted[0]!r}" if named or wanted else ""
    raise InputError(
        f"{path} has the layers {', '.join(present)}{missing}. Name the one to use, as in '{path}|layername={first}'."
    )


@contextmanager
def reading(path: Path, **options: str) -> Iterator[None]:
    """Whatever GDAL cannot read inside the block is an InputError."""
    finish_replacing(path.parent)
    suffix = path.suffix.lower()
    if not (path.is_file() or (suffix == ".gdb" and path.is_dir())):
        raise InputError(f"{path} {'is a folder' if path.is_dir() else 'does not exist'}. Give the path of a file.")
    if suffix not in (*_LAYER_SUFFIXES, *WORKBOOK_SUFFIXES, ".zip"):
        raise InputError(
            f"{path} is not a kind of file that can be read here. "
            "Save it as GeoPackage, Shapefile, GeoJSON, KML, DXF, CSV or .xlsx."
        )
    check_spelling(path)
    try:
        with vector_settings(**options), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Measured|Non-linear")
            yield
    except (*_DAMAGE, zlib.error) as error:
        cause = str(error).split(";")[0].rstrip(". ")
        raise InputError(f"{path} is damaged or incomplete ({cause}). Export it again from your GIS.") from error
    except UnboundLocalError as error:  # how pyogrio fails on such a name
        raise InputError(f"The name of the CRS in {path} is not UTF-8. Export it again with an EPSG code.") from error
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check its permissions.") from error


def file_metadata(path: Path) -> dict[str, str]:
    with reading(path):
        return pyogrio.read_info(path.absolute(), layer=0)["dataset_metadata"] or {}


def list_layers(path: Path) -> dict[str, tuple[str, str]]:
    """Each layer with geometries, by a name of its own: its file within a zip, if any, and its name there."""
    with reading(path):
        found = [(member, layer) for member in _members(path) for layer in _layers_in(path, member)]
    counts = Counter(layer for _, layer in found)
    return {layer if counts[layer] == 1 else f"{member}/{layer}": (member, layer) for member, layer in found}


def read_layer(path: Path, member: str, layer: str) -> gpd.GeoDataFrame:
    """One of those that `list_layers` gives."""
    suffix = Path(member or path).suffix.lower()
    with reading(path):
        if suffix == ".shp":
            with _file(path, member) as file:
                return read_shapefile(file)
        if suffix == ".dxf":
            return _drawing(path, member)[layer]
        return pyogrio.read_dataframe(_address(path, member), layer=layer, on_invalid="fix")


def _members(path: Path) -> list[str]:
    """The vector files in any folder of a zip, without the hidden copies that macOS adds."""
    if path.suffix.lower() != ".zip":
        return [""]
    with zipfile.ZipFile(path) as archive:
        names = {re.sub(r"(?i)(?<=\.gdb)/.*", "", name) for name in archive.namelist()}
    files = sorted(name for name in names if Path(name).suffix.lower() in _LAYER_SUFFIXES and Path(name).name[0] != ".")
    return [name for name in files if not name.lower().endswith(".json")] or files  # beside others, it is metadata


def _address(path: Path, member: str) -> str:
    return f"/vsizip/{path.absolute()}/{member}" if member else str(path.absolute())


@contextmanager
def _file(path: Path, member: str) -> Iterator[Path | zipfile.Path]:
    with zipfile.ZipFile(path) if member else nullcontext() as archive:
        yield zipfile.Path(archive, member) if archive else path


def _drawing(path: Path, member: str) -> dict[str, gpd.GeoDataFrame]:
    with _file(path, member) as file:
        return read_drawing(file.read_bytes())


def _layers_in(path: Path, member: str) -> list[str]:
    file = Path(member or path)
    if file.suffix.lower() == ".shp":
        return [file.stem]
    if file.suffix.lower() == ".dxf":
        return list(_drawing(path, member))
    return [name for name, kind in pyogrio.list_layers(_address(path, member)) if kind]


def parse_geometries(texts: Sequence[str]) -> np.ndarray:
    """From WKT, hexadecimal WKB or GeoJSON; None for any other text. Unlike shapely, GDAL turns curves into lines."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "shapes.csv")
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("row", "shape"), *enumerate(texts)])
        with vector_settings(OGR_CSV_MAX_LINE_SIZE="-1"), warnings.catch_warnings(action="ignore"):
            rows = pyogrio.read_dataframe(path, columns=[], on_invalid="fix", GEOM_POSSIBLE_NAMES="shape")
    return rows.geometry.to_numpy().copy()
