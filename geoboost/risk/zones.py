"""Zones: the fixed levels, the buffer around craters, and the smallest zone that leaves little chance outside."""

import math
from itertools import pairwise, product

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from geoboost.compiled import kernel
from geoboost.risk.contours import band, clip, join
from geoboost.risk.evidence import Evidence
from geoboost.risk.grid import BlockIndex, Grid, Window, block_window
from geoboost.risk.settings import LEVELS, NOT_OBSERVED, RiskSettings
from geoboost.risk.surface import Block, Surface, multipolygon_of, polygons_of, without
from geoboost.threads import ordered_map

_BUFFER_BLOCK = 1024  # cells on a side: 8 MB for each thread
_CELLS_PER_RADIUS = 6  # enough for the 1 % that `buffer_zone` promises
_LOG_DENSITIES = (-30, 15)  # wider than any real density, from 1e-13 to 3e6 a hectare
_LOG_DENSITY_EDGES = np.linspace(*_LOG_DENSITIES, 45_001)  # steps of 0.1 %


def level_zones(
    surface: Surface, evidence: Evidence, extent: shapely.Geometry, settings: RiskSettings, jobs: int | None
) -> gpd.GeoDataFrame:
    """Polygons that fill `extent`, each with its level and how well it was `observed`."""
    bounds = [-np.inf, *(least / settings.duds_per_crater for least in list(LEVELS.values())[1:]), np.inf]

    def pieces(block: Block) -> list[tuple]:
        grounds = by_observation(block.ground, evidence)
        rows = []
        for level, (above, up_to) in zip(LEVELS, pairwise(bounds), strict=True):
            polygons = band(block.values, block.window, surface.grid, above, up_to)
            for seen, least, ground in grounds:
                raised = max(level, least, key=list(LEVELS).index)
                rows += [(raised, seen, shape) for shape in clip(polygons, ground)]
        craters = _craters_in(np.array([row[2] for row in rows], object), block, surface.grid)
        return [(*row, count) for row, count in zip(rows, craters, strict=True)]

    rows = [row for part in ordered_map(pieces, surface.blocks, jobs) for row in part]
    table = pd.DataFrame(rows, columns=["level", "observed", "shape", "craters"])
    zones = []
    for (level, seen), group in table.groupby(["level", "observed"], sort=False):
        joined, owner = join(group["shape"].to_numpy())
        duds = np.bincount(owner, group["craters"], len(joined)) * settings.duds_per_crater
        zones.append(_frame(joined, level=level, observed=seen, expected_duds=duds))
    unseen = polygons_of(extent.difference(surface.ground))
    zones.append(_frame(unseen, level=NOT_OBSERVED, observed="no", expected_duds=np.nan))
    return pd.concat(zones, ignore_index=True)


def buffer_zone(xy: np.ndarray, errors_m: np.ndarray, radius_m: float, jobs: int | None) -> gpd.GeoDataFrame:
    """The ground within `radius_m` and its position error of a crater, true to 1 % of that distance.

    It is traced from distances on a grid, since the union of a million discs would take minutes.
    """
    radii_m = radius_m + errors_m
    grid = Grid(radii_m.min(initial=radii_m.max(initial=radius_m)) / _CELLS_PER_RADIUS)
    radii = radii_m / grid.cell_m
    margin = math.ceil(radii.max(initial=0)) + 2
    index = BlockIndex(grid.to_cells(xy), _BUFFER_BLOCK)
    reach = math.ceil(margin / _BUFFER_BLOCK)
    steps = list(product(range(-reach, reach + 1), repeat=2))
    keys = sorted({(row + down, col + right) for (row, col), _ in index for down, right in steps})

    def pieces(key: tuple[int, int]) -> np.ndarray:
        window = block_window(*key, _BUFFER_BLOCK)
        rows = index.inside(window.grown(margin))
        near = index.cells[rows]
        if not len(near) or min((window := window & Window.around(near).grown(margin)).shape) < 2:
            return np.empty(0, object)
        return band(_beyond_rims(near - window.corner, radii[rows], *window.shape), window, grid, -np.inf, 0)

    polygons, _ = join(np.concatenate([np.empty(0, object), *ordered_map(pieces, keys, jobs)]))
    return _frame(polygons, radius_m=radius_m)


def chance_zone(surface: Surface, settings: RiskSettings, jobs: int | None) -> gpd.GeoDataFrame:
    """The smallest zone such that on all other mapped ground the chance of any dud is below `max_chance`."""
    craters = np.zeros(len(_LOG_DENSITY_EDGES) - 1)
    for _, values in surface.cells():
        dense = values[values > 0].astype(float)
        craters += np.histogram(np.log(dense), len(craters), _LOG_DENSITIES, weights=dense)[0]
    duds_below = craters.cumsum() * surface.grid.cell_ha * settings.duds_per_crater
    least = math.exp(_LOG_DENSITY_EDGES[np.searchsorted(duds_below, -math.log1p(-settings.max_chance))])

    def pieces(block: Block) -> np.ndarray:
        return clip(band(block.values, block.window, surface.grid, least, np.inf), block.ground)

    polygons, _ = join(np.concatenate([np.empty(0, object), *ordered_map(pieces, surface.blocks, jobs)]))
    return _frame(polygons, max_chance=settings.max_chance, least_duds_per_ha=least * settings.duds_per_crater)


def by_observation(ground: shapely.Geometry, evidence: Evidence) -> list[tuple[str, str, shapely.Geometry]]:
    """The parts of mapped `ground`: how well each was observed, the least level that it can have, and its shape."""
    grounds = evidence.grounds
    if grounds is None:
        return [("unknown", "low", ground)]
    special = [
        ("obscured", "moderate", grounds.obscured),
        ("yes", "very high", grounds.churned),
        ("partly", "low", grounds.partly_observed),
    ]
    parts = []
    for seen, least, own in special:
        if not own.is_empty:
            parts.append((seen, least, multipolygon_of(ground & own)))
            ground = without(ground, own)
    return [("yes", "low", ground), *parts]


def _craters_in(polygons: np.ndarray, block: Block, grid: Grid) -> np.ndarray:
    """Each polygon's area times its mean density; for one too small to hold a cell, the density at a point."""
    labels = grid.labels(polygons, block.window).ravel()
    cells = np.bincount(labels, minlength=len(polygons) + 1)[1:]
    means = np.bincount(labels, block.values.ravel(), len(polygons) + 1)[1:] / np.maximum(cells, 1)
    points = shapely.get_coordinates(shapely.point_on_surface(polygons[cells == 0]))
    means[cells == 0] = block.at(grid.to_cells(points))
    return means * shapely.area(polygons) / 10_000


def _frame(polygons: np.ndarray, **columns: object) -> gpd.GeoDataFrame:
    return gpd.GeoDataFrame(geometry=gpd.GeoSeries(polygons)).assign(**columns, area_ha=shapely.area(polygons) / 10_000)


@kernel
def _beyond_rims(points: np.ndarray, radii: np.ndarray, height: int, width: int) -> np.ndarray:
    """How far each cell lies outside the circles around (col, row) points: negative inside, and at most 2."""
    beyond = np.full((height, width), 2.0)
    for i in range(len(points)):
        x, y = points[i, 0], points[i, 1]
        most = int(radii[i]) + 3
        for row in range(max(int(y) - most, 0), min(int(y) + most + 1, height)):
            for col in range(max(int(x) - most, 0), min(int(x) + most + 1, width)):
                beyond[row, col] = min(beyond[row, col], math.sqrt((col - x) ** 2 + (row - y) ** 2) - radii[i])
    return beyond
