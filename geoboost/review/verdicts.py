"""An analyst's verdicts on craters: stored beside a result, and matched to any later result by place."""

import logging
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from geoboost.errors import InputError
from geoboost.geo import CraterSet
from geoboost.geo.circles import BARE_POINT_M, same_crater
from geoboost.geo.outputs.files import VERDICTS_FILE
from geoboost.review.editable import EditableLayer
from geoboost.review.shifts import PhotoShifts

VERDICTS = ("crater", "not_crater", "unsure")
_COLUMNS = {"verdict": "string", "diameter_m": "float64", "photo": "string", "path": "string"}


def verdict_layer(source: str | Path) -> EditableLayer:
    """The verdicts' layer in a result folder, or in a file."""
    path = Path(source)
    return EditableLayer(path / VERDICTS_FILE if path.is_dir() else path, "verdicts")


def read_verdicts(source: str | Path) -> gpd.GeoDataFrame:
    """The verdicts of a result folder or of a file, oldest first, indexed by feature id.

    Each point lies where its `photo` shows it. `diameter_m` is NaN for a crater added by a bare click.
    """
    layer = verdict_layer(source)
    verdicts = layer.read()
    if verdicts is None:
        raise InputError(f"There are no verdicts in {source}. Give the folder in which `geoboost review` was used.")
    verdicts = _checked(verdicts, str(layer.path))
    return verdicts[~verdicts[["photo"]].assign(place=verdicts.geometry.to_wkb()).duplicated(keep="last")]


def store_verdicts(folder: str | Path, verdicts: gpd.GeoDataFrame) -> int:
    """Add points with `verdict`, `diameter_m`, `photo` and `path` to a result's verdicts; return the last feature id.

    A verdict replaces an earlier one on the same point of the same photo.
    """
    rows = _checked(verdicts, "The table of verdicts")
    return verdict_layer(folder).add(rows.assign(reviewed_at=datetime.now(UTC).isoformat(timespec="seconds")))


def apply_verdicts(craterset: CraterSet, verdicts: gpd.GeoDataFrame) -> CraterSet:
    """`craterset` with a column `verdict`, and with the confirmed craters that it lacks, which have `added` set."""
    return replace(craterset, craters=judged_craters(craterset, verdicts).drop(columns="verdict_id"))


def judged_craters(craterset: CraterSet, verdicts: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """The craters of `apply_verdicts`, with the index of each one's verdict in `verdict_id`."""
    craters = craterset.craters.reset_index(drop=True)
    placed = _in_result(craterset, verdicts.to_crs(craters.crs))
    rows = _claimed_rows(craters, placed)
    judged = craters.assign(verdict=craters.get("verdict"), verdict_id=-1, added=craters.get("added", False))
    judged = judged.astype({"verdict": object})
    latest = placed.assign(row=rows)[rows >= 0].drop_duplicates("row", keep="last")
    judged.loc[latest["row"], "verdict"] = latest["verdict"].to_numpy(object)
    judged.loc[latest["row"], "verdict_id"] = latest.index.to_numpy()
    missed = _on_searched_ground(placed[(rows < 0) & (placed["verdict"] == "crater").to_numpy(bool)], craterset)
    return pd.concat([judged, _as_craters(missed, craters)], ignore_index=True) if len(missed) else judged


def _checked(verdicts: gpd.GeoDataFrame, origin: str) -> gpd.GeoDataFrame:
    if missing := [name for name in _COLUMNS if name not in verdicts]:
        raise InputError(f"{origin} has no column {missing[0]!r}. Verdicts need {', '.join(_COLUMNS)}.")
    if unknown := set(verdicts["verdict"]) - set(VERDICTS):
        raise InputError(f"{origin} holds the verdict {unknown.pop()!r}. Change it to one of {', '.join(VERDICTS)}.")
    return verdicts[[*_COLUMNS, verdicts.geometry.name]].astype(_COLUMNS).fillna({"photo": "", "path": ""})


def _in_result(craterset: CraterSet, verdicts: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    shifts = PhotoShifts(craterset)
    xy = shapely.get_coordinates(verdicts.geometry)
    for photo, rows in verdicts.groupby("photo").indices.items():
        xy[rows] = shifts.in_result(photo, xy[rows])
    return verdicts.set_geometry(shapely.points(xy), crs=verdicts.crs)


def _claimed_rows(craters: gpd.GeoDataFrame, verdicts: gpd.GeoDataFrame) -> np.ndarray:
    """For each verdict, the row of the crater that it is about, or -1.

    The larger is the reference. Nearest pairs go first, and two verdicts given on one photo are about two craters.
    """
    crater_m = craters.reindex(columns=["diameter_m"])["diameter_m"].to_numpy(float)
    verdict_m = verdicts["diameter_m"].to_numpy(float)
    reach_m = np.fmax(verdict_m, np.nanmax(crater_m, initial=BARE_POINT_M)) / 2
    points = verdicts.geometry.to_numpy()
    centres = craters.geometry.to_numpy()
    verdict, crater = shapely.STRtree(centres).query(points, "dwithin", reach_m)
    distance_m = shapely.distance(points[verdict], centres[crater])
    sizes_m = verdict_m[verdict], crater_m[crater]
    fits = same_crater(distance_m, np.fmin(*sizes_m), np.fmax(*sizes_m))
    rows = np.full(len(verdicts), -1)
    photos = verdicts["photo"].to_numpy()
    taken = set()
    # A label audit lists one label once for each photo, at the very same place.
    on_other_photo = craters.reindex(columns=["photo"])["photo"].to_numpy(object)[crater] != photos[verdict]
    for pair in np.flatnonzero(fits)[np.lexsort((on_other_photo[fits], distance_m[fits]))]:
        claim = (photos[verdict[pair]], crater[pair])
        if rows[verdict[pair]] < 0 and claim not in taken:
            rows[verdict[pair]] = crater[pair]
            taken.add(claim)
    return rows


def _on_searched_ground(confirmed: gpd.GeoDataFrame, craterset: CraterSet) -> gpd.GeoDataFrame:
    """Leave out craters of other ground: the folder may hold several results, or photos may have been dropped."""
    if craterset.coverage is None or confirmed.empty:
        return confirmed
    coverage = craterset.coverage.to_crs(confirmed.crs)
    belongs = confirmed["photo"].isin(coverage["photo"]).to_numpy(bool, copy=True)
    belongs[coverage.sindex.query(confirmed.geometry, "intersects")[0]] = True
    if not belongs.all():
        logging.getLogger("geoboost").warning(
            "%d confirmed craters lie on photos that are not part of this result, and are not counted.",
            (~belongs).sum(),
        )
    return confirmed[belongs]


def _as_craters(confirmed: gpd.GeoDataFrame, craters: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    defaults = {"probability": 1.0, "seen_in": 1, "photos": confirmed["photo"]}
    if "crater_id" in craters:
        defaults["crater_id"] = craters["crater_id"].to_numpy().max(initial=0) + 1 + np.arange(len(confirmed))
    present = {name: value for name, value in defaults.items() if name in craters}
    return confirmed.drop(columns="path").assign(verdict_id=confirmed.index, added=True, **present)
