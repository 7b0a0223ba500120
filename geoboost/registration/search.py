"""First guesses of how one frame lies on another, from correlating small pictures at many turns and scales.

The height of a peak does not prove a guess right, so several are returned for `ties` to try.
"""

import math
from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np
from affine import Affine
from scipy import fft

from geoboost.geo.photos.georeferencing import lattice, moved, scale_of
from geoboost.registration.edges import pattern, turned
from geoboost.registration.frames import Frame
from geoboost.threads import ordered_map

_LEAST_OVERLAP = 0.15  # of the smaller picture; less is scored as if it were this much
_GUESSES = 5  # the highest peak is often wrong, and each further one costs a try in `ties`
_SAME_GUESS_PX = 8  # at a corner; nearer guesses are one peak, seen at neighbouring turns or scales
_NEAR_SIDE_PX = 96  # between the quick and the thorough search; few poses are tried, so it is cheap
# Half a step of either moves the corner of such a picture by under two pixels.
_NEAR_TURNS_DEG = (-6, -3, 0, 3, 6)
_NEAR_SCALES = (0.95, 1, 1.05)


@dataclass(frozen=True)
class Guess:
    transform: Affine
    """From the pixels of the frame that is sought to those of the other."""
    step_px: float
    """The resolution at which it was found, in pixels of the first."""
    score: float

    def reversed(self) -> Guess:
        return Guess(~self.transform, self.step_px * scale_of(self.transform), self.score)


def search_anywhere(
    scan: Frame, known: Frame, sizes: tuple[float, float], side_px: int, jobs: int | None
) -> list[Guess]:
    """At any turn, also mirrored. `sizes` bound the width of the scan's ground as a multiple of the other's.

    Both pictures get the same ground pixel, at which their sides are `side_px` in the geometric mean.
    """

    def at_size(size: float) -> list[Guess]:
        scan_px = side_px * math.sqrt(size)
        known_px = side_px / math.sqrt(size)
        if size <= 1:
            return _at_every_turn(scan, scan_px, known, known_px)
        # The smaller picture is turned, which costs less and leaves fewer corners empty.
        return [guess.reversed() for guess in _at_every_turn(known, known_px, scan, scan_px)]

    # Sizes lie 5 / side_px apart: the edge of a picture is then off by little more than a pixel.
    steps = math.ceil(math.log(sizes[1] / sizes[0]) * side_px / 5) + 1
    return _distinct(
        [guess for found in ordered_map(at_size, np.geomspace(*sizes, steps), jobs) for guess in found], scan
    )


def search_near(small: Frame, large: Frame, expected: Affine, reach_m: float) -> list[Guess]:
    """Within a few degrees and per cent of what is `expected`, and at least `reach_m` around it."""
    step_px = max(small.side_px / _NEAR_SIDE_PX, reach_m / small.pixel_m / _NEAR_SIDE_PX, 1)
    outline = moved(expected, small.ground_px)
    reach_px = reach_m / large.pixel_m
    around = np.append(outline.min(axis=0) - reach_px, outline.max(axis=0) + reach_px)
    large_edges, to_large = large.overview(step_px * scale_of(expected), around)
    small_edges, to_small = small.overview(step_px)
    a, b, _, d, e, _ = (~to_large @ expected @ to_small)[:6]
    changes = product(_NEAR_TURNS_DEG, _NEAR_SCALES)
    poses = [Affine.rotation(degrees) @ Affine.scale(scale) @ Affine(a, b, 0, d, e, 0) for degrees, scale in changes]
    side = max(large_edges.shape) + max(small_edges.shape)
    peaks = _peaks(pattern(small_edges), poses, pattern(large_edges), side, all_ways=False)
    return _distinct([Guess(to_large @ found @ ~to_small, step_px, score) for score, found in peaks], small)


def _distinct(guesses: list[Guess], frame: Frame) -> list[Guess]:
    """The best guesses, without those that are nearly the same as a better one."""
    corners = lattice(frame.bounds_px, 2)
    kept: list[Guess] = []
    for guess in sorted(guesses, key=lambda guess: -guess.score):
        gaps_px = (np.abs(moved(~other.transform @ guess.transform, corners) - corners).max() for other in kept)
        if len(kept) < _GUESSES and all(gap_px > _SAME_GUESS_PX * guess.step_px for gap_px in gaps_px):
            kept.append(guess)
    return kept


