"""Whole stretches of one kind of land: fields, paddocks, woods and towns, in many more varieties than the farmland.

Each function draws over the part `where` of a canvas whose pixels measure about a metre.
"""

import cv2
import numpy as np

from geoboost.simulator.canvas import Canvas
from geoboost.simulator.patterns import (
    Parcels,
    Random,
    fractal,
    log_uniform,
    lottery,
    nearest_seed,
    noise,
    outlines,
    region,
    streaks,
)


def draw_strips(canvas: Canvas, where: np.ndarray, random: Random) -> None:
    """Anything from vineyards of a few ares to long strips and wide fields."""
    shape = where.shape
    parcels = Parcels.drawn(shape, random.uniform(70, 260), random)
    width = log_uniform(random, 5, 45) * (0.6 + lottery(random, parcels.number))
    strip = parcels.across / width
    strip += 0.3 * np.sin(2.3 * strip) + 0.2 * np.sin(1.1 * strip)
    stagger = lottery(random, parcels.number, strip) * (random.random() < 0.5)
    piece = parcels.along / (width * log_uniform(random, 1.5, 25)) + stagger
    plot = lottery(random, parcels.number, strip, piece)
    tones = random.normal(0, 1, 256) + random.uniform(0, 0.35) * (random.normal(0, 1, 256) ** 2 - 1)
    spread = log_uniform(random, 0.05, 0.35)
    tone = np.exp(spread * (tones[(255 * plot).astype(int)] + 1.5 * (lottery(random, parcels.number) - 0.5)))
    furrows = lottery(random, parcels.number, parcels.across / random.uniform(1.2, 4), piece) - 0.5
    tone *= 1 + random.uniform(0, 0.3) * furrows * lottery(random, 999 * plot)
    tone *= 1 + random.uniform(-0.3, 0.3) * random.random() * outlines(plot)
    tone *= 1 + random.uniform(-0.3, 1.0) * parcels.edges
    tone *= np.exp(random.uniform(0.01, 0.09) * fractal(shape, 2, 130, random.uniform(0, 0.5), random))
    _lay(canvas, where, random.uniform(0.3, 0.5) * tone)
    if random.random() < 0.4:
        draw_trees(canvas, where & parcels.edges & (noise(shape, 60, random) > 0.3), 900, random.uniform(2, 4), random)


def draw_paddock(canvas: Canvas, where: np.ndarray, random: Random) -> None:
    """Grass or bare soil with hardly a mark on it, from dark meadow to dry steppe."""
    shape = where.shape
    mottle = log_uniform(random, 0.035, 0.16) * fractal(shape, 1.5, 200, random.uniform(0.1, 0.55), random)
    mottle += random.uniform(0, 0.09) * noise(shape, random.uniform(0.8, 1.8), random)
    parcels = Parcels.drawn(shape, random.uniform(120, 600), random)
    tone = np.exp(mottle + random.uniform(0, 0.3) * (lottery(random, parcels.number) - 0.5))
    tone *= 1 + random.uniform(-0.2, 0.3) * random.random() * parcels.edges
    trails = np.abs(fractal(shape, 40, 320, 1.2, random)) < 0.012
    tone *= 1 + random.uniform(-0.15, 0.4) * random.random() ** 2 * trails
    tufts = noise(shape, random.uniform(2, 5), random) + 0.5 * noise(shape, 60, random)
    tone *= 1 + random.uniform(-0.5, 0.6) * np.clip(tufts - random.uniform(1.8, 3.8), 0, 1)
    _lay(canvas, where, random.uniform(0.25, 0.65) * tone)
    canvas.relief_m += random.uniform(0, 1.2) * fractal(shape, 6, 200, 1.1, random)


def draw_roads(canvas: Canvas, random: Random) -> None:
    west, south, east, north = canvas.bounds
    for start in random.uniform((west, south), (east, north), (random.poisson(2.5), 2)):
        bearings = random.uniform(0, 2 * np.pi) + random.normal(0, random.uniform(0, 0.15), 50).cumsum()
        line = (15 * np.column_stack([np.cos(bearings), np.sin(bearings)])).cumsum(axis=0)
        is_dark = random.random() < 0.08
        tone = random.uniform(0.12, 0.25) if is_dark else random.uniform(0.55, 1.0)
        canvas.stroke((start + line - line[25])[None], log_uniform(random, 1.5, 8), tone)


def draw_trenches(canvas: Canvas, random: Random) -> None:
    """Zigzag ditches between banks of spoil."""
    shape = canvas.tone.shape
    zigzag = random.uniform(0, 0.1) * noise(shape, random.uniform(6, 12), random)
    lines = np.abs(np.sin(random.uniform(0.7, 2) * noise(shape, 200, random) + zigzag)) < 0.025
    ditch, banks = (cv2.GaussianBlur(lines.astype(np.float32), (0, 0), sigma) for sigma in (1, 3.5))
    canvas.relief_m += random.uniform(1.5, 4) * (banks - ditch)
    canvas.tone *= 1 + random.uniform(0, 2.5) * random.random() * banks.clip(0, 0.4)
    canvas.relief_m += random.uniform(0, 0.25) * fractal(shape, 3, 12, 0.5, random)


