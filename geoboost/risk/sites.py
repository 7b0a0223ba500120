"""The figures for building plots and routes."""

import logging
import math
from itertools import count
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from scipy.special import gammaincinv

from geoboost.risk.density import INFLUENCE_M
from geoboost.risk.evidence import Evidence
from geoboost.risk.settings import RiskSettings
from geoboost.risk.surface import Surface, multipolygon_of

NEAR_M = 50
CONFIDENCE = 0.95
# Where no crater is near, half a crater is assumed on the observed ground within this distance (Jeffreys' prior).
_QUIET_RADIUS_M = 1000


def widened(sites: gpd.GeoDataFrame, corridor_m: float) -> gpd.GeoDataFrame:
    """Every site as the ground to assess. QGIS would draw only one kind of geometry from a mixed layer."""
    grounds = []
    for site in sites.geometry:
        parts = shapely.get_parts(shapely.get_parts(site))
        thin = shapely.area(parts) == 0
        parts[thin] = shapely.buffer(parts[thin], corridor_m / 2, quad_segs=16)
        grounds.append(shapely.union_all(parts) if thin.any() else site)
    return sites.set_geometry(grounds, crs=sites.crs)


def assess_sites(
    sites: gpd.GeoDataFrame, surface: Surface, evidence: Evidence, settings: RiskSettings
) -> gpd.GeoDataFrame:
    """The `widened` rows with our columns. One of the user's that bears the same name gets an underscore."""
    grounds = sites.geometry.to_numpy()
    shapely.prepare([evidence.observed, evidence.partly_observed])
    table = _crater_counts(grounds, evidence)
    rows = [
        _figures(ground, nearest_m, surface, evidence, settings)
        for ground, nearest_m in zip(grounds, table["nearest_crater_m"], strict=True)
    ]
    table = table.join(pd.DataFrame(rows))
    if unseen := int((table["observed_share"] == 0).sum()):
        logging.getLogger("geoboost").warning(
            f"No usable photo shows {unseen:,} of the {len(table):,} sites, so they get no figure. "
            "If that is a surprise, check their CRS."
        )
    # A catalogue in the wrong CRS lies far from every site, and no coverage gives that away.
    if evidence.observed is None and len(evidence.craters) and (far := table["nearest_crater_m"].isna()).any():
        doubt = f"No crater of the catalogue lies within {INFLUENCE_M / 1000:g} km"
        table.loc[far, "note"] = f"{doubt}, so it may not cover this site. " + table.loc[far, "note"]
        logging.getLogger("geoboost").warning(
            f"{doubt} of {far.sum():,} of the {len(table):,} sites. Their low figures hold only if it covers them. "
            "Check the CRS and the order of the axes in both files."
        )
    # On unseen ground, a count of 0 would read as a finding.
    for column in ("craters", "craters_within_50m"):
        table[column] = table[column].astype("Int64").mask((table["observed_share"] == 0) & (table[column] == 0))
    for name in table.columns.intersection(sites.columns):
        free = next(spare for length in count(1) if (spare := name + "_" * length) not in sites)
        sites = sites.rename(columns={name: free})
    return sites.join(table)


def _crater_counts(grounds: np.ndarray, evidence: Evidence) -> pd.DataFrame:
    index = shapely.STRtree(evidence.craters.geometry.to_numpy())
    nearest_m = np.full(len(grounds), np.nan)
    (site, _), distances_m = index.query_nearest(grounds, INFLUENCE_M, return_distance=True, all_matches=False)
    nearest_m[site] = distances_m
    return pd.DataFrame(
        {
            "area_ha": shapely.area(grounds) / 10_000,
            "craters": np.bincount(index.query(grounds, "intersects")[0], minlength=len(grounds)),
            "craters_within_50m": np.bincount(index.query(grounds, "dwithin", NEAR_M)[0], minlength=len(grounds)),
            "nearest_crater_m": nearest_m,
        }
    )


def _figures(
    ground: shapely.Geometry, nearest_m: float, surface: Surface, evidence: Evidence, settings: RiskSettings
) -> dict[str, Any]:
    seen = _part_on(evidence.observed, ground)
    share = coarse_share = expected = upper = math.nan
    if evidence.observed is not None:
        share, coarse_share = (_share(part, ground) for part in (seen, _part_on(evidence.partly_observed, ground)))
    if share != 0:
        expected, upper = settings.duds_per_crater * _craters_on(seen, nearest_m, surface, evidence)
    dates = _dates(seen, evidence) if share != 0 else None
    return {
        "expected_duds": expected,
        "dud_chance": -math.expm1(-expected),
        "dud_chance_upper": -math.expm1(-upper),
        "observed_share": share,
        "partly_observed_share": coarse_share,
        "photo_dates": dates,
        "note": _note(share, coarse_share, dates),
    }


def _craters_on(seen: shapely.Geometry, nearest_m: float, surface: Surface, evidence: Evidence) -> np.ndarray:
    """The expected number of craters on the ground, and its upper bound.

    The estimate is treated as a Poisson count on the observed ground around the site, out to the nearest crater. With
    no crater at all the bound is the rule of three: up to three could be due there by chance and none have fallen.
    Unless recall was measured on these photos, the bound allows for its being only half as high.
    """

    def part_of_one_crater(radius_m: float) -> float:
        return seen.area / _part_on(evidence.observed, seen.buffer(radius_m)).area / (evidence.recall or 1)

    mapped = surface.mean_over(seen) * seen.area / 10_000
    least = 0.5 * part_of_one_crater(_QUIET_RADIUS_M)
    part = part_of_one_crater(max(NEAR_M, float(np.fmin(nearest_m, _QUIET_RADIUS_M))))
    return np.array([max(mapped, least), evidence.doubt * part * gammaincinv(1 + mapped / part, CONFIDENCE)])


def _part_on(observed: shapely.Geometry | None, ground: shapely.Geometry) -> shapely.Geometry:
    if observed is None or observed.covers(ground):
        return ground
    return multipolygon_of(observed & ground if observed.intersects(ground) else shapely.Polygon())


def _share(part: shapely.Geometry, whole: shapely.Geometry) -> float:
    """Rounded, so that a sliver from reprojecting counts neither as seen nor as unseen."""
    return round(part.area / whole.area, 6)


def _dates(seen: shapely.Geometry, evidence: Evidence) -> str:
    if evidence.photos is None:
        return "unknown"
    dates = evidence.photos["date"].iloc[evidence.photos.sindex.query(seen, "intersects")]
    known = sorted({str(date)[:10] for date in dates.dropna() if date})
    if not known:
        return "unknown"
    span = known[0] if len(known) == 1 else f"{known[0]} to {known[-1]}"
    return f"{span}, some unknown" if dates.isna().any() else span


def _note(share: float, coarse_share: float, dates: str | None) -> str:
    if share == 0:
        return "Not observed: no usable photo shows this site, so it gets no figure."
    notes = []
    if math.isnan(share):
        notes.append("Observed share unknown: the figures assume that the site and its surroundings were searched.")
    elif share < 1:
        notes.append(f"Partly unobserved: the figures leave out the {_per_cent(1 - share)} that no usable photo shows.")
    if coarse_share > 0:
        notes.append(f"Partly observed: {_per_cent(coarse_share)} shows only larger craters; figures may be too low.")
    if dates == "unknown":
        notes.append("Photo dates unknown.")
    return " ".join(notes)


def _per_cent(share: float) -> str:
    return f"{max(round(100 * share), 1)} %"