def _at_every_turn(small: Frame, small_px: float, large: Frame, large_px: float) -> list[Guess]:
    step_px = small.side_px / small_px
    small_edges, to_small = small.overview(step_px)
    large_edges, to_large = large.overview(large.side_px / large_px)
    turns = math.ceil(small_px / 3.6)  # in a quarter circle: a corner is then off by less than two pixels
    poses = [Affine.rotation(90 * turn / turns) for turn in range(turns)]
    side = math.ceil(max(large_edges.shape) + 0.7 * small_px)
    peaks = _peaks(pattern(small_edges), poses, pattern(large_edges), side, all_ways=True)
    return [Guess(to_large @ found @ ~to_small, step_px, score) for score, found in peaks]


def _peaks(
    small: np.ndarray, poses: list[Affine], large: np.ndarray, side: int, all_ways: bool
) -> list[tuple[float, Affine]]:
    """The best shifts of the small pattern in these poses, as scores and maps onto the large one.

    `all_ways` adds the quarter turns and mirror images, which cost no further warping.
    """
    height, width = small.shape[:2]
    side = fft.next_fast_len(max(side, math.ceil(math.hypot(height, width))), real=True)
    middle = side // 2
    to_square = [
        Affine.translation(middle, middle) @ pose @ Affine.translation(-width / 2, -height / 2) for pose in poses
    ]
    pictures = np.array([_warped(small, to, side) for to in to_square]).transpose(0, 3, 1, 2)
    # With its middle rolled to the origin, a peak lies where that middle belongs.
    pictures = fft.ifftshift(pictures, (2, 3))
    spectra = fft.rfft2(pictures).conj()
    energy_spectrum = fft.rfft2((pictures**2).sum(axis=1).mean(axis=0)).conj()
    peaks = []
    for way in list(product((False, True), (1, -1), (1, -1)))[: 8 if all_ways else 1]:
        picture, to_large = _flipped(large, side, *way)
        overlap = fft.irfft2(energy_spectrum * fft.rfft2((picture**2).sum(axis=0)), (side, side))
        weight = 1 / np.sqrt(np.maximum(overlap, _LEAST_OVERLAP * overlap.max() + 1e-9))
        along, across = fft.rfft2(picture)
        for spectrum, to in zip(spectra, to_square, strict=True):
            scores = fft.irfft2(spectrum[0] * along + spectrum[1] * across, (side, side), overwrite_x=True)
            _, score, _, (col, row) = cv2.minMaxLoc(scores * weight)
            peaks.append((score, to_large, col - middle, row - middle, to))
    best = sorted(peaks, key=lambda peak: -peak[0])[:_GUESSES]
    return [(score, to_large @ Affine.translation(right, down) @ to) for score, to_large, right, down, to in best]


def _flipped(picture: np.ndarray, side: int, transpose: bool, right: int, down: int) -> tuple[np.ndarray, Affine]:
    """(2, side, side): the pattern in the middle of a square that is transposed and flipped; and the map back."""
    height, width = picture.shape[:2]
    left, top = (side - width) // 2, (side - height) // 2
    square = np.zeros((2, side, side), np.float32)
    square[:, top : top + height, left : left + width] = picture.transpose(2, 0, 1)
    signs = np.array([-1 if transpose else 1, right * down], np.float32)
    square = (square.transpose(0, 2, 1) if transpose else square)[:, ::down, ::right] * signs[:, None, None]
    flip = Affine(right, 0, side * (right < 0), 0, down, side * (down < 0))
    return square, Affine.translation(-left, -top) @ (Affine.permutation() if transpose else Affine.identity()) @ flip


def _warped(picture: np.ndarray, transform: Affine, side: int) -> np.ndarray:
    # OpenCV counts from the middle of the first pixel, and we from its corner.
    matrix = Affine.translation(-0.5, -0.5) @ transform @ Affine.translation(0.5, 0.5)
    return cv2.warpAffine(turned(picture, transform), np.reshape(matrix[:6], (2, 3)), (side, side))
