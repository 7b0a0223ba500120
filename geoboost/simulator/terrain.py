"""Ground other than farmland, full of things that are not craters: towns, woods, wild country and small plots."""

import string

import cv2
import numpy as np

from geoboost.simulator.canvas import Canvas
from geoboost.simulator.farmland import draw_dome, draw_farmland, draw_house, draw_tree

Random = np.random.Generator


def draw_town(canvas: Canvas, random: Random) -> None:
    draw_plots(canvas, random)
    heading = random.uniform(0, np.pi)
    for centre in _places(canvas, random.uniform(5, 25), random):
        angle = heading + random.normal(0, 0.15) + random.integers(2) * np.pi / 2
        draw_house(canvas, centre, np.array([np.cos(angle), np.sin(angle)]), random)
    for centre in _places(canvas, random.uniform(3, 20), random):
        draw_tree(canvas, centre, random.uniform(1.5, 5), random)


def draw_woods(canvas: Canvas, random: Random) -> None:
    """Closed in places, and thinning out to single bushes."""
    draw_farmland(canvas)
    crown_m = random.uniform(2, 5)
    places = _places(canvas, 1200 / crown_m**2, random)
    closed = np.sin(places[:, 0] / 70) * np.sin(places[:, 1] / 50) + random.normal(0, 0.35, len(places)) > 0.1
    for centre in places[closed]:
        radius_m = crown_m * random.lognormal(0, 0.3)
        draw_dome(canvas, centre, radius_m, radius_m * random.uniform(1, 3), random.uniform(0.12, 0.32))
    canvas.standing_m *= 1 + 0.1 * canvas.noise("leaves", 1.7)


def draw_wilds(canvas: Canvas, random: Random) -> None:
    """Heath, dunes and rock, with trenches and tracks."""
    ruggedness = random.uniform(0.01, 0.06)
    for wavelength_m in (1.5, 3.1, 6.3, 13, 27, 55):
        canvas.relief_m += ruggedness * wavelength_m * _smooth(canvas, "hills", wavelength_m)
        canvas.tone *= 1 + random.uniform(0, 0.14) * _smooth(canvas, "heath", wavelength_m)
    scrub = canvas.noise("scrub", random.uniform(2, 6)) + _smooth(canvas, "thickets", 30)
    canvas.tone *= 1 + random.uniform(-0.5, 0.8) * np.clip(2 * scrub - 2, 0, 1)
    _draw_tracks(canvas, random)


def draw_plots(canvas: Canvas, random: Random) -> None:
    """Gardens, paddies and yards: rectangles of every size, some with a bank or a ditch around them."""
    heading = random.uniform(0, np.pi)
    spread = random.uniform(0.15, 0.5)
    places = _places(canvas, random.uniform(15, 70), random)
    for centre, size_m in zip(places, -np.sort(-2.5 / random.uniform(0.002, 1, len(places)) ** 0.5), strict=True):
        along = size_m * np.exp(1j * (heading + random.normal(0, 0.2)))
        across = 1j * along * random.uniform(0.4, 1)
        corners = np.array([along + across, along - across, -along - across, across - along])
        corners = centre + np.column_stack([corners.real, corners.imag]) + random.normal(0, 0.08 * size_m, (4, 2))
        canvas.fill(corners, 0.38 * random.lognormal(0, spread))
        if random.random() < 0.5:
            outline = corners[None, [0, 1, 2, 3, 0]]
            canvas.stroke(outline, random.uniform(0.7, 2.5), float(random.choice([0.14, 0.2, 0.7])))
    canvas.tone *= 1 + 0.08 * canvas.noise("damp", 17) + random.uniform(0, 0.1) * canvas.noise("crops", 2.3)
    _draw_tracks(canvas, random)


def draw_lettering(grey: np.ndarray, random: Random) -> None:
    """Archives and interpreters wrote on the photos, and O, D, 6 and 8 are rings."""
    ink = np.zeros(grey.shape, np.uint8)
    for place in random.integers(0, grey.shape[::-1], (grey.size // 100_000 + 1, 2)).tolist():
        word = "".join(random.choice(list(string.ascii_letters + string.digits), 8))
        size = random.uniform(0.35, 1.3)
        cv2.putText(ink, word, place, cv2.FONT_HERSHEY_SIMPLEX, size, (255,), 1 + int(1.5 * size), cv2.LINE_AA)
    grey += cv2.GaussianBlur(ink / np.float32(255), (0, 0), 0.7) * (random.choice([0.05, 0.95]) - grey)


def _draw_tracks(canvas: Canvas, random: Random) -> None:
    """Paths that wind, and ditches that zigzag, each with its spoil."""
    for start in _places(canvas, random.uniform(0.2, 1.5), random):
        bearings = random.uniform(0, 2 * np.pi) + random.normal(0, random.choice([0.1, 0.3, 0.8]), 25).cumsum()
        line = start + (random.uniform(4, 12) * np.column_stack([np.cos(bearings), np.sin(bearings)])).cumsum(axis=0)
        width_m = random.uniform(1, 5)
        canvas.stroke(line[None], width_m, random.uniform(0.45, 0.85))
        if random.random() < 0.5:
            canvas.stroke(line[None] + random.normal(0, 0.6, 2), 0.5 * width_m, random.uniform(0.08, 0.25))


def _smooth(canvas: Canvas, topic: str, wavelength_m: float) -> np.ndarray:
    noise = canvas.noise(f"{topic} {wavelength_m}", wavelength_m)
    return cv2.GaussianBlur(noise, (0, 0), 0.25 * wavelength_m / canvas.pixel_m)


def _places(canvas: Canvas, per_ha: float, random: Random) -> np.ndarray:
    west, south, east, north = canvas.bounds
    return random.uniform((west, south), (east, north), (round(per_ha * (east - west) * (north - south) / 1e4), 2))
