"""What comes between the ground and the reader of a photo. Grey runs from about 0 to 1.

Each veil takes the grey, a `depth` that is above 0 where it lies, and the pixel size. It returns the new grey and how
much of a crater's contrast is left.
"""

import cv2
import numpy as np

from geoboost.simulator.patterns import Random, fractal, log_uniform, noise

type Veiled = tuple[np.ndarray, np.ndarray]


def cloud(grey: np.ndarray, depth: np.ndarray, pixel_m: float, random: Random) -> Veiled:
    return _billows(grey, depth, pixel_m, random.uniform(0.7, 1.15), random)


def smoke(grey: np.ndarray, depth: np.ndarray, pixel_m: float, random: Random) -> Veiled:
    return _billows(grey, depth, pixel_m, random.uniform(0.05, 0.7), random)


def shadow(grey: np.ndarray, depth: np.ndarray, pixel_m: float, random: Random) -> Veiled:
    left = 1 - _opacity(depth, random) * (1 - random.uniform(0.01, 0.1))
    return grey * left + random.uniform(0.01, 0.1) * (1 - left), left


def glare(grey: np.ndarray, depth: np.ndarray, pixel_m: float, random: Random) -> Veiled:
    left = 1 - _opacity(depth, random)
    return np.minimum(grey + 1.2 * (1 - left), 1.0), left


def haze(grey: np.ndarray, depth: np.ndarray, pixel_m: float, random: Random) -> Veiled:
    """The ground still shows, but hardly above the grain."""
    left = 1 - _opacity(depth, random) * (1 - log_uniform(random, 0.03, 0.15))
    return grey * left + random.uniform(0.45, 0.85) * (1 - left), left


def snow(grey: np.ndarray, depth: np.ndarray, pixel_m: float, random: Random) -> Veiled:
    """Only the darkest things, such as trees and hedges, stand out of it."""
    left = 1 - _opacity(depth, random)
    drifts = random.uniform(0.8, 0.95) + random.uniform(0, 0.015) * noise(grey.shape, 60 / pixel_m, random)
    standing_out = np.minimum(grey - np.quantile(grey, random.uniform(0, 0.03)), 0)
    return grey * left + (drifts + random.uniform(0, 0.06) * grey + 3 * standing_out) * (1 - left), left


def blur(grey: np.ndarray, depth: np.ndarray, pixel_m: float, random: Random) -> Veiled:
    left = 1 - _opacity(depth, random)
    return grey * left + cv2.GaussianBlur(grey, (0, 0), log_uniform(random, 3.6, 12) / pixel_m) * (1 - left), left


def paper(grey: np.ndarray, depth: np.ndarray, pixel_m: float, random: Random) -> Veiled:
    """A label, tape or blank film, with straight edges."""
    sheet = np.ones(grey.shape, np.uint8)
    if (depth <= 0).any():
        size = random.uniform(0.25, 0.8, 2) * grey.shape
        corners = cv2.boxPoints((tuple(random.random(2) * grey.shape), tuple(size), random.uniform(0, 90)))
        sheet = np.asarray(cv2.fillConvexPoly(0 * sheet, corners.astype(np.int32), (1,)))
    return np.where(sheet, np.float32(random.uniform(0.03, 1)), grey), 1 - sheet.astype(np.float32)


VEILS = (cloud, cloud, smoke, shadow, glare, haze, haze, snow, blur, paper)


def _billows(grey: np.ndarray, depth: np.ndarray, pixel_m: float, tone: float, random: Random) -> Veiled:
    lumps = fractal(grey.shape, log_uniform(random, 8, 50) / pixel_m, 250 / pixel_m, random.uniform(0.9, 1.5), random)
    left = 1 - _opacity(depth, random) * random.uniform(0.9, 1.1)
    left = left.clip(0, 1)
    return grey * left + (tone + 0.13 * random.random() ** 2 * lumps) * (1 - left), left


def _opacity(depth: np.ndarray, random: Random) -> np.ndarray:
    return np.clip(depth * log_uniform(random, 1.5, 10) + 0.5, 0, 1)
