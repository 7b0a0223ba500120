"""The whole risk map of a set of craters, in memory."""

import logging
import math
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from geoboost import __version__
from geoboost.geo import CraterSet
from geoboost.progress import Progress, silent
from geoboost.risk.density import INFLUENCE_M, Density, estimate_density, kernels_for, off_ground
from geoboost.risk.evidence import Evidence
from geoboost.risk.grid import Grid
from geoboost.risk.rasters import Layout
from geoboost.risk.settings import LEVELS, NOT_OBSERVED, RiskSettings
from geoboost.risk.sites import assess_sites, site_grounds
from geoboost.risk.surface import multipolygon_of
from geoboost.risk.zones import buffer_zone, chance_zone, level_zones

_MARGIN_M = 50.0


@dataclass(frozen=True, eq=False)
class RiskMap:
    """The frames are the layers of zones.gpkg. `layout` places the rasters."""

    craterset: CraterSet
    evidence: Evidence
    settings: RiskSettings
    density: Density
    layout: Layout
    zones: gpd.GeoDataFrame
    buffer_zone: gpd.GeoDataFrame
    chance_zone: gpd.GeoDataFrame
    sites: gpd.GeoDataFrame | None

    @property
    def crs(self) -> Any:
        return self.craterset.crs

    def density_at(self, xy: np.ndarray) -> np.ndarray:
        """Craters per hectare at (n, 2) coordinates in `crs`; NaN off the mapped ground."""
        xy, surface = np.asarray(xy, float).reshape(-1, 2), self.density.surface
        return np.where(shapely.intersects_xy(surface.ground, *xy.T), surface.at(xy), np.nan)

    @cached_property
    def levels(self) -> pd.DataFrame:
        """`area_ha` and `expected_duds` of each level, highest first."""
        sums = self.zones.groupby("level")[["area_ha", "expected_duds"]].sum()
        sums = sums.reindex([*reversed(LEVELS), NOT_OBSERVED], fill_value=0.0)
        sums.loc[NOT_OBSERVED, "expected_duds"] = np.nan
        return sums

    @cached_property
    def metadata(self) -> dict[str, Any]:
        """How the map was made. Every output carries this."""
        bandwidths_m = self.density.bandwidths_m
        low, middle, high = np.quantile(bandwidths_m, [0.05, 0.5, 0.95]).round(1) if len(bandwidths_m) else [None] * 3
        return {
            "version": __version__,
            "settings": asdict(self.settings) | {"cell_m": self.density.surface.grid.cell_m},
            "bandwidth_m": self.settings.bandwidth_m or middle,
            "bandwidth_range_m": [low, high],
            "level_bounds_duds_per_ha": LEVELS,
            "model": self.craterset.metadata.get("model"),
            "min_probability": self.craterset.metadata.get("min_probability"),
            "recall_allowed_for": self.evidence.recall,
            "verdicts": self.evidence.verdicts,
        }

    def summary(self) -> dict[str, Any]:
        """The main figures as plain JSON values."""
        observed, duds = self.evidence.observed, float(self.levels["expected_duds"].sum())
        figures = {
            "craters": len(self.evidence.craters),
            "estimated_craters": duds / self.settings.duds_per_crater,
            "expected_duds": duds,
            "observed_ha": None if observed is None else self.density.surface.ground.area / 10_000,
            "zones": records(self.levels.reset_index()),
            "buffer_zone_ha": float(self.buffer_zone["area_ha"].sum()),
            "chance_zone_ha": float(self.chance_zone["area_ha"].sum()),
            "sites": [] if self.sites is None else records(self.sites.drop(columns=self.sites.geometry.name)),
        }
        return figures | self.metadata

    def text(self) -> str:
        """The main figures for a terminal."""
        figures = self.summary()
        ground = "ground of unknown coverage" if (ha := figures["observed_ha"]) is None else f"{ha:,.1f} ha observed"
        lines = [f"Craters: {figures['craters']:,} on {ground}", f"Expected duds: {figures['expected_duds']:,.1f}"]
        if figures["bandwidth_m"]:
            origin = "as given" if self.settings.bandwidth_m else "median, chosen from the craters"
            lines.append(f"Bandwidth: {figures['bandwidth_m']:.0f} m ({origin})")
        lines += [f"  {level:<13}{area_ha:>12,.1f} ha" for level, area_ha in self.levels["area_ha"].items()]
        if self.sites is not None:
            lines.append(f"Sites: {len(self.sites):,}, not wholly observed: {(self.sites.observed_share != 1).sum():,}")
        return "\n".join(lines)


