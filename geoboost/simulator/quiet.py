"""Photos of ground without craters, of every kind and on every film that the simulator knows."""

from pathlib import Path

import cv2
import numpy as np
from affine import Affine

from geoboost.simulator.camera import COARSEST_CANVAS_M, write_photo
from geoboost.simulator.canvas import Canvas
from geoboost.simulator.farmland import draw_farmland
from geoboost.simulator.film import expose
from geoboost.simulator.landscape import Landscape
from geoboost.simulator.terrain import draw_lettering, draw_plots, draw_town, draw_wilds, draw_woods

_TERRAINS = (draw_town, draw_woods, draw_wilds, draw_plots, lambda canvas, _: draw_farmland(canvas))
QUIET_SIDE_M = 400
_PIXELS_M = (0.5, 0.7, 1.0, 1.0, 1.3, 1.6)
_LETTERED = 0.3  # the share of the photos with lettering


def write_quiet_photo(number: int, seed: int, path: Path) -> None:
    """Photos of consecutive numbers take the kinds of terrain in turn, and lie apart."""
    random = np.random.default_rng([seed, number])
    landscape = Landscape(int(random.integers(2**31)))
    pixel_m = random.choice(_PIXELS_M)
    side = int(QUIET_SIDE_M / pixel_m)
    canvas = Canvas(landscape, (0, 0, side * pixel_m, side * pixel_m), pixel_m / np.ceil(pixel_m / COARSEST_CANVAS_M))
    _TERRAINS[number % len(_TERRAINS)](canvas, random)
    lit = canvas.lit(random.uniform(0, 360), random.uniform(15, 65))
    grey = expose(cv2.resize(lit, (side, side), interpolation=cv2.INTER_AREA), random, border=False) / np.float32(255)
    if random.random() < _LETTERED:
        draw_lettering(grey, random)
    west, south = landscape.origin
    transform = Affine(pixel_m, 0, west + 3 * QUIET_SIDE_M * number, 0, -pixel_m, south + QUIET_SIDE_M)
    write_photo(_reprinted(grey, random), landscape.crs, transform, path)


def _reprinted(grey: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Copies of copies are softer or sharpened, harder or flatter, and some are burnt out."""
    grey = grey + random.uniform(-0.8, 1.2) * (grey - cv2.GaussianBlur(grey, (0, 0), 1.2))
    black, white = np.quantile(grey, [0.002, 1 - 0.1 * random.random() ** 4])
    tones = ((grey - black) / (white - black)).clip(0, 1) ** random.lognormal(0, 0.3)
    return (20 + 215 * tones).astype(np.uint8)
