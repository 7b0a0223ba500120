"""Photos of mixed ground whose cover is known at every pixel, for the cover classifier to learn from."""

from dataclasses import dataclass

import cv2
import numpy as np

from geoboost.geo.cover_classes import Cover
from geoboost.simulator.canvas import Canvas
from geoboost.simulator.crater_kinds import CraterKind
from geoboost.simulator.craters import draw_craters_at
from geoboost.simulator.farmland import draw_farmland
from geoboost.simulator.land_cover import (
    draw_forest,
    draw_paddock,
    draw_roads,
    draw_streets,
    draw_strips,
    draw_trees,
    draw_trenches,
)
from geoboost.simulator.landscape import Landscape
from geoboost.simulator.patterns import Random, log_uniform, noise, region
from geoboost.simulator.planting import Film, plant_craters
from geoboost.simulator.terrain import draw_plots, draw_town, draw_wilds
from geoboost.simulator.veils import VEILS

_SIDE_M = 512
_UNCLEAR = 0
# Ground between the two values of each pair belongs to neither class.
_CANOPY_SHARES = (0.3, 0.55)
_CONTRAST_LEFT = (0.16, 0.6)
_COUNTABLE_PER_HA = (3.0, 35.0)
_CHURNED_PER_HA = (70.0, 400.0)


@dataclass(frozen=True, eq=False)
class CoverPhoto:
    grey: np.ndarray
    """From 0 to 1."""
    cover: np.ndarray
    """Each pixel's `Cover`, or 0 where it is between two classes."""
    pixel_m: float


def cover_photo(number: int, seed: int) -> CoverPhoto:
    random = np.random.default_rng([seed, number])
    canvas = Canvas(Landscape(int(random.integers(2**31))), (0, 0, _SIDE_M, _SIDE_M), 1.0)
    sun_deg = random.uniform(0, 360)
    cover = _draw_land(canvas, sun_deg, random)
    craters = _raid(cover, random) if random.random() < 0.45 else np.empty((0, 3))
    is_planted = random.random() < 0.7
    if not is_planted:
        draw_craters_at(canvas, craters * (1, -1, 1) + (0, _SIDE_M, 0))
    lit = canvas.lit(sun_deg, random.uniform(18, 65))
    grey = _developed(lit, random)
    if is_planted and len(craters):
        craters = np.vstack([_shell_holes(cover, random), craters]) if random.random() < 0.35 else craters
        grey = _with_craters(grey, craters, sun_deg, random)

    pixel_m = log_uniform(random, 1.0, 2.5) if random.random() < 0.5 else 1.0
    size = (round(_SIDE_M / pixel_m),) * 2
    grey = cv2.GaussianBlur(grey, (0, 0), min(pixel_m * random.uniform(0.2, 1.0), 1.9))
    grey = cv2.resize(grey, size, interpolation=cv2.INTER_AREA)
    cover = np.asarray(cv2.resize(cover, size, interpolation=cv2.INTER_NEAREST))
    grain = log_uniform(random, 0.01, 0.14) * float(np.clip(grey.std(), 0.08, 0.2))
    if random.random() < 0.4:
        depth = region(grey.shape, _share(random, 0.3), 350 / pixel_m, random)
        grey, left = VEILS[random.integers(len(VEILS))](grey, depth, pixel_m, random)
        cover[left < _CONTRAST_LEFT[1]] = _UNCLEAR
        cover[left < _CONTRAST_LEFT[0]] = Cover.HIDDEN
        grain = max(grain, log_uniform(random, 0.004, 0.024))
    return CoverPhoto(_scanned(grey, grain, random), cover, _SIDE_M / size[0])


