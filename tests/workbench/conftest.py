import os

import geopandas as gpd
import numpy as np
import pytest
import rasterio
from rasterio.transform import from_origin
from tests.workbench.driving import CHROMIUM, chromium_page

from geoboost.geo import CraterSet, open_photo, write_craters

CRS = 25832
SHIFT_M = 20
"""How much further east the second photo shows everything."""


@pytest.fixture(scope="module")
def browser_page():
    if CHROMIUM is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH")
    with chromium_page() as page:
        yield page


@pytest.fixture
def page(browser_page):
    errors = []
    browser_page.on("pageerror", lambda error: errors.append(error))
    yield browser_page
    browser_page.goto("about:blank")
    assert not errors


def write_photo(path, spots, crs=CRS):
    """Grey ground, 600 m square, with a white spot at each (x, y)."""
    rows, cols = np.mgrid[:600, :600]
    grey = np.random.default_rng(0).integers(60, 100, (600, 600), np.uint8)
    for x, y in spots:
        grey[np.hypot(500_000.5 + cols - x, 5_400_599.5 - rows - y) <= 4] = 255
    profile = {"width": 600, "height": 600, "count": 1, "dtype": "uint8", "crs": crs}
    with rasterio.open(path, "w", transform=from_origin(500_000, 5_400_600, 1, 1), **profile) as photo:
        photo.write(grey, 1)
    return path


@pytest.fixture
def spotted_photo(tmp_path):
    return write_photo(tmp_path / "<b>spot & é.tif", [(500_180, 5_400_420)])


@pytest.fixture
def result(tmp_path):
    """A result folder with 40 craters in two photos. Crater n is the n-th most doubtful; they are stored reversed."""
    number = np.arange(40)[::-1]
    x, y = 500_100.0 + 60 * (number % 8), 5_400_100.0 + 80 * (number // 8)
    columns = {"crater_id": number, "diameter_m": 10.0, "probability": 0.5 + number / 100, "photo": "a.tif"}
    craters = gpd.GeoDataFrame(columns, geometry=gpd.points_from_xy(x, y), crs=CRS)
    shifted = craters.assign(photo="b.tif", geometry=craters.translate(SHIFT_M, 0))
    paths = [write_photo(tmp_path / f.photo[0], f.get_coordinates().to_numpy()) for f in (craters, shifted)]
    photos = {"photo": ["a.tif", "b.tif"], "path": list(map(str, paths)), "status": "searched"}
    coverage = gpd.GeoDataFrame(photos, geometry=[open_photo(path).footprint(CRS) for path in paths], crs=CRS)
    sightings = gpd.pd.concat([craters, shifted])
    write_craters(CraterSet(craters.assign(seen_in=2), coverage, sightings), tmp_path / "result" / "craters.gpkg")
    return tmp_path / "result"
