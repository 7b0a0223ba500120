"""The whole risk map of a set of craters, in memory."""

import logging
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from geoboost.geo import CraterSet
from geoboost.geo.vectors.kinds import KINDS
from geoboost.progress import Progress
from geoboost.risk.density import INFLUENCE_M, Density, estimate_density
from geoboost.risk.evidence import Evidence
from geoboost.risk.findings import finding_buffers, with_finding_buffers, with_findings
from geoboost.risk.hotspots import find_hotspots
from geoboost.risk.marks import awaits_review, marks_near, marks_of
from geoboost.risk.precision import FoundPrecision, found_precision
from geoboost.risk.rasters import Layout
from geoboost.risk.scope import Scope
from geoboost.risk.sections import route_sections
from geoboost.risk.settings import LEVELS, NOT_OBSERVED, RiskSettings
from geoboost.risk.site_names import name_column, names_in
from geoboost.risk.sites import assess_sites, suspect_areas_m2, widened, with_columns
from geoboost.risk.zones import buffer_zone, chance_zone, level_zones
from geoboost.version import __version__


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
    marks: gpd.GeoDataFrame
    """All craters and other findings, as `risk.marks` lists them."""
    site_marks: gpd.GeoDataFrame
    """The marks whose buffer reaches each site, whose row is in `ground`."""
    finding_buffers: gpd.GeoDataFrame
    """One polygon around each finding that is no crater."""
    sites: gpd.GeoDataFrame | None = None
    site_name_column: str | None = None
    routes: gpd.GeoSeries | None = None
    """The sites as they were drawn, before lines were widened."""
    sections: gpd.GeoDataFrame | None = None

    @cached_property
    def hotspots(self) -> gpd.GeoDataFrame | None:
        """The circles with the most expected duds. None for a map with sites."""
        return find_hotspots(self.density.surface, self.evidence, self.settings) if self.sites is None else None

    @property
    def crs(self) -> Any:
        """The CRS of the frames, which measures true metres."""
        return self.craterset.crs

    @cached_property
    def found_precision(self) -> FoundPrecision | None:
        """The share of the detections that are craters, by the analyst's verdicts. None without such verdicts."""
        return found_precision(self.craterset.craters, self.craterset.metadata.get("model") or {})

    def density_at(self, xy: np.ndarray) -> np.ndarray:
        """The density of craters at any places, interpolated between the cells.

        Args:
            xy: Rows of x and y, in `crs`.

        Returns:
            Craters per hectare for each row. NaN off the mapped ground.
        """
        xy = np.asarray(xy, float).reshape(-1, 2)
        surface = self.density.surface
        return np.where(shapely.intersects_xy(surface.ground, *xy.T), surface.at(xy), np.nan)

    def mapped_ha(self, ground: shapely.Geometry) -> float:
        """The hectares of `ground` that have a figure."""
        mapped = self.density.surface.ground
        return (ground if ground is mapped or ground.is_empty else ground & mapped).area / 10_000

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
            "recall_measured_on": self.evidence.measured_on,
            "sweeps": self.evidence.sweeps and self.evidence.sweeps.summary(),
            "verdicts": self.evidence.verdicts,
            "removed_craters": self.craterset.metadata.get("removed_craters"),
            "found_precision": self.found_precision and asdict(self.found_precision),
            "findings": self.evidence.findings["kind"].value_counts().to_dict(),
        }

    def summary(self) -> dict[str, Any]:
        """The figures as a dictionary, which `geoboost risk --json` prints."""
        grounds = self.evidence.grounds
        duds = float(self.levels["expected_duds"].sum()) or None  # no crater or no ground is not "no duds"
        figures = {
            "craters": len(self.evidence.craters),
            "estimated_craters": duds and duds / self.settings.duds_per_crater,
            "expected_duds": duds,
            "observed_ha": None if grounds is None else self.mapped_ha(grounds.observed),
            "obscured_ha": 0.0 if grounds is None else self.mapped_ha(grounds.obscured),
            "churned_ha": 0.0 if grounds is None else self.mapped_ha(grounds.churned),
            "zones": records(self.levels.reset_index()),
            "buffer_zone_ha": float(self.buffer_zone["area_ha"].sum()),
            "chance_zone_ha": float(self.chance_zone["area_ha"].sum()),
            "sites": [] if self.sites is None else records(self.sites.drop(columns=self.sites.geometry.name)),
            "site_name_column": self.site_name_column,
            "sections": [] if self.sections is None else records(self.sections.drop(columns="geometry")),
            "hotspots": [] if self.hotspots is None else records(self.hotspots.drop(columns="geometry")),
        }
        return figures | self.metadata

    def text(self) -> str:
        """The figures in words, as `geoboost risk` prints them."""
        figures = self.summary()
        ground = "ground of unknown coverage" if (ha := figures["observed_ha"]) is None else f"{ha:,.1f} ha observed"
        duds = _duds_text(figures["expected_duds"], self.settings.dud_rate)
        if figures["obscured_ha"]:
            ground += f" and {figures['obscured_ha']:,.1f} ha obscured"
        if figures["churned_ha"]:
            duds += f"; a lower bound, as {figures['churned_ha']:,.1f} ha are churned"
        lines = [f"Craters: {figures['craters']:,} on {ground}", f"Expected duds: {duds}"]
        if any((verdicts := self.evidence.verdicts).values()):
            counts = "{crater} confirmed, {not_crater} rejected, {unsure} unsure, {added} added".format(**verdicts)
            lines.append(f"Verdicts: {counts}")
        if found := self.found_precision:
            few = "; it rests on few cases" if found.few_cases else ""
            lines.append(f"Precision found in review: {found.precision:.2f} ({found.low:.2f} to {found.high:.2f}){few}")
        if swept := figures["sweeps"]:
            lines.append(
                "Swept: {complete_ha:,.1f} ha. The detector had missed {missed} craters there.".format(**swept)
            )
        if counts_by_kind := figures["findings"]:
            lines.append(
                "Findings: "
                + ", ".join(f"{KINDS[kind].title.lower()} {count:,}" for kind, count in counts_by_kind.items())
            )
        if self.evidence.recall is not None:
            lines.append(f"Recall allowed for: {self.evidence.recall:.2f}, measured on {self.evidence.measured_on}")
        if figures["bandwidth_m"]:
            origin = "as given" if self.settings.bandwidth_m else "median, chosen from the craters"
            lines.append(f"Bandwidth: {figures['bandwidth_m']:.0f} m ({origin})")
        lines += [f"  {level:<13}{area_ha:>12,.1f} ha" for level, area_ha in self.levels["area_ha"].items()]
        if self.sites is not None:
            lines.append(f"Sites: {len(self.sites):,}, not wholly observed: {(self.sites.observed_share != 1).sum():,}")
            if self.site_name_column:
                lines.append(f"They are named by their column {self.site_name_column!r}; --site-name chooses another.")
            if suspect := int((self.sites["suspected_duds"] > 0).sum()):
                lines.append(f"SUSPECTED DUD on or near {suspect:,} of the sites.")
        return "\n".join(lines)