def _draw_land(canvas: Canvas, sun_deg: float, random: Random) -> np.ndarray:
    shape = canvas.tone.shape
    everywhere = np.ones(shape, bool)
    cover = np.full(shape, Cover.OPEN, np.uint8)
    kind = random.choice(["strips", "paddock", "farmland", "wilds", "plots"], p=[0.37, 0.33, 0.15, 0.08, 0.07])
    if kind == "farmland":
        draw_farmland(canvas)
    elif kind == "wilds":
        draw_wilds(canvas, random)
    elif kind == "plots":
        draw_plots(canvas, random)
    else:
        first, second = (draw_strips, draw_paddock) if kind == "strips" else (draw_paddock, draw_strips)
        first(canvas, everywhere, random)
        if random.random() < 0.4:
            second(canvas, region(shape, random.uniform(0.1, 0.5), 300, random) > 0, random)
        draw_roads(canvas, random)
        groves = region(shape, random.uniform(0.1, 1), 200, random) > 0
        draw_trees(canvas, groves, log_uniform(random, 0.2, 30), random.uniform(2, 5.5), random)
    if random.random() < 0.15:
        draw_trenches(canvas, random)
    canopy = cv2.GaussianBlur((canvas.standing_m > 0).astype(np.float32), (0, 0), 10)
    cover[canopy > _CANOPY_SHARES[0]] = _UNCLEAR
    cover[canopy > _CANOPY_SHARES[1]] = Cover.WOODS
    if random.random() < 0.35:
        town = region(shape, _share(random, 0.08), 350, random) > 0
        _draw_either_town(canvas, town, random)
        cover[town] = Cover.BUILT_UP
    if random.random() < 0.5:
        woods = region(shape, _share(random, 0.1), 350, random) > 0
        draw_forest(canvas, woods, sun_deg, random)
        cover[woods] = Cover.WOODS
    return cover


def _draw_either_town(canvas: Canvas, where: np.ndarray, random: Random) -> None:
    if random.random() < 0.85:
        draw_streets(canvas, where, random)
        return
    town = Canvas(canvas.landscape, canvas.bounds, canvas.pixel_m)
    draw_town(town, random)
    canvas.tone[where] = town.tone[where]
    canvas.standing_m[where] = town.standing_m[where]


def _share(random: Random, chance_of_all: float) -> float:
    return 1.0 if random.random() < chance_of_all else random.uniform(0.12, 0.6)


def _raid(cover: np.ndarray, random: Random) -> np.ndarray:
    """Craters as column, row and diameter. Where they are too many to count, `cover` becomes churned."""
    is_churned = random.random() < 0.3
    per_ha = log_uniform(random, *(_CHURNED_PER_HA if is_churned else _COUNTABLE_PER_HA))
    share = min(random.uniform(0.2, 1), 2000 / per_ha / (cover.size / 1e4))
    struck = region(cover.shape, share, 400, random) > 0
    if is_churned:
        cover[struck] = Cover.CHURNED
    else:
        struck &= cover == Cover.OPEN
    rows, cols = np.nonzero(struck & (random.random(cover.shape) < per_ha / 1e4))
    typical_m = random.uniform(7, 11) if is_churned or per_ha > 12 else random.uniform(6, 15)
    return np.column_stack([cols, rows, typical_m * random.lognormal(0, 0.25, len(rows))])


def _shell_holes(cover: np.ndarray, random: Random) -> np.ndarray:
    """Pits too small to be counted, which roughen a battlefield without hiding its bomb craters."""
    rows, cols = np.nonzero((cover == Cover.OPEN) & (random.random(cover.shape) < random.uniform(10, 70) / 1e4))
    return np.column_stack([cols, rows, random.uniform(2, 4.5, len(rows))])


def _with_craters(grey: np.ndarray, craters: np.ndarray, sun_deg: float, random: Random) -> np.ndarray:
    kinds = [CraterKind.drawn(random) for _ in range(random.integers(1, 5))]
    chosen = [kinds[index] for index in random.integers(len(kinds), size=len(craters))]
    return plant_craters(grey, craters, chosen, Film(0.5, 0.0, 0.0, 1.0), sun_deg, random)[0]


def _developed(lit: np.ndarray, random: Random) -> np.ndarray:
    """Film of any hardness, from under- to overexposed, through haze and under uneven light."""
    cloud_shadows = 1 - max(random.uniform(-1.5, 0.5), 0) * noise(lit.shape, 200, random).clip(0, 1)
    light = lit * cloud_shadows + log_uniform(random, 0.01, 0.35)
    light *= np.exp(random.uniform(0, 0.15) * noise(lit.shape, 450, random))
    middle = float(np.median(light)) ** 0.55 * 0.66 * random.lognormal(0.17, 0.3)
    return (1 / (1 + (middle / np.maximum(light, 0.01)) ** random.uniform(1.4, 3.2))).astype(np.float32)


def _scanned(grey: np.ndarray, grain: float, random: Random) -> np.ndarray:
    grey = grey + random.uniform(0, 1) ** 3 * 1.5 * (grey - cv2.GaussianBlur(grey, (0, 0), 1.2))
    strength = (2 * grey.clip(0.05, 0.5)) ** random.uniform(0, 0.7)
    grey = grey + grain * strength * noise(grey.shape, random.uniform(0.7, 2), random)
    return (np.round(255 * grey.clip(0, 1)) / 255).astype(np.float32)
