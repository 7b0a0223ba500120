"""Random patterns that fill a whole raster at once. Lengths are in pixels."""

from dataclasses import dataclass

import cv2
import numpy as np

Random = np.random.Generator
type Shape = tuple[int, ...]


def log_uniform(random: Random, low: float, high: float) -> float:
    return low * (high / low) ** random.random()


def noise(shape: Shape, wavelength: float, random: Random) -> np.ndarray:
    """Smooth, of about unit spread."""
    if wavelength < 2.5:
        fine = cv2.GaussianBlur(random.standard_normal(shape, np.float32), (0, 0), 0.4 * wavelength)
        return fine / fine.std()
    knots = random.standard_normal([int(1.5 * max(shape) / wavelength) + 4] * 2, np.float32)
    # Turned, or the lattice of the knots would show as a grain of its own.
    to_knots = cv2.getRotationMatrix2D((0, 0), random.uniform(0, 90), 1 / wavelength)
    to_knots[:, 2] = len(knots) / 2 - to_knots[:, :2] @ np.array(shape[::-1]) / 2
    return 1.15 * cv2.warpAffine(knots, to_knots, shape[::-1], flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP)


def fractal(shape: Shape, shortest: float, longest: float, slope: float, random: Random) -> np.ndarray:
    """Noise of unit spread in which each wavelength is as strong as its power of `slope`."""
    wavelengths = shortest * 2.0 ** np.arange(int(np.log2(longest / shortest)) + 1)
    strengths = wavelengths**slope / np.linalg.norm(wavelengths**slope)
    layers = [float(own) * noise(shape, length, random) for length, own in zip(wavelengths, strengths, strict=True)]
    return np.sum(layers, axis=0)


def streaks(shape: Shape, length: float, bearing_deg: float, random: Random) -> np.ndarray:
    """Fine noise of unit spread, drawn out along one bearing."""
    side = int(length) | 1
    brush = np.zeros((side, side), np.float32)
    brush[:, side // 2] = np.hanning(side + 2)[1:-1]
    turn = cv2.getRotationMatrix2D((side // 2, side // 2), -bearing_deg, 1)
    drawn = cv2.filter2D(noise(shape, random.uniform(1, 3), random), -1, cv2.warpAffine(brush, turn, (side, side)))
    return drawn / drawn.std()


def region(shape: Shape, share: float, size: float, random: Random) -> np.ndarray:
    """How deep each pixel lies inside ragged patches that take this share of the raster. Below 0 it is outside."""
    field = fractal(shape, size / 8, size, 1.2, random)
    return field - (np.quantile(field[::4, ::4], 1 - share) if share < 1 else field.min() - 3)


def nearest_seed(seeds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each pixel, the distance to the nearest true pixel and that pixel's number."""
    distance, number = cv2.distanceTransformWithLabels(
        (~seeds).view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    return distance, number


def lottery(random: Random, *numbers: np.ndarray) -> np.ndarray:
    """One value from 0 to 1 for each combination of the whole parts of these numbers."""
    tickets = random.random(8191, np.float32)
    key = np.zeros(numbers[0].shape, np.int64)
    for own in numbers:
        key = key * 131 + np.floor(own).astype(np.int64)
    return tickets[key % len(tickets)]


@dataclass(frozen=True, eq=False)
class Parcels:
    """Blocks of land, each with a pair of gently bent axes of its own."""

    number: np.ndarray
    across: np.ndarray
    along: np.ndarray

    @classmethod
    def drawn(cls, shape: Shape, size: float, random: Random) -> Parcels:
        seeds = np.zeros(shape, bool)
        seeds.flat[random.integers(seeds.size, size=2 + int(seeds.size / size**2))] = True
        number = nearest_seed(seeds)[1]
        turns = random.integers(2, size=number.max() + 1) * np.pi / 2
        angle = random.uniform(0, np.pi) + turns + random.normal(0, random.uniform(0.05, 0.6), len(turns))
        bend = random.uniform(0, 25) * random.random()
        down, right = (axis + bend * noise(shape, 220, random) for axis in np.indices(shape, np.float32))
        cos = np.cos(angle, dtype=np.float32)[number]
        sin = np.sin(angle, dtype=np.float32)[number]
        return cls(number, right * cos + down * sin, down * cos - right * sin)

    @property
    def edges(self) -> np.ndarray:
        return outlines(self.number)


def outlines(values: np.ndarray) -> np.ndarray:
    """The pixels that differ from the one above or to the left."""
    return (values != np.roll(values, 1, axis=0)) | (values != np.roll(values, 1, axis=1))
