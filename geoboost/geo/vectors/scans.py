"""The scans that marks can belong to: opened photos, or those that a result has on record."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from geoboost.errors import PhotoError
from geoboost.geo.crs import WGS84, reproject
from geoboost.geo.photos.content import scan_id, size_part
from geoboost.geo.photos.control_points import interpolating
from geoboost.geo.photos.georeferencing import Placement, lattice
from geoboost.geo.photos.photo import Photo
from geoboost.geo.vectors.craters import CraterSet


@dataclass(frozen=True, eq=False)
class KnownScan:
    """A photo of which only the name and the ground are known, as in a result of release 0.1.0."""

    name: str
    path: Path
    crs: Any
    outline: shapely.Geometry | None
    sightings: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))
    """Where a GIS draws the craters that were found on it."""

    def id_if_sized(self, size: str) -> str | None:
        """The id of its content if that may begin like this, and else nothing. None if it is unknown."""
        return None

    @property
    def placement(self) -> Placement | None:
        """Where a GIS draws it."""
        return None


@dataclass(frozen=True, eq=False, kw_only=True)
class OpenedScan(KnownScan):
    photo: Photo

    @classmethod
    def of(cls, photo: Photo, crs: Any) -> OpenedScan:
        return cls(photo.name, photo.path, crs, photo.as_in_gis().footprint(crs), photo=photo)

    def id_if_sized(self, size: str) -> str | None:
        return self._id if size_part(self.photo.shape).startswith(size) else ""

    @property
    def placement(self) -> Placement:
        return self.photo.in_gis

    @cached_property
    def _id(self) -> str | None:
        with suppress(PhotoError):
            return scan_id(self.path)
        return None


@dataclass(frozen=True, eq=False, kw_only=True)
class RecordedScan(KnownScan):
    record: dict[str, Any]

    def id_if_sized(self, size: str) -> str:
        return self.record["id"] if self.record["id"].startswith(size) else ""

    @cached_property
    def placement(self) -> Placement | None:
        height, width = self.record["shape"]
        lon, lat = np.transpose(self.record["lattice"])
        pixels = lattice((0, 0, width, height), round(len(lon) ** 0.5))
        to_ground = interpolating(pixels, np.column_stack(reproject(lon, lat, WGS84, self.crs)))
        return Placement.following(to_ground, self.crs, (height, width)) if to_ground else None


def scan_record(photo: Photo, content_id: str) -> dict[str, Any]:
    """What a result keeps of a photo, so that marks find their place on it without its file."""
    pixels = lattice((0, 0, *photo.shape[::-1]), 3 if photo.in_gis.bend is None else 11)
    return {
        "id": content_id,
        "shape": list(photo.shape),
        "lattice": photo.in_gis.points_on_ground(pixels, WGS84).round(8).tolist(),
    }


def scans_of(result: CraterSet) -> list[KnownScan]:
    """The photos of a result or of a label audit. A catalogue has none."""
    rows = result.craters.assign(geometry=None) if result.coverage is None else result.coverage
    if "photo" not in rows:
        return []
    rows = rows[rows["photo"].fillna("") != ""].drop_duplicates("photo")
    sightings = result.sightings
    seen = (
        {}
        if sightings is None
        else {name: own.get_coordinates().to_numpy() for name, own in sightings.groupby("photo")}
    )
    records = result.metadata.get("scans", {})
    paths = rows.reindex(columns=["path"])["path"].astype(object).fillna(rows["photo"])
    scans: list[KnownScan] = []
    for name, path, outline in zip(rows["photo"], paths, rows["geometry"], strict=True):
        known = name, Path(path or name), result.crs, outline, seen.get(name, np.empty((0, 2)))
        scans.append(RecordedScan(*known, record=records[name]) if name in records else KnownScan(*known))
    return scans
