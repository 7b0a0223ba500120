"""One photo of a simulated ground, as a GeoTIFF."""

from dataclasses import astuple, dataclass
from pathlib import Path

import cv2
import geopandas as gpd
import numpy as np
import rasterio
from rasterio import Affine

from geoboost.geo import atomic
from geoboost.geo.host_settings import one_opencv_thread
from geoboost.simulator.canvas import Canvas
from geoboost.simulator.craters import draw_craters
from geoboost.simulator.farmland import draw_farmland
from geoboost.simulator.film import border_px, expose
from geoboost.simulator.landscape import Bounds, Landscape

COARSEST_CANVAS_M = 0.8  # a coarse photo is drawn finer and then reduced, or small craters would lose their shape
_MARGIN_M = 30.0  # craters and shadows reach into the frame from outside


@dataclass(frozen=True)
class Shot:
    """How a photo is taken. `shift_m` (east, north) and `turn_deg` are the error of its georeferencing."""

    bounds: Bounds = (0, 0, 400, 400)
    pixel_m: float = 0.6
    sun_azimuth_deg: float = 150.0
    sun_elevation_deg: float = 35.0
    shift_m: tuple[float, float] = (0.0, 0.0)
    turn_deg: float = 0.0
    after_raid: bool = True
    border: bool = False

    @property
    def shape(self) -> tuple[int, int]:
        west, south, east, north = self.bounds
        return round((north - south) / self.pixel_m), round((east - west) / self.pixel_m)

    @property
    def shown(self) -> Bounds:
        """The ground that the photo shows, inside its border."""
        west, south, east, north = self.bounds
        edge_m = self.border * border_px(self.shape) * self.pixel_m
        return west + edge_m, south + edge_m, east - edge_m, north - edge_m


@one_opencv_thread
def photograph(landscape: Landscape, shot: Shot, path: str | Path) -> gpd.GeoDataFrame:
    """Write the photo. Return the craters that it shows, where its georeferencing puts them."""
    random = np.random.default_rng([landscape.seed, *np.hstack(astuple(shot)).astype(np.float32).view(np.uint32)])
    grey = expose(_brightness(landscape, shot), random, shot.border)
    west, south, east, north = np.add(shot.bounds, landscape.origin * 2)
    error = Affine.translation(*shot.shift_m) @ Affine.rotation(shot.turn_deg, ((west + east) / 2, (south + north) / 2))
    transform = error @ Affine(shot.pixel_m, 0, west, 0, -shot.pixel_m, north)
    write_photo(grey, landscape.crs, transform, path)
    craters = landscape.craters(shot.shown)
    craters.geometry = craters.affine_transform(error.to_shapely())
    return craters if shot.after_raid else craters.iloc[:0]


def write_photo(grey: np.ndarray, crs: str, transform: Affine, path: str | Path) -> None:
    profile = {"count": 1, "dtype": "uint8", "tiled": True, "compress": "deflate", "predictor": 2}
    profile |= {"crs": crs, "transform": transform}
    with atomic(path) as staged, rasterio.open(staged, "w", "GTiff", *grey.shape[::-1], **profile) as file:
        file.write(grey, 1)
        file.update_tags(SIMULATED="yes")


def _brightness(landscape: Landscape, shot: Shot) -> np.ndarray:
    height, width = shot.shape
    margin = int(np.ceil(_MARGIN_M / shot.pixel_m))
    west, north = shot.bounds[0] - margin * shot.pixel_m, shot.bounds[3] + margin * shot.pixel_m
    size = width + 2 * margin, height + 2 * margin
    bounds = west, north - size[1] * shot.pixel_m, west + size[0] * shot.pixel_m, north
    canvas = Canvas(landscape, bounds, shot.pixel_m / int(np.ceil(shot.pixel_m / COARSEST_CANVAS_M)))
    draw_farmland(canvas)
    if shot.after_raid:
        draw_craters(canvas)
    lit = canvas.lit(shot.sun_azimuth_deg, shot.sun_elevation_deg)
    return cv2.resize(lit, size, interpolation=cv2.INTER_AREA)[margin:-margin, margin:-margin]
