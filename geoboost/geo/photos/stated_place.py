"""Where a photo's file and its sidecars say that it lies."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from affine import Affine
from pyproj import CRS
from rasterio.io import DatasetReader

from geoboost.errors import InputError, PhotoError, UnplacedError
from geoboost.geo.crs import stated_or_assumed
from geoboost.geo.crs_area import far_outside, outside_message
from geoboost.geo.photos.control_points import ControlPoints
from geoboost.geo.photos.georeferencing import Placement
from geoboost.geo.photos.opening import open_raster
from geoboost.geo.photos.sidecars import has_transform, projection_file, read_sidecar
from geoboost.geo.text import text_of

ERROR_NOTE = "position_error_m="
"""Starts the note of a control point that knows its error."""


@dataclass(frozen=True, eq=False)
class StatedPlace:
    placement: Placement
    in_gis: Placement
    """Where GDAL, and so QGIS, draws the photo; `placement` if it cannot."""
    points: ControlPoints | None
    misses_px: np.ndarray
    """Of each control point, when it is left out."""
    sidecars: tuple[Path, ...]


def stated_place(dataset: DatasetReader, path: Path, assumed: CRS | None) -> StatedPlace:
    """`assumed` is the CRS if no file states one."""
    try:
        return _stated_place(dataset, path, assumed)
    except PhotoError:
        raise
    except InputError as error:
        raise PhotoError(str(error)) from None


def is_placed(dataset: DatasetReader, path: Path) -> bool:
    """Whether anything says where the photo lies, rightly or not."""
    with suppress(InputError):
        return bool(_own_place(dataset) or read_sidecar(path, dataset))
    return True


def has_only_qgis_points(path: Path) -> bool:
    """Whether this is a raw scan for which the user has clicked some control points."""
    with suppress(InputError), open_raster(path) as dataset:
        sidecar = None if _own_place(dataset) else read_sidecar(path, dataset)
        return sidecar is not None and sidecar.path.suffix.lower() == ".points"
    return False


def _stated_place(dataset: DatasetReader, path: Path, assumed: CRS | None) -> StatedPlace:
    own = _own_place(dataset)
    sidecar = read_sidecar(path, dataset)
    place = sidecar.place if sidecar else own
    if place is None:
        raise UnplacedError(
            f"{path} is not georeferenced: it has no transform, world file or control points. Give a placed photo of "
            "the same ground with --reference, or place it with the Georeferencer in QGIS."
        )
    projection = projection_file(path)
    own_crs = dataset.crs if has_transform(dataset) else dataset.gcps[1] or dataset.crs
    stated_crs = own_crs or (projection and text_of(projection))
    crs = stated_or_assumed((sidecar and sidecar.crs) or stated_crs, assumed, path)
    points_given = np.array([place @ (0, 0)]) if isinstance(place, Affine) else place.ground
    if len(strays := points_given[far_outside(points_given, crs)]):
        raise PhotoError(f"{path}: {outside_message(strays[0], crs)}")
    if isinstance(place, Affine):
        placement = Placement(crs, place, dataset.shape)
        misses_px = np.empty(0)
    elif fitted := place.fit(crs, dataset.shape):
        placement, misses_px = fitted
    else:
        raise PhotoError(
            f"{path} has {len(place.pixels)} control points, but it takes three that are not in a line. "
            "Add some, for example with the Georeferencer in QGIS."
        )
    in_gis = None
    if isinstance(own, ControlPoints):
        in_gis = own.as_gdal_fits(stated_or_assumed(own_crs, crs, path), dataset.shape)
    elif own is not None and sidecar:
        in_gis = Placement(stated_or_assumed(own_crs, crs, path), own, dataset.shape)
    sidecars = tuple(file for file in (sidecar and sidecar.path, projection) if file)
    points = place if isinstance(place, ControlPoints) else None
    return StatedPlace(placement, in_gis or placement, points, misses_px, sidecars)


def _own_place(dataset: DatasetReader) -> ControlPoints | Affine | None:
    if has_transform(dataset):
        return dataset.transform
    if not (points := dataset.gcps[0]):
        return None
    values = np.array([(point.col, point.row, point.x, point.y) for point in points])
    errors_m = None
    if all((point.info or "").startswith(ERROR_NOTE) for point in points):
        with suppress(ValueError):
            errors_m = np.array([point.info.removeprefix(ERROR_NOTE) for point in points], float)
    return ControlPoints(values[:, :2], values[:, 2:], errors_m)
