"""Coordinate systems, and which of them measure true metres on the ground. Axes are always east, north."""

import logging
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pyproj
import shapely
from numpy.typing import ArrayLike
from pyproj import CRS, Geod, Transformer

from geoboost.errors import InputError

# Conda turns PROJ's downloads on. They would tell a server where the user works, and make results differ offline.
pyproj.network.set_network_enabled(False)

WGS84 = CRS.from_epsg(4326)
SCALE_TOLERANCE = 0.002  # UTM is true to 0.1 % in its zone; twice that admits a country mapped in one zone
_EARTH = Geod(ellps="WGS84")


def as_crs(value: Any) -> CRS:
    """Any spelling of a CRS as a two-dimensional one, under its EPSG code if it has one."""
    try:
        return _standard_form(value.to_wkt() if hasattr(value, "to_wkt") else value)
    except pyproj.exceptions.CRSError:
        raise InputError(f"{value!r} is not a known CRS. Give an EPSG code, such as EPSG:25832.") from None


@lru_cache(maxsize=64)
def _standard_form(spelling: Any) -> CRS:
    crs = CRS.from_user_input(spelling).to_2d()
    code = crs.to_epsg()
    return CRS.from_epsg(code) if code else crs


def stated_or_assumed(stated: Any, assumed: Any, name: object) -> CRS:
    """A file's own CRS, or else the one that the user gave for such files."""
    for value in (stated, assumed):
        if value and ((crs := as_crs(value)).is_projected or crs.is_geographic):
            return crs
    raise InputError(f"{name} states no CRS that places it on the Earth. Give it with --crs, such as --crs EPSG:25832.")


@lru_cache(maxsize=64)
def _transformer(source: str, target: str) -> Transformer | None:
    return None if CRS(source) == CRS(target) else Transformer.from_crs(source, target, always_xy=True)


def reproject(x: ArrayLike, y: ArrayLike, source: Any, target: Any) -> tuple[np.ndarray, np.ndarray]:
    """Coordinates in another CRS; infinite where it cannot hold them."""
    east, north = np.broadcast_arrays(np.asarray(x, float), np.asarray(y, float))
    source, target = (crs if isinstance(crs, CRS) else as_crs(crs) for crs in (source, target))
    transformer = None if source is target else _transformer(source.srs, target.srs)
    if transformer is None:
        return east, north
    # pyproj would convert an array of one to a scalar, which NumPy deprecates.
    moved = transformer.transform(*((east.item(), north.item()) if east.size == 1 else (east, north)))
    return np.reshape(moved[0], east.shape), np.reshape(moved[1], east.shape)


def check_datum(source: CRS, target: CRS, name: str) -> None:
    """Where PROJ knows no shift between two datums it applies none, and says nothing."""
    ours = source.ellipsoid
    theirs = target.ellipsoid
    if ours is None or theirs is None or abs(ours.semi_major_metre - theirs.semi_major_metre) <= 1:
        return
    try:
        Transformer.from_crs(source, target, allow_ballpark=False)
    except pyproj.exceptions.ProjError:
        logging.getLogger("geoboost").warning(
            f"{name} may lie hundreds of metres off, as no shift is known from its datum ({ours.name}) to that of "
            f"{target.name} ({theirs.name}). Give each file a CRS with an EPSG code."
        )


def ground_lengths_m(x: ArrayLike, y: ArrayLike, crs: CRS) -> np.ndarray:
    """Ground distances from the first point to each of the others; NaN off the Earth."""
    lon, lat = reproject(x, y, crs, WGS84)
    return np.array([_EARTH.inv(lon[0], lat[0], *other)[2] for other in zip(lon[1:], lat[1:], strict=True)])


def is_true_metres(crs: CRS, lon: float, lat: float) -> bool:
    """Whether one unit of `crs` is a metre on the ground at this place, in every direction."""
    if not crs.is_projected or crs.axis_info[0].unit_conversion_factor != 1:
        return False
    x, y = reproject(lon, lat, WGS84, crs)
    east = np.array([0, 100, 0, 60, -60])
    north = np.array([0, 0, 100, 80, 80])
    return bool(np.all(np.abs(ground_lengths_m(x + east, y + north, crs) / 100 - 1) <= SCALE_TOLERANCE))


def metric_crs(candidates: Sequence[CRS], lon: ArrayLike, lat: ArrayLike) -> CRS:
    """The commonest candidate that is true at all these places, or else the UTM zone of their middle."""
    places = _outermost(lon, lat)
    counts = Counter(crs.srs for crs in candidates)
    for crs in sorted({crs.srs: crs for crs in candidates}.values(), key=lambda crs: (-counts[crs.srs], crs.srs)):
        if all(is_true_metres(crs, *place) for place in places):
            return crs
    middle_lon, middle_lat = (places.min(axis=0) + places.max(axis=0)) / 2
    utm = as_crs((32601 if middle_lat >= 0 else 32701) + int((middle_lon + 180) % 360 // 6))
    if not all(is_true_metres(utm, *place) for place in places):
        raise InputError(
            f"The data reach from longitude {places[:, 0].min():.1f} to {places[:, 0].max():.1f}, too far for one CRS "
            "in true metres. Check for a file with a wrong CRS or stray coordinates, or work region by region."
        )
    return utm


def _outermost(lon: ArrayLike, lat: ArrayLike) -> np.ndarray:
    """The places farthest west, south, east and north, with longitudes continuous across the date line."""
    places = np.column_stack([np.ravel(lon), np.ravel(lat)])
    if np.ptp(places[:, 0]) > 180:
        places[:, 0] %= 360
    return np.unique(places[[*places.argmin(axis=0), *places.argmax(axis=0)]], axis=0)


def result_crs(source: Any, wanted: Any = None) -> CRS:
    """One CRS in true metres for photos or for a GeoDataFrame, whatever their order."""
    if hasattr(source, "geometry"):
        candidates = [stated_or_assumed(source.crs, None, "The GeoDataFrame")]
        x, y = shapely.get_coordinates(source.geometry.to_numpy()).T
        if not len(x):  # nothing to measure, so any CRS in metres will do
            return as_crs(wanted or (candidates[0] if candidates[0].axis_info[0].unit_name == "metre" else 32631))
        outer = [x.argmin(), y.argmin(), x.argmax(), y.argmax()]
        lon, lat = reproject(x[outer], y[outer], candidates[0], WGS84)
        if not np.isfinite([lon, lat]).all():
            raise InputError(f"Some coordinates lie off the Earth in {candidates[0].name}. Check them and their CRS.")
    else:
        candidates = [photo.crs for photo in source]
        lon, lat = np.array([photo.lon_lat for photo in source]).T
    if wanted is None:
        return metric_crs(candidates, lon, lat)
    crs = as_crs(wanted)
    if not all(is_true_metres(crs, *place) for place in _outermost(lon, lat)):
        raise InputError(
            f"{crs.name} does not measure true metres on this ground, so areas and densities would be wrong. "
            f"Choose another CRS, such as {metric_crs(candidates, lon, lat).to_string()}."
        )
    return crs