def map_risk(
    craterset: CraterSet,
    settings: RiskSettings,
    sites: gpd.GeoDataFrame | None = None,
    like: Layout | None = None,
    jobs: int | None = None,
    progress: Progress = silent,
) -> RiskMap:
    """Map all observed ground or, with `like`, that raster's ground and the sites'."""
    evidence, crs = Evidence.of(craterset), craterset.crs
    grid = Grid(settings.grid_cell_m)
    grounds = np.empty(0, object) if sites is None else site_grounds(sites, settings.corridor_m)
    xy, weights = evidence.xy, evidence.craters["weight"].to_numpy(float)
    observed = _within_reach(xy, settings, grid) if evidence.observed is None else evidence.observed
    if like is None:
        mapped, extent = observed, _extent(craterset, observed, grounds)
        layout = Layout.over(extent if observed.is_empty else observed, grid, crs)
    else:
        layout, extent = like, shapely.union_all([like.outline(crs), *grounds])
        grid = grid if settings.cell_m else like.working_grid(crs, grid.cell_m)
        observed = shapely.union(observed, extent) if evidence.observed is None else observed
        mapped = multipolygon_of(observed & extent)
        near = shapely.intersects_xy(extent.envelope.buffer(INFLUENCE_M), *xy.T)
        xy, weights = xy[near], weights[near]
    if off := int(off_ground(xy, observed, grid.cell_m).sum()):
        logging.getLogger("geoboost").warning(
            f"{off:,} of the craters lie off the observed ground. They raise the density only on observed ground nearby."
        )
    density = estimate_density(
        xy, weights, observed, grid, bandwidth_m=settings.bandwidth_m, mapped=mapped, jobs=jobs, progress=progress
    )
    progress("Drawing zones", 0, 3)
    zones = level_zones(density.surface, evidence, extent, settings, jobs).set_crs(crs)
    progress("Drawing zones", 1, 3)
    buffers = buffer_zone(xy, settings.buffer_m, jobs).set_crs(crs)
    progress("Drawing zones", 2, 3)
    chance = chance_zone(density.surface, settings, jobs).set_crs(crs)
    progress("Drawing zones", 3, 3)
    assessed = None if sites is None else assess_sites(sites, density.surface, evidence, settings)
    return RiskMap(craterset, evidence, settings, density, layout, zones, buffers, chance, assessed)


def _within_reach(xy: np.ndarray, settings: RiskSettings, grid: Grid) -> shapely.Geometry:
    """Stands in for an unknown coverage: ground that holds every kernel whole, so that no edge is corrected for."""
    reach_m = max(kernel.reach_cells(grid.cell_m) for kernel in kernels_for(settings.bandwidth_m)) * grid.cell_m
    step_m = max(reach_m / 4, 100)
    centres = pd.DataFrame(np.round(xy / step_m) * step_m).drop_duplicates().to_numpy()
    discs = shapely.buffer(shapely.points(centres), reach_m + step_m / math.sqrt(2), quad_segs=8)
    return multipolygon_of(shapely.union_all(discs))


def _extent(craterset: CraterSet, observed: shapely.Geometry, site_grounds: np.ndarray) -> shapely.Geometry:
    """A rectangle around all that the user asked about, with the ground of photos that could not be used."""
    photos = [] if craterset.coverage is None else craterset.coverage.geometry
    shapes = [shape for shape in (observed, *photos, *site_grounds) if shape is not None and not shape.is_empty]
    west, south, east, north = shapely.total_bounds(shapes or [shapely.Point(0, 0)])
    return shapely.box(west - _MARGIN_M, south - _MARGIN_M, east + _MARGIN_M, north + _MARGIN_M)


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Rows of plain values, with None for what is missing."""
    return table.astype(object).where(table.notna(), None).to_dict("records")
