import os
from contextlib import ExitStack
from functools import partial

import geopandas as gpd
import numpy as np
import pytest
from playwright.sync_api import expect

from geoboost.geo import CraterSet, open_photo, write_craters
from geoboost.workflow.review import labelling_job, reviewing_job
from tests.workbench.driving import CHROMIUM, chromium_page, hosted, open_page, picture
from tests.workbench.ground import CRS, SHIFT_M, SPOT, write_photo

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser_page():
    if CHROMIUM is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH")
    with chromium_page("--disable-gpu") as page:  # imitating a graphics card costs more than drawing without one
        yield page


@pytest.fixture
def page(browser_page):
    errors = []
    browser_page.on("pageerror", lambda error: errors.append(error))
    yield browser_page
    browser_page.goto("about:blank")
    assert not errors


@pytest.fixture
def show(page):
    """Opens the page on a new server in this process, which is quicker than the command."""
    with ExitStack() as servers:

        def show(job_of, *arguments, **options):
            open_page(page, servers.enter_context(hosted(partial(job_of, *arguments, **options))))
            picture(page)

        yield show


@pytest.fixture
def label(show, tmp_path):
    def label(*photos, output=tmp_path / "labels.gpkg", **options):
        show(labelling_job, list(photos), output, **options)
        return output

    return label


@pytest.fixture
def review(show):
    return lambda path, **options: show(reviewing_job, path / "craters.gpkg" if path.is_dir() else path, **options)


@pytest.fixture
def photo(tmp_path):
    return write_photo(tmp_path / "a.tif", [SPOT])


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
    metadata = {
        "survey": {"shifts": [{"photo": "b.tif", "east_m": -SHIFT_M, "north_m": 0, "shift_m": SHIFT_M}]},
    }
    found = CraterSet(craters.assign(seen_in=2), coverage, sightings, metadata)
    write_craters(found, tmp_path / "result" / "craters.gpkg")
    return tmp_path / "result"
