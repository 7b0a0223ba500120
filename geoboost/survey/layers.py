"""From each photo's outcome to the survey's layers and metadata."""

import logging
from collections.abc import Sequence
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from geoboost import __version__
from geoboost.detection.searched import DIAMETER, PROBABILITY, Searched, X, Y
from geoboost.errors import PhotoError
from geoboost.geo import Photo
from geoboost.progress import Progress
from geoboost.survey.detections import Detections
from geoboost.survey.merge import Merged, merge
from geoboost.survey.overlap import overlap
from geoboost.survey.plan import Entry, Plan, some
from geoboost.survey.result import Survey

log = logging.getLogger("geoboost")


def assemble(
    plan: Plan,
    outcomes: Sequence[Searched | PhotoError],
    model: dict[str, Any],
    min_probability: float,
    jobs: int | None,
    progress: Progress,
) -> Survey:
    """Merge the outcomes, one for each entry of the plan. `model` is the model's description."""
    pairs = list(zip(plan.entries, outcomes, strict=True))
    searched = [entry for entry, outcome in pairs if isinstance(outcome, Searched)]
    detections = Detections.gather([outcome for outcome in outcomes if isinstance(outcome, Searched)], plan.crs)
    too_early = np.array([entry.too_early for entry in searched])
    merged = merge(detections, too_early, (min_probability, model["cut"]), jobs, progress)

    names = np.array([entry.name for entry in searched], object)
    craters, sightings = _craters(merged.at_least(min_probability), detections, searched, model["cut"])
    coverage = _coverage(plan, searched, merged.coverages, detections.smallest_m)
    account = {
        "photos": len(pairs),
        "crs": (plan.file_crs or plan.crs).to_string(),
        "broken": [{"photo": entry.name, "reason": str(why)} for entry, why in pairs if isinstance(why, PhotoError)],
        "shifts": _shifts(merged, detections, names),
        "unaligned": _unaligned(merged, detections, names, model["cut"]),
        "after": plan.after and plan.after.isoformat(),
        "too_early": names[too_early].tolist(),
        "dates_known": all(entry.day for entry in searched),
    }
    _warn(account)
    return Survey(
        craters=craters.set_crs(plan.crs),
        coverage=coverage,
        sightings=sightings.set_crs(plan.crs),
        overlap=overlap(coverage.geometry[coverage["status"] == "searched"]),
        metadata={
            "version": __version__,
            "min_probability": min_probability,
            "model": model,
            "assumed_crs": plan.assumed_crs and plan.assumed_crs.to_string(),
            "survey": account,
        },
    )


def _craters(
    merged: Merged, detections: Detections, entries: list[Entry], cut: float
) -> tuple[gpd.GeoDataFrame, gpd.GeoDataFrame]:
    """The layers `craters` and `sightings`."""
    rows, photo = detections.rows[merged.sightings], detections.photo[merged.sightings]
    names = np.array([entry.name for entry in entries], object)[photo]
    best = np.flatnonzero(np.diff(merged.crater, prepend=-1))
    # A faint detection on an early photo is not enough to say that the crater was there by then.
    clear = rows[:, PROBABILITY] >= np.minimum(cut, rows[best, PROBABILITY])[merged.crater]
    days = np.array([entry.day for entry in entries], "datetime64[D]")[photo]
    first_seen = np.fmin.reduceat(np.where(clear, days, np.datetime64("NaT")), best)
    craters = _points(
        merged.craters,
        crater_id=np.arange(len(best)) + 1,
        photo=pd.array(names[best], "str"),
        seen_in=np.diff(best, append=len(rows)),
        photos=pd.Series(np.add.reduceat(names + "; ", best), dtype="str").str[:-2],
        first_seen=pd.Series(first_seen.astype(str), dtype=object).mask(np.isnat(first_seen), None),
    )
    return craters, _points(rows, crater_id=merged.crater + 1, photo=pd.array(names, "str"))


def _points(rows: np.ndarray, crater_id: np.ndarray, **columns: Any) -> gpd.GeoDataFrame:
    table = {"crater_id": crater_id, "diameter_m": rows[:, DIAMETER], "probability": rows[:, PROBABILITY], **columns}
    return gpd.GeoDataFrame(table, geometry=gpd.points_from_xy(rows[:, X], rows[:, Y]))


def _coverage(plan: Plan, searched: list[Entry], coverages: np.ndarray, smallest_m: np.ndarray) -> gpd.GeoDataFrame:
    position = {entry.name: index for index, entry in enumerate(searched)}
    rows = []
    for entry in plan.entries:
        if (index := position.get(entry.name)) is not None:
            found = smallest_m[index], "too_early" if entry.too_early else "searched", coverages[index]
        else:
            outline = entry.photo.footprint(plan.crs) if isinstance(entry.photo, Photo) else shapely.Polygon()
            found = np.nan, "broken", outline
        rows.append((entry.name, str(entry.path), entry.day and entry.day.isoformat(), *found))
    return gpd.GeoDataFrame(rows, columns=["photo", "path", "date", "smallest_m", "status", "geometry"], crs=plan.crs)


def _shifts(merged: Merged, detections: Detections, names: np.ndarray) -> list[dict[str, Any]]:
    """How far each photo's craters were moved, in the median over those that it shares."""
    aligned = [photo for link in merged.links if link.aligned for photo in (link.first, link.second)]
    shared = (np.bincount(merged.crater)[merged.crater] > 1) & np.isin(detections.photo[merged.sightings], aligned)
    sightings = merged.sightings[shared]
    moves = pd.DataFrame(merged.craters[merged.crater[shared], :DIAMETER] - detections.rows[sightings, :DIAMETER])
    by_photo = moves.groupby(detections.photo[sightings])
    return [
        {
            "photo": names[photo],
            "east_m": round(east_m, 1),
            "north_m": round(north_m, 1),
            "shift_m": round(float(np.hypot(east_m, north_m)), 1),
            "shared_craters": count,
        }
        for (photo, east_m, north_m), count in zip(by_photo.median().itertuples(), by_photo.size(), strict=True)
    ]


def _unaligned(merged: Merged, detections: Detections, names: np.ndarray, cut: float) -> list[dict[str, Any]]:
    """The overlapping pairs that nothing joins, with the craters that each shows on the other's ground."""

    def craters_on(photo: int, ground: shapely.Geometry) -> int:
        rows = detections.rows[detections.within(photo, shapely.bounds(ground))]
        return int((shapely.contains_xy(ground, rows[:, X], rows[:, Y]) & (rows[:, PROBABILITY] >= cut)).sum())

    coverages = detections.coverages
    return [
        {"photos": [names[a], names[b]], "craters": [craters_on(a, coverages[b]), craters_on(b, coverages[a])]}
        for a, b in ((link.first, link.second) for link in merged.links if not link.aligned)
        if coverages[a].relate_pattern(coverages[b], "2********")
    ]


def _warn(account: dict[str, Any]) -> None:
    for fault in account["broken"]:
        log.warning(f"Not searched: {fault['reason']}")
    if doubtful := [pair for pair in account["unaligned"] if all(pair["craters"])]:
        log.warning(
            f"Could not align {some([' with '.join(pair['photos']) for pair in doubtful])}, so up to "
            f"{sum(min(pair['craters']) for pair in doubtful)} of the craters may be counted twice. "
            "Unless the photos show different raids, check their georeferencing."
        )
