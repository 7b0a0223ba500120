"""The one rule for whether two circles are the same crater."""

import geopandas as gpd
import numpy as np
from numpy.typing import ArrayLike

BARE_POINT_M = 5.0  # the size taken when neither has one


def misfit_of(
    distances_m: ArrayLike, diameters_m: ArrayLike, reference_m: ArrayLike, tolerance: float = 0.0
) -> np.ndarray:
    """0 for equal circles. 1 for a centre on the reference's rim, or for twice or half its diameter.

    A circle of unknown diameter (NaN) is taken to be as large as the other.
    """
    either_m = np.nan_to_num(np.fmax(diameters_m, reference_m), nan=BARE_POINT_M)
    diameters_m, reference_m = (np.where(np.isnan(own), either_m, own) for own in (diameters_m, reference_m))
    return np.maximum(2 * np.divide(distances_m, reference_m), np.abs(np.log2(diameters_m / reference_m)) - tolerance)


def same_crater(
    distances_m: ArrayLike, diameters_m: ArrayLike, reference_m: ArrayLike, tolerance: float = 0.0
) -> np.ndarray:
    """Whether the centre lies within the reference's rim, and the diameters differ at most twofold.

    `tolerance` is a further difference in size that is allowed, in octaves.
    """
    return misfit_of(distances_m, diameters_m, reference_m, tolerance) <= 1


def circles_of(points: gpd.GeoDataFrame) -> np.ndarray:
    """Rows of x, y and diameter."""
    return np.column_stack([points.geometry.x, points.geometry.y, points["diameter_m"]])