def map_risk(
    craterset: CraterSet,
    settings: RiskSettings,
    sites: gpd.GeoDataFrame | None,
    like: Layout | None,
    jobs: int | None,
    progress: Progress,
) -> RiskMap:
    """Map all observed ground or, with `like`, that raster's ground and the sites'."""
    evidence = Evidence.of(craterset)
    drawn = sites
    sites = None if drawn is None else widened(drawn, settings.corridor_m)
    grounds = np.empty(0, object) if sites is None else sites.geometry.to_numpy()
    if like is None:
        scope = Scope.whole(craterset, evidence, settings, grounds)
    else:
        scope = Scope.like(like, evidence, settings, grounds)
    xy = evidence.xy
    bombs, weights = evidence.bombs
    near = scope.near(bombs, INFLUENCE_M)
    density = estimate_density(
        bombs[near],
        weights[near],
        scope.observed,
        scope.grid,
        bandwidth_m=settings.bandwidth_m,
        mapped=scope.mapped(evidence),
        grounds=evidence.grounds,
        jobs=jobs,
        progress=progress,
    )
    if density.surface.ground.is_empty:
        logging.getLogger("geoboost").warning("None of the map's ground was observed, so it shows no risk figures.")
    progress("Drawing zones", 0, 1)
    zones = level_zones(density.surface, evidence, scope.extent, settings, jobs).set_crs(craterset.crs)
    # A site off the photos may still have a catalogue's craters.
    reaching = scope.near(xy, INFLUENCE_M if like is None else settings.buffer_m + evidence.errors_m.max(initial=0))
    buffers = buffer_zone(xy[reaching], evidence.errors_m[reaching], settings.buffer_m, jobs).set_crs(craterset.crs)
    of_findings = finding_buffers(evidence.findings, settings.buffer_m)
    buffers = with_finding_buffers(buffers, of_findings, settings.buffer_m)
    chance = chance_zone(density.surface, settings, jobs).set_crs(craterset.crs)
    progress("Drawing zones", 1, 1)
    marks = marks_of(craterset, evidence.findings, settings.buffer_m)
    site_marks = marks_near(marks, grounds)
    risk = RiskMap(
        craterset, evidence, settings, density, scope.layout, zones, buffers, chance, marks, site_marks, of_findings
    )
    if drawn is not None and sites is not None:
        risk = _with_sites(risk, drawn, sites)
    if like is not None:
        risk = replace(
            risk, evidence=replace(evidence, craters=evidence.craters[shapely.intersects_xy(scope.extent, *xy.T)])
        )
    return risk


def _with_sites(risk: RiskMap, drawn: gpd.GeoDataFrame, sites: gpd.GeoDataFrame) -> RiskMap:
    """`sites` are the `drawn` ones, widened."""
    column = name_column(drawn, risk.settings.site_name)
    grounds = sites.geometry.to_numpy()
    names = pd.DataFrame(
        {"site_number": np.arange(len(sites)) + 1, "site_name": "" if column is None else names_in(drawn[column])}
    )
    table = names.join(assess_sites(sites, risk.density.surface, risk.evidence, risk.settings))
    table = with_findings(table, grounds, risk.evidence.findings, risk.finding_buffers)
    # Where nothing could be seen, an area of 0 would read as a finding.
    suspect_m2 = pd.Series(suspect_areas_m2(grounds, risk.buffer_zone))
    table["suspect_area_m2"] = suspect_m2.mask((suspect_m2 == 0) & (table["observed_share"] == 0))
    near = risk.site_marks
    table["to_review"] = np.bincount(near["ground"][awaits_review(near)], minlength=len(sites))
    routes = gpd.GeoDataFrame(names, geometry=drawn.geometry)
    sections = route_sections(routes, risk.zones, risk.density.surface, risk.marks, risk.settings)
    return replace(
        risk, sites=with_columns(sites, table), site_name_column=column, routes=drawn.geometry, sections=sections
    )


def _duds_text(duds: float | None, dud_rate: float) -> str:
    """Never a figure that reads as none."""
    if duds is None:
        return "no estimate"
    return f"{'under 0.01' if duds < 0.01 else f'{duds:,.2f}'} at a dud rate of {dud_rate:g}"


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Rows of plain values, with None for what is missing."""
    return table.astype(object).where(table.notna(), None).to_dict("records")
