"""What ArcGIS and QGIS leave beside a photo to say where it lies, and GDAL does not read."""

from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from affine import Affine, loadsw
from rasterio.io import DatasetReader

from geoboost.errors import InputError
from geoboost.geo.photos.control_points import ControlPoints
from geoboost.geo.photos.georeferencing import moved
from geoboost.geo.text import text_of
from geoboost.geo.vectors.tables import find_column, numbers, read_table

_POINT_COLUMNS = (("mapx",), ("mapy",), ("sourcex", "pixelx"), ("sourcey", "pixely"))


@dataclass(frozen=True)
class Sidecar:
    """A placement that wins over the one in the photo's own file."""

    path: Path
    place: ControlPoints | Affine
    crs: str | None = None


def read_sidecar(path: Path, dataset: DatasetReader) -> Sidecar | None:
    return _qgis_points(path, dataset) or _arcgis_points(path, dataset) or _arcgis_world_file(path)


def projection_file(path: Path) -> Path | None:
    """The `.prj` that gives a world file its CRS."""
    return _first_file(path.with_suffix(".prj"), path.with_name(f"{path.name}.prj"))


def has_transform(dataset: DatasetReader) -> bool:
    return not dataset.transform.is_identity and not dataset.transform.is_degenerate


def _first_file(*paths: Path) -> Path | None:
    spellings = (spelt for path in paths for spelt in (path, path.with_suffix(path.suffix.upper())))
    return next((path for path in spellings if path.is_file()), None)


def _qgis_points(photo: Path, dataset: DatasetReader) -> Sidecar | None:
    path = _first_file(photo.with_name(f"{photo.name}.points"), photo.with_suffix(".points"))
    if path is None:
        return None
    table = read_table(path, [name for names in _POINT_COLUMNS for name in names])
    columns = [column for names in _POINT_COLUMNS if (column := find_column(table, *names))]
    if len(columns) < len(_POINT_COLUMNS):
        raise InputError(f"{path} needs the columns mapX, mapY, sourceX and sourceY. Save it again from QGIS.")
    if enable := find_column(table, "enable"):
        table = table[numbers(table, [enable], path)[:, 0] != 0]
    values = numbers(table, columns, path)
    if not np.isfinite(values).all():
        raise InputError(f"{path} has a control point with an empty coordinate. Complete that row or remove it.")
    ground = values[:, :2]
    sources = values[:, 2:]
    is_placed = has_transform(dataset)
    pixels = moved(~dataset.transform, sources) if is_placed else np.abs(sources)
    # QGIS also saves the points beside the warped copy that it makes, to which they do not apply.
    if is_placed and ("_modif" in photo.stem or not _lie_on(pixels, dataset)):
        return None
    if not _lie_on(pixels, dataset):
        raise InputError(f"{path} has control points outside {photo.name}. Check that it belongs to this scan.")
    first_line = text_of(path).splitlines()[0]
    crs = first_line.removeprefix("#CRS:").strip() if first_line.startswith("#CRS:") else None
    return Sidecar(path, ControlPoints(pixels, ground), crs)


def _arcgis_points(photo: Path, dataset: DatasetReader) -> Sidecar | None:
    path = _first_file(photo.with_name(f"{photo.name}.aux.xml"))
    if path is None:
        return None
    try:
        form = next(ElementTree.fromstring(text_of(path)).iterfind(".//SourceGCPs/.."), None)
        if form is None:
            return None
        sources, ground = (
            np.array([value.text for value in form.iterfind(f"{name}/Double")], float).reshape(-1, 2)
            for name in ("SourceGCPs", "TargetGCPs")
        )
    except (ElementTree.ParseError, ValueError) as error:
        raise InputError(f"{path} is damaged ({error}). Copy it again, or delete it.") from None
    pixels = _from_arcgis(sources, dataset)
    if len(sources) != len(ground) or not _lie_on(pixels, dataset):
        raise InputError(f"The control points in {path} do not fit {photo.name}. Export the photo from ArcGIS again.")
    return Sidecar(path, ControlPoints(pixels, ground), form.findtext("SpatialReference/WKT"))


def _from_arcgis(sources: np.ndarray, dataset: DatasetReader) -> np.ndarray:
    """ArcGIS counts in the file's own coordinates, or else in inches from below, or from the first pixel's centre."""
    if has_transform(dataset):
        return moved(~dataset.transform, sources)
    tags = dataset.tags()
    if (sources[:, 1] > 0.5).any() and "TIFFTAG_XRESOLUTION" in tags:
        across = float(tags["TIFFTAG_XRESOLUTION"])
        down = float(tags.get("TIFFTAG_YRESOLUTION", across))
        return sources * [across, -down] + [0, dataset.height]
    return sources * [1, -1] + 0.5


def _arcgis_world_file(photo: Path) -> Sidecar | None:
    path = _first_file(photo.with_suffix(f"{photo.suffix[:2]}{photo.suffix[-1:]}wx".lower())) if photo.suffix else None
    if path is None:
        return None
    try:
        return Sidecar(path, loadsw(text_of(path).replace(",", ".")))
    except ValueError:
        raise InputError(f"{path} is not a world file of six numbers. Copy it again, or delete it.") from None


def _lie_on(pixels: np.ndarray, dataset: DatasetReader) -> bool:
    return bool((np.abs(pixels / [dataset.width, dataset.height] - 0.5) <= 0.55).all())
