"""From each photo's outcome to the survey's layers and metadata."""

from collections.abc import Sequence
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from geoboost.cover.drawn import cover_layer
from geoboost.detection.searched import DIAMETER, PROBABILITY, Searched, X, Y
from geoboost.errors import PhotoError
from geoboost.geo import Photo
from geoboost.geo.photos.georeferencing import lattice
from geoboost.geo.vectors.scans import scan_record
from geoboost.registration.alignment import Aligned
from geoboost.survey.account import account_of, warn_of
from geoboost.survey.detections import Detections
from geoboost.survey.merge import ERROR, Merged, merge
from geoboost.survey.overlap import overlap
from geoboost.survey.plan import Entry, Plan
from geoboost.survey.result import Survey
from geoboost.version import __version__

_CORRECTIONS_A_SIDE = 7  # a correction is smooth, so few points give it back


def assemble(
    plan: Plan,
    outcomes: Sequence[Searched | PhotoError],
    aligned: Sequence[Aligned],
    model: dict[str, Any],
    min_probability: float,
    jobs: int | None,
) -> Survey:
    """Merge the outcomes, one for each entry of the plan.

    `aligned` has one item for each that was searched, and `model` is the model's description.
    """
    searched = [entry for entry, outcome in zip(plan.entries, outcomes, strict=True) if isinstance(outcome, Searched)]
    found = [outcome for outcome in outcomes if isinstance(outcome, Searched)]
    detections = Detections.gather(found, [photo.position for photo in aligned], plan.crs)
    merged = merge(detections, _sorties(searched, aligned), jobs).at_least(min_probability)
    craters = _craters(merged, detections, searched, model["cut"]).set_crs(plan.crs)
    coverage = _coverage(plan, searched, aligned, detections)
    account = account_of(plan, outcomes, aligned, detections, merged)
    warn_of(account)
    return Survey(
        craters=craters,
        coverage=coverage,
        sightings=_sightings(merged, detections, aligned, plan.crs),
        overlap=overlap(coverage.geometry[coverage["status"] == "searched"]),
        corrections=_corrections(aligned, plan.crs),
        cover=cover_layer([entry.name for entry in searched], detections.covers, plan.crs),
        metadata={
            "version": __version__,
            "min_probability": min_probability,
            "model": model,
            "assumed_crs": plan.assumed_crs and plan.assumed_crs.to_string(),
            "survey": account,
            "scans": {
                item.photo.name: scan_record(item.photo, own.scan_id)
                for item, own in zip(aligned, found, strict=True)
                if own.scan_id
            },
        },
    )


def _sorties(entries: list[Entry], aligned: Sequence[Aligned]) -> np.ndarray:
    """A photo of unknown date, or from before the last raid ended, is a sortie of its own.

    So are photos that no link joins: there, a crater may seem to be missing only because it lies elsewhere.
    """
    keys = [
        f"{entry.day} {photo.block}" if entry.day and not entry.too_early else str(index)
        for index, (entry, photo) in enumerate(zip(entries, aligned, strict=True))
    ]
    return np.unique(keys, return_inverse=True)[1]


def _craters(merged: Merged, detections: Detections, entries: list[Entry], cut: float) -> gpd.GeoDataFrame:
    probability, photo = detections.rows[merged.sightings, PROBABILITY], detections.photo[merged.sightings]
    names = np.array([entry.name for entry in entries], object)[photo]
    best = np.flatnonzero(np.diff(merged.crater, prepend=-1))
    # A faint detection on an early photo is not enough to say that the crater was there by then.
    clear = probability >= np.minimum(cut, probability[best])[merged.crater]
    days = np.array([entry.day for entry in entries], "datetime64[D]")[photo]
    first_seen = np.fmin.reduceat(np.where(clear, days, np.datetime64("NaT", "D")), best)
    return _points(
        merged.craters,
        crater_id=np.arange(len(best)) + 1,
        photo=pd.array(names[best], "str"),
        seen_in=np.diff(best, append=len(names)),
        photos=pd.Series(np.add.reduceat(names + "; ", best), dtype="str").str[:-2],
        first_seen=pd.Series(first_seen.astype(str), dtype=object).mask(np.isnat(first_seen), None),
        position_error_m=merged.craters[:, ERROR].round(1),
    )


def _sightings(merged: Merged, detections: Detections, aligned: Sequence[Aligned], crs: Any) -> gpd.GeoDataFrame:
    """They lie where a GIS draws their photo."""
    photo = detections.photo[merged.sightings]
    rows = detections.rows[merged.sightings]
    for index, own in pd.Series(photo).groupby(photo).indices.items():
        rows[own, :DIAMETER] = aligned[index].photo.to_gis(detections.uncorrected[merged.sightings[own]], crs)
    names = np.array([item.photo.name for item in aligned], object)[photo]
    return _points(rows, crater_id=merged.crater + 1, photo=pd.array(names, "str")).set_crs(crs)


def _points(rows: np.ndarray, crater_id: np.ndarray, **columns: Any) -> gpd.GeoDataFrame:
    table = {"crater_id": crater_id, "diameter_m": rows[:, DIAMETER], "probability": rows[:, PROBABILITY], **columns}
    return gpd.GeoDataFrame(table, geometry=gpd.points_from_xy(rows[:, X], rows[:, Y]))


def _coverage(
    plan: Plan, searched: list[Entry], aligned: Sequence[Aligned], detections: Detections
) -> gpd.GeoDataFrame:
    number = {entry.name: index for index, entry in enumerate(searched)}
    rows = []
    for entry in plan.entries:
        if (index := number.get(entry.name)) is not None:
            status = "misplaced" if aligned[index].contradicted_by else "too_early" if entry.too_early else "searched"
            error_m = round(aligned[index].position.error_m, 1)
            found = detections.smallest_m[index], status, error_m, detections.coverages[index]
        else:
            outline = entry.photo.footprint(plan.crs) if isinstance(entry.photo, Photo) else shapely.Polygon()
            found = np.nan, "broken", np.nan, outline
        path = entry.photo.path if isinstance(entry.photo, Photo) else entry.path
        rows.append((entry.name, str(path), entry.day and entry.day.isoformat(), *found))
    columns = ["photo", "path", "date", "smallest_m", "status", "position_error_m", "geometry"]
    return gpd.GeoDataFrame(rows, columns=columns, crs=plan.crs)


def _corrections(aligned: Sequence[Aligned], crs: Any) -> gpd.GeoDataFrame | None:
    """For each photo that the result has elsewhere than a GIS draws it, a lattice of lines from there to here."""
    names = []
    lines = []
    for item in aligned:
        photo = item.photo
        if item.position.correct or photo.in_gis is not photo.placement:
            pixels = lattice((0, 0, *photo.shape[::-1]), _CORRECTIONS_A_SIDE)
            drawn, own = (placement.points_on_ground(pixels, crs) for placement in (photo.in_gis, photo.placement))
            lines += list(shapely.linestrings(np.stack([drawn, item.position.corrected(own)], axis=1)))
            names += [photo.name] * len(pixels)
    return gpd.GeoDataFrame({"photo": names}, geometry=lines, crs=crs) if lines else None
