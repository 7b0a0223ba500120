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
from shapely.affinity import translate

from geoboost.geo.vectors.craters import position_errors_m
from geoboost.risk.density import INFLUENCE_M
from geoboost.risk.evidence import Evidence
from geoboost.risk.outlines import around
from geoboost.risk.settings import RiskSettings
from geoboost.risk.site_parts import SiteParts, part_on, site_note
from geoboost.risk.surface import Surface

NEAR_M = 50  # fixed, whatever the buffer, since the column `craters_within_50m` is named after it
CONFIDENCE = 0.95  # the customary level, at which the bound for no crater is the rule of three
# Where no crater is near, half a crater is assumed on the observed ground within this distance (Jeffreys' prior).
_QUIET_RADIUS_M = 1000
_NOTABLE_ERROR_M = 5  # half a cell of the map; less hardly changes a density
_DIRECTIONS = 8  # in which a site is shifted by its error; each costs one more mean over the site
_AROUND_OBSCURED_M = 150  # a judgement: wider lowers the bound for woods, and narrower raises it until it says nothing
_SATURATED = 0.2  # of a site's craters on churned ground; with less, a corner would void the whole site's bound


def widened(sites: gpd.GeoDataFrame, corridor_m: float) -> gpd.GeoDataFrame:
    """Every site as the ground to assess. QGIS would draw only one kind of geometry from a mixed layer."""
    grounds = []
    for site in sites.geometry:
        parts = shapely.get_parts(shapely.get_parts(site))
        thin = shapely.area(parts) == 0
        parts[thin] = [around(part, corridor_m / 2) for part in parts[thin]]
        grounds.append(shapely.union_all(parts) if thin.any() else site)
    return sites.set_geometry(grounds, crs=sites.crs)


