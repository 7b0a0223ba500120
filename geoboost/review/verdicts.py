"""An analyst's verdicts on craters: stored beside a result, and applied to any later result of the same scans."""

import logging
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from geoboost.errors import GeoboostError, InputError
from geoboost.geo import CraterSet, open_photo, read_metadata
from geoboost.geo.outputs.files import CRATERS_FILE, VERDICTS_FILE
from geoboost.geo.vectors.anchors import following_their_scans, missing_anchors, on_their_scans, with_anchors
from geoboost.geo.vectors.craters import ADDED, MISSED, NEAR_RESULT_M, next_ids, sources_of
from geoboost.geo.vectors.kinds import VERDICTS
from geoboost.geo.vectors.labels import ANCHOR
from geoboost.geo.vectors.scans import KnownScan, OpenedScan, RecordedScan, scans_of
from geoboost.review.claims import claimed_rows, judged_rows
from geoboost.review.corrected import CORRECTION, with_corrections
from geoboost.review.editable import Edit, EditableFile, column_edits
from geoboost.review.shifts import PhotoShifts

VERDICT_LAYER = "verdicts"
_NEEDED = {"verdict": "string", "diameter_m": "float64", "photo": "string", "path": "string"}
_SAME_SPOT_M = 1.0  # far less than the smallest crater, so a neighbour's verdict is never replaced
_WORDS = ["verdict", "reviewed_at", "comment"]
_OPTIONAL = ["reviewed_at", "comment", *ANCHOR]


def verdict_file(source: str | Path) -> EditableFile:
    """That of a result folder, or the file itself."""
    path = Path(source)
    return EditableFile(path / VERDICTS_FILE if path.is_dir() else path)


def read_verdicts(source: str | Path) -> gpd.GeoDataFrame:
    """The verdicts of a result folder or of a file, oldest first, indexed by feature id.

    Each point lies where a GIS drew its `photo` when it was given. `diameter_m` is NaN for a crater added by a bare
    click, and `added` marks the craters that the analyst found.
    """
    if (verdicts := stored_verdicts(source)) is None:
        raise InputError(f"There are no verdicts in {source}. Give the folder in which `geoboost review` was used.")
    return verdicts


def stored_verdicts(source: str | Path) -> gpd.GeoDataFrame | None:
    """As `read_verdicts`, but None if nothing was ever reviewed there."""
    marks = stored_marks(source)
    return None if marks is None else marks.dropna(subset="verdict")


def stored_marks(source: str | Path) -> gpd.GeoDataFrame | None:
    """As `stored_verdicts`, and with the rows that only hold a comment, or an added crater that awaits its verdict."""
    file = verdict_file(source)
    if (verdicts := file.read(VERDICT_LAYER)) is None:
        return None
    verdicts = checked_verdicts(verdicts, str(file.path))
    spot = verdicts[["photo", "scan"]].fillna("").assign(place=verdicts.geometry.to_wkb())
    # What was once a crater stays on the map when it is later doubted.
    was_crater = verdicts["verdict"].isin(["crater"]).groupby([spot[column] for column in spot]).transform("any")
    is_doubted = verdicts["verdict"].isin(["unsure"]) & (was_crater | verdicts["diameter_m"].isna())
    return verdicts.assign(added=(verdicts["added"] | is_doubted).astype(bool))[~spot.duplicated(keep="last")]


def store_verdicts(folder: str | Path, verdicts: gpd.GeoDataFrame, replacing: Collection[int] = ()) -> int:
    """Add points with `verdict`, `diameter_m`, `photo` and `path` to a result's verdicts; return the last feature id.

    Each point lies where a GIS draws its photo. A verdict replaces an earlier one on the same crater, and the
    features `replacing` are removed in the same step.
    """
    rows = checked_verdicts(verdicts, "The table of verdicts").reset_index(drop=True)
    if rows.empty:
        raise InputError("The table of verdicts is empty. Give at least one row.")
    file = verdict_file(folder)
    for (photo, path), own in rows[rows["scan"].isna()].groupby(["photo", "path"]):
        if scan := _scan_judged(photo, path, file.path.with_name(CRATERS_FILE), rows.crs):
            rows.loc[own.index, ANCHOR] = with_anchors(own, scan).reindex(columns=ANCHOR)
    removals = [Edit(VERDICT_LAYER, None, feature_id) for feature_id in replacing]
    return file.apply([*removals, Edit(VERDICT_LAYER, rows.fillna({"reviewed_at": now()}))])[-1].feature_id


