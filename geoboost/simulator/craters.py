"""Bomb craters: fresh with rays of thrown soil, weathered, or filled with ground water."""

import numpy as np

from geoboost.simulator.canvas import Canvas

_REACH_RADII = 3.2


def draw_craters(canvas: Canvas) -> None:
    draw_craters_at(canvas, canvas.landscape.impacts(canvas.bounds))


def draw_craters_at(canvas: Canvas, impacts: np.ndarray) -> None:
    """`impacts` are rows of x, y and diameter, in the order in which they fell."""
    clods = canvas.noise("clods", 1.3)
    for x, y, diameter_m in impacts:
        random = canvas.landscape.random("crater", round(10 * x), round(10 * y))
        _draw_crater(canvas, np.array([x, y]), diameter_m / 2, clods, random)


def _draw_crater(
    canvas: Canvas, centre: np.ndarray, radius_m: float, clods: np.ndarray, random: np.random.Generator
) -> None:
    window, east_m, north_m = canvas.around(centre, _REACH_RADII * radius_m)
    bearing = np.exp(1j * np.arctan2(north_m, east_m))
    radii = np.hypot(east_m, north_m) / radius_m * (1 + 0.05 * _ragged(bearing, range(2, 6), random))
    freshness = random.beta(1.6, 1.1)
    outside = np.maximum(radii - 1, 0)

    rays = np.maximum(0.25 + 0.45 * freshness * (1 + 0.4 * _ragged(bearing, range(3, 18), random)), 0.1)
    thrown = np.exp(-((outside / rays) ** 1.5)) * np.clip(_REACH_RADII - radii, 0, 1)
    thrown = np.clip(thrown * (0.2 + 0.8 * freshness) * (1 + 0.25 * clods[window]), 0, 1)
    soil_tone = random.uniform(0.52, 0.8) if random.random() < 0.85 else random.uniform(0.25, 0.35)
    tone = canvas.tone[window] * (1 - thrown) + soil_tone * thrown
    tone *= 1 - random.uniform(0.1, 0.45) * np.clip(1 - radii**2, 0, 1)

    depth_m = radius_m * (0.24 + 0.42 * freshness)
    relief_m = depth_m * (0.25 * np.exp(-2.8 * outside) - np.clip(1 - radii**1.6, 0, 1))
    relief_m += 0.09 * thrown * clods[window]
    if random.random() < 0.2:
        shore = random.uniform(0.45, 0.75)
        water = radii < shore
        tone[water] = random.uniform(0.1, 0.2)
        relief_m[water] = depth_m * (shore**1.6 - 0.75)

    blasted = radii < 1.5
    canvas.tone[window] = np.where(blasted | (canvas.standing_m[window] == 0), tone, canvas.tone[window])
    canvas.standing_m[window][blasted] = 0
    canvas.relief_m[window] += relief_m


def _ragged(bearing: np.ndarray, harmonics: range, random: np.random.Generator) -> np.ndarray:
    """A random function of unit spread. Powers of the complex `bearing` cost much less than a cosine for each wave."""
    phases = np.exp(1j * random.uniform(0, 2 * np.pi, len(harmonics)))
    return (bearing**harmonics.start * np.polyval(phases[::-1], bearing)).real * np.sqrt(2 / len(harmonics))
