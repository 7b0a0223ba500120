"""What findings that are no craters add to a map: their buffers, and the first sentence of a nearby site's note."""

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from geoboost.geo import CraterSet
from geoboost.geo.vectors.craters import position_errors_m
from geoboost.geo.vectors.findings import shapes_of
from geoboost.geo.vectors.kinds import KINDS, SUSPECTED_DUD, read_kinds

_COLUMNS = ["kind", "source", "date", "comment", "position_error_m", "outline"]


def findings_of(craterset: CraterSet) -> gpd.GeoDataFrame:
    """With every column, also if there are none. Their `label` is F and their number."""
    findings = gpd.GeoDataFrame(geometry=[], crs=craterset.crs) if craterset.findings is None else craterset.findings
    findings = findings.reindex(columns=[*_COLUMNS, "geometry"]).reset_index(drop=True)
    kinds = read_kinds(findings.fillna({"kind": "other"}), "The layer 'findings'")
    return findings.assign(kind=kinds, label=[f"F{row + 1}" for row in range(len(findings))])


def buffer_radii_m(kinds: pd.Series, crater_buffer_m: float) -> np.ndarray:
    return crater_buffer_m * kinds.map({name: kind.buffers for name, kind in KINDS.items()}).to_numpy(float)


def finding_buffers(findings: gpd.GeoDataFrame, crater_buffer_m: float) -> gpd.GeoDataFrame:
    """One polygon for each finding, wider by its position error."""
    radii_m = buffer_radii_m(findings["kind"], crater_buffer_m)
    shapes = shapely.buffer(shapes_of(findings), radii_m + np.nan_to_num(position_errors_m(findings)), quad_segs=16)
    table = findings[["kind", "source", "date", "comment"]].assign(radius_m=radii_m)
    return gpd.GeoDataFrame(table, geometry=shapes, crs=findings.crs)


def with_finding_buffers(buffer_zone: gpd.GeoDataFrame, buffers: gpd.GeoDataFrame, radius_m: float) -> gpd.GeoDataFrame:
    """The buffer zone is all ground that has to be probed, whatever was found there."""
    if buffers.empty:
        return buffer_zone
    touched = np.isin(np.arange(len(buffer_zone)), buffer_zone.sindex.query(buffers.geometry, "intersects")[1])
    merged = shapely.get_parts(shapely.union_all([*buffer_zone.geometry[touched], *buffers.geometry]))
    shapes = np.append(buffer_zone.geometry[~touched].to_numpy(), merged)
    return gpd.GeoDataFrame(geometry=shapes, crs=buffers.crs).assign(
        radius_m=radius_m, area_ha=shapely.area(shapes) / 10_000
    )


def with_findings(
    table: pd.DataFrame, grounds: np.ndarray, findings: gpd.GeoDataFrame, buffers: gpd.GeoDataFrame
) -> pd.DataFrame:
    """The sites' figures with the findings whose buffer reaches them. Until it is checked, a suspected dud is one."""
    site, finding = buffers.sindex.query(grounds, "intersects")
    near = pd.DataFrame({"site": site, "kind": findings["kind"].to_numpy()[finding]})
    near["distance_m"] = shapely.distance(grounds[site], shapes_of(findings)[finding])
    suspected = np.bincount(site[near["kind"] == SUSPECTED_DUD], minlength=len(grounds))
    table = table.assign(
        limits=table["note"], suspected_duds=suspected, findings=np.bincount(site, minlength=len(grounds))
    )
    table.loc[suspected > 0, ["dud_chance", "dud_chance_upper"]] = 1.0
    table["expected_duds"] = table["expected_duds"].mask(suspected > 0, np.fmax(table["expected_duds"], suspected))
    for number, own in near.groupby("site"):
        sentences = [
            _sentence(kind, own.loc[own["kind"] == kind, "distance_m"]) for kind in KINDS if kind in set(own["kind"])
        ]
        table.loc[number, "note"] = " ".join([*sentences, table.loc[number, "note"]]).strip()
    return table


def _sentence(kind: str, distances_m: pd.Series) -> str:
    where = "on the site" if distances_m.min() == 0 else f"{distances_m.min():.0f} m from the site"
    more = f", and {len(distances_m) - 1} more on or near it" if len(distances_m) > 1 else ""
    advice = " Have it checked before any digging." if kind == SUSPECTED_DUD else ""
    return f"{KINDS[kind].title} {where}{more}.{advice}"