def now() -> str:
    """As `reviewed_at` holds it."""
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def _scan_judged(photo: str, path: str, result: Path, crs: Any) -> KnownScan | None:
    """From its file, or else from the result's record. Without both, a verdict is anchored when a result meets it."""
    with suppress(GeoboostError):
        return OpenedScan.of(open_photo(path, crs=crs), crs)
    with suppress(GeoboostError, KeyError):
        return RecordedScan(photo, Path(path), crs, None, record=read_metadata(result)["scans"][photo])
    return None


def anchor_verdicts(folder: Path, craterset: CraterSet, earlier: CraterSet | None = None) -> None:
    """Give verdicts that lack an anchor, such as those of release 0.1.0, that of this result's photos.

    `earlier` is the result that they were given on, if this one replaces it.
    """
    if (verdicts := stored_marks(folder)) is not None and verdicts["scan"].isna().any():
        scans = scans_of(craterset)
        verdicts = verdicts.to_crs(craterset.crs)
        placed = on_their_scans(verdicts, scans)
        if earlier is not None:
            followed = following_their_scans(verdicts.to_crs(earlier.crs), scans_of(earlier), scans)
            placed = pd.concat([placed.drop(followed.index), followed])
        with suppress(GeoboostError):  # a file that cannot be written now still applies
            verdict_file(folder).apply(column_edits(VERDICT_LAYER, missing_anchors(placed, verdicts, scans)))


def apply_verdicts[Result: CraterSet](craterset: Result, verdicts: gpd.GeoDataFrame) -> Result:
    """`craterset` with a column `verdict`, and with the analyst's craters that it lacks, which have `added` set."""
    return replace(craterset, craters=judged_craters(craterset, verdicts).drop(columns="verdict_id"))


