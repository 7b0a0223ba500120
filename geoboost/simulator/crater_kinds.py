"""Bomb craters in all their kinds, each as layers that can be laid over any photo.

A crater is drawn on a small grid of its own, which spans `REACH_RADII` radii to each side whatever its size.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from geoboost.simulator.patterns import log_uniform
from geoboost.simulator.sunlight import sunlight

RADIUS_PX = 8
REACH_RADII = 4
_SIDE = 2 * RADIUS_PX * REACH_RADII + 1
_DOWN, _RIGHT = np.indices((_SIDE, _SIDE), np.float32) / RADIUS_PX - REACH_RADII
_RADII = np.hypot(_RIGHT, _DOWN)
_SPOKES = 192
_SPOKE = (np.arctan2(_DOWN, _RIGHT) * _SPOKES / (2 * np.pi)).round().astype(int) % _SPOKES
_FADE = np.clip(REACH_RADII - 0.3 - _RADII, 0, 1)
_NOMINAL_RADIUS_M = 5.0  # only sets how soft the edge of a shadow is

Random = np.random.Generator


@dataclass(frozen=True)
class CraterKind:
    """What the craters of one stick of bombs share, as they have one soil and one age. Lengths are in radii."""

    soil: float
    """Its brightness, from 0 for the ground's own to 1 for the photo's white. Below 0 it is darker, as on snow."""
    apron: float
    """How far the thrown soil reaches beyond the rim. Grass and the plough soon take all but a thin ring."""
    cover: float
    """How much of the ground the soil hides at the rim."""
    rays: float
    """How much further it is thrown along some bearings."""
    clods: float
    """How patchy it lies."""
    floor: float
    """The brightness of the bowl's middle, as a share of the soil's."""
    crest: float
    """How much brighter the rim is, which dries first and stays bare longest."""
    depth: float
    rough: float
    """From 0 for an even bowl in sand to 1 for a ragged one in clay, rock or rubble."""
    wear: float
    """From 0 for a sharp rim to 1 for a shallow scar."""
    water: float
    """The radius of the water in it; 0 if it is dry."""
    elevation_deg: float
    skylight: float
    """The share of the light that reaches shadows. Haze and snow raise it."""

    @classmethod
    def drawn(cls, random: Random) -> CraterKind:
        age = str(random.choice(["fresh", "weathered", "overgrown"], p=[0.5, 0.27, 0.23]))
        is_fresh = age == "fresh"
        is_dark = random.random() < 0.1
        is_wet = random.random() < 0.17
        return cls(
            soil=random.uniform(-0.6, -0.2)
            if is_dark
            else (random.uniform(0.25, 1.6) if is_fresh else log_uniform(random, 0.05, 0.9)),
            apron=log_uniform(random, 0.2, 1.4) if is_fresh else log_uniform(random, 0.11, 0.5),
            cover={"fresh": random.uniform(0.7, 1.3), "weathered": random.uniform(0.3, 1), "overgrown": 0.08}[age],
            rays=random.uniform(0, 0.9 if is_fresh else 0.3),
            clods=random.uniform(0.05, 0.8),
            floor=1 - 0.55 * random.random() ** (4 if age == "overgrown" else 2.5),
            crest=max(random.uniform(-0.5, 0.5), 0) * (age != "overgrown"),
            depth=random.uniform(0.3, 0.7) if is_fresh else random.uniform(0.18, 0.6),
            rough=random.random() ** 1.3,
            wear=random.random() ** (4 if is_fresh else 1.5),
            water=is_wet * random.uniform(0.45, 0.95),
            elevation_deg=random.uniform(12, 75 if is_fresh else 50),
            skylight=0.9 * random.random() ** 1.4,
        )


@dataclass(frozen=True, eq=False)
class CraterLayers:
    thrown: np.ndarray
    """How much of the ground the soil hides."""
    bowl: np.ndarray
    """How much of what lay there was blown away."""
    shading: np.ndarray
    """What light, shade, damp and water multiply the brightness by."""


def draw_crater(kind: CraterKind, azimuth_deg: float, random: Random) -> CraterLayers:
    """`azimuth_deg` is the sun's bearing, clockwise from the top."""
    radii = _RADII * (1 + (0.015 + 0.1 * kind.rough) * _ragged(2, 8, random))
    outside = np.maximum(radii - 1, 0)
    clods = _noise(random.uniform(0.8, 1.6), random)
    lumps = kind.rough * _noise(2.2, random)
    lopsided = random.uniform(0, 0.3) * _ragged(1, 4, random)
    reach = kind.apron * random.lognormal(0, 0.2) * np.exp(kind.rays * _ragged(5, 30, random) + lopsided)
    thrown = kind.cover * np.exp(-((outside / reach) ** random.uniform(1, 2.5))) * _FADE
    thrown = np.clip(thrown * (1 + kind.clods * clods * np.minimum(0.25 + 1.5 * outside, 1.5)), 0, 1)

    depth = kind.depth * random.lognormal(0, 0.15)
    hollow = 1 - np.minimum(radii, 1) ** random.uniform(1.3, 3.2)
    relief = depth * (random.uniform(0.05, 0.3) * np.exp(-outside * random.uniform(2, 5)) - hollow)
    relief = cv2.GaussianBlur(
        relief + (0.03 * kind.clods * clods + 0.06 * lumps) * np.exp(-1.5 * outside), (0, 0), 0.3 + 0.8 * kind.wear
    )
    bowl = np.clip((1 - radii) * RADIUS_PX + 0.5, 0, 1)
    damp = np.clip((random.uniform(0.5, 1) - radii + 0.2 * lumps) / random.uniform(0.1, 0.6), 0, 1)
    crest = np.exp(-(((radii - random.uniform(0.8, 1)) / 0.2) ** 2)) * (1 + 0.3 * _ragged(1, 8, random))
    shading = 1 - (1 - kind.floor) * damp + kind.crest * crest + 0.12 * lumps * np.exp(-3 * outside)
    if kind.water:
        water = np.clip((kind.water - radii) * RADIUS_PX + 0.5, 0, 1)
        relief = np.maximum(relief, relief[(water > 0) & (water < 1)].mean() * bowl + relief * (1 - bowl))
        shading += water * (random.uniform(0.1, 0.8) - shading)
    relief_m = (_NOMINAL_RADIUS_M * relief).astype(np.float32)
    direct = sunlight(relief_m, _NOMINAL_RADIUS_M / RADIUS_PX, azimuth_deg, kind.elevation_deg, np.ptp(relief_m))
    # Rough soil scatters the light, so a wall that faces a low sun is not as bright as a smooth one would be.
    direct = np.minimum(direct, 1 + np.log(np.maximum(direct, 1)) * random.uniform(0, 1))
    # The walls of a bowl of bright soil light each other.
    skylight = kind.skylight ** (1 - 0.8 * random.random() * np.clip(kind.soil * kind.cover, 0, 1))
    shading = shading * (skylight + (1 - skylight) * direct)
    return CraterLayers(thrown, bowl, 1 + (shading - 1) * _FADE)


def _ragged(lowest: int, highest: int, random: Random) -> np.ndarray:
    """A random function of the bearing, of unit spread, made of these harmonics."""
    spectrum = np.zeros(_SPOKES // 2 + 1, complex)
    spectrum[lowest:highest] = np.exp(2j * np.pi * random.random(highest - lowest))
    waves = np.fft.irfft(spectrum)
    return (waves / waves.std()).astype(np.float32)[_SPOKE]


def _noise(sigma_px: float, random: Random) -> np.ndarray:
    noise = cv2.GaussianBlur(random.standard_normal((_SIDE, _SIDE), np.float32), (0, 0), sigma_px)
    return noise / noise.std()
