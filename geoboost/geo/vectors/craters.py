"""Craters together with the ground that was searched for them."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from geoboost.errors import InputError
from geoboost.geo.cover_classes import Cover, Covered
from geoboost.geo.crs import result_crs
from geoboost.geo.gdal import RESULT_TAG
from geoboost.geo.vectors.areas import read_polygons, repaired
from geoboost.geo.vectors.datasets import file_metadata
from geoboost.geo.vectors.findings import split_findings
from geoboost.geo.vectors.labels import CRATER_LAYERS, as_craters
from geoboost.geo.vectors.reading import (
    Source,
    companion_of,
    file_of,
    has_shape,
    layer_names,
    name_of,
    read_vector,
)
from geoboost.geo.vectors.tables import find_column, numbers, place_of

POSITION_ERROR = "position_error_m"
LARGEST_POSITION_ERROR_M = 1000.0
DETECTED, CATALOGUE, BOTH, ADDED = SOURCES = ("geoboost", "catalogue", "both", "analyst")
"""Who has a crater: its `source`."""
MISSED = "missed_at_first"
"""The column that marks detections which the analyst had added before any model found them."""
NEAR_RESULT_M = 5000.0
"""What lies further from a result's ground changes nothing on its map."""
_OWN_LAYERS = ("sightings", "overlap", "corrections", "cover", "findings", "swept", "drawn_cover")
_COVERAGE_DEFAULTS = {"photo": "", "path": "", "smallest_m": np.nan, "date": None, "status": "searched"}


@dataclass(frozen=True, eq=False)
class CraterSet:
    """All frames share one CRS in true metres."""

    craters: gpd.GeoDataFrame
    """Points with `diameter_m`. Detections also have `probability`, `photo` and `seen_in`."""
    coverage: gpd.GeoDataFrame | None = None
    """One row a photo: `photo`, `path`, `smallest_m`, `date`, `status`. None if unknown."""
    sightings: gpd.GeoDataFrame | None = None
    """Where each photo shows each crater: `crater_id`, `photo`, `diameter_m`, `probability`."""
    metadata: dict[str, Any] = field(default_factory=dict)
    overlap: gpd.GeoDataFrame | None = None
    """Polygons with `photos`, the number of photos that saw the place."""
    corrections: gpd.GeoDataFrame | None = None
    """Lines from where a GIS draws points of a `photo` to where the result has them."""
    cover: gpd.GeoDataFrame | None = None
    """Where a `photo` has another `cover` than open ground. None if that is unknown."""
    findings: gpd.GeoDataFrame | None = None
    """Points that are no craters: `kind`, `source`, `date`, `comment`, `position_error_m`, `outline`."""
    swept: gpd.GeoDataFrame | None = None
    """Where the analyst has looked for every crater on a `photo`."""
    drawn_cover: gpd.GeoDataFrame | None = None
    """The `cover` that the analyst drew, on one `photo` or on all. It overrides the layer `cover`."""

    @property
    def is_survey(self) -> bool:
        """Whether it is a whole result of `detect` or `run`."""
        return "survey" in self.metadata and self.sightings is not None and "crater_id" in self.craters

    @property
    def crs(self) -> Any:
        return self.craters.crs

    @property
    def layers(self) -> dict[str, gpd.GeoDataFrame]:
        frames = {name: getattr(self, name) for name in ("craters", "coverage", *_OWN_LAYERS)}
        return {name: frame for name, frame in frames.items() if frame is not None}

    @property
    def searched(self) -> shapely.Geometry | None:
        """All ground that was observed; None if that is unknown."""
        return None if self.coverage is None else self.coverage[self.coverage["status"] == "searched"].union_all()

    def photos_at(self, points: np.ndarray) -> np.ndarray:
        """The name of the latest photo that shows each point, or None."""
        names = np.full(len(points), None)
        if self.coverage is not None:
            photos = self.coverage[self.coverage["status"] != "broken"]
            photos = photos.sort_values("date", na_position="first", kind="stable") if "date" in photos else photos
            photo, point = shapely.STRtree(points).query(photos.geometry.to_numpy(), "intersects")
            names[point] = photos["photo"].to_numpy(object)[photo]
        return names

    def corrections_of(self, photo: str) -> np.ndarray | None:
        """(2, points, 2): where a GIS draws some points of this photo, and where the result has them."""
        if self.corrections is None or (lines := self.corrections[self.corrections["photo"] == photo]).empty:
            return None
        return shapely.get_coordinates(lines.geometry).reshape(-1, 2, 2).transpose(1, 0, 2)

    @property
    def negatives(self) -> list[str]:
        """The photos whose tones were turned back."""
        return (self.metadata.get("survey") or {}).get("negatives", [])

    def cover_by_photo(self) -> dict[str, Covered]:
        by_label = {cover.label: cover for cover in Cover if cover != Cover.OPEN}
        covers: dict[str, Covered] = {}
        for (photo, label), rows in (
            [] if self.cover is None else self.cover.fillna({"photo": "", "cover": ""}).groupby(["photo", "cover"])
        ):
            if label not in by_label:
                raise InputError(f"The layer 'cover' holds {label!r}. Correct the cover with --cover instead.")
            covers.setdefault(photo, {})[by_label[label]] = shapely.union_all(repaired(rows.geometry.to_numpy()))
        return covers

    def to_crs(self, crs: Any) -> Self:
        return replace(self, **{name: frame.to_crs(crs) for name, frame in self.layers.items()})


