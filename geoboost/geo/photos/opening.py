"""Opening local raster files through GDAL, strictly and without the network."""

import logging
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import rasterio
from rasterio.crs import CRS
from rasterio.errors import NotGeoreferencedWarning, RasterioError, RasterioIOError
from rasterio.io import DatasetReader

from geoboost.errors import PhotoError
from geoboost.geo.gdal import OFFLINE, check_spelling
from geoboost.geo.host_settings import small_gdal_cache
from geoboost.geo.text import decoded

_SETTINGS = {
    **OFFLINE,
    "GDAL_NUM_THREADS": "1",
    "GDAL_PAM_ENABLED": "YES",  # an .aux.xml file may hold the photo's place
    "GDAL_ERROR_ON_LIBJPEG_WARNING": "TRUE",  # or a cut-off JPEG reads as grey ground
    "GDAL_PNG_WHOLE_IMAGE_OPTIM": "NO",  # this shortcut does not notice a cut-off file
    "GDAL_VRT_ENABLE_PYTHON": "NO",
}
_DRIVERS = ["GTiff", "JP2OpenJPEG", "JPEG", "PNG", "HFA"]


# A scan without georeferencing gets a message of our own. A filter around each call would not be thread-safe.
warnings.filterwarnings("ignore", category=NotGeoreferencedWarning, module=r"geoboost\.|rasterio")


class _DamageWarnings(logging.LoggerAdapter):
    """libtiff only warns of damaged JPEG or PackBits data, and carries on. This keeps the word for each thread.

    It stands before rasterio's logger, because a handler hears nothing when the caller has turned logging down.
    """

    seen = threading.local()

    def log(self, level: int, msg: object, *args: object, **kwargs: Any) -> None:
        for text in map(str, (msg, *args)):
            if any(sign in text for sign in ("Corrupt JPEG", "Premature end", "avoid buffer overrun")):
                self.seen.warning = text.rpartition(":")[2].strip()
        super().log(level, msg, *args, **kwargs)


for _module in (rasterio._env, rasterio._err):
    _module.log = _DamageWarnings(_module.log)


class _Reader(DatasetReader):
    """Looks up the CRS only when it is asked for. That takes ten times as long as opening the file."""

    _is_opened = False

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._is_opened = True

    @property
    def crs(self) -> CRS | None:
        return self.read_crs()

    def read_crs(self) -> CRS | None:
        """Older programs name a CRS in Windows-1252. rasterio hands its bytes over only with an error."""
        if not self._is_opened:
            return None
        try:
            return super().read_crs()
        except UnicodeDecodeError as error:
            return CRS.from_wkt(str(decoded(error.object, self.name, PhotoError)))


@contextmanager
def open_raster(path: Path) -> Iterator[DatasetReader]:
    """The open file. Whatever GDAL cannot read, now or inside the block, is a PhotoError."""
    check_spelling(path)
    if not path.is_file():
        raise PhotoError(f"{path} does not exist. Check the path.")
    is_vrt = path.suffix.lower() == ".vrt"
    _DamageWarnings.seen.warning = ""
    try:
        with small_gdal_cache, rasterio.Env(**_SETTINGS):
            if is_vrt:
                vrt_sources(path)
            with _Reader(path.absolute(), driver=["VRT"] if is_vrt else _DRIVERS, sharing=False) as dataset:
                yield dataset
            if _DamageWarnings.seen.warning:
                raise RasterioIOError(_DamageWarnings.seen.warning)
    except UnicodeDecodeError as error:
        raise PhotoError(f"{path} has a header whose text is not UTF-8. Export it again with an EPSG code.") from error
    except (RasterioError, rasterio._err.CPLE_BaseError) as error:
        cause: BaseException = error
        while cause.__cause__ is not None:
            cause = cause.__cause__
        raise PhotoError(
            f"{path} is cut off, corrupt or not a photo ({str(cause).rstrip('. ')}). "
            "Copy it again from its source, as GeoTIFF, JPEG 2000, JPEG or PNG."
        ) from error


def vrt_sources(path: Path, parents: tuple[Path, ...] = ()) -> set[Path]:
    """The files that a VRT draws on, all of which must be here: GDAL would fetch or skip the others."""
    if path.resolve() in parents:
        raise PhotoError(f"{path} draws on itself. Build it again with gdalbuildvrt.")
    try:
        elements = list(ElementTree.parse(path).iter())
    except (ElementTree.ParseError, OSError) as error:
        raise PhotoError(f"{path} is not a readable VRT ({error}). Build it again with gdalbuildvrt.") from None
    sources = set()
    for element in elements:
        if element.tag.lower() in ("sourcefilename", "sourcedataset"):
            relative = any(key.lower() == "relativetovrt" and value == "1" for key, value in element.items())
            source = (path.parent if relative else Path()) / (element.text or "")
            if not source.is_file():
                raise PhotoError(
                    f"{path} draws on {element.text}, which is not a file on this computer. "
                    "Copy it here and point the VRT to the copy."
                )
            sources.add(source.resolve())
            if source.suffix.lower() == ".vrt":
                sources |= vrt_sources(source, (*parents, path.resolve()))
    return sources
