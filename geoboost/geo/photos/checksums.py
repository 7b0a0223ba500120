"""Checks DEFLATE tiles against their checksums.

Damage often makes a tile inflate to more bytes than it should. libtiff then stops early and returns nonsense without
an error, never reaching the Adler-32 at the tile's end. Half of that is a plain sum of the bytes, cheap to recompute.
"""

import zlib
from itertools import product
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
from rasterio.errors import RasterioIOError
from rasterio.io import DatasetReader
from rasterio.windows import Window

_ADLER_MODULUS = 65521
_CHUNK_BYTES = 2**16


def check_tiles(dataset: DatasetReader, window: Window, bands: np.ndarray) -> None:
    """Raise if a tile or strip that starts in `window` is damaged. `bands` is what was just read there."""
    structure = dataset.tags(ns="IMAGE_STRUCTURE")
    if dataset.driver != "GTiff" or structure.get("COMPRESSION") != "DEFLATE":
        return
    if len(bands) != dataset.count:
        bands = dataset.read(window=window)
    height, width = dataset.block_shapes[0]
    (top, bottom), (left, right) = window.toranges()
    planes = [bands] if structure.get("INTERLEAVE") == "PIXEL" else bands[:, None]
    rows = range(-(-top // height), -(-bottom // height))
    cols = range(-(-left // width), -(-right // width))
    with Path(dataset.name).open("rb", buffering=0) as file:
        for (band, plane), row, col in product(enumerate(planes, 1), rows, cols):
            start = int(dataset.get_tag_item(f"BLOCK_OFFSET_{col}_{row}", "TIFF", band) or 0)
            size = int(dataset.get_tag_item(f"BLOCK_SIZE_{col}_{row}", "TIFF", band) or 0)
            if not size:
                continue
            tile = plane[:, row * height - top :, col * width - left :][:, :height, :width]
            if tile.shape[1:] != (min(height, dataset.height - row * height), min(width, dataset.width - col * width)):
                beyond_window = Window(col * width, row * height, width, height)
                tile = dataset.read([band] if len(planes) > 1 else None, window=beyond_window)
            file.seek(start + size - 2)
            stated = int.from_bytes(file.read(2), "big")
            # A difference may be harmless, such as other padding, so inflating has the last word.
            if stated != _byte_sum(tile, width, structure.get("PREDICTOR") == "2") and not _inflates(file, start, size):
                raise RasterioIOError(f"the checksum fails at row {row * height}, column {col * width}")


def _byte_sum(tile: np.ndarray, width: int, differenced: bool) -> int:
    stored = np.zeros((*tile.shape[:2], width), f"u{tile.itemsize}")
    stored[..., : tile.shape[2]] = tile.view(stored.dtype)
    if differenced:
        stored[..., 1 : tile.shape[2] + 1] -= tile.view(stored.dtype)[..., : width - 1]
    return (1 + int(cv2.sumElems(stored.view(np.uint8).reshape(1, -1))[0])) % _ADLER_MODULUS


def _inflates(file: BinaryIO, start: int, size: int) -> bool:
    stream = zlib.decompressobj()
    file.seek(start)
    try:
        for done in range(0, size, _CHUNK_BYTES):
            stream.decompress(file.read(min(_CHUNK_BYTES, size - done)))
    except zlib.error:
        return False
    return stream.eof
