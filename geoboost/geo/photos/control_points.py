"""From control points to a placement: the simplest model that predicts the points when they are left out."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np
from pyproj import CRS
lazy from scipy.interpolate import RBFInterpolator
lazy from skimage.transform import ProjectiveTransform

from geoboost.geo.photos.georeferencing import Placement, PointMap, moved

type Model = Callable[[np.ndarray, np.ndarray], PointMap | None]
"""Fits sources to targets. None if the points do not fix it."""

_FOLDS = 12  # up to so many points are each left out alone; more points cost no more fits
_CLEARLY_BETTER = 0.8  # of a simpler model's error; a smaller gain is luck
_EXACT_PX = 0.05  # nobody clicks more exactly, so a model that misses by less needs no rival
_MOST_SPLINE_POINTS = 600  # the time of a fit grows with the cube


@dataclass(frozen=True, eq=False)
class ControlPoints:
    pixels: np.ndarray
    """Rows of column and row in the file."""
    ground: np.ndarray
    errors_m: np.ndarray | None = None
    """How far off the photo may be at each point, if the file says so."""

    def fit(self, crs: CRS, shape: tuple[int, int]) -> tuple[Placement, np.ndarray] | None:
        """The placement, and by how many pixels it misses each point when that is left out (NaN if none can be)."""
        # Points that state their errors were taken from a finished fit, which the spline gives back.
        spline = None if self.errors_m is None else interpolating(self.pixels, self.ground)
        fitted = (spline, np.full(self.ground.shape, np.nan)) if spline else _fit_points(self.pixels, self.ground)
        if fitted is None:
            return None
        to_ground, misses = fitted
        placement = Placement.following(to_ground, crs, shape)
        if placement.transform.is_degenerate:
            return None
        to_pixels = ~placement.transform
        return placement, np.hypot(*(moved(to_pixels, self.ground + misses) - moved(to_pixels, self.ground)).T)

    def as_gdal_fits(self, crs: CRS, shape: tuple[int, int]) -> Placement | None:
        """The polynomial by which GDAL, and so a GIS, shows such a file."""
        for order in (2, 1):
            if to_ground := _fitted(partial(_polynomial, order), self.pixels, self.ground):
                return Placement.following(to_ground, crs, shape)
        return None


def interpolating(sources: np.ndarray, targets: np.ndarray) -> PointMap | None:
    """The smooth map through points that were taken from one. None for fewer than seven."""
    return _fitted(partial(_spline, 0.0), sources, targets)


def _fit_points(sources: np.ndarray, targets: np.ndarray) -> tuple[PointMap, np.ndarray] | None:
    """The map, and its misses (n, 2) at points that were left out. None unless three points are out of line."""
    plane = partial(_polynomial, 1)
    if _fitted(plane, sources, targets) is None:
        return None
    exact = _EXACT_PX * _spread(targets) / _spread(sources)
    best: Model = plane
    misses = _left_out_misses(plane, sources, targets)
    for model in (_projective, partial(_polynomial, 2), partial(_spline, 0.1), partial(_spline, 0.0)):
        if not _size(misses) > exact:
            break
        trial = _left_out_misses(model, sources, targets)
        if _size(trial) < _CLEARLY_BETTER * _size(misses):
            best = model
            misses = trial
    to_targets = _fitted(best, sources, targets)
    assert to_targets is not None
    return to_targets, misses


def _left_out_misses(model: Model, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    misses = np.full(targets.shape, np.nan)
    fold = np.random.default_rng(0).permutation(len(sources)) % _FOLDS
    for number in range(fold.max() + 1):
        out = fold == number
        if predict := _fitted(model, sources[~out], targets[~out]):
            misses[out] = predict(sources[out]) - targets[out]
    return misses


def _size(misses: np.ndarray) -> float:
    return float(np.sqrt((misses**2).sum(axis=1).mean()))


def _spread(points: np.ndarray) -> float:
    return _size(points - points.mean(axis=0)) or 1.0


def _fitted(model: Model, sources: np.ndarray, targets: np.ndarray) -> PointMap | None:
    """Models see coordinates of about 1, whatever the units."""
    if len(sources) < 3:
        return None
    source_middle = sources.mean(axis=0)
    source_spread = _spread(sources)
    target_middle = targets.mean(axis=0)
    target_spread = _spread(targets)
    predict = model((sources - source_middle) / source_spread, (targets - target_middle) / target_spread)
    if predict is None:
        return None
    return lambda points: target_middle + target_spread * predict((points - source_middle) / source_spread)


def _polynomial(order: int, sources: np.ndarray, targets: np.ndarray) -> PointMap | None:
    def terms(points: np.ndarray) -> np.ndarray:
        u, v = points.T
        return np.column_stack([u**i * v**j for i in range(order + 1) for j in range(order + 1 - i)])

    weights, _, rank, _ = np.linalg.lstsq(terms(sources), targets, rcond=1e-4)
    return (lambda points: terms(points) @ weights) if rank == len(weights) else None


def _projective(sources: np.ndarray, targets: np.ndarray) -> PointMap | None:
    """A tilted camera over level ground."""
    matrix = cv2.findHomography(sources, targets)[0] if len(sources) > 4 else None
    if matrix is None or np.hypot(*matrix[2, :2]) > 0.25:  # the horizon would come near the photo
        return None
    return ProjectiveTransform(matrix)


def _spline(smoothing: float, sources: np.ndarray, targets: np.ndarray) -> PointMap | None:
    """A thin plate, as `gdalwarp -tps` bends."""
    distinct = np.unique(sources, axis=0, return_index=True)[1]
    used = np.random.default_rng(0).permutation(distinct)[:_MOST_SPLINE_POINTS]
    if len(used) < 7 or _polynomial(1, sources[used], targets[used]) is None:
        return None
    return RBFInterpolator(sources[used], targets[used], smoothing=smoothing)
