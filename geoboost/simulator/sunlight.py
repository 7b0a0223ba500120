"""Shading and cast shadows."""

import cv2
import numpy as np


def sunlight(
    surface_m: np.ndarray, pixel_m: float, azimuth_deg: float, elevation_deg: float, highest_m: float
) -> np.ndarray:
    """The direct light on each pixel, as a multiple of that on level ground. `highest_m` bounds the shadows' length."""
    east = float(np.sin(np.radians(azimuth_deg)))
    south = -float(np.cos(np.radians(azimuth_deg)))
    rise = float(np.tan(np.radians(elevation_deg)))
    slope_south, slope_east = (np.clip(slope, -1.2, 1.2) for slope in np.gradient(surface_m, pixel_m))
    facing = (1 - (slope_east * east + slope_south * south) / rise) / np.sqrt(1 + slope_east**2 + slope_south**2)
    # The height below which a pixel is shaded; each pass doubles the distance looked towards the sun.
    shade_m = surface_m
    step_px = 1
    while step_px * pixel_m * rise < highest_m:
        towards_sun = np.array([[1, 0, -east * step_px], [0, 1, -south * step_px]])
        moved_m = cv2.warpAffine(shade_m, towards_sun, surface_m.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
        shade_m = np.maximum(shade_m, moved_m - step_px * pixel_m * rise)
        step_px *= 2
    sunny = np.clip(1 - (shade_m - surface_m) / 0.4, 0, 1)
    return sunny * np.maximum(facing, 0)
