import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pyproj
import pytest
import rasterio
from rasterio.env import get_gdal_config

from geoboost.geo import open_raster

HOST = """
import sys, cv2
from rasterio.env import get_gdal_config, set_gdal_config
set_gdal_config("GDAL_CACHEMAX", 2**30)
cv2.setNumThreads(3)
from geoboost.geo import open_photo
print(get_gdal_config("GDAL_CACHEMAX"), cv2.getNumThreads())
open_photo(sys.argv[1]).view(1.0, jobs=2)
print(get_gdal_config("GDAL_CACHEMAX"), cv2.getNumThreads())
"""


def test_the_host_keeps_its_cache_and_threads_after_importing_and_after_reading(sample_tiles):
    printed = subprocess.check_output([sys.executable, "-c", HOST, sample_tiles / "test/test-1.tif"], text=True)
    assert printed.split() == [str(2**30), "3"] * 2


def test_the_cache_stays_small_until_the_last_photo_is_closed(sample_tiles):
    with open_raster(sample_tiles / "test/test-1.tif"):
        with open_raster(sample_tiles / "test/test-2.tif"):
            pass
        assert get_gdal_config("GDAL_CACHEMAX") == 64 * 2**20


BESIDE_ANOTHER_PROJ = """
import os, sys, geoboost
tiles, folder, variable = sys.argv[1:]
print(geoboost.info(tiles + "/test-1.tif").facts["crs"])
geoboost.risk_map(tiles + "/truth.gpkg", folder, report=False)
print(os.environ[variable])
"""


@pytest.mark.parametrize("variable", ["PROJ_LIB", "PROJ_DATA"])
def test_the_database_of_another_proj_is_left_to_its_own_programs(variable, sample_tiles, tmp_path):
    shutil.copy(Path(pyproj.datadir.get_data_dir(), "proj.db"), tmp_path)
    with closing(sqlite3.connect(tmp_path / "proj.db")) as database, database:
        database.execute("update metadata set value = 0 where key = 'DATABASE.LAYOUT.VERSION.MINOR'")
    command = [sys.executable, "-c", BESIDE_ANOTHER_PROJ, sample_tiles / "test", tmp_path / "map", variable]
    others = {name: value for name, value in os.environ.items() if not name.startswith("PROJ_")}
    printed = subprocess.check_output(command, env=others | {variable: str(tmp_path)}, text=True)
    assert printed.splitlines() == ["ETRS89 / UTM zone 32N", str(tmp_path)]
    with rasterio.open(tmp_path / "map/density.tif") as density:
        assert density.crs.to_epsg() == 25832
