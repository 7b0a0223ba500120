"""Paths that the file system allows and GDAL does not."""

import os
from pathlib import Path

from pyogrio.util import vsi_path

from geoboost.errors import GeoboostError, InputError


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
