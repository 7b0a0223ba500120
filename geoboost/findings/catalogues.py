"""Catalogues from elsewhere, matched with a result so that each crater counts once."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from geoboost.errors import InputError
from geoboost.geo import CraterSet, Source, read_craters
from geoboost.geo.shifts import common_shift
from geoboost.geo.vectors.craters import (
    BOTH,
    CATALOGUE,
    DETECTED,
    NEAR_RESULT_M,
    next_ids,
    position_errors_m,
    sources_of,
)
from geoboost.geo.vectors.findings import notes_of
from geoboost.geo.vectors.reading import as_sources, name_of
from geoboost.review.claims import claimed_rows

type Known = Source | Sequence[Source] | None
"""Any number of catalogues."""

_LARGEST_SHIFT_M = 120.0  # a catalogue was drawn on other photos, or on the same ones placed differently
KNOWN_COLUMNS = {"source": "known_from", "date": "known_date", "comment": "known_comment"}
_TOLERANCE_M = 5.0  # between two drawings of one crater; wider would match its neighbours too
_SHEET_M = 1000.0  # each part of a catalogue may have a shift of its own
_LEAST_MATCHES_A_SHEET = 6  # a few craters match some others by chance, so a part must bear its own shift out well
_SAME_FINDING_M = 3.0  # small, since to count one suspected dud twice is safer than to merge two
_log = logging.getLogger("geoboost")


@dataclass(frozen=True)
class Catalogue:
    name: str
    content: CraterSet


def read_catalogues(sources: Known, ground: shapely.Geometry | None, crs: Any, assumed_crs: Any) -> list[Catalogue]:
    """Each in `crs`, and cut to what lies near `ground`."""
    catalogues = []
    for source in as_sources(sources):
        name = name_of(source)
        content = read_craters(source, assumed_crs=assumed_crs).to_crs(crs)
        parts = {layer: frame for layer, frame in content.layers.items() if layer in ("craters", "findings")}
        if ground is not None:
            near = {layer: frame[frame.dwithin(ground, NEAR_RESULT_M)] for layer, frame in parts.items()}
            if sum(map(len, parts.values())) and not sum(map(len, near.values())):
                raise InputError(
                    f"Nothing in {name} lies within {NEAR_RESULT_M / 1000:g} km of the photos or craters. "
                    "Check its CRS and the order of its axes, or leave it out."
                )
            parts = near
        catalogues.append(Catalogue(PurePath(name).name, replace(content, **parts)))
    return catalogues


def with_catalogue[Result: CraterSet](result: Result, catalogue: Catalogue) -> Result:
    """The result's `source` then says whether only it, only the catalogue or both have a crater."""
    ours = result.craters.reset_index(drop=True)
    theirs = catalogue.content.craters
    theirs = theirs[theirs.reindex(columns=["verdict"])["verdict"].astype(object) != "not_crater"].reset_index(
        drop=True
    )
    notes = notes_of(theirs, catalogue.name).rename(columns=KNOWN_COLUMNS)
    shifts_m, usual_m = _shifts(theirs.get_coordinates().to_numpy(), ours.get_coordinates().to_numpy())
    errors_m = np.fmax(
        position_errors_m(theirs), np.where(shifts_m.any(axis=1), np.hypot(*shifts_m.T).round(1), np.nan)
    )
    points = shapely.points(theirs.get_coordinates().to_numpy() + shifts_m)
    theirs = gpd.GeoDataFrame(notes.assign(diameter_m=theirs["diameter_m"]), geometry=points, crs=ours.crs)
    rows = claimed_rows(ours, theirs, _TOLERANCE_M)
    shared = rows >= 0
    ours = ours.assign(**ours.reindex(columns=notes.columns).astype(object), source=sources_of(ours))
    is_detected = ours["source"].to_numpy()[rows[shared]] == DETECTED
    ours.loc[rows[shared][is_detected], "source"] = BOTH
    ours.loc[rows[shared][is_detected], notes.columns] = notes[shared][is_detected].to_numpy()
    new = theirs.assign(source=CATALOGUE, position_error_m=errors_m)[~shared]
    craters = pd.concat([ours, _as_rows_of(result, new)], ignore_index=True) if len(new) else ours
    _log.info(f"{catalogue.name}: {shared.sum():,} of {len(rows):,} craters matched, at a shift of {usual_m:.0f} m.")
    findings = catalogue.content.findings
    if findings is not None and usual_m:
        # They are not moved, since the catalogue may be right and the photos wrong.
        findings = findings.assign(position_error_m=np.fmax(position_errors_m(findings), round(usual_m, 1)))
    return with_findings(replace(result, craters=craters), findings)


def with_findings[Result: CraterSet](result: Result, findings: gpd.GeoDataFrame | None) -> Result:
    """One that the result already has, of that kind and at that place, is not added again."""
    if findings is None or findings.empty:
        return result
    if result.findings is not None:
        new, old = result.findings.sindex.query(findings.geometry, "dwithin", distance=_SAME_FINDING_M)
        is_repeat = findings["kind"].to_numpy()[new] == result.findings["kind"].to_numpy()[old]
        findings = pd.concat([result.findings, findings[~np.isin(np.arange(len(findings)), new[is_repeat])]])
    return replace(result, findings=findings.reset_index(drop=True))


def _shifts(theirs: np.ndarray, ours: np.ndarray) -> tuple[np.ndarray, float]:
    """For each of their craters the shift onto ours, and the typical length of these."""
    whole = common_shift(theirs, ours, _LARGEST_SHIFT_M, _TOLERANCE_M)
    shifts_m = np.tile(whole[0] if whole else np.zeros(2), (len(theirs), 1))
    index = shapely.STRtree(shapely.points(ours))
    for rows in pd.DataFrame(theirs // _SHEET_M).groupby([0, 1]).indices.values():
        near = index.query(shapely.multipoints(theirs[rows]).envelope.buffer(_LARGEST_SHIFT_M))
        own = common_shift(theirs[rows], ours[near], _LARGEST_SHIFT_M, _TOLERANCE_M)
        if own and own[1] * len(rows) >= _LEAST_MATCHES_A_SHEET:
            shifts_m[rows] = own[0]
    shifts_m[np.hypot(*shifts_m.T) < _TOLERANCE_M / 2] = 0
    return shifts_m, float(np.median(np.hypot(*shifts_m.T))) if len(theirs) else 0.0


def _as_rows_of(result: CraterSet, new: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """With an id, and with a photo on which to review each."""
    craters = result.craters
    if "crater_id" in craters:
        new = new.assign(crater_id=next_ids(craters, len(new)))
    return new.assign(seen_in=0, photo=result.photos_at(new.geometry.to_numpy())) if "seen_in" in craters else new
