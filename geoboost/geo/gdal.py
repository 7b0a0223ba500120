"""What all reading and writing through GDAL shares: no network, the paths that it can take, and our tag."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyogrio
import rasterio
from pyogrio.util import vsi_path
from rasterio.crs import CRS
from rasterio.env import PROJDataFinder, set_proj_data_search_path
from rasterio.errors import CRSError

from geoboost.errors import GeoboostError, InputError

RESULT_TAG = "geoboost"
"""The metadata key of everything that geoboost writes. A raster that has it is a result, not a photo."""
OFFLINE = {
    "CPL_VSIL_CURL_ALLOWED_FILENAME": "none",
    # No such kind of proxy exists, so whatever else would make a request fails before it opens a connection.
    "GDAL_HTTP_PROXY": "offline://",
    "GDAL_HTTPS_PROXY": "offline://",
}
RASTERIZING = threading.Lock()
"""To hold around `rasterize`, which swaps the process's warning filters while it works."""
_SETTINGS_IN_USE = threading.RLock()  # they hold for the whole process


@contextmanager
def vector_settings(**options: str) -> Iterator[None]:
    """GDAL's settings for vector files: offline, and without .aux.xml files.

    Merely asking for a GeoPackage's metadata would leave a copy in one, which outranks that of a later file.
    """
    options = {**OFFLINE, "GDAL_PAM_ENABLED": "NO", **options}
    with _SETTINGS_IN_USE:
        earlier = {key: pyogrio.get_gdal_config_option(key) for key in options}
        pyogrio.set_gdal_config_options(options)
        try:
            yield
        finally:
            pyogrio.set_gdal_config_options(earlier)


def check_spelling(path: Path, error: type[GeoboostError] = InputError) -> None:
    """GDAL takes paths as UTF-8, which names from an old archive often are not."""
    try:
        str(path.absolute()).encode()
    except UnicodeEncodeError:
        shown = os.fsencode(path.absolute()).decode(errors="backslashreplace")
        raise error(f"The path {shown} is not UTF-8. Rename the file or folder, for example with convmv.") from None


def _as_gdal_path(path: str | Path) -> str:
    """pyogrio parses paths as web addresses, so with a '!' or ';' it would open another file. It has no switch."""
    file = Path(path)
    is_misread = set("!;") & set(str(path)) and ".zip" not in file.name and file.parent.is_dir()
    return str(path) if is_misread else vsi_path(path)


def _use_own_proj_data() -> None:
    """The installers of QGIS and PostGIS point PROJ_LIB at another version's database, and rasterio loses every CRS.

    It reads that variable anew for each Env. The variable itself must stay, for the programs that need it.
    """
    try:
        with rasterio.Env():
            CRS.from_epsg(4326)
    except CRSError:
        if own := PROJDataFinder().search():
            set_proj_data_search_path(own)
            rasterio._env.set_proj_data_search_path = lambda _: None


pyogrio.util.vsi_path = pyogrio.raw.vsi_path = _as_gdal_path
_use_own_proj_data()
