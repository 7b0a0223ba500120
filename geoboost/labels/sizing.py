"""Crater sizes: the range that a model is to cover, and the diameters of labels that are bare points."""

import logging
from collections.abc import Sequence

import numpy as np

from geoboost.detection.log_odds import weighted
from geoboost.detection.model import LEAST_CRATER_PX, MOST_SIZE_RATIO, Scale
from geoboost.errors import InputError
from geoboost.features.polar import polar_patches
from geoboost.features.raster import Box
from geoboost.features.texture import FEATURE_NAMES, texture_vectors
from geoboost.features.windows import Grey, read_pyramid
from geoboost.labels.scene import Scene

_FINEST_CRATER_PX = 10  # the smallest crater is looked at with no more pixels than this
BOMB_CRATERS_M = (5.0, 30.0)
"""From a 100 lb bomb to the heaviest."""
TYPICAL_M = 9.5
"""Of a bomb crater: about that of a 500 lb bomb in soft ground."""
TRIED_M = (3.0, 50.0)
"""The diameters tried for bare points, unless the user gives a range."""
_LARGEST_USUAL_M = 200.0  # beyond it, the diameters are in another unit
_STEPS_PER_OCTAVE = 8  # 9 % apart, finer than people draw
# Edges that run along the rim tell most.
_RIM_WEIGHTS = {"edge_r0.99_mean": 1.0, "circling_r0.99_mean": 2.0, "rim_slope_median": 0.5}
_RIM = np.array([_RIM_WEIGHTS.get(name, 0) for name in FEATURE_NAMES])
_LOG_ODDS_PER_UNIT = 4.0  # how far a crater's own rim outweighs the size of the others


def choose_scale(diameters_m: np.ndarray, wanted_m: tuple[float, float] | None, photo_pixel_m: float) -> Scale:
    """`wanted_m`, or else the sizes of bomb craters and of the labels, as far as such pixels can show them."""
    smallest_m, largest_m = wanted_m or (_usual_range(diameters_m) if len(diameters_m) else BOMB_CRATERS_M)
    median_m = np.median(diameters_m) if len(diameters_m) else np.nan
    if median_m > _LARGEST_USUAL_M or largest_m > 10 * _LARGEST_USUAL_M:
        raise InputError(
            f"Craters of {smallest_m:.0f} to {largest_m:.0f} m are beyond the limits of {_LARGEST_USUAL_M:g} m for the "
            f"median and {10 * _LARGEST_USUAL_M:g} m for the largest. Check that the diameters are in metres."
        )
    least_m = LEAST_CRATER_PX * photo_pixel_m
    if largest_m <= least_m or (wanted_m is None and median_m < least_m):
        raise InputError(
            f"The photos are too coarse: at {photo_pixel_m:.3g} m a pixel they show craters from {least_m:.3g} m, "
            f"and those sought measure {smallest_m:.3g} to {largest_m:.3g} m. "
            "Check that the diameters are in metres, or use finer scans."
        )
    if wanted_m is not None and smallest_m < least_m:
        logging.getLogger("geoboost").warning(
            f"At {photo_pixel_m:.3g} m a pixel the photos show craters only from {least_m:.3g} m. "
            f"Smaller ones, down to the {smallest_m:.3g} m that you asked for, are not sought."
        )
    smallest_m = max(smallest_m, least_m)
    if wanted_m is None:
        # The range stays whole on coarse photos, so that their ground is marked as partly observed.
        largest_m = min(max(largest_m, BOMB_CRATERS_M[1]), MOST_SIZE_RATIO * smallest_m)
        smallest_m = max(min(smallest_m, BOMB_CRATERS_M[0]), largest_m / MOST_SIZE_RATIO)
    pixel_m = np.clip(photo_pixel_m, smallest_m / _FINEST_CRATER_PX, smallest_m / LEAST_CRATER_PX)
    return Scale(float(smallest_m), float(largest_m), float(pixel_m))