def draw_trees(canvas: Canvas, where: np.ndarray, per_ha: float, crown_m: float, random: Random) -> np.ndarray:
    """Trees at random places of `where`. Returns the ground under their crowns."""
    seeds = where & (random.random(where.shape, np.float32) < per_ha * canvas.pixel_m**2 / 1e4)
    if not seeds.any():
        return seeds
    distance, number = nearest_seed(seeds)
    count = number.max() + 1
    radius_m = crown_m * random.lognormal(0, 0.25, count)[number]
    dome = np.maximum(1 - (distance * canvas.pixel_m / radius_m) ** 2, 0) ** 0.45
    dome *= 1 + 0.12 * noise(where.shape, 2, random)
    height_m = radius_m * random.uniform(0.8, 2.5) * dome
    tone = random.uniform(0.1, 0.26) * random.lognormal(0, log_uniform(random, 0.02, 0.25), count)[number]
    crowns = height_m > canvas.standing_m
    canvas.standing_m[crowns] = height_m[crowns]
    canvas.tone[crowns] = tone[crowns]
    return crowns


def draw_forest(canvas: Canvas, where: np.ndarray, sun_deg: float, random: Random) -> None:
    """Stands of different ages, in leaf or bare."""
    shape = where.shape
    _lay(canvas, where, np.full(shape, random.uniform(0.1, 0.22)))
    other_stand = region(shape, random.uniform(0.1, 0.5), 150, random) > 0
    is_winter = random.random() < 0.4
    for stand, is_bare in ((where & ~other_stand, is_winter), (where & other_stand, False)):
        if is_bare:
            # Bare trees are a haze of twigs over the long shadows of their trunks.
            trunks = random.uniform(0.04, 0.2) * streaks(shape, random.uniform(5, 22), sun_deg, random)
            twigs = random.uniform(0.06, 0.2) * fractal(shape, 1.5, 25, random.uniform(-0.3, 0.2), random)
            _lay(canvas, stand, random.uniform(0.15, 0.32) * np.exp(trunks + twigs))
            draw_trees(canvas, stand, log_uniform(random, 1, 40), random.uniform(2, 4), random)
        else:
            crown_m = log_uniform(random, 1.3, 9)
            draw_trees(canvas, stand, random.uniform(0.9, 3) * 1e4 / (np.pi * crown_m**2), crown_m, random)
            # An even canopy casts little shadow on itself, and only its highest tops stand out.
            tops = np.maximum(noise(shape, crown_m * random.uniform(1, 1.8), random), 0)
            canvas.standing_m[stand] *= log_uniform(random, 0.06, 1)
            canvas.standing_m[stand] += random.uniform(0, 8)
            canvas.tone[stand] += 0.8 * random.random() * (0.16 - canvas.tone[stand])
            canvas.tone[stand] *= 1 + random.uniform(0, 0.3) * tops[stand]
    patches = np.exp(log_uniform(random, 0.02, 0.25) * fractal(shape, 12, 200, random.uniform(0.3, 1), random))
    if random.random() < 0.45:
        # A managed forest has compartments of different ages, with straight rides between them.
        parcels = Parcels.drawn(shape, 300, random)
        side = random.uniform(40, 150)
        age = lottery(random, parcels.number, parcels.across / side, parcels.along / (side * random.uniform(1, 3)))
        patches *= np.exp(random.uniform(0, 0.6) * (age - 0.5)) * (1 + random.uniform(-0.5, 0.5) * outlines(age))
    canvas.tone[where] *= patches[where]


def draw_streets(canvas: Canvas, where: np.ndarray, random: Random) -> None:
    """From a garden suburb to a packed old town, sheds, or ruins."""
    shape = where.shape
    parcels = Parcels.drawn(shape, random.uniform(60, 250), random)
    lot = log_uniform(random, 10, 30)
    across = parcels.across / lot
    along = parcels.along / (lot * random.uniform(0.8, 1.6))
    lots = parcels.number, across, along
    yards = lottery(random, parcels.number, 2 * across, 3 * along) - 0.5
    tone = random.uniform(0.22, 0.45) * np.exp(0.7 * yards + random.uniform(0.05, 0.25) * noise(shape, 3, random))
    width = random.uniform(4, 10) / lot
    streets = (across % random.integers(2, 5) < width) | (along % random.integers(3, 8) < width)
    streets |= cv2.dilate(parcels.edges.view(np.uint8), np.ones((5, 5), np.uint8)) > 0
    tone[streets] = random.uniform(0.25, 0.95)
    _lay(canvas, where, tone)
    draw_trees(canvas, where & ~streets, log_uniform(random, 2, 50), random.uniform(2, 4), random)

    packed = random.uniform(0.2, 0.42)
    inside = [
        packed * (0.7 + 0.6 * lottery(random, *lots)) - np.abs(axis % 1 - 0.35 - 0.3 * lottery(random, *lots))
        for axis in (across, along)
    ]
    roofs = where & ~streets & (np.minimum(*inside) > 0) & (lottery(random, *lots) < random.uniform(0.7, 1))
    to_eaves = lot * np.where(lottery(random, *lots) < 0.5, *inside)
    height_m = random.uniform(3, 9) * (0.6 + 0.8 * lottery(random, *lots)) + random.uniform(0.2, 1) * to_eaves
    roof_tone = log_uniform(random, 0.22, 0.8) * np.exp(random.uniform(0.3, 1.4) * (lottery(random, *lots) - 0.5))
    if random.random() < 0.2:
        height_m *= np.clip(0.4 + 0.5 * noise(shape, 3, random), 0, 1)
        roof_tone = random.uniform(0.5, 0.9) * np.exp(0.25 * noise(shape, 3, random))
    canvas.standing_m[roofs] = height_m[roofs]
    canvas.tone[roofs] = roof_tone[roofs]


def _lay(canvas: Canvas, where: np.ndarray, tone: np.ndarray) -> None:
    canvas.tone[where] = tone[where]
    canvas.standing_m[where] = 0
