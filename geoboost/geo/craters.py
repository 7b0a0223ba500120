"""Craters together with the ground that was searched for them."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd

from geoboost.errors import InputError
from geoboost.geo.areas import read_polygons
from geoboost.geo.crs import result_crs
from geoboost.geo.finding import RESULT_TAG
from geoboost.geo.labels import CRATER_LAYERS, as_craters
from geoboost.geo.layers import write_layers
from geoboost.geo.outputs import companion_of
from geoboost.geo.tables import find_column, numbers, place_of
from geoboost.geo.vectors import Source, file_metadata, layer_names, name_of, read_vector, split_layer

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

    @property
    def crs(self) -> Any:
        return self.craters.crs

    def to_crs(self, crs: Any) -> "CraterSet":
        others = [None if frame is None else frame.to_crs(crs) for frame in (self.coverage, self.sightings)]
        return CraterSet(self.craters.to_crs(crs), others[0], others[1], self.metadata)


def write_craters(craterset: CraterSet, path: str | Path, styles: dict[str, str] | None = None) -> None:
    """Write in the format of the extension. `styles` holds QGIS styles (QML) by layer."""
    layers = {"craters": craterset.craters, "coverage": craterset.coverage, "sightings": craterset.sightings}
    write_layers(path, {name: frame for name, frame in layers.items() if frame is not None}, craterset.metadata, styles)


def read_craters(source: "Source | CraterSet", *, assumed_crs: Any = None) -> CraterSet:
    """A result of geoboost in any of its formats, or any catalogue of craters."""
    if isinstance(source, CraterSet):
        return source
    name, frame = name_of(source), read_vector(source, CRATER_LAYERS, assumed_crs)
    package = None if isinstance(source, pd.DataFrame) else companion_of(split_layer(source)[0])
    coverage, sightings, metadata = None, None, {}
    if package is not None and package.exists():
        layers, metadata = layer_names(package), read_metadata(package)
        if "coverage" in layers:
            coverage = _read_coverage(package, assumed_crs)
        if "sightings" in layers:
            sightings = read_vector(package, ("sightings",), assumed_crs)
    crs = result_crs(frame if coverage is None or coverage.empty else coverage)
    craters, _ = as_craters(_with_numbers(frame, name), crs, name)
    if craters.empty and "model" in metadata and "probability" not in craters:  # GeoJSON without rows has no columns
        craters = craters.assign(probability=0.0, photo="", seen_in=0)
    return CraterSet(craters, coverage, sightings, metadata).to_crs(crs)


def read_metadata(package: Path) -> dict[str, Any]:
    """What `write_layers` stored in a GeoPackage; empty for other people's files."""
    try:
        return dict(json.loads(file_metadata(package).get(RESULT_TAG, "{}")))
    except (ValueError, TypeError):
        raise InputError(f"The metadata of {package} is damaged. Make the file again.") from None


def _read_coverage(package: Path, assumed_crs: Any) -> gpd.GeoDataFrame:
    coverage = read_vector(package, ("coverage",), assumed_crs)
    if "status" not in coverage:  # drawn by someone else, so not known to be sound
        coverage = read_polygons(package, ("coverage",), assumed_crs)
    return coverage.assign(**{name: value for name, value in _COVERAGE_DEFAULTS.items() if name not in coverage})


def _with_numbers(frame: gpd.GeoDataFrame, name: str) -> gpd.GeoDataFrame:
    """Undo what formats do to our columns: CSV makes them text, and a Shapefile cuts their names short."""
    for wanted in ("probability", "seen_in", "crater_id", "photo", "verdict"):
        frame = frame.rename(columns={find_column(frame, wanted, wanted[:10]): wanted})
    frame = frame.drop(columns=["x", "y"], errors="ignore")
    for column in ("seen_in", "crater_id"):
        if column in frame and frame[column].astype(str).str.isdecimal().all():
            frame[column] = frame[column].astype("int64")
    if "probability" in frame:
        frame["probability"] = probability = numbers(frame, ["probability"], name)[:, 0]
        if len(faults := np.flatnonzero(~((probability >= 0) & (probability <= 1)))):
            raise InputError(
                f"{name}, {place_of(frame, faults[0])}: the probability is {probability[faults[0]]:g}. "
                "Give each crater one from 0 to 1, or remove the column to count each as certain."
            )
    return frame
