"""What all reading and writing through GDAL shares: no network, the paths that it can take, and our tag."""

import os
import threading
from pathlib import Path

from pyogrio.util import vsi_path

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


def check_spelling(path: Path, error: type[GeoboostError] = InputError) -> None:
    """GDAL takes paths as UTF-8, which names from an old archive often are not."""
    try:
        str(path.absolute()).encode()
    except UnicodeEncodeError:
        shown = os.fsencode(path.absolute()).decode(errors="backslashreplace")
        raise error(f"The path {shown} is not UTF-8. Rename the file or folder, for example with convmv.") from None


def check_vector_path(path: Path, error: type[GeoboostError] = InputError) -> None:
    """pyogrio also parses paths as web addresses, and would open another file than this."""
    check_spelling(path, error)
    if not vsi_path(str(path.absolute())).endswith(str(path.absolute())):
        raise error(
            f"{path} cannot be used, as a '!' in its path or a ';' in its name is taken for part of an address. "
            "Rename the file or folder."
        )
