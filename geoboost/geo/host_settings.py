"""Settings that hold for the whole process. geoboost changes them only while it works, and then puts them back."""

import threading
from collections.abc import Callable
from contextlib import ContextDecorator
from functools import partial

import cv2
from rasterio.env import get_gdal_config, set_gdal_config


class _TemporarySetting(ContextDecorator):
    """Counts its users, or the first thread to finish would lift the bound for the others."""

    def __init__(self, read: Callable[[], int], write: Callable[[int], None], value: int) -> None:
        self._read = read
        self._write = write
        self._value = value
        self._lock = threading.Lock()
        self._users = 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._hosts_value = self._read()
                self._write(self._value)
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._write(self._hosts_value)


small_gdal_cache = _TemporarySetting(
    partial(get_gdal_config, "GDAL_CACHEMAX"), partial(set_gdal_config, "GDAL_CACHEMAX"), 64 * 2**20
)
"""Each block is read once, so a larger cache would only take memory."""
one_opencv_thread = _TemporarySetting(cv2.getNumThreads, cv2.setNumThreads, 1)
"""`jobs` is the whole budget."""
