"""The texture around each cell of a photo, as the numbers from which its cover is told.

The stored classifier depends on every detail here. After a change, make it again.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from geoboost.compiled import kernel
from geoboost.features.windows import Grey

CELL_M = 8.0
"""About one tree or house."""
STRIDE = 2
"""Textures are taken at every second cell, since their windows are much wider than that."""
_CELL_PX = 4  # 2 m a pixel, which nearly every photo has
_BANDS = 4  # detail of 2 to 16 m: from a crown to a row of houses
_GRADIENT_BANDS = 3  # the coarsest band has less than a pixel for each cell
# The standard deviations of the windows, in strides:
_NEAR = 0.6
_AROUND = 1.7
_FAR = 7.0
_BLOCK_STRIDES = 256  # 4 km, which bounds the memory
_HALO_STRIDES = 16  # the reach of the widest window
_FAINTEST = 1e-7  # variance, in a grey that runs from 0 to 1


@dataclass(frozen=True, eq=False)
class Textures:
    on_ground: np.ndarray
    """For each stride of a block, whether the photo shows ground there."""
    vectors: np.ndarray
    """One row for each stride on the ground."""
    signs: np.ndarray
    """1 for each column that is the same on the photo's negative, and -1 for each that changes its sign."""


def strides_of(grey: Grey) -> tuple[int, int]:
    """How many strides share out the photo's height and width."""
    rows, cols = (max(1, round(side * grey.pixel_m / (STRIDE * CELL_M))) for side in grey.shape)
    return rows, cols


def blocks_of(grey: Grey) -> Iterator[tuple[slice, slice]]:
    """Parts of the strides that are small enough to be read at once."""
    edges = [np.linspace(0, count, math.ceil(count / _BLOCK_STRIDES) + 1).astype(int) for count in strides_of(grey)]
    for top, bottom in pairwise(edges[0]):
        for left, right in pairwise(edges[1]):
            yield slice(top, bottom), slice(left, right)


def textures_of(grey: Grey, block: tuple[slice, slice]) -> Textures:
    rows, cols = (
        slice(max(part.start - _HALO_STRIDES, 0), min(part.stop + _HALO_STRIDES, count))
        for part, count in zip(block, strides_of(grey), strict=True)
    )
    pixels, ground = _reduced(grey, rows, cols)
    even, odd = _measures(pixels, ground)
    inner = np.s_[
        block[0].start - rows.start : block[0].stop - rows.start,
        block[1].start - cols.start : block[1].stop - cols.start,
    ]
    on_ground = _halved(ground)[inner] > 0
    vectors = cv2.transpose(np.stack([measure[inner][on_ground] for measure in (*even, *odd)]))
    signs = np.repeat(np.array([1, -1], np.float32), [len(even), len(odd)])
    return Textures(on_ground, vectors if on_ground.any() else np.empty((0, len(signs)), np.float32), signs)


def _reduced(grey: Grey, rows: slice, cols: slice) -> tuple[np.ndarray, np.ndarray]:
    """These strides at about 2 m a pixel, and the share of each cell that is ground."""
    row_px, col_px = np.divide(grey.shape, strides_of(grey))
    left = round(cols.start * col_px)
    width = round(cols.stop * col_px) - left
    strip_strides = max(1, int(1024 / row_px))
    pixels = []
    ground = []
    for first in range(rows.start, rows.stop, strip_strides):
        last = min(first + strip_strides, rows.stop)
        top = round(first * row_px)
        values, valid = grey.read(top, left, round(last * row_px) - top, width)
        cells = STRIDE * (cols.stop - cols.start), STRIDE * (last - first)
        is_enlarged = grey.pixel_m > CELL_M / _CELL_PX
        size = _CELL_PX * cells[0], _CELL_PX * cells[1]
        pixels.append(cv2.resize(values, size, interpolation=cv2.INTER_CUBIC if is_enlarged else cv2.INTER_AREA))
        ground.append(cv2.resize(valid.view(np.uint8), cells, interpolation=cv2.INTER_NEAREST_EXACT))
    return np.vstack(pixels), np.vstack(ground).astype(np.float32)


class _Windows:
    """Means over the ground near each stride."""

    def __init__(self, ground: np.ndarray) -> None:
        # A cell beside the photo's edge sees the paint beyond it.
        self.weights = cv2.erode(ground, np.ones((3, 3), np.uint8)) + 1e-3 * ground + np.float32(1e-9)
        self.totals = {sigma: self._blurred(_halved(self.weights), sigma) for sigma in (_NEAR, _AROUND, _FAR)}

    def mean(self, cells: np.ndarray, sigma: float) -> np.ndarray:
        return self._blurred(_halved(cells * self.weights), sigma) / self.totals[sigma]

    @staticmethod
    def _blurred(values: np.ndarray, sigma: float) -> np.ndarray:
        return cv2.GaussianBlur(values, (2 * math.ceil(2.2 * sigma) + 1,) * 2, sigma)


