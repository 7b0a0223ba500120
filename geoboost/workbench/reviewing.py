"""The marks of `geoboost review`: a result's craters with their verdicts, and all that the analyst draws on it."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from geoboost.geo import CraterSet
from geoboost.geo.vectors.anchors import with_anchors
from geoboost.geo.vectors.craters import ADDED, CATALOGUE, sources_of
from geoboost.geo.vectors.kinds import CRATER, KINDS, VERDICTS
from geoboost.geo.vectors.scans import scans_of
from geoboost.review.claims import judged_rows
from geoboost.review.corrected import CORRECTION, uncorrected
from geoboost.review.drawings import COVER_LAYER, FINDING_LAYER, SWEPT_LAYER, drawn_findings_in, drawn_polygons_in
from geoboost.review.editable import Edit, EditableFile
from geoboost.review.shifts import PhotoShifts
from geoboost.review.unreviewed import without_review
from geoboost.review.verdicts import VERDICT_LAYER, in_result, judged_craters, now, stored_marks
from geoboost.workbench.marks import COVER, SWEPT, Change, Mark, Marks, Refusal, is_crater, text_of
from geoboost.workbench.pictures import Pictures

_LAYERS = {CRATER: VERDICT_LAYER, SWEPT: SWEPT_LAYER, COVER: COVER_LAYER}


@dataclass(frozen=True, slots=True)
class Origin:
    """Where a mark comes from."""

    source: str = ADDED
    note: str = "added"
    """Why it is listed. Empty for a detection."""
    crater_id: Any = None
    probability: float = math.nan
    hardness: float = math.nan
    position_error_m: float = math.nan
    found: tuple[shapely.Point, float, str] | None = None
    """The place, diameter and photo that the model or the catalogue gave it. None for the analyst's own."""
    older_rows: tuple[int, ...] = ()
    """Of verdicts on it that its own row overrules."""
    known_comment: str = ""


