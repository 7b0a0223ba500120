"""The crater score as a raster."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from geoboost.geo import View, write_view_raster

_BLOCK_PX = 1024  # bounds the memory
_FRACTION_BITS = 4  # OpenCV draws to a sixteenth of a pixel


def write_probability_map(view: View, craters: np.ndarray, path: Path, metadata: Mapping[str, Any]) -> None:
    """Each pixel holds the probability of the likeliest crater over it, 0 if there is none, and NaN off the ground."""
    write_view_raster(view, path, _blocks(view, craters), metadata={**metadata, "units": "probability of a crater"})


def _blocks(view: View, craters: np.ndarray) -> Iterator[tuple[int, int, np.ndarray]]:
    x, y, diameter, probability = (craters[::-1] / [view.pixel_m, view.pixel_m, view.pixel_m, 1]).T
    for row in range(0, view.shape[0], _BLOCK_PX):
        for col in range(0, view.shape[1], _BLOCK_PX):
            block = np.zeros((_BLOCK_PX, _BLOCK_PX), np.float32)
            reaches = np.maximum(abs(x - col - _BLOCK_PX / 2), abs(y - row - _BLOCK_PX / 2)) < _BLOCK_PX / 2 + diameter
            discs = np.rint(np.column_stack([x - col - 0.5, y - row - 0.5, diameter / 2])[reaches] * 2**_FRACTION_BITS)
            for (right, down, radius), value in zip(discs.astype(int).tolist(), probability[reaches], strict=True):
                cv2.circle(block, (right, down), radius, value, cv2.FILLED, shift=_FRACTION_BITS)
            yield row, col, np.where(view.read(row, col, _BLOCK_PX, _BLOCK_PX)[1], block, np.nan)
