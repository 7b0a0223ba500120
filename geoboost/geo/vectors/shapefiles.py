"""Shapefiles, whose parts may be cut off or may not say how their text is encoded."""

import codecs
import io
import struct
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import geopandas as gpd
import pyogrio

from geoboost.errors import InputError
from geoboost.geo.text import decoded

_PARTS = (".shp", ".shx", ".dbf", ".prj", ".cpg")
_HEADER_BYTES = 32
_LANGUAGE_BYTE = 29
_USUAL_LANGUAGES = (0, 0x03, 0x57)  # none, or the western one that programs write whatever the text is


def shapefile_parts(path: Any) -> dict[str, bytes]:
    """By their extension in lower case. `path` lies on the disk or in a zip."""
    files = {suffix: path.parent / f"{path.stem}{suffix}" for part in _PARTS for suffix in (part.upper(), part)}
    parts = {suffix.lower(): file.read_bytes() for suffix, file in files.items() if file.exists()}
    return parts if ".shp" in parts else parts | {".shp": path.read_bytes()}


def is_whole(parts: Mapping[str, bytes]) -> bool:
    """Whether the parts are as long as they say. GDAL takes cut-off shapes as empty, and a lost table as no columns."""
    shapes, index, table = (parts.get(suffix, b"") for suffix in _PARTS[:3])
    if min(len(shapes), len(table)) < _HEADER_BYTES:
        return False
    rows, header_bytes, row_bytes = struct.unpack_from("<IHH", table, 4)
    (shape_words,) = struct.unpack_from(">i", shapes, 24)
    return (
        len(shapes) >= 2 * shape_words
        and len(table) >= header_bytes + rows * row_bytes
        and len(index) == 100 + 8 * rows
    )


def read_shapefile(path: Path | zipfile.Path) -> gpd.GeoDataFrame:
    parts = shapefile_parts(path)
    if not is_whole(parts):
        raise InputError(f"{path} is damaged or incomplete. Copy it again, together with its .dbf, .shx and .prj.")
    if ".prj" in parts:  # pyogrio takes it as UTF-8
        parts[".prj"] = str(decoded(parts[".prj"], path)).encode()
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for suffix, content in parts.items():
            archive.writestr(f"layer{suffix}", content)
    return pyogrio.read_dataframe(packed.getvalue(), encoding=_unstated_encoding(parts, path), on_invalid="fix")


def _unstated_encoding(parts: Mapping[str, bytes], name: object) -> str | None:
    table = parts[".dbf"]
    if parts.get(".cpg", b"").strip() or table[_LANGUAGE_BYTE] not in _USUAL_LANGUAGES:
        return None
    (header_bytes,) = struct.unpack_from("<H", table, 8)
    columns = [table[start : start + 11].partition(b"\0")[0] for start in range(_HEADER_BYTES, header_bytes - 31, 32)]
    return codecs.lookup(decoded(b" ".join([*columns, table[header_bytes:]]), name).encoding).name
