import subprocess
import sys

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
