"""The layer of craters in a file of labels. A catalogue keeps its own columns, units, shapes and CRS."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import geopandas as gpd
import pandas as pd
import pyogrio
import shapely
from shapely.affinity import scale, translate

from geoboost.errors import InputError
from geoboost.geo import find_column, layer_names, read_metadata
from geoboost.geo.circles import BARE_POINT_M
from geoboost.geo.crs import stated_or_assumed
from geoboost.geo.vectors.kinds import CRATER, class_column, named_kinds
from geoboost.geo.vectors.labels import ANCHOR, CRATER_LAYERS, as_craters, size_columns, yes_or_no
from geoboost.review.editable import EditableFile
from geoboost.workbench.marks import AREA, COVER, Mark

_OTHER_LAYERS = (AREA, COVER, "skip")
_NEW_MARK = Mark(0, CRATER, shapely.Point())


@dataclass(frozen=True, eq=False)
class LabelLayer:
    name: str
    rows: gpd.GeoDataFrame
    """As they were when the file was opened."""
    table: gpd.GeoDataFrame
    """A point for each part of each row, by its feature id, with `kind`, `diameter_m`, `verdict` and `comment`."""
    geometry_type: str

    @classmethod
    def of(cls, file: EditableFile, crs: Any, assumed_crs: Any) -> LabelLayer:
        name = _layer_of_craters(file)
        rows = file.read(name)
        if rows is None:
            empty = gpd.GeoDataFrame({"photo": [], "diameter_m": []}, geometry=[], crs=crs)
            return cls(name, empty, empty, "Point")
        rows = with_crs(rows, file.path, assumed_crs)
        known = pd.DataFrame({"kind": named_kinds(rows).fillna("other"), "verdict": None, "feature_id": rows.index})
        if sure := find_column(rows, "sure"):
            known["verdict"] = known["verdict"].where(yes_or_no(rows, sure, str(file.path)), "unsure")
        known["comment"] = rows.get(find_column(rows, "comment"))
        table = as_craters(rows.assign(**known), crs, str(file.path))[0].set_index("feature_id")
        stated_type = pyogrio.read_info(file.path, layer=name)["geometry_type"].split()[0]
        return cls(name, rows, table, stated_type)

    @property
    def is_ours(self) -> bool:
        """Whether it has just the form in which `geoboost label` writes a new file."""
        return set(self.rows) - set(ANCHOR) == {"photo", "diameter_m", "geometry"} and self.geometry_type == "Point"

    def values(self, before: Mark | None, mark: Mark) -> dict[str, Any]:
        """Only the columns that change."""
        earlier = before or _NEW_MARK
        values: dict[str, Any] = {}
        sizes = size_columns(self.rows) or ({} if self._holds_outlines else {"diameter_m": 1})
        if before is None or str(mark.diameter_m) != str(before.diameter_m):
            values |= {column: mark.diameter_m / factor for column, factor in sizes.items()}
        if mark.kind != earlier.kind or (before is None and class_column(self.rows)):
            values[self._column_for_words(class_column(self.rows), "kind")] = mark.kind
        if mark.verdict != earlier.verdict:
            values[find_column(self.rows, "sure") or "sure"] = mark.verdict != "unsure"
        if mark.comment != earlier.comment:
            values[find_column(self.rows, "comment") or "comment"] = mark.comment
        return values

    def in_its_form(self, point: gpd.GeoDataFrame, before: Mark | None, mark: Mark) -> gpd.GeoDataFrame:
        """The one row with the kind of shape that the layer holds. An outline keeps its form."""
        centre = shape = point.geometry.iloc[0]
        stored = self.rows.geometry.get(before.row[1]) if before is not None and before.row else None
        diameter_m = BARE_POINT_M if math.isnan(mark.diameter_m) else mark.diameter_m
        if stored is not None and shapely.get_dimensions(stored) > 0 and before is not None and before.row:
            first = self.table.loc[before.row[1]]
            shape = gpd.GeoSeries([stored], crs=self.rows.crs).to_crs(point.crs).iloc[0]
            factor = diameter_m / first["diameter_m"]
            shape = scale(shape, factor, factor, origin=first.geometry)
            shape = translate(shape, centre.x - first.geometry.x, centre.y - first.geometry.y)
        elif self._holds_outlines:
            shape = centre.buffer(diameter_m / 2)
            shape = shape.exterior if self.geometry_type.endswith("LineString") else shape
            shape = shapely.LineString(shape) if shape.geom_type == "LinearRing" else shape
        if self.geometry_type.startswith("Multi") and not shape.geom_type.startswith("Multi"):
            shape = getattr(shapely, self.geometry_type)([shape])
        return point.set_geometry([shape], crs=point.crs).to_crs(self.rows.crs)

    @property
    def _holds_outlines(self) -> bool:
        return self.geometry_type.endswith(("Polygon", "LineString"))

    def _column_for_words(self, column: str | None, otherwise: str) -> str:
        return otherwise if column is None or pd.api.types.is_numeric_dtype(self.rows[column]) else column


def with_crs(rows: gpd.GeoDataFrame, path: Path, assumed_crs: Any) -> gpd.GeoDataFrame:
    return rows.set_crs(stated_or_assumed(rows.crs, assumed_crs, path), allow_override=True)


def _layer_of_craters(file: EditableFile) -> str:
    """The one that `train --labels` would read."""
    file.read(CRATER_LAYERS[0])  # undoes a change that was cut short
    if not file.path.exists() or not file.path.stat().st_size:
        return CRATER_LAYERS[0]
    layers = [layer for layer in layer_names(file.path) if layer not in _OTHER_LAYERS]
    named = [layer for wanted in CRATER_LAYERS for layer in layers if layer.casefold() == wanted]
    is_result = {"version", "model", "survey"} & set(read_metadata(file.path)) or {"audit", "verdicts"} & set(layers)
    if is_result or (len(layers) > 1 and not named):
        what = "is a result of geoboost" if is_result else "has several layers, and none is called 'craters'"
        raise InputError(f"{file.path} {what}, so it stays as it is. Choose another -o.")
    return next(iter(named + layers), CRATER_LAYERS[0])
