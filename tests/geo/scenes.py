"""Small pictures and files for the tests."""

import warnings

import cv2
import numpy as np
import rasterio
from affine import Affine
from rasterio.errors import NotGeoreferencedWarning

from geoboost.geo import open_photo

CRS = "EPSG:25832"
WEST, NORTH = 500_000, 5_400_000


def north_up(pixel_m=1.0):
    return Affine(pixel_m, 0, WEST, 0, -pixel_m, NORTH)


def texture(height=400, width=400, seed=0):
    """Grey with detail at every scale, between about 60 and 220."""
    random = np.random.default_rng(seed)
    layers = [random.standard_normal((height // step + 2, width // step + 2)) for step in (1, 4, 16, 64)]
    grey = sum(cv2.resize(layer, (width, height), interpolation=cv2.INTER_CUBIC) for layer in layers)
    return (140 + 15 * grey).clip(1, 254).astype(np.uint8)


def write(path, bands, transform=None, crs=CRS, driver="GTiff", **options):
    bands = bands[None] if bands.ndim == 2 else bands
    count, height, width = bands.shape
    transform = transform or (None if "gcps" in options else north_up())
    with (
        warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning),
        rasterio.open(path, "w", driver, width, height, count, crs, transform, bands.dtype, **options) as file,
    ):
        file.write(bands)
    return path


def whole(path, pixel_m=1.0, **options):
    """Grey and validity of the whole view."""
    view = open_photo(path, **options).view(pixel_m)
    return view.read(0, 0, *view.shape)