def position_errors_m(frame: pd.DataFrame) -> np.ndarray:
    """Of craters or photos. NaN where it was not measured."""
    return frame.reindex(columns=[POSITION_ERROR])[POSITION_ERROR].to_numpy(float, na_value=np.nan)


def next_ids(craters: pd.DataFrame, count: int) -> np.ndarray:
    """For craters that are to join these."""
    return craters["crater_id"].to_numpy().max(initial=0) + 1 + np.arange(count)


def is_missed(craters: pd.DataFrame) -> pd.Series:
    return craters.reindex(columns=[MISSED])[MISSED].isin([True])


def sources_of(craters: pd.DataFrame) -> pd.Series:
    """Who has each crater. A list that does not say so in our words is detections if it has probabilities."""
    usual = np.where(craters["probability"].isna(), ADDED, DETECTED) if "probability" in craters else CATALOGUE
    stated = craters.reindex(columns=["source", "added"]).astype(object)
    return stated["source"].where(stated["source"].isin(SOURCES), usual).mask(stated["added"].isin([True]), ADDED)


def read_craters(source: Source | CraterSet, *, assumed_crs: Any = None) -> CraterSet:
    """A result of geoboost in any of its formats, or any catalogue. Its rows of other classes become `findings`."""
    if isinstance(source, CraterSet):
        return source
    name = name_of(source)
    frame = read_vector(source, CRATER_LAYERS, assumed_crs)
    package = companion_of(path) if (path := file_of(source)) else None
    others: dict[str, gpd.GeoDataFrame] = {}
    metadata = {}
    if package is not None and package.exists():
        layers = layer_names(package)
        metadata = read_metadata(package)
        others = {layer: read_vector(package, (layer,)) for layer in _OWN_LAYERS if layer in layers}
        if "survey" not in metadata:  # someone else's layer of that name
            others.pop("cover", None)
        if "coverage" in layers:
            others["coverage"] = _read_coverage(package, assumed_crs)
    crs = result_crs(others["coverage"] if "coverage" in others and has_shape(others["coverage"]).any() else frame)
    frame = _with_numbers(frame, name, is_survey="survey" in metadata)
    if "survey" not in metadata:
        frame, findings = split_findings(frame, others.pop("findings", None), crs, name)
        others |= {"findings": findings} if len(findings) else {}
    craters, _ = as_craters(frame, crs, name)
    if craters.empty and "model" in metadata and "probability" not in craters:  # GeoJSON without rows has no columns
        craters = craters.assign(probability=0.0, photo="", seen_in=0)
    return CraterSet(craters, metadata=metadata, **others).to_crs(crs)


def read_metadata(package: Path) -> dict[str, Any]:
    """What `write_layers` stored in a GeoPackage; empty for other people's files."""
    try:
        return dict(json.loads(file_metadata(package).get(RESULT_TAG, "{}")))
    except ValueError, TypeError:
        raise InputError(f"The metadata of {package} is damaged. Make the file again.") from None


def _read_coverage(package: Path, assumed_crs: Any) -> gpd.GeoDataFrame:
    coverage = read_vector(package, ("coverage",), assumed_crs)
    if "status" not in coverage:  # drawn by someone else, so not known to be sound
        coverage = read_polygons(package, ("coverage",), assumed_crs)
    return coverage.assign(**{name: value for name, value in _COVERAGE_DEFAULTS.items() if name not in coverage})


def _with_numbers(frame: gpd.GeoDataFrame, name: str, is_survey: bool) -> gpd.GeoDataFrame:
    """Undo what formats do to our columns: CSV makes them text, and a Shapefile cuts their names short."""
    for wanted in ("probability", "seen_in", "crater_id", "photo", "verdict"):
        frame = frame.rename(columns={find_column(frame, wanted): wanted})
    frame = frame.drop(columns=["x", "y"], errors="ignore")
    for column in ("seen_in", "crater_id"):
        if column in frame and frame[column].astype(str).str.isdecimal().all():
            frame[column] = frame[column].astype("int64")
    if errors := find_column(frame, POSITION_ERROR):
        frame = frame.drop(columns=errors).assign(**{POSITION_ERROR: numbers(frame, [errors], name)[:, 0]})
        if len(
            faults := np.flatnonzero((frame[POSITION_ERROR] < 0) | (frame[POSITION_ERROR] > LARGEST_POSITION_ERROR_M))
        ):
            raise InputError(
                f"{name}, {place_of(frame, faults[0])}: {errors} is {frame[POSITION_ERROR].iloc[faults[0]]:g}. "
                f"Give 0 to {LARGEST_POSITION_ERROR_M:g} metres, or leave it empty if it is unknown."
            )
    if "probability" in frame:
        frame["probability"] = probability = numbers(frame, ["probability"], name)[:, 0]
        # No model gave one to a crater from a catalogue, or to one that an analyst added.
        may_lack = is_survey | frame.reindex(columns=["source"])["source"].isin([ADDED, CATALOGUE]).to_numpy()
        is_sound = ((probability >= 0) & (probability <= 1)) | (np.isnan(probability) & may_lack)
        if len(faults := np.flatnonzero(~is_sound)):
            raise InputError(
                f"{name}, {place_of(frame, faults[0])}: the probability is {probability[faults[0]]:g}. "
                "Give each crater one from 0 to 1, or remove the column to count each as certain."
            )
    return frame
