"""The raw scans of a survey, placed on its references before anything else is done."""

import logging
from dataclasses import replace
from pathlib import Path

import shapely

from geoboost.errors import PhotoError, UnplacedError
from geoboost.geo import Photo, check_mask, open_photo
from geoboost.geo.photos.mask import mask_on
from geoboost.progress import Progress
from geoboost.registration.links import Matcher
from geoboost.registration.placed_files import remove_placed, vrt_paths, write_placed
from geoboost.registration.placing import PlacedScan, Scan, open_as_scan, place_scans
from geoboost.survey.plan import Entry, Plan, require_one

_log = logging.getLogger("geoboost")


def placed_paths(plan: Plan, folder: Path) -> dict[str, Path]:
    """By its name, the VRT that each raw scan is to get."""
    names = [entry.name for entry in plan.entries if _is_raw(entry, plan)]
    return dict(zip(names, vrt_paths(folder.absolute(), names), strict=True))


def with_scans_placed(
    plan: Plan,
    folder: Path | None,
    site: shapely.Geometry | None,
    matcher: Matcher,
    jobs: int | None,
    progress: Progress,
) -> Plan:
    """Each raw scan becomes a VRT in `folder`; without one, it is placed only in memory."""
    raw = {
        entry.name: open_as_scan(entry.path, entry.name, plan.references[0], plan.assumed_crs)
        for entry in plan.entries
        if _is_raw(entry, plan)
    }
    if not raw:
        return plan
    fixed = {photo.path.resolve() for photo in plan.references}
    neighbours = {
        photo.name: Scan(photo, is_raw=False, is_wanted=False)
        for photo in plan.photos
        if photo.path.resolve() not in fixed
    }
    every = neighbours | raw
    scans = [scan for entry in plan.entries if isinstance(scan := every.get(entry.name), Scan)]
    found = place_scans(scans, plan.references, site, plan.crs, matcher, jobs, progress)
    outcomes = {**raw, **{scan.photo.name: outcome for scan, outcome in zip(scans, found, strict=True)}}
    vrts = {} if folder is None else placed_paths(plan, folder)

    def placed(entry: Entry) -> Photo | PhotoError:
        outcome = outcomes[entry.name]
        vrt = vrts.get(entry.name)
        if not isinstance(outcome, PlacedScan):
            assert isinstance(outcome, PhotoError)
            if vrt:
                remove_placed(vrt)
            scan = raw[entry.name]
            if isinstance(scan, Scan) and scan.is_placed_by_hand:
                _log.warning(f"{entry.name} matches no other photo, so only your control points place it.")
                return open_photo(entry.path, crs=scan.photo.placement.crs, mask=plan.mask, name=entry.name)
            return outcome
        mask = None if plan.mask is None else mask_on(plan.mask, outcome.photo)  # its rows name the scan, not the VRT
        if vrt:
            write_placed(outcome, vrt, matcher)
        return replace(open_photo(vrt, name=entry.name) if vrt else outcome.photo, mask=mask)

    plan = replace(
        plan, entries=[replace(entry, photo=placed(entry)) if entry.name in raw else entry for entry in plan.entries]
    )
    require_one([entry.photo for entry in plan.entries])
    if plan.mask is not None:
        check_mask(plan.mask, [entry.path for entry in plan.entries], plan.photos)
    return plan


def _is_raw(entry: Entry, plan: Plan) -> bool:
    return bool(plan.references) and isinstance(entry.photo, UnplacedError)
