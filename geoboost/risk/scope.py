"""Which ground a map is about, and on which grid."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely

from geoboost.geo import CraterSet
from geoboost.risk.density import kernels_for
from geoboost.risk.evidence import Evidence
from geoboost.risk.grid import Grid
from geoboost.risk.rasters import Layout
from geoboost.risk.settings import RiskSettings
from geoboost.risk.surface import multipolygon_of
from geoboost.risk.surroundings import out_of_reach
from geoboost.risk.zones import buffer_zone

_MARGIN_M = 50.0  # so that the zones show where the observed ground ends
_AROUND_CRATERS_M = 100.0  # twice the default buffer: a crater found deep in woods gives that much ground a figure


@dataclass(frozen=True)
class Scope:
    grid: Grid
    layout: Layout
    """The cells of the rasters."""
    observed: shapely.Geometry
    """The ground over which craters are spread."""
    extent: shapely.Geometry
    """The ground that the zones fill. Its observed part is mapped, and what can be judged of the obscured."""

    @classmethod
    def whole(cls, craterset: CraterSet, evidence: Evidence, settings: RiskSettings, sites: np.ndarray) -> Scope:
        """A rectangle around all photos, usable or not. Sites beyond it do not enlarge it."""
        grid = Grid(settings.grid_cell_m)
        observed = _observed(evidence, settings)
        shown = observed if evidence.grounds is None else evidence.grounds.shown
        photos = np.array([observed, *([] if craterset.coverage is None else craterset.coverage.geometry)], object)
        photos = photos[shapely.area(photos) > 0]
        extent = _rectangle(
            photos if len(photos) else np.append(sites, evidence.craters.geometry.to_numpy()), _MARGIN_M
        )
        return cls(grid, Layout.over(extent if shown.is_empty else shown, grid, craterset.crs), observed, extent)

    @classmethod
    def like(cls, layout: Layout, evidence: Evidence, settings: RiskSettings, sites: np.ndarray) -> Scope:
        """The ground of a given raster, and of the sites."""
        crs = evidence.craters.crs
        observed = _observed(evidence, settings)
        grid = Grid(settings.cell_m) if settings.cell_m else layout.working_grid(crs, settings.grid_cell_m)
        extent = shapely.union_all([layout.outline(crs), *sites])
        return cls(grid, layout, observed | extent if evidence.observed is None else observed, extent)

    def mapped(self, evidence: Evidence) -> shapely.Geometry:
        """Obscured ground is left out where neither observed ground nor a crater is near."""
        grounds = evidence.grounds
        if grounds is None or grounds.obscured.is_empty:
            return self._inside(self.observed)
        unknown = out_of_reach(self._inside(grounds.obscured), self.observed)
        shapely.prepare(unknown)
        xy = evidence.xy[shapely.dwithin(unknown, evidence.craters.geometry.to_numpy(), _AROUND_CRATERS_M)]
        unknown -= buffer_zone(xy, np.zeros(len(xy)), _AROUND_CRATERS_M, 1).union_all()
        return multipolygon_of(self._inside(grounds.shown) - unknown)

    def _inside(self, ground: shapely.Geometry) -> shapely.Geometry:
        return ground if self.extent.covers(ground) else multipolygon_of(ground & self.extent)

    def near(self, xy: np.ndarray, distance_m: float) -> np.ndarray:
        """Which points may lie within a distance of the extent."""
        west, south, east, north = _rectangle(np.array([self.extent]), distance_m).bounds
        x, y = xy.T
        return (west <= x) & (x <= east) & (south <= y) & (y <= north)


def _observed(evidence: Evidence, settings: RiskSettings) -> shapely.Geometry:
    """For an unknown coverage, ground that holds every kernel whole, so that no edge is corrected for."""
    if evidence.observed is not None:
        return evidence.observed
    cell_m = settings.grid_cell_m
    reach_m = max(kernel.reach_cells(cell_m) for kernel in kernels_for(settings.bandwidth_m)) * cell_m
    step_m = max(reach_m / 4, 100)
    centres = pd.DataFrame(np.round(evidence.bombs[0] / step_m) * step_m).drop_duplicates().to_numpy()
    discs = shapely.buffer(shapely.points(centres), reach_m + step_m / math.sqrt(2), quad_segs=8)
    return multipolygon_of(shapely.union_all(discs))


def _rectangle(shapes: np.ndarray, margin_m: float) -> shapely.Polygon:
    west, south, east, north = shapely.total_bounds(shapes) if len(shapes) else np.zeros(4)
    return shapely.box(west - margin_m, south - margin_m, east + margin_m, north + margin_m)
