"""Joining detections with all else that is known, so that `craters.gpkg` and the map say the same."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd

from geoboost.errors import InputError
from geoboost.findings.catalogues import Catalogue, with_catalogue, with_findings
from geoboost.findings.gis_edits import GisEdits, as_marks, as_written, gis_edits
from geoboost.findings.removed import remembering_removed, without_removed
from geoboost.geo import CraterSet, read_craters, read_metadata
from geoboost.geo.outputs.files import VERDICTS_FILE
from geoboost.geo.vectors.craters import NEAR_RESULT_M, Result, sources_of
from geoboost.review.claims import claimed_rows
from geoboost.review.unreviewed import AS_WRITTEN, drawn_rows, without_review
from geoboost.review.verdicts import (
    anchor_verdicts,
    apply_verdicts,
    in_result,
    store_verdicts,
    stored_verdicts,
    verdict_layer,
)

_NOT_CARRIED = {"verdict", "reviewed_at", "added", "known_from", "known_date"}


def earlier_result(path: Path) -> CraterSet | None:
    """The result in a GeoPackage that is about to be replaced. A faulty edit in it is refused, so as not to lose it."""
    is_ours = False
    with suppress(InputError):  # any other file there has nothing to hand on
        is_ours = path.suffix.lower() == ".gpkg" and "survey" in read_metadata(path)
    if not is_ours or not (earlier := read_craters(path)).is_survey:
        return None
    _edits(earlier, path)
    return earlier


def take_over_edits(earlier: CraterSet | None, path: Path) -> None:
    """Store what was edited in the file `path`, which holds `earlier`, with the verdicts beside it."""
    if earlier is not None:
        edits = _edits(earlier, path)
        if len(edits.verdicts):
            store_verdicts(path.with_name(VERDICTS_FILE), edits.verdicts)
        if edits.findings is not None:
            verdict_layer(path.with_name(VERDICTS_FILE), "findings").add(edits.findings)


def recorded(found: Result, path: Path | None, catalogues: Sequence[Catalogue]) -> Result:
    """New detections that are to replace `path`: with the catalogues, the verdicts beside it, and its ids."""
    earlier = None
    if path is not None:
        earlier = earlier_result(path)
        take_over_edits(earlier, path)
        anchor_verdicts(path.with_name(VERDICTS_FILE), found, earlier)
    return _numbered(_joined(found, path, catalogues, None), earlier)


def brought_up_to_date(stored: CraterSet, path: Path | None, catalogues: Sequence[Catalogue]) -> CraterSet:
    """What was read from `path`, with the verdicts that are beside it now. Nothing is written."""
    if path is None or not stored.is_survey:
        return _joined(stored, path, catalogues, None)
    joined = _numbered(_joined(without_removed(without_review(stored)), path, catalogues, _edits(stored, path)), stored)
    return remembering_removed(joined, stored, stored_verdicts(path.with_name(VERDICTS_FILE)))


def differs(stored: CraterSet, joined: CraterSet) -> bool:
    """Whether verdicts, edits or catalogues have come since `stored` was written."""

    def state(result: CraterSet) -> tuple:
        table = result.craters.reindex(columns=["crater_id", "verdict"]).assign(source=sources_of(result.craters))
        findings = (
            [] if result.findings is None else result.findings.reindex(columns=["finding_id"]).to_numpy().tolist()
        )
        written = result.metadata.get(AS_WRITTEN, {}).get("verdicts", {})
        return sorted(table.astype(object).fillna("").astype(str).to_numpy().tolist()), findings, written

    return state(stored) != state(joined)


def _edits(result: CraterSet, path: Path) -> GisEdits:
    verdicts = stored_verdicts(path.with_name(VERDICTS_FILE))
    is_lost = verdicts is None or (len(verdicts) > 0 and in_result(without_review(result), verdicts).empty)
    return gis_edits(result, str(path), everything=is_lost)


def _joined(result: Result, path: Path | None, catalogues: Sequence[Catalogue], edits: GisEdits | None) -> Result:
    for catalogue in catalogues:
        result = with_catalogue(result, catalogue)
    verdicts = findings = None
    if path is not None:
        verdicts = stored_verdicts(path.with_name(VERDICTS_FILE))
        findings = verdict_layer(path.with_name(VERDICTS_FILE), "findings").read()
    tables = [
        table.to_crs(result.crs)
        for table in (verdicts, edits.verdicts if edits else None)
        if table is not None and len(table)
    ]
    if tables:
        result = apply_verdicts(result, pd.concat(tables, ignore_index=True))
    if findings is not None and result.coverage is not None:
        findings = findings.to_crs(result.crs)
        result = with_findings(result, findings[findings.dwithin(result.coverage.envelope.union_all(), NEAR_RESULT_M)])
    return with_findings(result, edits.findings if edits else None)


def _numbered(result: Result, earlier: CraterSet | None) -> Result:
    """With the ids that `earlier` gave, and with the comments and columns that a user added there."""
    craters = result.craters.reset_index(drop=True).drop(columns="added", errors="ignore")
    craters = craters.assign(**craters.reindex(columns=["verdict"]).astype(object), source=sources_of(craters))
    ids = pd.Series(np.nan, craters.index)
    last_id = 0
    if earlier is not None:
        before = earlier.craters.assign(crater_id=earlier.craters["crater_id"].mask(drawn_rows(earlier)))
        marks = in_result(result, as_marks(before, earlier))
        rows = pd.Series(claimed_rows(craters, marks.assign(photo="")), marks.index)
        same = before.loc[rows.index[rows >= 0]].set_axis(rows[rows >= 0].to_numpy())
        ids = same["crater_id"].astype(float).reindex(craters.index)
        if len(marks) or before.empty:  # an id is never given twice, even after its crater has gone
            given = pd.concat([before, earlier.sightings])["crater_id"].to_numpy(float, na_value=0)
            last_id = max(earlier.metadata.get(AS_WRITTEN, {}).get("last_id", 0), int(given.max(initial=0)))
        carried = [name for name in same if name == "comment" or name not in {*craters, *_NOT_CARRIED}]
        theirs = pd.DataFrame(same[carried]).reindex(craters.index)
        craters = craters.assign(
            **{name: craters[name].fillna(theirs[name]) if name in craters else theirs[name] for name in carried}
        )
    ids = ids.fillna(last_id + ids.isna().cumsum()).astype("int64")
    assert result.sightings is not None
    sightings = result.sightings.assign(
        crater_id=result.sightings["crater_id"].map(dict(zip(craters["crater_id"], ids, strict=True)))
    )
    sightings = sightings.dropna(subset="crater_id").astype({"crater_id": "int64"})
    result = replace(
        result, craters=craters.assign(crater_id=ids), sightings=sightings, findings=_with_ids(result.findings)
    )
    return replace(
        result, metadata=result.metadata | {AS_WRITTEN: as_written(result, int(ids.to_numpy().max(initial=last_id)))}
    )


def _with_ids(findings: gpd.GeoDataFrame | None) -> gpd.GeoDataFrame | None:
    return None if findings is None else findings.assign(finding_id=np.arange(len(findings)) + 1)
