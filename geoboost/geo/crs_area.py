"""Coordinates that cannot be in the CRS that they were given, and what they are more likely to be."""

from functools import lru_cache

import numpy as np
from pyproj import CRS, Transformer

from geoboost.geo.crs import WGS84

# Whole countries are mapped in one UTM zone, up to 400 km beyond it. The next Gauss-Krüger zone seems 750 km off.
_MARGIN_M = 600_000
_ZONE_DIGIT = 1_000_000
_GAUSS_KRUEGER = {2: 31466, 3: 31467, 4: 31468, 5: 31469}
_UTM_WITH_PREFIX = {31: 5649, 32: 4647, 33: 5650}


def far_outside(points: np.ndarray, crs: CRS) -> np.ndarray:
    """Which of these (n, 2) points lie far from the area for which a projected CRS is meant, if it states one."""
    if (bounds := _reach(crs.srs)) is None:
        return np.zeros(len(points), bool)
    return np.asarray(((points < bounds[:2]) | (points > bounds[2:])).any(axis=1))


@lru_cache(maxsize=64)
def _reach(spelling: str) -> np.ndarray | None:
    crs = CRS(spelling)
    if not crs.is_projected or crs.area_of_use is None:
        return None
    bounds = Transformer.from_crs(WGS84, crs, always_xy=True).transform_bounds(*crs.area_of_use.bounds)
    margin = _MARGIN_M / crs.axis_info[0].unit_conversion_factor
    return bounds + margin * np.array([-1, -1, 1, 1]) if np.isfinite(bounds).all() else None


def outside_message(point: np.ndarray, crs: CRS) -> str:
    x, y = point
    return f"({x:.10g}, {y:.10g}) lies far outside the area of {crs.name}. {_likely_cause(x, y, crs)}"


def _likely_cause(x: float, y: float, crs: CRS) -> str:
    def fits(east: float, north: float) -> bool:
        return not far_outside(np.array([[east, north]]), crs)[0]

    def advice(code: int) -> str:
        return f"their CRS is then EPSG:{code}. Give that with --crs, or correct the CRS that the file states."

    zone, easting = divmod(x, _ZONE_DIGIT)
    is_german_northing = 5.2e6 < y < 6.2e6
    if x == y == 0:
        return "It seems to stand for a missing place. Give its coordinates, or remove it."
    if abs(x) <= 180 and abs(y) <= 90:
        return f"The numbers look like longitude and latitude; {advice(4326)}"
    if fits(y, x):
        return "Its axes seem swapped: put the easting (x) first."
    if zone in _GAUSS_KRUEGER and is_german_northing:
        return f"The numbers look like Gauss-Krüger zone {zone:.0f}; {advice(_GAUSS_KRUEGER[int(zone)])}"
    if 1 <= zone <= 60 and fits(easting, y):
        code = _UTM_WITH_PREFIX.get(int(zone))
        remedy = f"Remove it, or keep it: {advice(code)}" if code else "Remove it."
        return f"The easting seems to have the zone prefix {zone:.0f}. {remedy}"
    if zone == 0 and is_german_northing:
        return "The numbers look like UTM without a zone prefix. Give their CRS, such as EPSG:25832."
    return "Check the CRS, the order of the axes and the decimal marks."