def _measures(pixels: np.ndarray, ground: np.ndarray) -> tuple[list[np.ndarray], list[np.ndarray]]:
    windows = _Windows(ground)
    moments = list(_moments(pixels, ground.shape))
    energies = [own[0] + _FAINTEST for own in moments]
    logarithms = [np.log(energy) for energy in energies]
    cubes = [own[1] for own in moments]
    tensors = [_Edges.of(*own[2:]) for own in moments[:_GRADIENT_BANDS]]
    skews = [cube / (energy * np.sqrt(energy)) for cube, energy in zip(cubes, energies, strict=True)]
    # Roads and paths are thin bright lines, while trees and their shadows are dark blobs.
    lines = [skew * own.straightness for skew, own in zip(skews, tensors, strict=False)]
    tone = cv2.resize(pixels, ground.shape[::-1], interpolation=cv2.INTER_AREA) - 0.5
    far_tone = windows.mean(tone, _FAR)
    far_energies = [windows.mean(own, _FAR) for own in logarithms]
    # The quietest ground nearby shows how much of the finest band is grain.
    grain = cv2.erode(windows.mean(logarithms[0], _NEAR), np.ones((2 * _HALO_STRIDES - 5,) * 2, np.uint8))

    even = [far_energies[1], far_energies[2] - far_energies[0], grain]
    odd = [far_tone]
    for sigma in (_NEAR, _AROUND):
        # Means of logarithms tell of the usual cell, which a road or a few craters hardly change.
        usual = [windows.mean(own, sigma) for own in logarithms]
        total = [windows.mean(own, sigma) for own in energies]
        even += usual
        even += [coarse - fine for fine, coarse in pairwise(usual)]
        even += [usual[2] - usual[0], usual[0] - grain, usual[1] - grain, usual[1] - far_energies[1]]
        even += [np.log(whole) - own for whole, own in zip(total, usual, strict=True)]
        even += [measure for tensor in tensors for measure in tensor.coherences(windows, sigma)]
        mean_tone = windows.mean(tone, sigma)
        spread = np.maximum(windows.mean(tone * tone, sigma) - mean_tone**2, 0) + 10 * _FAINTEST
        even += [np.log(spread) - usual[1]]
        odd += [mean_tone, mean_tone - far_tone]
        odd += [windows.mean(cube, sigma) / whole**1.5 for cube, whole in zip(cubes, total, strict=True)]
        odd += [windows.mean(own, sigma) for own in (*skews[:2], *lines)]
        odd += [(windows.mean(tone * logarithms[0], sigma) - mean_tone * usual[0]) / np.sqrt(spread)]
    return even, odd


def _moments(level: np.ndarray, cells: tuple[int, ...]) -> Iterator[list[np.ndarray]]:
    """The `_cell_means` of each band, from the finest."""
    for _ in range(_BANDS):
        coarser = cv2.pyrDown(level)
        band = level - cv2.pyrUp(coarser, dstsize=level.shape[::-1])
        padded = cv2.copyMakeBorder(level, 1, 1, 1, 1, cv2.BORDER_REFLECT_101)
        means = _cell_means(band, padded, max(len(level) // cells[0], 1))
        yield [own if own.shape == cells else cv2.resize(own, cells[::-1]) for own in means]
        level = coarser


@kernel
def _cell_means(band: np.ndarray, padded: np.ndarray, cell_px: int) -> np.ndarray:
    """For each cell, the means of the band's square and cube, and of the three products of Scharr's gradients."""
    height, width = band.shape
    means = np.empty((5, height // cell_px, width // cell_px), np.float32)
    sums = np.empty((5, width), np.float32)
    side = np.float32(3 / 32)
    middle = np.float32(10 / 32)
    for cell_row in range(means.shape[1]):
        sums[:] = 0
        squares, cubes, across, along, mixed = sums[0], sums[1], sums[2], sums[3], sums[4]
        for row in range(cell_row * cell_px, (cell_row + 1) * cell_px):
            values = band[row]
            for col in range(width):
                squares[col] += values[col] * values[col]
                cubes[col] += values[col] * values[col] * values[col]
            above, level, below = padded[row], padded[row + 1], padded[row + 2]
            for col in range(width):
                falling = below[col + 2] - above[col]
                rising = above[col + 2] - below[col]
                right = side * (falling + rising) + middle * (level[col + 2] - level[col])
                down = side * (falling - rising) + middle * (below[col + 1] - above[col + 1])
                across[col] += right * right
                along[col] += down * down
                mixed[col] += right * down
        for moment in range(5):
            for cell in range(means.shape[2]):
                total = np.float32(0)
                for step in range(cell_px):
                    total += sums[moment, np.uint64(cell * cell_px + step)]
                means[moment, cell_row, cell] = total * np.float32(1 / cell_px**2)
    return means


@dataclass(frozen=True, eq=False)
class _Edges:
    """Each cell's gradients, squared as complex numbers so that the two sides of a line agree."""

    energy: np.ndarray
    straightness: np.ndarray
    """From 0 to 1 where all gradients of the cell lie along one line."""
    strong: tuple[np.ndarray, np.ndarray]
    """Their sum, in which strong edges count most."""
    plain: tuple[np.ndarray, np.ndarray]
    """That sum over the energy, so that all cells count alike."""
    square: tuple[np.ndarray, np.ndarray]
    """That squared again, so that edges at right angles agree too."""

    @classmethod
    def of(cls, across: np.ndarray, along: np.ndarray, mixed: np.ndarray) -> _Edges:
        energy = across + along + _FAINTEST
        real = across - along
        imaginary = 2 * mixed
        cos = real / energy
        sin = imaginary / energy
        return cls(energy, cos * cos + sin * sin, (real, imaginary), (cos, sin), (cos * cos - sin * sin, 2 * cos * sin))

    def coherences(self, windows: _Windows, sigma: float) -> list[np.ndarray]:
        strong, plain, square = (
            np.sqrt(windows.mean(real, sigma) ** 2 + windows.mean(imaginary, sigma) ** 2)
            for real, imaginary in (self.strong, self.plain, self.square)
        )
        return [strong / windows.mean(self.energy, sigma), plain, square, windows.mean(self.straightness, sigma)]


def _halved(values: np.ndarray) -> np.ndarray:
    return cv2.resize(values, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
