"""Small photos with white spots, and what the workbench stored about them."""

import geopandas as gpd
import numpy as np
import rasterio
from rasterio.transform import from_origin

from geoboost.review.verdicts import read_verdicts

CRS = 25832
EAST, NORTH = 500_000, 5_400_000
SPOT = (EAST + 180, NORTH + 420)
SHIFT_M = 20
"""How much further east a GIS draws everything on the second photo of a result."""


def at(east_m, north_m):
    return EAST + east_m, NORTH + north_m


def write_grey(path, grey, west=EAST):
    height, width = grey.shape
    profile = {"width": width, "height": height, "count": 1, "dtype": grey.dtype, "crs": CRS}
    with rasterio.open(path, "w", transform=from_origin(west, NORTH + height, 1, 1), **profile) as photo:
        photo.write(grey, 1)
    return path


def write_photo(path, spots, west=EAST):
    """Grey ground, 600 m square, with a white spot at each (x, y)."""
    centres = np.arange(600) + 0.5
    grey = np.random.default_rng(0).integers(60, 100, (600, 600), np.uint8)
    for x, y in spots:
        east_m = west + centres - x
        north_m = NORTH + 600 - centres - y
        grey[east_m**2 <= 4**2 - north_m[:, None] ** 2] = 255
    return write_grey(path, grey, west)


def layer_of(shapes, **columns):
    return gpd.GeoDataFrame(columns, geometry=list(shapes), crs=CRS)


def verdicts_in(folder):
    """Each with its photo, and its metres east as a GIS draws that photo."""
    return [(row.verdict, row.photo, round(row.geometry.x - EAST)) for row in read_verdicts(folder).itertuples()]