def assess_sites(sites: gpd.GeoDataFrame, surface: Surface, evidence: Evidence, settings: RiskSettings) -> pd.DataFrame:
    """The figures of each of the `widened` sites."""
    grounds = sites.geometry.to_numpy()
    shapely.prepare(surface.ground)
    table = _crater_counts(grounds, evidence)
    rows = [
        _figures(ground, nearest_m, error_m, surface, evidence, settings)
        for ground, nearest_m, error_m in zip(
            grounds, table["nearest_crater_m"], table["position_error_m"], strict=True
        )
    ]
    table = table.join(pd.DataFrame(rows))
    if unseen := int(table["dud_chance"].isna().sum()):
        logging.getLogger("geoboost").warning(
            f"No usable photo shows {unseen:,} of the {len(table):,} sites, so they get no figure. "
            "If that is a surprise, check their CRS and their notes."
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
    return table


def with_columns(sites: gpd.GeoDataFrame, table: pd.DataFrame) -> gpd.GeoDataFrame:
    """The user's rows with our columns. One of theirs that bears the same name gets an underscore."""
    for name in table.columns.intersection(sites.columns):
        free = next(spare for length in count(1) if (spare := name + "_" * length) not in sites)
        sites = sites.rename(columns={name: free})
    return sites.join(table)


def _crater_counts(grounds: np.ndarray, evidence: Evidence) -> pd.DataFrame:
    """Each crater counts as if it lay nearer by its position error."""
    points = evidence.craters.geometry.to_numpy()
    errors_m = evidence.errors_m
    index = shapely.STRtree(points)
    nearest_m = np.full(len(grounds), np.nan)
    (site, _), distances_m = index.query_nearest(grounds, INFLUENCE_M, return_distance=True, all_matches=False)
    nearest_m[site] = distances_m
    site, crater = index.query(grounds, "dwithin", np.fmax(nearest_m, NEAR_M) + errors_m.max(initial=0) + 0.001)
    distances_m = np.maximum(shapely.distance(grounds[site], points[crater]) - errors_m[crater], 0)
    np.fmin.at(nearest_m, site, distances_m)
    near = distances_m <= NEAR_M
    site_errors_m = _errors_of_photos(grounds, evidence)
    np.fmax.at(site_errors_m, site[near], position_errors_m(evidence.craters)[crater[near]])
    return pd.DataFrame(
        {
            "area_ha": shapely.area(grounds) / 10_000,
            "craters": np.bincount(site[distances_m == 0], minlength=len(grounds)),
            "craters_within_50m": np.bincount(site[near], minlength=len(grounds)),
            "nearest_crater_m": nearest_m,
            "position_error_m": site_errors_m,
        }
    )


def _errors_of_photos(grounds: np.ndarray, evidence: Evidence) -> np.ndarray:
    """The position error of each site's best placed photo."""
    errors_m = np.full(len(grounds), np.nan)
    if evidence.photos is not None:
        site, photo = evidence.photos.sindex.query(grounds, "intersects")
        np.fmin.at(errors_m, site, position_errors_m(evidence.photos)[photo])
    return errors_m


def _figures(
    ground: shapely.Geometry,
    nearest_m: float,
    error_m: float,
    surface: Surface,
    evidence: Evidence,
    settings: RiskSettings,
) -> dict[str, Any]:
    parts = SiteParts.of(ground, surface.ground, evidence.grounds)
    expected = upper = churned = math.nan
    if parts.is_assessed:
        craters = np.zeros(2)
        for part, is_seen in ((parts.seen, True), (parts.judged, False)):
            if parts.share_of(part):
                craters += _craters_on(part, is_seen, nearest_m, error_m, surface, evidence)
        churned = (
            surface.mean_over(parts.churned) * parts.churned.area / 10_000 / craters[0] if parts.churned.area else 0
        )
        expected, upper = settings.duds_per_crater * craters
    is_saturated = bool(churned >= _SATURATED)
    dates = _dates(parts, evidence)
    return {
        "expected_duds": expected,
        "dud_chance": -math.expm1(-expected),
        "dud_chance_upper": 1.0 if is_saturated else -math.expm1(-upper),
        "observed_share": parts.observed_share,
        "partly_observed_share": parts.share_of(parts.partly) if parts.is_known else math.nan,
        "obscured_share": parts.share_of(parts.obscured) if parts.is_known else math.nan,
        "swept_share": evidence.swept_share(ground),
        "saturated": is_saturated,
        "photo_dates": dates,
        "note": site_note(parts, is_saturated, error_m if error_m >= _NOTABLE_ERROR_M else None, dates),
    }


def _craters_on(
    ground: shapely.Geometry, is_seen: bool, nearest_m: float, error_m: float, surface: Surface, evidence: Evidence
) -> np.ndarray:
    """The expected number of craters on the ground, and its upper bound.

    The estimate is treated as a Poisson count on the observed ground around the site, out to the nearest crater. With
    no crater at all the bound is the rule of three: up to three could be due there by chance and none have fallen.
    Unless recall was measured on these photos, the bound allows for its being only half as high. Swept ground
    needs neither allowance.
    """

    def recall_on(part: shapely.Geometry) -> float:
        return 1 - (1 - (evidence.recall or 1)) * (1 - evidence.swept_share(part))

    def part_of_one_crater(observed: shapely.Geometry) -> float:
        return ground.area / max(observed.area, min(ground.area, 1)) / recall_on(observed)

    mapped = _highest_density(ground, error_m, surface) * ground.area / 10_000
    far_around = part_on(evidence.observed, around(ground, _QUIET_RADIUS_M))
    least = 0.5 * min(part_of_one_crater(far_around), 1 / recall_on(ground))
    radius_m = max(NEAR_M, float(np.fmin(nearest_m, _QUIET_RADIUS_M)))
    # A whole stick of bombs can lie in woods without a trace outside, so distant quiet ground says nothing of it.
    surroundings = part_on(evidence.observed, around(ground, radius_m if is_seen else _AROUND_OBSCURED_M))
    part = part_of_one_crater(surroundings)
    doubt = 1 + (evidence.doubt - 1) * (1 - evidence.swept_share(surroundings))
    return np.array([max(mapped, least), doubt * part * gammaincinv(1 + mapped / part, CONFIDENCE)])


def _highest_density(seen: shapely.Geometry, error_m: float, surface: Surface) -> float:
    """The mean density on the site, at the worst place that the position error allows."""
    places = [seen]
    if error_m >= _NOTABLE_ERROR_M:
        shifts = error_m * np.exp(2j * np.pi * np.arange(_DIRECTIONS) / _DIRECTIONS)
        places += [part_on(surface.ground, translate(seen, shift.real, shift.imag)) for shift in shifts]
    return max(surface.mean_over(place) for place in places if place.area)


def _dates(parts: SiteParts, evidence: Evidence) -> str | None:
    """Of the latest photo on which each part of the site is observed."""
    if evidence.grounds is None:
        return "unknown"
    if not parts.observed_share:
        return None
    dates = evidence.grounds.latest_dates(parts.seen)
    known = sorted(filter(None, dates))
    if not known:
        return "unknown"
    span = known[0] if len(known) == 1 else f"{known[0]} to {known[-1]}"
    return f"{span}, some unknown" if None in dates else span


def suspect_areas_m2(grounds: np.ndarray, buffer_zone: gpd.GeoDataFrame) -> np.ndarray:
    """How much of each site lies in the buffer zone."""
    site, zone = buffer_zone.sindex.query(grounds, "intersects")
    shared = shapely.intersection(grounds[site], buffer_zone.geometry.to_numpy()[zone])
    return np.bincount(site, shapely.area(shared), len(grounds)).round()


def riskiest_first(sites: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """Sites with a suspected dud, then by their chance. Those without a figure come last."""
    return sites.sort_values(["suspected_duds", "expected_duds"], ascending=False, kind="stable")
