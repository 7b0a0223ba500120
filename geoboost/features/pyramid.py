"""One window of a photo at every scale that the detector needs."""

import math

import numpy as np

from geoboost.features.channels import CRATER_PX, REACH_PX
from geoboost.features.raster import Box, Raster


def level_diameters(smallest_m: float, largest_m: float, per_octave: int) -> np.ndarray:
    """The crater size that each level looks for, centred on the range. A quarter of a step needs no further level."""
    count = max(1, math.ceil(per_octave * math.log2(largest_m / smallest_m) - 0.25))
    return math.sqrt(smallest_m * largest_m) * 2 ** ((np.arange(count) - (count - 1) / 2) / per_octave)


class Pyramid:
    """The window `base` and its halvings, each made when it is first needed."""

    def __init__(self, base: Raster) -> None:
        self.base = base
        self._octaves = {0: base}

    def octave_numbers(self, pixel_m: np.ndarray) -> np.ndarray:
        """The coarsest octaves that are no coarser than `pixel_m`, or 0 where even the base is."""
        return np.maximum(np.floor(np.log2(pixel_m / self.base.pixel_m)), 0).astype(int)

    def octave(self, number: int) -> Raster:
        if number not in self._octaves:  # threads that race here store equal values
            finer = self.octave(number - 1)
            self._octaves[number] = finer.resampled(2 * finer.pixel_m, finer.box)
        return self._octaves[number]

    def level(self, diameter_m: float, box: Box) -> Raster:
        """`box` on the grid where such a crater is `CRATER_PX` wide, with the margin that channels and peaks need."""
        pixel_m = diameter_m / CRATER_PX
        return self.resampled(pixel_m, box.grown((REACH_PX + 2) * pixel_m))

    def resampled(self, pixel_m: float, box: Box) -> Raster:
        return self.octave(int(self.octave_numbers(np.array(pixel_m)))).resampled(pixel_m, box)
