"""The marks of `geoboost label`: craters, fully labelled squares and cover, in a new file or in a catalogue."""

import math
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from geoboost.cover.drawn import cover_named
from geoboost.geo import find_column
from geoboost.geo.vectors.anchors import missing_anchors, on_their_scans, with_anchors
from geoboost.geo.vectors.kinds import KINDS
from geoboost.geo.vectors.reading import in_crs
from geoboost.geo.vectors.scans import OpenedScan
from geoboost.review.editable import Edit, EditableFile, column_edits
from geoboost.workbench.label_layer import LabelLayer, with_crs
from geoboost.workbench.marks import AREA, COVER, Change, Mark, Marks, Refusal, text_of
from geoboost.workbench.pictures import Pictures


class Labelling(Marks):
    """A mark lies on the photo that it names, or on every photo if it names none. Opening changes nothing."""

    kinds = (*KINDS, AREA, COVER)
    verdicts = ("unsure",)

    def __init__(self, path: Path, pictures: Pictures, assumed_crs: Any = None) -> None:
        self.pictures = pictures
        self._scans = {name: OpenedScan.of(listed.photo, pictures.crs) for name, listed in pictures.photos.items()}
        self._lacking_anchors: list[Edit] = []
        self._photo_columns: dict[str, str] = {}
        self._layer_crs: dict[str, Any] = {}
        file = EditableFile(path)
        self._labels = LabelLayer.of(file, pictures.crs, assumed_crs)
        tables = {self._labels.name: self._labels.table}
        for layer in (AREA, COVER):
            if (rows := file.read(layer)) is not None:
                rows = with_crs(rows, path, assumed_crs)
                self._layer_crs[layer] = rows.crs
                tables[layer] = in_crs(rows, pictures.crs, str(path)).assign(kind=layer)
        marks = [mark for layer, table in tables.items() for mark in self._marks_of(layer, table)]
        super().__init__(path, pictures, [replace(mark, id=number) for number, mark in enumerate(marks)])

    def counts(self) -> dict[str, int]:
        kinds = Counter(mark.kind for mark in self.by_id.values())
        return {"craters": kinds["crater"], "squares": kinds[AREA]}

    def status(self, photo: str) -> dict[str, int]:
        """The same for one photo, and how many of its craters lie in no square."""
        outline = self.pictures[photo].outline
        marks = self.near(outline, photo)
        craters, squares = ([mark.shape for mark in marks if mark.kind == kind] for kind in ("crater", AREA))
        shown, inside = (shapely.intersects(craters, ground) for ground in (outline, shapely.union_all(squares)))
        return {"craters": int(shown.sum()), "squares": len(squares), "stray": int((shown & ~inside).sum())}

    def shown_on(self, photo: str, marks: list[Mark]) -> np.ndarray:
        return np.array([mark.shape for mark in marks], object)

    def from_picture(self, photo: str, shape: shapely.Geometry) -> shapely.Geometry:
        return shape

    def belongs_on(self, photo: str, mark: Mark) -> bool:
        return mark.photo in ("", photo)

    def _consequences(self, change: Change) -> list[Change]:
        if change.before is not None and change.before.row is None:
            raise Refusal("Not changed: this mark shares its row with others. Change it in a GIS")
        return [change]

    def _edits(self, change: Change) -> list[Edit]:
        before = change.before
        mark = change.after
        layer = self._labels.name if change.mark.is_point else change.mark.kind
        feature_id = before.row[1] if before is not None and before.row else None
        if mark is None:
            return [Edit(layer, None, feature_id)]
        if mark.is_point:
            values = self._labels.values(before, mark)
        else:
            values = {COVER: mark.cover} if mark.cover != (before and before.cover) else {}
            values |= {"comment": mark.comment} if mark.comment != (before.comment if before else "") else {}
        if before is None:
            values[self._photo_columns.get(layer, "photo")] = mark.photo or None
        row = pd.DataFrame([values])
        if before is None or (mark.shape, str(mark.diameter_m)) != (before.shape, str(before.diameter_m)):
            row = self._with_place(row, layer, before, mark)
        edits = [Edit(layer, row, feature_id)] if len(row.columns) else []
        # Labels of release 0.1.0 get their anchors with the first change.
        return [*self._lacking_anchors, *edits] if edits and not self.history["can_undo"] else edits

    def _with_place(self, row: pd.DataFrame, layer: str, before: Mark | None, mark: Mark) -> gpd.GeoDataFrame:
        """A mark on a photo is stored where a GIS draws that photo."""
        crs = self.pictures.crs
        shape = mark.shape
        if mark.photo:
            shape = shapely.transform(shape, partial(self._scans[mark.photo].photo.to_gis, crs=crs))
        placed = gpd.GeoDataFrame(row, geometry=[shape], crs=crs)
        if mark.photo:
            placed = with_anchors(placed, self._scans[mark.photo])
        if mark.is_point:
            return self._labels.in_its_form(placed, before, mark)
        return placed.to_crs(self._layer_crs.get(layer, crs))

    def _marks_of(self, layer: str, table: gpd.GeoDataFrame) -> list[Mark]:
        """Those on the photos at hand, under the names and at the places that these have now."""
        self._photo_columns[layer] = find_column(table, "photo") or "photo"
        table = table.rename(columns={self._photo_columns[layer]: "photo"})
        table = table.assign(photo=table.reindex(columns=["photo"])["photo"].astype("string").fillna("").str.strip())
        scans = list(self._scans.values())
        placed = on_their_scans(table, scans)
        if table.index.is_unique and self._labels.is_ours:
            exact = placed[table["photo"].isin(list(self._scans))]
            self._lacking_anchors += column_edits(layer, missing_anchors(exact, table, scans))
        shapes = placed.geometry.to_numpy().copy()
        for photo, rows in placed[["photo"]].mask(placed["on_scan"] < 0).groupby("photo").indices.items():
            shapes[rows] = shapely.transform(shapes[rows], partial(self._scans[photo].photo.from_gis, crs=table.crs))
        columns = placed.reindex(columns=["kind", "photo", "on_scan", "diameter_m", "verdict", COVER, "comment"])
        return [
            Mark(
                0,
                row.kind,
                shape,
                row.photo,
                float(row.diameter_m) if row.kind in KINDS else math.nan,
                text_of(row.verdict) or None if row.kind in KINDS else None,
                cover.label if row.kind == COVER and (cover := cover_named(row.cover)) else None,
                text_of(row.comment),
                None if is_shared else (layer, int(row.Index)),
            )
            for row, shape, is_shared in zip(columns.itertuples(), shapes, table.index.duplicated(False), strict=True)
            if row.on_scan >= 0 or not row.photo
        ]