def judged_craters(craterset: CraterSet, verdicts: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """The craters of `apply_verdicts`, with the index of each one's verdict in `verdict_id`."""
    craters = craterset.craters.reset_index(drop=True)
    placed = in_result(craterset, checked_verdicts(verdicts, "The table of verdicts"))
    if len(placed) < len(verdicts):
        others = verdicts.loc[verdicts.index.difference(placed.index), "photo"].unique()
        logging.getLogger("geoboost").warning(
            f"{len(verdicts) - len(placed):,} verdicts are not counted: they were given on photos that are not part of "
            f"this result, such as {others[0] or 'none'}. They stay in their file."
        )
    placed = placed[~_judged_again(placed)]
    rows = judged_rows(craters, placed)
    source = sources_of(craters)
    earlier = craters.reindex(columns=_WORDS).astype(object)
    judged = craters.assign(**earlier, verdict_id=-1, source=source, added=source == ADDED)
    claiming = placed.assign(row=rows)[rows >= 0]
    latest = claiming.drop_duplicates("row", keep="last")
    said = latest[["verdict", "reviewed_at"]].to_numpy(object, na_value=None)
    judged.loc[latest["row"], ["verdict", "reviewed_at"]] = said
    judged.loc[latest["row"], "verdict_id"] = latest.index.to_numpy()
    commented = claiming.dropna(subset="comment").drop_duplicates("row", keep="last")
    judged.loc[commented["row"], "comment"] = commented["comment"].to_numpy(object)
    judged = with_corrections(judged, latest)
    if latest["added"].any():  # a model that learnt from these verdicts finds such craters, and earns no recall by it
        judged[MISSED] = judged.index.isin(latest["row"][latest["added"]])
    missed = _each_once(placed[rows < 0])
    return pd.concat([judged, _as_craters(missed, craterset)], ignore_index=True) if len(missed) else judged


def in_result(craterset: CraterSet, marks: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """The marks that belong to this result, where it has them. One that names no photo is a place on the ground."""
    placed = on_their_scans(marks.to_crs(craterset.crs), scans_of(craterset))
    on_ground = (placed["photo"] == "") & (placed["path"] == "")
    if craterset.coverage is not None:
        on_ground &= placed.dwithin(shapely.box(*craterset.coverage.total_bounds), NEAR_RESULT_M)
    placed = placed[(placed["on_scan"] >= 0) | on_ground].drop(columns="on_scan")
    return PhotoShifts(craterset).marks_in_result(placed)


def check_verdicts(verdicts: pd.Series, origin: str) -> None:
    if unknown := set(verdicts) - set(VERDICTS):
        raise InputError(f"{origin} holds the verdict {unknown.pop()!r}. Change it to one of {', '.join(VERDICTS)}.")


def checked_verdicts(verdicts: gpd.GeoDataFrame, origin: str) -> gpd.GeoDataFrame:
    if missing := [name for name in _NEEDED if name not in verdicts]:
        raise InputError(f"{origin} has no column {missing[0]!r}. Verdicts need {', '.join(_NEEDED)}.")
    check_verdicts(verdicts["verdict"].dropna(), origin)
    rows = verdicts.reindex(columns=[*_NEEDED, "added", *_OPTIONAL, *CORRECTION, verdicts.geometry.name])
    types = _NEEDED | dict.fromkeys(_OPTIONAL, "string") | dict.fromkeys(CORRECTION, "float64")
    rows = rows.astype(types).fillna({"photo": "", "path": ""})
    return rows.assign(added=rows["added"].eq(True).fillna(False).astype(bool))


def _judged_again(placed: gpd.GeoDataFrame) -> np.ndarray:
    """Verdicts that a later one on the same spot of the same photo replaces. Its name may have changed."""
    points = placed.geometry.to_numpy()
    photos = placed["photo"].to_numpy()
    earlier, later = shapely.STRtree(points).query(points, "dwithin", _SAME_SPOT_M)
    return np.isin(np.arange(len(placed)), earlier[(earlier < later) & (photos[earlier] == photos[later])])


def _each_once(unclaimed: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """The analyst's craters among verdicts that found none. Of those on one crater, the latest holds."""
    kept = unclaimed.iloc[:0]
    for _, own in unclaimed.groupby("photo", sort=False):
        rows = claimed_rows(kept, own)
        is_later = (rows < 0) | (own.index > np.append(kept.index, -1)[rows])
        kept = pd.concat([kept.drop(kept.index[rows[is_later & (rows >= 0)]]), own[is_later]])
    return kept[kept["verdict"].isin(["crater"]) | kept["added"]].sort_index()


def _as_craters(missed: gpd.GeoDataFrame, craterset: CraterSet) -> gpd.GeoDataFrame:
    """They have no probability, since no model gave them one."""
    craters = craterset.craters
    defaults = {"seen_in": 1, "photos": missed["photo"]}
    if "crater_id" in craters:
        defaults["crater_id"] = next_ids(craters, len(missed))
    if craterset.coverage is not None and "position_error_m" in craterset.coverage:
        errors_m = craterset.coverage.set_index("photo")["position_error_m"]
        defaults["position_error_m"] = missed["photo"].map(errors_m).astype(float)
    present = {name: value for name, value in defaults.items() if name in craters}
    rows = missed.drop(columns=[*ANCHOR, *CORRECTION, *([] if "path" in craters else ["path"])])
    rows[_WORDS] = rows[_WORDS].to_numpy(object, na_value=None)
    return rows.assign(verdict_id=missed.index, source=ADDED, added=True, **present)
