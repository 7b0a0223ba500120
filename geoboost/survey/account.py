"""What a survey did with each photo, and what it could not do, as plain JSON values."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely

from geoboost.detection.searched import DIAMETER, Searched
from geoboost.errors import PhotoError
from geoboost.geo import Photo
from geoboost.geo.photos.georeferencing import lattice
from geoboost.registration.alignment import Aligned
from geoboost.survey.detections import Detections
from geoboost.survey.merge import Merged
from geoboost.survey.plan import Entry, Plan
from geoboost.wording import some

log = logging.getLogger("geoboost")


def account_of(
    plan: Plan,
    outcomes: Sequence[Searched | PhotoError],
    aligned: Sequence[Aligned],
    detections: Detections,
    merged: Merged,
) -> dict[str, Any]:
    pairs = list(zip(plan.entries, outcomes, strict=True))
    searched = [entry for entry, outcome in pairs if isinstance(outcome, Searched)]
    return {
        "photos": len(pairs),
        "crs": (plan.file_crs or plan.crs).to_string(),
        "references": [photo.name for photo in plan.references],
        "broken": [{"photo": entry.name, "reason": str(why)} for entry, why in pairs if isinstance(why, PhotoError)],
        "misplaced": [_misplaced(item) for item in aligned if item.contradicted_by],
        "shifts": _shifts(searched, aligned, detections, merged, plan.crs),
        "unaligned": _unaligned(aligned, detections, merged),
        "after": plan.after and plan.after.isoformat(),
        "too_early": [entry.name for entry in searched if entry.too_early],
        "negatives": [entry.name for entry, found in pairs if isinstance(found, Searched) and found.negative],
        "dates_known": all(entry.day for entry in searched),
    }


def warn_of(account: dict[str, Any]) -> None:
    for fault in account["broken"]:
        log.warning(f"Not searched: {fault['reason']}")
    for fault in account["misplaced"]:
        log.warning(f"Not counted as observed: {fault['reason']}")
    if doubtful := [pair for pair in account["unaligned"] if all(pair["craters"])]:
        log.warning(
            f"Could not align {some([' with '.join(pair['photos']) for pair in doubtful])}, so up to "
            f"{sum(min(pair['craters']) for pair in doubtful)} of the craters may be counted twice. "
            "Check their georeferencing."
        )


def _misplaced(item: Aligned) -> dict[str, str]:
    reason = (
        f"{item.photo.name} and {item.contradicted_by} do not show the same thing where they overlap, so one of them "
        "lies in the wrong place. Check both in a GIS, and name the one that is right with --reference."
    )
    return {"photo": item.photo.name, "reason": reason}


def _shifts(
    entries: list[Entry], aligned: Sequence[Aligned], detections: Detections, merged: Merged, crs: Any
) -> list[dict[str, Any]]:
    """How far each linked photo was moved: its middle east and north, and its ground in the median."""
    is_shared = np.bincount(merged.crater)[merged.crater] > 1
    shared = np.bincount(detections.photo[merged.sightings[is_shared]], minlength=len(aligned))
    rows = []
    for entry, item, count in zip(entries, aligned, shared.tolist(), strict=True):
        if isinstance(entry.photo, Photo) and not np.isnan(item.position.scatter_m):
            pixels = lattice((0.2, 0.2, 0.8, 0.8), 3) * item.photo.shape[::-1]
            stated, own = (photo.placement.points_on_ground(pixels, crs) for photo in (entry.photo, item.photo))
            moves = item.position.corrected(own) - stated
            east_m, north_m = moves.mean(axis=0).round(1).tolist()
            shift_m = round(float(np.median(np.hypot(*moves.T))), 1)
            rows.append(
                {"photo": entry.name, "east_m": east_m, "north_m": north_m, "shift_m": shift_m, "shared_craters": count}
            )
    return rows


def _unaligned(aligned: Sequence[Aligned], detections: Detections, merged: Merged) -> list[dict[str, Any]]:
    """Overlapping photos that nothing joins, with the craters that each shows by itself on the other's ground."""
    alone = np.zeros(len(detections.rows), bool)
    alone[merged.sightings[np.bincount(merged.crater)[merged.crater] == 1]] = True

    def craters_on(photo: int, ground: shapely.Geometry) -> int:
        own = detections.of_photo(photo)
        return int(shapely.contains_xy(ground, *detections.rows[own][alone[own], :DIAMETER].T).sum())

    coverages = detections.coverages
    return [
        {
            "photos": [aligned[a].photo.name, aligned[b].photo.name],
            "craters": [craters_on(a, coverages[b]), craters_on(b, coverages[a])],
        }
        for a, b in sorted(shapely.STRtree(coverages).query(coverages).T.tolist())
        if a < b and aligned[a].block != aligned[b].block and coverages[a].relate_pattern(coverages[b], "2********")
    ]
