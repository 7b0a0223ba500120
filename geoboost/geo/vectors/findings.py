"""Findings that are no craters: duds, damaged buildings, military positions."""

from pathlib import PurePath
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from geoboost.errors import InputError
from geoboost.geo.vectors.kinds import CRATER, KINDS, class_column, read_kinds
from geoboost.geo.vectors.reading import has_shape, in_crs
from geoboost.geo.vectors.tables import columns_named, place_of

_NOTES = {
    "source": ("source", "quelle", "herkunft"),
    "date": ("date", "datum", "funddatum"),
    "comment": ("comment", "comments", "note", "remark", "remarks", "kommentar", "bemerkung", "bemerkungen"),
}


def notes_of(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    """Each row's `source`, `date` and `comment` as text, or None. The source is by default the file's name."""
    notes = pd.DataFrame(None, frame.index, list(_NOTES), object)
    for ours, theirs in _NOTES.items():
        for column in frame.columns.intersection(columns_named(frame, *theirs), sort=False):
            text = frame[column].astype("string").str.strip().str.removesuffix(" 00:00:00")
            text = text.mask(text == "").astype(object)
            notes[ours] = (
                (notes[ours].dropna() + "; " + text.dropna()).reindex(frame.index).fillna(notes[ours]).fillna(text)
            )
    notes = notes.astype(object).where(notes.notna(), None)
    return notes.assign(source=notes["source"].where(notes["source"].notna(), PurePath(name).name))


def split_findings(
    catalogue: gpd.GeoDataFrame, layer: gpd.GeoDataFrame | None, crs: Any, name: str
) -> tuple[gpd.GeoDataFrame, gpd.GeoDataFrame]:
    """A catalogue's craters, and its findings: the rows of other classes, and those of its `layer` of findings."""
    kinds = read_kinds(catalogue, name)
    is_crater = kinds == CRATER
    findings = [as_findings(catalogue[~is_crater], kinds[~is_crater], crs, name)]
    if layer is not None and class_column(layer):
        findings.append(as_findings(layer, read_kinds(layer, name), crs, name))
    return catalogue[is_crater], pd.concat(findings, ignore_index=True)


def as_findings(frame: gpd.GeoDataFrame, kinds: pd.Series, crs: Any, name: str) -> gpd.GeoDataFrame:
    """One point for each row. A line or a polygon is kept in `outline`, as WKT in degrees."""
    if len(lost := np.flatnonzero(~has_shape(frame) & (kinds != "other"))):
        raise InputError(
            f"{name}, {place_of(frame, lost[0])}: this {KINDS[kinds.iloc[lost[0]]].title.lower()} has no place. "
            "Give its coordinates, or remove the row."
        )
    notes = notes_of(frame, name)
    if column := class_column(frame):  # "other" alone would lose what the thing is
        notes["comment"] = notes["comment"].mask(
            notes["comment"].isna() & (kinds == "other") & (frame[column] != "other"), frame[column]
        )
    frame = in_crs(frame, crs, name)
    is_point = (frame.geom_type == "Point").to_numpy()
    outline = np.where(is_point, None, frame.geometry.to_crs(4326).to_wkt(rounding_precision=8))
    errors_m = frame.reindex(columns=["position_error_m"])["position_error_m"].astype(float)
    table = pd.DataFrame({"kind": kinds, **notes, "position_error_m": errors_m, "outline": outline})
    return gpd.GeoDataFrame(table, geometry=frame.representative_point())[has_shape(frame)].reset_index(drop=True)


def shapes_of(findings: gpd.GeoDataFrame) -> np.ndarray:
    """The whole extent of each finding."""
    outlines = gpd.GeoSeries.from_wkt(
        findings["outline"].astype(object).where(findings["outline"].notna(), None), crs=4326, on_invalid="ignore"
    )
    shapes = outlines.to_crs(findings.crs).to_numpy()
    return np.where(shapely.is_missing(shapes), findings.geometry.to_numpy(), shapes)
