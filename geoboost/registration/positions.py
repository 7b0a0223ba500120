"""From a network's links to each photo's corrected place and its position error."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import shapely
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from geoboost.geo import Photo
from geoboost.geo.photos.georeferencing import PointMap
from geoboost.geo.vectors.craters import LARGEST_POSITION_ERROR_M
from geoboost.registration.adjustment import GroundTies, adjust, block_medians
from geoboost.registration.network import Network

_HOLDS_FOR = 2 / 3
"""The share of the ground that lies within the stated error: about that within one standard deviation."""
_GROWTH = 0.03
"""Metres of error for each metre from the nearest tie with a reference: tilt and hills are unchecked there.

It was chosen on the real frames of docs/benchmarks/placing.md.
"""
type Errors = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Position:
    """Points are those of the ground, where the photo's own placement puts them."""

    errors_m: Errors
    """NaN where nothing tells."""
    error_m: float = np.nan
    """The typical one at its ties; at those with a reference, if it has such."""
    correct: PointMap | None = None
    """None if the photo stays."""
    scatter_m: float = np.nan
    """How far it still disagrees with its neighbours. NaN if it has no link."""

    def corrected(self, points: np.ndarray) -> np.ndarray:
        return self.correct(points) if self.correct else points


def find_positions(network: Network, trust: np.ndarray, raw: np.ndarray) -> list[Position]:
    """`trust` is the weight of each body's own placement, and `raw` marks the photos that had none."""
    alone = [
        _alone(photo, network.crs, is_reference)
        for photo, is_reference in zip(network.photos, network.references, strict=True)
    ]
    if not network.links:
        return alone
    ties, photos = _ground_ties(network)
    bounds = pd.DataFrame(shapely.bounds(network.footprints)).groupby(network.body)
    block = network.body_blocks()
    adjustment = adjust(ties, np.hstack([bounds.min()[[0, 1]], bounds.max()[[2, 3]]]), trust, block)
    squares = pd.Series(adjustment.misses_m**2)
    scatter_m = np.sqrt(pd.concat([squares, squares]).groupby(ties.bodies.ravel()).quantile(_HOLDS_FOR))
    chain_m = _along_links(squares.groupby(list(ties.bodies)).quantile(_HOLDS_FOR), np.isinf(trust))
    held = KDTree(ties.points[np.isinf(trust)[ties.bodies]])
    moves_m = adjustment.moves_m
    # Two photos meet half way, so the usual move is half the disagreement.
    unsettled_m = np.maximum(block_medians(moves_m, block), moves_m / 2)
    tied_at = pd.Series(photos.ravel()).groupby(photos.ravel()).indices
    with_reference = network.references[photos[::-1]].ravel()

    def position(index: int) -> Position:
        body = network.body[index]
        if body not in scatter_m.index or network.references[index]:
            return alone[index]
        correct = partial(adjustment.corrections.corrected, body) if moves_m[body] else None

        def errors_m(points: np.ndarray) -> np.ndarray:
            own_m = np.inf if raw[index] else np.hypot(alone[index].errors_m(points), moves_m[body])
            doubt_m = np.where(np.isnan(own_m), unsettled_m[body], own_m)
            if np.isinf(chain_m[body]):
                return np.minimum(np.hypot(scatter_m[body], doubt_m), LARGEST_POSITION_ERROR_M)
            growth_m = _GROWTH * held.query(correct(points) if correct else points)[0]
            return np.minimum(np.hypot(chain_m[body], np.minimum(growth_m, doubt_m)), LARGEST_POSITION_ERROR_M)

        middle = shapely.get_coordinates(network.footprints[index].centroid)
        rows = tied_at.get(index, np.empty(0, int))
        rows = rows[with_reference[rows]] if with_reference[rows].any() else rows
        typical = ties.points.reshape(-1, 2)[rows] if len(rows) else middle
        return Position(errors_m, float(np.median(errors_m(typical))), correct, float(scatter_m[body]))

    return [position(index) for index in range(len(alone))]


def _alone(photo: Photo, crs: object, is_reference: bool) -> Position:
    """What the photo's own control points say. Errors are measured from the reference, so by itself it has none."""

    def errors_m(points: np.ndarray) -> np.ndarray:
        own_m = np.minimum(photo.position_errors_m(points, crs), LARGEST_POSITION_ERROR_M)
        return np.nan_to_num(own_m) if is_reference else own_m

    pixels = np.zeros((1, 2)) if photo.control is None else photo.control.pixels
    return Position(errors_m, float(np.median(errors_m(photo.placement.points_on_ground(pixels, crs)))))


def _ground_ties(network: Network) -> tuple[GroundTies, np.ndarray]:
    """All ties, and the two photos of each."""
    points = [
        link.on_ground(network.photos[a], network.photos[b], network.crs) for (a, b), link in network.links.items()
    ]
    counts = [part.shape[1] for part in points]
    photos = np.repeat(list(network.links), counts, axis=0).T
    resolution_m = [link.resolution_px[0] * network.photos[a].pixel_m for (a, _), link in network.links.items()]
    return GroundTies(network.body[photos], np.hstack(points), np.repeat(resolution_m, counts)), photos


def _along_links(squares: pd.Series, fixed: np.ndarray) -> np.ndarray:
    """Each body's error from the best chain of links to a fixed one; infinite without such a chain."""
    if not fixed.any():
        return np.full(len(fixed), np.inf)
    pairs = np.array(squares.index.tolist(), np.int32).T
    graph = sparse.csr_array((squares.to_numpy() + 1e-9, pairs), (len(fixed), len(fixed)))
    return np.sqrt(dijkstra(graph, directed=False, indices=np.flatnonzero(fixed), min_only=True))