class Reviewing(Marks):
    """Craters and findings lie on the ground, and so on every photo. A polygon belongs to its photo."""

    kinds = (*KINDS, SWEPT, COVER)
    verdicts = VERDICTS

    def __init__(self, craterset: CraterSet, path: Path, pictures: Pictures) -> None:
        self.craterset = without_review(craterset) if craterset.is_survey else craterset
        self._shifts = PhotoShifts(self.craterset)
        self._scans = {scan.name: scan for scan in scans_of(self.craterset)}
        file = EditableFile(path)
        marks = [*_craters(self.craterset, file), *_findings(self.craterset, file), *_polygons(self.craterset, file)]
        super().__init__(path, pictures, [Mark(number, *fields) for number, fields in enumerate(marks)])

    def counts(self) -> dict[str, int]:
        verdicts = Counter(mark.verdict for mark in self.by_id.values() if is_crater(mark))
        return {name: verdicts[name] for name in VERDICTS} | {"left": verdicts[None]}

    def describe(self, mark: Mark) -> dict[str, Any]:
        origin = mark.origin or Origin()
        probability = None if math.isnan(origin.probability) else origin.probability
        error_m = float(np.nan_to_num(origin.position_error_m))
        words = {"note": origin.note, "known_comment": origin.known_comment}
        return super().describe(mark) | words | {"probability": probability, "position_error_m": error_m}

    def shown_on(self, photo: str, marks: list[Mark]) -> np.ndarray:
        """A crater lies where this photo shows it, which is a little off its place in the result."""
        shapes = np.array([mark.shape for mark in marks], object)
        if is_point := [row for row, mark in enumerate(marks) if mark.is_point]:
            in_gis = self._shifts.on_photo(photo, shapes[is_point])
            shapes[is_point] = shapely.transform(in_gis, self._shifts.correction(photo, False))
        return shapes

    def from_picture(self, photo: str, shape: shapely.Geometry) -> shapely.Geometry:
        if shape.geom_type != "Point":
            return shape
        in_gis = shapely.transform(np.array([shape]), self._shifts.correction(photo, True))
        return self._shifts.in_result(photo, in_gis)[0]

    def belongs_on(self, photo: str, mark: Mark) -> bool:
        return mark.is_point or mark.photo in ("", photo)

    def _consequences(self, change: Change) -> list[Change]:
        before = change.before
        after = change.after
        origin: Origin = change.mark.origin or Origin()
        if before is not None and not is_crater(before) and before.row is None:
            raise Refusal(f"Not changed: this finding comes from {origin.source}. Change it there")
        if before is None:
            return [Change(None, replace(change.mark, verdict=CRATER if is_crater(after) else None))]
        if after is not None and is_crater(before) != is_crater(after):
            return self._with_other_kind(before, after)
        if not is_crater(before):
            return [change]
        if after is None:
            return [Change(before, self._as_found(before, "not_crater") if origin.found else None)]
        if after.verdict is None and before.verdict is not None:
            return [Change(before, self._as_found(after, None))]
        if _circle(after) != _circle(before) and after.verdict != "unsure":
            after = replace(after, verdict=CRATER)
        return [Change(before, after)]

    def _with_other_kind(self, before: Mark, after: Mark) -> list[Change]:
        """Craters and other findings are stored apart, so the one goes and the other comes."""
        new = Mark(self.new_id(), after.kind, after.shape, after.photo, after.diameter_m, comment=after.comment)
        duplicate = self._duplicate_of(new)
        arrival = (
            Change(duplicate, replace(duplicate, verdict=CRATER if is_crater(duplicate) else None))
            if duplicate
            else Change(None, new)
        )
        return [*self._consequences(Change(before, None)), *self._consequences(arrival)]

    def _as_found(self, crater: Mark, verdict: str | None) -> Mark:
        """Without the analyst's corrections."""
        if crater.origin is None or crater.origin.found is None:
            return replace(crater, verdict=verdict)
        shape, diameter_m, photo = crater.origin.found
        return replace(crater, shape=shape, diameter_m=diameter_m, photo=photo, verdict=verdict)

    def _edits(self, change: Change) -> list[Edit]:
        before = change.before
        mark = change.after
        origin: Origin = change.mark.origin or Origin()
        layer = _LAYERS.get(change.mark.kind, FINDING_LAYER)
        feature_id = before.row[1] if before is not None and before.row else None
        edits = [Edit(layer, None, older) for older in origin.older_rows]
        if mark is None or (origin.found and not (mark.verdict or mark.comment)):
            return edits if feature_id is None else [*edits, Edit(layer, None, feature_id)]
        values = self._values(before, mark, origin)
        if feature_id is not None and before is not None and _circle(mark) == _circle(before):
            return [*edits, Edit(layer, pd.DataFrame([values]), feature_id)]
        return [*edits, Edit(layer, self._with_place(values, mark), feature_id)]

    def _values(self, before: Mark | None, mark: Mark, origin: Origin) -> dict[str, Any]:
        values: dict[str, Any] = {"comment": mark.comment or None}
        if mark.kind == COVER:
            return values | {COVER: mark.cover}
        if mark.kind == SWEPT:
            return values if before else values | {"reviewed_at": now()}
        if mark.kind != CRATER:
            return values | {"kind": mark.kind, "source": ADDED, "diameter_m": mark.diameter_m}
        values |= {"verdict": mark.verdict, "diameter_m": mark.diameter_m}
        if before is None or before.verdict != mark.verdict:
            values["reviewed_at"] = now()
        if before is None or before.row is None:
            values["added"] = origin.found is None
        return values

    def _with_place(self, values: dict[str, Any], mark: Mark) -> gpd.GeoDataFrame:
        """Where a GIS draws it on its photo."""
        scan = self._scans.get(mark.photo)
        photo = scan.name if scan else ""
        values = values | {"photo": photo, "path": str(scan.path) if scan else ""}
        if is_crater(mark):
            values |= dict.fromkeys(CORRECTION, math.nan)
            if (found := mark.origin and mark.origin.found) and _circle(mark) != _circle(self._as_found(mark, None)):
                former = mark.shape.x - found[0].x, mark.shape.y - found[0].y, found[1]
                values |= dict(zip(CORRECTION, former, strict=True))
        elif mark.is_point:
            values["outline"] = None
        shapes = self._shifts.on_photo(photo, np.array([mark.shape], object))
        row = gpd.GeoDataFrame([values], geometry=shapes, crs=self.pictures.crs)
        return with_anchors(row, scan) if scan else row


