"""From the probabilities of a photo's textures, and the craters found on it, to polygons of cover."""

from collections.abc import Mapping

import cv2
import numpy as np
import shapely
from affine import Affine
from rasterio.features import shapes, sieve

from geoboost.cover.reading import Reading
from geoboost.cover.texture import CELL_M, STRIDE
from geoboost.geo.cover_classes import Cover, Covered

_STRIDE_M = STRIDE * CELL_M
# The values below are judgements, made while watching the figures of docs/benchmarks/cover.md.
_SMOOTHING_M = 12.0  # under a stride: it calms single strides, and keeps the edge of a wood in place
_SMALLEST_PATCH_CELLS = 16  # 32 m square; keeping less would mark every single tree and house
_OPEN_ODDS = 2.0  # to call covered ground open is the worse mistake
_NEAR_CRATER_M = 16.0  # one stride, so that a crater speaks for about 30 m around it
_ODDS_A_CRATER = 8.0  # a sure crater overrules a doubtful texture, but not a clear one
_MOST_CRATERS_NEAR = 2  # that count, so that a cluster of false detections cannot turn sure woods into open ground
_LEAST_CHURNED_PER_HA = 3.0  # found, which on churned ground is a small part of those that are there
_LEAST_CHURNED_CRATERS = 8.0  # so that a few false detections do not confirm a small patch
# The mean probability and the size from which a patch needs no craters. Lower, ruins and riverbeds would become very
# high risk. Higher, the worst ground would pass for obscured.
_SURELY_CHURNED = 0.82
_SURE_PATCH_HA = 2.0
_OPEN = Cover.OPEN - 1
_CHURNED = Cover.CHURNED - 1


def classes_of(reading: Reading, craters: np.ndarray) -> np.ndarray:
    """The `Cover` of each cell. `craters` are rows of x, y, diameter (in photo metres) and probability."""
    odds: np.ndarray = cv2.GaussianBlur(reading.probabilities, (0, 0), _SMOOTHING_M / _STRIDE_M)
    near_ground = cv2.dilate(reading.on_ground.view(np.uint8), np.ones((3, 3), np.uint8))
    counts = _counts(reading, craters)
    by_texture = odds[..., _CHURNED].copy()
    # Craters are found more often where they show, so each one makes open or churned ground around it likelier.
    sigma = _NEAR_CRATER_M / _STRIDE_M
    craters_near = cv2.GaussianBlur(counts, (0, 0), sigma) * (2 * np.pi * sigma**2)
    odds[..., [_OPEN, _CHURNED]] *= _ODDS_A_CRATER ** np.minimum(craters_near, _MOST_CRATERS_NEAR)[..., None]
    # A riverbed or a heap of ruins can look churned. It is so only if it holds craters, or leaves no doubt.
    is_churned = odds.argmax(axis=2) == _CHURNED
    mistaken = _unconfirmed(is_churned, by_texture, counts)
    odds[mistaken, _OPEN + 1 : _CHURNED] += by_texture[mistaken, None] / 3
    odds[~is_churned | mistaken, _CHURNED] = 0
    # The three obscuring classes stand together against the others, and the likeliest takes the ground that they win.
    obscuring = odds[..., _OPEN + 1 : _CHURNED]
    obscuring *= _OPEN_ODDS * obscuring.sum(axis=2, keepdims=True) / (obscuring.max(axis=2, keepdims=True) + 1e-12)
    odds[is_churned & ~mistaken, _CHURNED] += odds[is_churned & ~mistaken, _OPEN]
    cells = np.dstack([cv2.resize(own, None, fx=STRIDE, fy=STRIDE) for own in cv2.split(odds)]).argmax(axis=2) + 1
    classes = (cells * near_ground.repeat(STRIDE, axis=0).repeat(STRIDE, axis=1)).astype(np.uint8)
    return sieve(classes, _SMALLEST_PATCH_CELLS, mask=classes > 0) if classes.size > _SMALLEST_PATCH_CELLS else classes


def _counts(reading: Reading, craters: np.ndarray) -> np.ndarray:
    """The expected number of craters on each stride."""
    height_m, width_m = np.multiply(reading.view.shape, reading.view.pixel_m)
    x, y, _, probability = craters.T
    bins = reading.probabilities.shape[:2]
    return np.histogram2d(y, x, bins, [(0, height_m), (0, width_m)], weights=probability)[0].astype(np.float32)


def _unconfirmed(churned: np.ndarray, probabilities: np.ndarray, counts: np.ndarray) -> np.ndarray:
    patch = np.asarray(cv2.connectedComponents(churned.view(np.uint8))[1], int)
    craters = np.bincount(patch.ravel(), counts.ravel())
    strides = np.maximum(np.bincount(patch.ravel()), 1)
    area_ha = strides * _STRIDE_M**2 / 10_000
    holds_craters = craters >= np.maximum(_LEAST_CHURNED_PER_HA * area_ha, _LEAST_CHURNED_CRATERS)
    # On the worst ground no single crater is left to be found.
    mean_probability = np.bincount(patch.ravel(), probabilities.ravel()) / strides
    is_sure = (mean_probability > _SURELY_CHURNED) & (area_ha > _SURE_PATCH_HA)
    return churned & ~(holds_craters | is_sure)[patch]


def traced(classes: np.ndarray, view_shape: tuple[int, int]) -> Covered:
    """The classes as polygons, in the view's pixels."""
    to_view = Affine.scale(view_shape[1] / classes.shape[1], view_shape[0] / classes.shape[0])
    polygons: dict[Cover, list[shapely.Polygon]] = {}
    for outline, value in shapes(classes, classes > Cover.OPEN, transform=to_view):
        shell, *holes = map(np.array, outline["coordinates"])
        polygons.setdefault(Cover(int(value)), []).append(shapely.Polygon(shell, holes))
    return {cover: shapely.MultiPolygon(own) for cover, own in sorted(polygons.items())}


def overridden(covered: Covered, drawn: Mapping[Cover, shapely.Geometry]) -> Covered:
    """With the user's polygons in place of the automatic classes. Where two overlap, the later class holds."""
    for cover, ground in sorted(drawn.items()):
        covered = {other: own - ground for other, own in covered.items()}
        if cover != Cover.OPEN:
            covered[cover] = covered.get(cover, shapely.Polygon()) | ground
    return {cover: own for cover, own in sorted(covered.items()) if own.area}
