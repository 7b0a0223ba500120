"""Joining detections with all else that is known, so that `craters.gpkg` and the map say the same."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd

from geoboost.errors import InputError
from geoboost.findings.catalogues import KNOWN_COLUMNS, Catalogue, with_catalogue, with_findings
from geoboost.findings.gis_edits import GisEdits, as_marks, as_written, gis_edits
from geoboost.findings.removed import remembering_removed, without_removed
from geoboost.geo import CraterSet, read_craters, read_metadata
from geoboost.geo.file_state import file_state
from geoboost.geo.outputs.files import VERDICTS_FILE
from geoboost.geo.outputs.replacing import with_sidecars
from geoboost.geo.vectors.craters import sources_of
from geoboost.geo.vectors.labels import ANCHOR
from geoboost.review.claims import claimed_rows
from geoboost.review.corrected import CORRECTION, uncorrected
from geoboost.review.drawings import FINDING_LAYER, POLYGON_LAYERS, drawn_findings_in, drawn_polygons_in
from geoboost.review.editable import Edit, EditableFile
from geoboost.review.unreviewed import AS_WRITTEN, REVIEW_COLUMNS, drawn_rows, without_review
from geoboost.review.verdicts import (
    anchor_verdicts,
    apply_verdicts,
    in_result,
    store_verdicts,
    stored_marks,
    stored_verdicts,
)

_NOT_CARRIED = {*KNOWN_COLUMNS.values(), *REVIEW_COLUMNS, *CORRECTION}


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
    if earlier is None:
        return
    file = EditableFile(path.with_name(VERDICTS_FILE))
    edits = _edits(earlier, path)
    if len(edits.verdicts):
        store_verdicts(file.path, edits.verdicts)
    drawings = [] if edits.findings is None else [Edit(FINDING_LAYER, edits.findings)]
    for layer in POLYGON_LAYERS:  # a copy of the result may be all that is left of them
        if layer in earlier.layers and file.read(layer) is None:
            drawings.append(Edit(layer, as_marks(earlier.layers[layer], earlier)))
    if drawings:
        file.apply(drawings)


class Predecessor:
    """The file that new detections are to replace. It is read at once, to refuse a faulty edit before the search."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._read()

    def result(self) -> CraterSet | None:
        """With the edits that were saved during the search."""
        if self._state != self._state_now():
            self._read()
        return self._result

    def _read(self) -> None:
        self._state = self._state_now()
        self._result = earlier_result(self.path)

    def _state_now(self) -> list[object]:
        return [file_state(file) for file in with_sidecars(self.path)]


def recorded[Result: CraterSet](
    found: Result, predecessor: Predecessor | None, catalogues: Sequence[Catalogue]
) -> Result:
    """New detections with the catalogues, and with the ids of their predecessor and the verdicts beside it."""
    path = earlier = None
    if predecessor is not None:
        path = predecessor.path
        earlier = predecessor.result()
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
        craters = result.craters.assign(source=sources_of(result.craters))
        written = result.metadata.get(AS_WRITTEN, {})
        return (
            _rows(craters, ["crater_id", "verdict", "source", "comment", "diameter_m"]),
            _rows(result.findings, ["finding_id", "kind", "comment"]),
            [_rows(result.layers.get(layer), columns) for layer, columns in POLYGON_LAYERS.items()],
            written.get("verdicts", {}),
        )

    return state(stored) != state(joined)


def _rows(frame: gpd.GeoDataFrame | None, columns: list[str]) -> list[list[str]]:
    """These columns and the place, in a form that writing and reading do not change."""
    if frame is None:
        return []
    table = pd.DataFrame(frame.reindex(columns=columns)).join(frame.bounds).round(1)
    return sorted(table.astype(object).fillna("").astype(str).to_numpy().tolist())


def _edits(result: CraterSet, path: Path) -> GisEdits:
    file = EditableFile(path.with_name(VERDICTS_FILE))
    verdicts = stored_marks(file.path)
    if verdicts is None:
        is_lost = file.read(FINDING_LAYER) is None
    else:
        is_lost = len(verdicts) > 0 and in_result(without_review(result), verdicts).empty
    return gis_edits(result, str(path), everything=is_lost)


def _joined[Result: CraterSet](
    result: Result, path: Path | None, catalogues: Sequence[Catalogue], edits: GisEdits | None
) -> Result:
    for catalogue in catalogues:
        result = with_catalogue(result, catalogue)
    verdicts = findings = None
    if path is not None:
        file = EditableFile(path.with_name(VERDICTS_FILE))
        verdicts = stored_marks(file.path)
        findings = drawn_findings_in(result, file)
        for layer in POLYGON_LAYERS:
            if (polygons := drawn_polygons_in(result, file, layer)) is not None:
                drawn: dict[str, Any] = {layer: polygons.reset_index(drop=True) if len(polygons) else None}
                result = replace(result, **drawn)
    tables = [
        table.to_crs(result.crs)
        for table in (verdicts, edits.verdicts if edits else None)
        if table is not None and len(table)
    ]
    if tables:
        result = apply_verdicts(result, pd.concat(tables, ignore_index=True))
    if findings is not None:
        result = with_findings(result, findings.drop(columns=["photo", "path", *ANCHOR], errors="ignore"))
    return with_findings(result, edits.findings if edits else None)


def _numbered[Result: CraterSet](result: Result, earlier: CraterSet | None) -> Result:
    """With the ids that `earlier` gave, and with the columns that a user added there."""
    craters = result.craters.reset_index(drop=True).drop(columns="added", errors="ignore")
    craters = craters.assign(**craters.reindex(columns=["verdict"]).astype(object), source=sources_of(craters))
    ids = pd.Series(np.nan, craters.index)
    last_id = 0
    if earlier is not None:
        before = earlier.craters.assign(crater_id=earlier.craters["crater_id"].mask(drawn_rows(earlier)))
        marks = in_result(result, as_marks(uncorrected(before), earlier))
        rows = pd.Series(claimed_rows(uncorrected(craters), marks.assign(photo="")), marks.index)
        same = before.loc[rows.index[rows >= 0]].set_axis(rows[rows >= 0].to_numpy())
        ids = same["crater_id"].astype(float).reindex(craters.index)
        if len(marks) or before.empty:  # an id is never given twice, even after its crater has gone
            given = pd.concat([before, earlier.sightings])["crater_id"].to_numpy(float, na_value=0)
            last_id = max(earlier.metadata.get(AS_WRITTEN, {}).get("last_id", 0), int(given.max(initial=0)))
        carried = [name for name in same if name not in {*craters, *_NOT_CARRIED}]
        craters = craters.join(pd.DataFrame(same[carried]))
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