def _circle(mark: Mark) -> tuple[shapely.Geometry, str]:
    return mark.shape, str(mark.diameter_m)  # as text, so that unknown sizes are equal


def _craters(craterset: CraterSet, file: EditableFile) -> Iterator[tuple]:
    """The result's craters and the analyst's, and the verdicts on what the result no longer has."""
    craters = craterset.craters.reset_index(drop=True)
    craters = craters.assign(source=sources_of(craters), verdict_id=-1)
    older: dict[int, list[int]] = {}
    if (verdicts := stored_marks(file.path)) is not None:
        craters = judged_craters(craterset, verdicts)
        others = in_result(craterset, file.read(VERDICT_LAYER))
        others = others[~others.index.isin(craters["verdict_id"])]
        rows = judged_rows(craters, others.assign(photo=others.index.astype(str)))
        older = {row: own.tolist() for row, own in pd.Series(others.index).groupby(rows)}
        earlier = others[(rows < 0) & others.index.isin(verdicts.index)]
        earlier = earlier.assign(verdict_id=earlier.index, source=ADDED)
        craters = pd.concat([craters, earlier.drop(columns=CORRECTION, errors="ignore")], ignore_index=True)
        is_unlisted = craters.index >= len(craterset.craters)
        craters.loc[is_unlisted & craters["verdict_id"].isin(verdicts.index[~verdicts["added"]]), "finding"] = "earlier"
    found = uncorrected(craters)
    first_photos = craterset.craters.reindex(columns=["photo"])["photo"]
    names = ["photo", "diameter_m", "verdict", "comment", "source", "finding", "crater_id", "probability", "hardness"]
    table = craters.reindex(columns=[*names, "position_error_m", "verdict_id", "known_comment"]).astype(
        {"probability": float, "diameter_m": float}
    )
    columns = zip(table.itertuples(), craters.geometry, found.geometry, found["diameter_m"], strict=True)
    for row, shape, found_at, found_m in columns:
        is_listed = row.Index < len(first_photos)
        photo = text_of(row.photo)
        origin = Origin(
            row.source,
            text_of(row.finding) or {ADDED: "added", CATALOGUE: "known"}.get(row.source, ""),
            row.crater_id if is_listed else None,
            row.probability,
            row.hardness,
            row.position_error_m,
            (found_at, float(found_m), photo) if is_listed else None,
            tuple(older.get(row.Index, ())),
            text_of(row.known_comment),
        )
        stored = (VERDICT_LAYER, row.verdict_id) if row.verdict_id >= 0 else None
        verdict = text_of(row.verdict) or None
        yield CRATER, shape, photo, row.diameter_m, verdict, None, text_of(row.comment), stored, origin


def _findings(craterset: CraterSet, file: EditableFile) -> Iterator[tuple]:
    names = ["kind", "source", "photo", "diameter_m", "position_error_m", "comment", "geometry"]
    for findings, is_drawn in ((craterset.findings, False), (drawn_findings_in(craterset, file), True)):
        for row in () if findings is None else findings.reindex(columns=names).itertuples():
            stored = (FINDING_LAYER, row.Index) if is_drawn else None
            note = "added" if is_drawn else "known"
            origin = Origin(text_of(row.source), note, position_error_m=row.position_error_m or math.nan)
            kind = row.kind if row.kind in KINDS else "other"
            yield (
                kind,
                row.geometry,
                text_of(row.photo),
                row.diameter_m,
                None,
                None,
                text_of(row.comment),
                stored,
                origin,
            )


def _polygons(craterset: CraterSet, file: EditableFile) -> Iterator[tuple]:
    for kind in (SWEPT, COVER):
        polygons = drawn_polygons_in(craterset, file, _LAYERS[kind])
        for row in () if polygons is None else polygons.itertuples():
            cover = getattr(row, COVER, None)
            yield kind, row.geometry, row.photo, math.nan, None, cover, text_of(row.comment), (_LAYERS[kind], row.Index)