def check_range(diameters_m: tuple[float, float]) -> None:
    smallest_m, largest_m = diameters_m
    if not 0 < smallest_m < largest_m <= MOST_SIZE_RATIO * smallest_m < np.inf:
        raise InputError(
            f"The diameters {smallest_m:g} to {largest_m:g} m are no usable range. Give the smallest, "
            f"then the largest, at most {MOST_SIZE_RATIO:g} times as large, such as 5 20."
        )


def _usual_range(diameters_m: np.ndarray) -> tuple[float, float]:
    median = np.median(diameters_m)
    usual = diameters_m[(diameters_m > median / 4) & (diameters_m < 8 * median)]
    low, high = np.quantile(usual, [0.03, 0.995])
    # Labels of one nominal size still stand for craters that vary.
    return min(max(low / 1.1, usual.min()), median / 1.3), max(min(high * 1.2, usual.max()), median * 1.3)


def sizes_to_try(range_m: tuple[float, float]) -> np.ndarray:
    return np.geomspace(*range_m, round(_STEPS_PER_OCTAVE * np.log2(range_m[1] / range_m[0])) + 2)


def rim_evidence(grey: Grey, points: np.ndarray, sizes_m: np.ndarray) -> np.ndarray:
    """(points, sizes): how sharp an edge runs around each point at the rim of such a crater."""
    nudges = np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1]]) * 0.12
    around = np.column_stack([(sizes_m[:, None, None] * nudges).reshape(-1, 2), sizes_m.repeat(len(nudges))])
    evidence = np.empty((len(points), len(sizes_m)))
    for row, (x, y) in enumerate(points[:, :2]):
        patches = polar_patches(
            read_pyramid(grey, Box(x, y, x, y), grey.pixel_m, 0.6 * sizes_m[-1]), np.add(around, (x, y, 0))
        )
        vectors = texture_vectors(patches, around[:, 2])
        rim = weighted(vectors, _RIM)
        evidence[row] = rim.reshape(len(sizes_m), -1).max(axis=1)
    return np.where(sizes_m >= LEAST_CRATER_PX * grey.pixel_m, evidence, 0)


def apparent_size_ratio(scenes: Sequence[Scene]) -> float:
    """The size at which the labelled craters' rims show best, over that of the labels; 1 unless that is clear."""
    ratios = 2 ** np.linspace(-2, 2, 17)
    evidence = []
    for scene in scenes:
        circles = scene.labels.craters.circles[:: 1 + len(scene.labels) * len(scenes) // 200]
        tried = circles[:, None] * np.column_stack([np.ones((len(ratios), 2)), ratios])
        evidence.append(weighted(scene.vectors(tried.reshape(-1, 3), sunlit=False), _RIM).reshape(-1, len(ratios)))
    rims = np.vstack(evidence)
    gains = rims - rims[:, ratios == 1]
    best = gains.mean(axis=0).argmax()
    return float(ratios[best]) if gains[:, best].mean() > 0.2 + 3 * gains[:, best].std() / np.sqrt(len(gains)) else 1.0


def likeliest_sizes(evidence: np.ndarray, sizes_m: np.ndarray, known_m: np.ndarray) -> np.ndarray:
    """Each label's own evidence, weighed against the spread of sizes that they and `known_m` suggest."""
    likelihood = np.exp(_LOG_ODDS_PER_UNIT * evidence)
    logs = np.log(sizes_m)
    prior = np.ones(len(sizes_m))
    for _ in range(8):
        posterior = likelihood * prior
        posterior /= posterior.sum(axis=1, keepdims=True)
        values = np.append(logs, np.log(known_m))
        counts = np.append(posterior.sum(axis=0), np.ones(len(known_m)))
        mean = np.average(values, weights=counts)
        prior = np.exp(-0.5 * (logs - mean) ** 2 / max(np.average((values - mean) ** 2, weights=counts), 0.2**2))
    return np.exp((posterior * logs).sum(axis=1))
