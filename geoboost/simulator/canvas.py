"""A north-up piece of ground as three rasters, drawn on in metres and then lit by the sun."""

import cv2
import numpy as np

from geoboost.simulator.landscape import Bounds, Landscape
from geoboost.simulator.sunlight import sunlight

_SUBPIXEL_BITS = 4
_NOISE_CELLS = 251
_SKYLIGHT = 0.36  # the brightness of a shadow, as a share of that in the sun


class Canvas:
    """`tone` is reflectance, `relief_m` the shape of the soil, `standing_m` the height of what stands on it."""

    def __init__(self, landscape: Landscape, bounds: Bounds, pixel_m: float) -> None:
        self.landscape = landscape
        self.bounds = bounds
        self.pixel_m = pixel_m
        shape = round((bounds[3] - bounds[1]) / pixel_m), round((bounds[2] - bounds[0]) / pixel_m)
        self.tone = np.full(shape, 0.4, np.float32)
        self.relief_m = np.zeros(shape, np.float32)
        self.standing_m = np.zeros(shape, np.float32)

    def fill(self, corners: np.ndarray, tone: float) -> None:
        cv2.fillPoly(self.tone, [self._fixed_point(corners)], (tone,), shift=_SUBPIXEL_BITS)

    def stroke(self, lines: np.ndarray, width_m: float, tone: float) -> None:
        """Draw `lines`, of shape (lines, points, 2)."""
        width_px = max(1, round(width_m / self.pixel_m))
        cv2.polylines(self.tone, list(self._fixed_point(lines)), False, (tone,), width_px, shift=_SUBPIXEL_BITS)

    def around(self, centre: np.ndarray, reach_m: float) -> tuple[tuple[slice, slice], np.ndarray, np.ndarray]:
        """The window within `reach_m` of `centre`, and the metres east and north of it of the window's pixels."""
        col, row = self._pixels(centre)
        reach_px = reach_m / self.pixel_m
        rows, cols = (
            slice(min(max(int(middle - reach_px), 0), size), min(max(int(middle + reach_px) + 2, 0), size))
            for middle, size in zip((row, col), self.tone.shape, strict=True)
        )
        east_m = (np.arange(cols.start, cols.stop) - col) * self.pixel_m
        north_m = (row - np.arange(rows.start, rows.stop)) * self.pixel_m
        return (rows, cols), east_m[None, :], north_m[:, None]

    def noise(self, topic: str, wavelength_m: float) -> np.ndarray:
        """Smooth noise of about unit spread that is fixed to the ground, so that every photo shows the same."""
        random = self.landscape.random(topic)
        table = random.standard_normal((_NOISE_CELLS, _NOISE_CELLS), np.float32)
        angle = random.uniform(0.2, 1.3)
        to_table = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]) / wavelength_m
        first = to_table @ [self.bounds[0] + self.pixel_m / 2, self.bounds[3] - self.pixel_m / 2] % _NOISE_CELLS
        matrix = np.column_stack([to_table * [self.pixel_m, -self.pixel_m], first])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return 1.4 * cv2.warpAffine(table, matrix, self.tone.shape[::-1], flags=flags, borderMode=cv2.BORDER_WRAP)

    def lit(self, azimuth_deg: float, elevation_deg: float) -> np.ndarray:
        """The brightness under a sun at this compass bearing and height, with shading and cast shadows."""
        highest_m = float(self.standing_m.max(initial=4.0))
        direct = sunlight(self.relief_m + self.standing_m, self.pixel_m, azimuth_deg, elevation_deg, highest_m)
        return self.tone * (_SKYLIGHT + (1 - _SKYLIGHT) * direct)

    def _pixels(self, points: np.ndarray) -> np.ndarray:
        """Column and row, counted from the centre of the first pixel."""
        return (points - [self.bounds[0], self.bounds[3]]) / [self.pixel_m, -self.pixel_m] - 0.5

    def _fixed_point(self, points: np.ndarray) -> np.ndarray:
        return np.round(self._pixels(points) * 2**_SUBPIXEL_BITS).astype(np.int32)
