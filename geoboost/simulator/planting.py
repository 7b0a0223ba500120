"""Planting simulated craters on any photo, in its own tone, sharpness and grain.

Grey runs from about 0 to 1, and circles are rows of column, row and diameter in pixels.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from geoboost.simulator.crater_kinds import RADIUS_PX, REACH_RADII, CraterKind, draw_crater

_BLACK = -0.08  # a shadow can be a little darker than the photo's darkest half per cent
_GRAIN_SIGMA_PX = 0.6
_PROBE_SIGMA_PX = 1.5
_BLANK = 1e-6  # even rounding to 8 bits leaves more variance than this
_LEAST_CONTRAST = 0.01


@dataclass(frozen=True)
class Film:
    """What lens, film and scanner did to a photo."""

    blur_px: float
    grain: float
    darkest: float
    brightest: float

    @classmethod
    def of(cls, grey: np.ndarray) -> Film:
        fine = grey - cv2.GaussianBlur(grey, (0, 0), 1.0)
        energy = cv2.blur(fine * fine, (9, 9))[::4, ::4]
        # Blurring by a known amount flattens the steepest edges the more, the sharper they were.
        steepest = [np.quantile(_slopes(own), 0.995) for own in (grey, cv2.GaussianBlur(grey, (0, 0), _PROBE_SIGMA_PX))]
        ratio = max(steepest[0] / (steepest[1] + 1e-9), 1.1)
        blur_px = np.sqrt(max(_PROBE_SIGMA_PX**2 / (ratio**2 - 1) - 0.33, 0.4**2))  # 0.33 is the slope filter's own
        grain = np.sqrt(np.quantile(energy[energy > _BLANK], 0.25)) if (energy > _BLANK).any() else 0.0
        return cls(float(blur_px), float(grain), min(float(grey.min()), 0.0), max(float(grey.max()), 1.0))


def plant_craters(
    grey: np.ndarray,
    circles: np.ndarray,
    kinds: list[CraterKind],
    film: Film,
    azimuth_deg: float,
    random: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """A copy of `grey` with the craters, and how clearly each shows, from 0 to 1."""
    margin = int(REACH_RADII * circles[:, 2].max(initial=0) / 2) + 3
    before = cv2.copyMakeBorder(grey, margin, margin, margin, margin, cv2.BORDER_REPLICATE)
    stamps = [_Stamp.of(own, kind, film, margin, azimuth_deg, random) for own, kind in zip(circles, kinds, strict=True)]
    planted: np.ndarray = before.copy()
    kept = np.ones_like(before)
    # All soil falls first, so that the bowls of a cluster stay open.
    grounds = [float(before[stamp.window][stamp.near].mean()) for stamp in stamps]
    soils = [_soil_tone(ground, kind) for ground, kind in zip(grounds, kinds, strict=True)]
    for stamp, soil in zip(stamps, soils, strict=True):
        planted[stamp.window] += stamp.thrown * (soil - planted[stamp.window])
        kept[stamp.window] *= 1 - stamp.thrown
    for stamp in stamps:
        ground = planted[stamp.window]
        blown = stamp.bowl * random.uniform(0.6, 1)
        ground += blown * (np.average(ground, weights=stamp.bowl) - ground)
        ground[:] = _BLACK + (ground - _BLACK) * stamp.shading
        kept[stamp.window] *= 1 - blown
    grain = cv2.GaussianBlur(np.asarray(random.standard_normal(before.shape, np.float32)), (0, 0), _GRAIN_SIGMA_PX)
    planted += grain * np.sqrt(1 - kept**2) * np.float32(1.5 * film.grain / grain.std())
    planted.clip(film.darkest, film.brightest, out=planted)
    clearness = np.array(
        [stamp.clearness(planted, *tones) for stamp, *tones in zip(stamps, grounds, soils, strict=True)]
    )
    return planted[margin:-margin, margin:-margin].copy(), clearness


@dataclass(frozen=True, eq=False)
class _Stamp:
    """One crater's layers on the photo's pixels."""

    window: tuple[slice, slice]
    thrown: np.ndarray
    bowl: np.ndarray
    shading: np.ndarray
    near: np.ndarray
    """The bowl and the ground just around it."""

    @classmethod
    def of(
        cls,
        circle: np.ndarray,
        kind: CraterKind,
        film: Film,
        margin: int,
        azimuth_deg: float,
        random: np.random.Generator,
    ) -> _Stamp:
        layers = draw_crater(kind, azimuth_deg, random)
        zoom = 2 * RADIUS_PX / circle[2]
        half = int(REACH_RADII * circle[2] / 2) + 1
        centre = circle[:2] + margin - 0.5
        left, top = np.rint(centre).astype(int) - half
        middle = centre - (left, top)
        stack: np.ndarray = np.dstack([layers.thrown, layers.bowl, layers.shading]).astype(np.float32)
        stack = cv2.GaussianBlur(stack, (0, 0), zoom * film.blur_px * random.uniform(0.45, 1.05))
        to_layers = np.column_stack([zoom * np.eye(2), RADIUS_PX * REACH_RADII - zoom * middle])
        side = 2 * half + 1
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        stack = cv2.warpAffine(stack, to_layers, (side, side), flags=flags, borderMode=cv2.BORDER_REPLICATE)
        steps = np.arange(side)
        near = np.hypot(steps - middle[0], (steps - middle[1])[:, None]) < 0.85 * circle[2]
        return cls(np.s_[top : top + side, left : left + side], stack[..., 0], stack[..., 1], stack[..., 2], near)

    def clearness(self, planted: np.ndarray, ground: float, soil: float) -> float:
        """How far its own shape is seen there, and not the ground's pattern, a neighbour's soil or burnt-out film."""
        alone = _BLACK + (ground + self.thrown * (soil - ground) - _BLACK) * self.shading
        expected, seen = (own[self.near] - own[self.near].mean() for own in (alone, planted[self.window]))
        likeness = (expected * seen).mean() / (expected.std() * seen.std() + 1e-9)
        return max(float(likeness), 0.0) if seen.std() > _LEAST_CONTRAST else 0.0


def _slopes(grey: np.ndarray) -> np.ndarray:
    # Not OpenCV's magnitude, whose last bit depends on where the array lies in memory.
    return np.hypot(cv2.Sobel(grey, -1, 1, 0)[::2, ::2], cv2.Sobel(grey, -1, 0, 1)[::2, ::2])


def _soil_tone(ground: float, kind: CraterKind) -> float:
    return ground + kind.soil * (max(1 - ground, 0.25) if kind.soil > 0 else ground - _BLACK)
