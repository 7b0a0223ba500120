"""What a user changed in a result's file with a GIS. As verdicts and findings, it outlives that file."""

from dataclasses import dataclass
from typing import Any

import geopandas as gpd
import pandas as pd

from geoboost.geo import CraterSet
from geoboost.geo.vectors.anchors import with_anchors
from geoboost.geo.vectors.craters import ADDED, is_missed, sources_of
from geoboost.geo.vectors.findings import as_findings
from geoboost.geo.vectors.kinds import read_kinds
from geoboost.geo.vectors.scans import scans_of
from geoboost.review.shifts import PhotoShifts
from geoboost.review.unreviewed import AS_WRITTEN, drawn_findings, drawn_rows, without_review
from geoboost.review.verdicts import check_verdicts


@dataclass(frozen=True)
class GisEdits:
    verdicts: gpd.GeoDataFrame
    findings: gpd.GeoDataFrame | None


def as_written(result: CraterSet, last_id: int) -> dict[str, Any]:
    """An added crater is listed also without a verdict, or it would pass for one that was drawn in a GIS."""
    craters = result.craters.set_index(result.craters["crater_id"].astype(str))
    listed = craters["verdict"].notna() | (sources_of(craters) == ADDED)
    comments = _comments(craters)
    return {
        "last_id": last_id,
        "verdicts": craters["verdict"][listed].fillna("").to_dict(),
        "comments": comments[comments != ""].to_dict(),
    }


def _comments(craters: gpd.GeoDataFrame) -> pd.Series:
    return craters.reindex(columns=["comment"])["comment"].astype(object).fillna("")


def gis_edits(result: CraterSet, name: str, everything: bool) -> GisEdits:
    """With `everything`, also what geoboost wrote from verdicts: a copy of the file may be all that is left of them."""
    craters = result.craters.assign(
        **result.craters.reindex(columns=["verdict", "reviewed_at", "comment", "photo"]).astype(object)
    )
    drawn = drawn_rows(result)
    verdict = craters["verdict"].mask(craters["verdict"] == "")
    check_verdicts(verdict.dropna(), name)
    verdict = verdict.mask(drawn & verdict.isna(), "crater")
    written = result.metadata.get(AS_WRITTEN, {})
    ids = pd.to_numeric(craters["crater_id"], errors="coerce").astype("Int64").astype(str)
    added = drawn | (sources_of(craters) == ADDED) | is_missed(craters)
    changed = (verdict.notna() | added) & (drawn | everything)
    changed |= verdict.notna() & (verdict != ids.map(written.get("verdicts", {})))
    comments = _comments(craters)
    is_retyped = comments != ids.map({} if everything else written.get("comments", {})).astype(object).fillna("")
    craters["comment"] = craters["comment"].mask(is_retyped, comments)
    changed |= is_retyped
    craters = craters.assign(
        verdict=verdict,
        added=added,
        photo=craters["photo"].mask(drawn),
        reviewed_at=craters["reviewed_at"].where(~drawn & everything),
    )
    findings = result.findings
    if findings is not None:
        own = findings[drawn_findings(findings) | (everything & (findings["source"] == ADDED))]
        own = own.assign(kind=own["kind"].fillna("other"))
        findings = as_findings(own, read_kinds(own, name), result.crs, name).assign(source=ADDED) if len(own) else None
    return GisEdits(as_marks(craters[changed], result), findings)


def as_marks(craters: gpd.GeoDataFrame, result: CraterSet) -> gpd.GeoDataFrame:
    """Craters or polygons of a result as anchored marks, each on its photo. A crater without one gets one."""
    if craters.empty:  # the usual case, and finding the photos' shifts takes a while
        return craters.assign(path="")
    scans = {scan.name: scan for scan in scans_of(result)}
    showing = pd.Series(result.photos_at(craters.geometry.to_numpy()), craters.index).where(
        craters.geom_type == "Point"
    )
    photos = craters["photo"].where(craters["photo"].isin(scans), showing).fillna("")
    shifts = PhotoShifts(without_review(result))
    parts = []
    for photo, own in craters.assign(photo=photos, path="").groupby("photo"):
        if photo:
            own = own.set_geometry(shifts.on_photo(photo, own.geometry.to_numpy()), crs=own.crs)
            own = with_anchors(own.assign(path=str(scans[photo].path)), scans[photo])
        parts.append(own)
    return pd.concat(parts).sort_index()
