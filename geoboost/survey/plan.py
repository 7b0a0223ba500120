"""A survey's photos, opened and dated: everything that can be checked before the long work starts."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
from pyproj import CRS

from geoboost.cover.drawn import check_cover
from geoboost.cover.guide import CoverGuide
from geoboost.errors import InputError, PhotoError, UnplacedError
from geoboost.geo import (
    Photo,
    Source,
    as_crs,
    check_mask,
    find_photos,
    open_photo,
    open_photos,
    photo_names,
    read_mask,
    result_crs,
)
from geoboost.geo.crs import WGS84, check_datum, reproject
from geoboost.geo.photos.stated_place import has_only_qgis_points
from geoboost.progress import Progress
from geoboost.survey.dates import Dates, read_dates
from geoboost.survey.days import as_date
from geoboost.wording import some

log = logging.getLogger("geoboost")


@dataclass(frozen=True)
class Entry:
    """One file of a survey. `photo` is the error that it gave if not even its header can be used."""

    name: str
    path: Path
    photo: Photo | PhotoError
    day: date | None
    too_early: bool


@dataclass(frozen=True)
class Plan:
    entries: list[Entry]
    crs: CRS
    after: date | None
    assumed_crs: CRS | None = None
    """Of the files that state none."""
    file_crs: CRS | None = None
    """Of the file of craters, if the one asked for is not in true metres as `crs` is."""
    references: Sequence[Photo] = ()
    mask: gpd.GeoDataFrame | None = None
    guide: CoverGuide = field(default_factory=CoverGuide)

    @property
    def photos(self) -> list[Photo]:
        """Those that could be opened."""
        return [entry.photo for entry in self.entries if isinstance(entry.photo, Photo)]

    @property
    def files(self) -> list[Path]:
        """Every file that is read for the photos."""
        own = [file for entry in self.entries for file in getattr(entry.photo, "files", [entry.path])]
        return own + [file for photo in self.references for file in photo.files]


def plan_survey(
    photos: Any,
    *,
    reference: Any,
    crs: Any,
    mask: Source | None,
    output_crs: Any,
    dates: Dates | None,
    after: str | date | None,
    progress: Progress,
) -> Plan:
    paths = [path.absolute() for path in find_photos(photos)]
    last_raid = None if after is None else as_date(after, "--after")
    days = _days(paths, dates, last_raid)
    mask = None if mask is None else read_mask(mask, assumed_crs=crs)
    references = open_photos(reference, crs=crs) if reference else []
    entries = []
    for path, name, day in zip(paths, photo_names(paths), days, strict=True):
        photo: Photo | PhotoError
        try:
            if references and has_only_qgis_points(path):
                raise UnplacedError(f"{path} waits to be placed from its control points.")
            photo = open_photo(path, crs=crs, mask=mask, name=name)
        except PhotoError as error:
            photo = error
        # A photo of the raid's own day may have been taken before it.
        entries.append(Entry(name, path, photo, day, bool(day and last_raid and day <= last_raid)))
        if len(paths) > 100:
            progress("Opening photos", len(entries), len(paths))
    opened = [entry.photo for entry in entries if isinstance(entry.photo, Photo)]
    if not (references and any(isinstance(entry.photo, UnplacedError) for entry in entries)):  # else after placing
        require_one([entry.photo for entry in entries])
        if mask is not None:
            check_mask(mask, paths, opened)
    metric, file_crs = _systems(opened + references, None if output_crs is None else as_crs(output_crs))
    for photo in {photo.placement.crs.srs: photo for photo in opened + references}.values():
        check_datum(photo.placement.crs, file_crs or metric, photo.name)
    return Plan(entries, metric, last_raid, None if crs is None else as_crs(crs), file_crs, references, mask)


def with_cover(plan: Plan, drawn: gpd.GeoDataFrame | None, jobs: int | None, progress: Progress) -> Plan:
    """The plan with what the user's polygons say and teach. Its scans must have been placed."""
    if drawn is None:
        return plan
    check_cover(drawn, plan.photos)
    return replace(plan, guide=CoverGuide.taught_by(drawn, plan.photos, jobs, progress))


def require_one(outcomes: Sequence[object]) -> None:
    """With every photo broken there is no result to give."""
    errors = [outcome for outcome in outcomes if isinstance(outcome, PhotoError)]
    if len(errors) < len(outcomes):
        return
    if len(errors) == 1:
        raise errors[0]
    raise PhotoError(f"None of the {len(errors)} photos can be searched. {errors[0]}")


def _systems(photos: list[Photo], wanted: CRS | None) -> tuple[CRS, CRS | None]:
    """The CRS to work in, and `wanted` if that is another."""
    if wanted is None:
        return result_crs(photos), None
    lon, lat = np.transpose([photo.lon_lat for photo in photos])
    if not (wanted.is_projected or wanted.is_geographic) or not np.isfinite(reproject(lon, lat, WGS84, wanted)).all():
        raise InputError(f"{wanted.name} cannot hold the ground of these photos. Choose another --output-crs.")
    try:
        return result_crs(photos, wanted), None
    except InputError:
        metric = result_crs(photos)
    log.warning(f"{wanted.name} does not measure true metres here. It is used for the craters; maps use {metric.name}.")
    return metric, wanted


def _days(paths: list[Path], dates: Dates | None, last_raid: date | None) -> Sequence[date | None]:
    if dates is None:
        if last_raid:
            raise InputError("--after needs the date of each photo. Give them with --dates TABLE.")
        return [None] * len(paths)
    days = read_dates(dates, paths)
    if undated := [path.name for path, day in zip(paths, days, strict=True) if day is None]:
        if last_raid:
            raise InputError(f"--after needs the date of each photo. Add {some(undated)} to the table of dates.")
        log.warning(f"The table of dates lacks {some(undated)}.")
    if last_raid and max(filter(None, days)) <= last_raid:
        log.warning(f"No photo was taken after {last_raid}, so no ground counts as observed.")
    return days
