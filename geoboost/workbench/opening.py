"""From what the user named to the photos of a job."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from geoboost.errors import GeoboostError, InputError, PhotoError, UnplacedError
from geoboost.geo import CraterSet, Photo, open_photo, photo_names, read_vector, result_crs
from geoboost.geo.outputs.files import VERDICTS_FILE
from geoboost.geo.photo_dates import day_as_text
from geoboost.geo.photos.result_photos import as_in_result
from geoboost.geo.photos.stated_place import has_only_qgis_points
from geoboost.geo.vectors.areas import repaired
from geoboost.review.claims import claimed_rows
from geoboost.review.verdicts import stored_marks
from geoboost.workbench.pictures import ListedPhoto, Pictures
from geoboost.workbench.placing import UnplacedScan

_NOTES = {"too_early": "before the last raid", "misplaced": "perhaps in the wrong place"}
_log = logging.getLogger("geoboost")


def pictures_of_files(paths: Sequence[Path], days: Sequence[date | None], assumed_crs: Any) -> Pictures:
    """A file that cannot be used, such as an index sheet, stops no other."""
    opened: list[tuple[Photo, date | None]] = []
    faults: list[tuple[str, Path, PhotoError]] = []
    for path, name, day in zip(paths, photo_names(paths), days, strict=True):
        try:
            opened.append((open_photo(path, crs=assumed_crs, name=name), day))
        except PhotoError as error:
            faults.append((name, path, error))
    if not opened:
        raise faults[0][2]
    crs = result_crs([photo for photo, _ in opened])
    listed = [
        ListedPhoto(own.name, own.path, crs, own.footprint(crs), partial(_itself, own), date=day_as_text(day))
        for own, day in opened
    ]
    unplaced = []
    for name, path, fault in faults:
        _log.warning(f"Left out: {fault}")
        if isinstance(fault, UnplacedError):
            unplaced.append(UnplacedScan(name, path, "It has no georeferencing.", opened[0][0]))
    return Pictures(listed, crs, unplaced)


def pictures_of_result(craterset: CraterSet, assumed_crs: Any, references: Sequence[Photo] = ()) -> Pictures:
    """The `references` can be looked at too, also if they were not searched."""
    assert craterset.coverage is not None
    crs = craterset.crs
    assumed_crs = assumed_crs or craterset.metadata.get("assumed_crs") or crs
    coverage = craterset.coverage.reindex(columns=["photo", "path", "date", "status", "geometry"])
    coverage = coverage.dropna(subset=["photo", "path"]).drop_duplicates("photo")
    listed = []
    for row in coverage[(coverage["status"] != "broken") & (coverage.area > 0)].itertuples():
        opener = partial(_as_in_result, craterset, row.photo, Path(row.path), assumed_crs)
        ground = repaired(row.geometry)
        day = day_as_text(row.date)
        listed.append(
            ListedPhoto(row.photo, Path(row.path), crs, ground, opener, ground, day, _NOTES.get(row.status, ""))
        )
    _check_files([photo.path for photo in listed])
    searched = {photo.path.resolve() for photo in listed}
    for own in (own for own in references if own.path.resolve() not in searched):
        outline = own.footprint(crs)
        name = f"{own.name} (reference)"
        listed.append(ListedPhoto(name, own.path, crs, outline, partial(_itself, own), outline, takes_marks=False))
    fixed = {own.path.resolve() for own in references}
    for photo in listed:
        photo.is_reference = photo.path.resolve() in fixed
    unplaced = []
    for row in coverage[coverage["status"].isin(["broken", "misplaced"])].itertuples():
        if _is_raw(Path(row.path), assumed_crs):
            beside = next(photo for photo in listed if photo.path.exists()).photo
            unplaced.append(UnplacedScan(row.photo, Path(row.path), _unmatched(Path(row.path)), beside))
    return Pictures(listed, crs, unplaced)


def read_audit(path: Path, assumed_crs: Any) -> CraterSet:
    """A label audit as a result: each label once, with a sighting on each photo that lists it.

    A model leaves out of its audit what has been judged, so the photos of earlier verdicts are added.
    """
    audit = read_vector(path, ("audit",), None)
    audit = audit.assign(crater_id=_same_labels(audit))
    verdicts = stored_marks(path.with_name(VERDICTS_FILE))
    photos = pd.concat([table[["photo", "path"]] for table in (audit, verdicts) if table is not None])
    photos = photos[photos["path"] != ""].astype(str).drop_duplicates("path").drop_duplicates("photo")
    outlines = []
    for name, file in photos.to_numpy():
        outline = shapely.MultiPoint(audit.geometry[audit["photo"] == name].tolist()).envelope.buffer(1)
        with suppress(GeoboostError):  # it is named when it is looked at
            outline = open_photo(file, crs=assumed_crs).as_in_gis().footprint(audit.crs)
        outlines.append(outline)
    coverage = gpd.GeoDataFrame(photos.assign(status="searched"), geometry=outlines, crs=audit.crs)
    sightings = audit[["crater_id", "photo", "diameter_m", "probability", "geometry"]]
    return CraterSet(
        audit.drop_duplicates("crater_id").reset_index(drop=True), coverage.reset_index(drop=True), sightings
    )


def _same_labels(audit: gpd.GeoDataFrame) -> np.ndarray:
    """For each row, the first row that is about the same label. Those of release 0.1.0 are known by their place."""
    first = np.arange(len(audit))
    kept = np.empty(0, int)
    for rows in audit.groupby("photo", sort=False).indices.values():
        claims = claimed_rows(audit.iloc[kept], audit.iloc[rows])
        first[rows[claims >= 0]] = kept[claims[claims >= 0]]
        kept = np.append(kept, rows[claims < 0])
    if "label" in audit:
        by_number = pd.Series(np.arange(len(audit))).groupby(audit["label"].to_numpy()).transform("first")
        first = np.where(audit["label"] >= 0, by_number, first)
    return first


def _itself(photo: Photo) -> Photo:
    return photo


def _as_in_result(craterset: CraterSet, name: str, path: Path, assumed_crs: Any) -> Photo:
    photo = as_in_result(open_photo(path, crs=assumed_crs, name=name), craterset)
    return replace(photo, negative=name in craterset.negatives)


def _is_raw(path: Path, assumed_crs: Any) -> bool:
    try:
        open_photo(path, crs=assumed_crs)
    except PhotoError as error:
        return isinstance(error, UnplacedError)
    return has_only_qgis_points(path)


def _unmatched(path: Path) -> str:
    if has_only_qgis_points(path):
        return "It has control points. If the map still lacks it after an update, set five or more, exactly."
    return "geoboost could not match it."


def _check_files(paths: list[Path]) -> None:
    if not paths:
        raise InputError("There is nothing to review: this file lists no crater and no photo.")
    missing = [path for path in paths if not path.exists()]
    if len(missing) == len(paths):
        raise InputError(
            f"The photos are no longer where they were, such as {missing[0]}. Put them back, or run geoboost on them "
            "again: verdicts are kept."
        )
    if missing:
        _log.warning("%d photos cannot be shown, such as %s.", len(missing), missing[0])
