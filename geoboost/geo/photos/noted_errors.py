"""The position errors of a rectified scan. It has no control points left to state them, so a metadata item does."""

from pathlib import Path

import numpy as np
import shapely

from geoboost.errors import PhotoError
from geoboost.geo.crs import WGS84, reproject
from geoboost.geo.photos.control_points import ControlPoints
from geoboost.geo.photos.georeferencing import Placement

ERRORS_ITEM = "POSITION_ERRORS"
"""WKT points with longitude, latitude and the error in metres. They hold for any crop of the raster."""


def errors_note(points: ControlPoints, placement: Placement) -> str:
    assert points.errors_m is not None
    lon, lat = reproject(points.ground[:, 0], points.ground[:, 1], placement.crs, WGS84)
    return shapely.to_wkt(shapely.multipoints(np.column_stack([lon, lat, points.errors_m])), rounding_precision=7)


def noted_errors(tags: dict[str, str], placement: Placement, path: Path) -> ControlPoints | None:
    """None for a photo without that item."""
    if ERRORS_ITEM not in tags:
        return None
    rows = shapely.get_coordinates(shapely.from_wkt(tags[ERRORS_ITEM], on_invalid="ignore"), include_z=True)
    if len(rows) < 3 or not (rows[:, 2] >= 0).all():
        raise PhotoError(f"The position errors in the metadata of {path} are damaged. Place the scan again.")
    ground = np.column_stack(reproject(rows[:, 0], rows[:, 1], WGS84, placement.crs))
    return ControlPoints(placement.points_in_pixels(ground, placement.crs), ground, rows[:, 2])
