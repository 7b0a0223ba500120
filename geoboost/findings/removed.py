"""Craters that were deleted from a result whose coverage was kept. Their sightings still say where they lay.

Scattered ones are taken for false alarms. Where a part was cut out, its ground must not pass for searched and empty.
"""

import logging
from dataclasses import replace

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from scipy.spatial import KDTree

from geoboost.geo import CraterSet
from geoboost.geo.vectors.areas import repaired
from geoboost.geo.vectors.reading import has_shape
from geoboost.review.claims import claimed_rows
from geoboost.review.shifts import PhotoShifts
from geoboost.review.unreviewed import AS_WRITTEN
from geoboost.review.verdicts import in_result
from geoboost.wording import counted

_MOST_FALSE = 1 / 3  # of sure detections; on strange film a model is too sure, but to delete more is to cut
_BY_CHANCE = 0.05  # how often deletions that are truly scattered may pass for a cut
_NEIGHBOURS = 32  # even at a chance of 1 in 2, so many deletions in a row are beyond luck in a million craters
_REACH_M = 1000.0  # further away, a crater adds next to nothing to the density
_SLACK_M = 5.0  # between a crater and its sighting
_MOST_UNPLACED = 0.2  # of the summed probabilities; a judgement of how much may go as false alarms
_MARGIN_M = 10.0  # about a crater's width, so that the outermost ones stay on observed ground
_REMEDY = "To remove a false alarm, keep its row and set its verdict to not_crater."
_log = logging.getLogger("geoboost")


def without_removed[Result: CraterSet](result: Result) -> Result:
    """Without the sightings of deleted craters, whose ids a new row may take for a moment."""
    return replace(result, sightings=_sightings(result)[~_is_orphan(result)])


def remembering_removed[Result: CraterSet](
    joined: Result, stored: CraterSet, verdicts: gpd.GeoDataFrame | None
) -> Result:
    """`joined`, with the sightings of the craters that were deleted from `stored` without having been rejected."""
    orphans = _sightings(stored)[_is_orphan(stored)]
    if orphans.empty:
        return joined
    written = stored.metadata.get(AS_WRITTEN, {}).get("verdicts", {})
    rejected = [int(number) for number, verdict in written.items() if verdict == "not_crater"]
    if verdicts is not None:
        removed = _removed_craters(stored)
        rows = claimed_rows(removed, in_result(stored, verdicts[verdicts["verdict"] == "not_crater"]), _SLACK_M)
        rejected += removed["crater_id"].iloc[rows[rows >= 0]].tolist()
    open_cases = orphans[~orphans["crater_id"].isin(rejected)]
    return replace(joined, sightings=pd.concat([joined.sightings, open_cases], ignore_index=True))


def without_cut_ground[Result: CraterSet](result: Result) -> Result:
    """The result as it is to be mapped. Its metadata then has `removed_craters`, if there are any."""
    if result.sightings is None or result.coverage is None or not _is_orphan(result).any():
        return result
    craters = result.craters
    removed = _removed_craters(result)
    # A crater may still be there without its id, or have come back with a verdict or a catalogue.
    others = craters[~_ids(result).isin(result.sightings["crater_id"])]
    removed = removed[claimed_rows(others, removed, _SLACK_M) < 0]
    kept = craters.dropna(subset="probability") if "probability" in craters else craters.assign(probability=1.0)
    unplaced = result.sightings["crater_id"][_is_orphan(result) & ~has_shape(result.sightings)].to_numpy()
    if not (count := len(removed) + len(unplaced)):
        return result
    shown = repaired(result.coverage.geometry.to_numpy())
    whole = shapely.union_all(shown)
    cut = _cut_ground(kept, removed, whole) | _unconfirmed_ground(kept, unplaced, whole)
    unobserved_ha = (cut & whole).area / 10_000
    _warn(count, unobserved_ha, len(unplaced))
    account = {"count": count, "unobserved_ha": unobserved_ha}
    coverage = result.coverage.set_geometry(shapely.difference(shown, cut), crs=result.crs)
    return replace(result, coverage=coverage, metadata=result.metadata | {"removed_craters": account})


def _sightings(result: CraterSet) -> gpd.GeoDataFrame:
    assert result.sightings is not None
    return result.sightings


def _ids(result: CraterSet) -> pd.Series:
    """NaN for a row that was drawn, and for all if the column was dropped."""
    return pd.to_numeric(result.craters.reindex(columns=["crater_id"])["crater_id"], errors="coerce")


def _is_orphan(result: CraterSet) -> np.ndarray:
    """For each sighting, whether no crater has its id."""
    return ~_sightings(result)["crater_id"].isin(_ids(result)).to_numpy()


def _removed_craters(result: CraterSet) -> gpd.GeoDataFrame:
    """The surest sighting of each, where the result had the crater."""
    sightings = _sightings(result)
    surest = sightings[_is_orphan(result) & has_shape(sightings)].sort_values("probability", kind="stable")
    surest = surest.drop_duplicates("crater_id", keep="last").reset_index(drop=True)
    ids = _ids(result)
    known = result.craters.assign(crater_id=ids)[ids.notna() & ~ids.duplicated()]
    return PhotoShifts(without_removed(replace(result, craters=known))).marks_in_result(surest)


def _cut_ground(kept: gpd.GeoDataFrame, removed: gpd.GeoDataFrame, whole: shapely.Geometry) -> shapely.Geometry:
    """The ground that is nearer to a crater that was cut out than to any other."""
    points = np.append(removed.geometry.to_numpy(), kept.geometry.to_numpy())
    is_removed = np.arange(len(points)) < len(removed)
    probability = np.append(removed["probability"], kept["probability"])
    gone = points[is_removed]
    if removed.empty or not (is_inside := _lie_inside_a_cut(points, is_removed, probability)).any():
        return shapely.Polygon()
    cells = shapely.get_parts(shapely.voronoi_polygons(shapely.multipoints(points), extend_to=whole))
    cells = cells[shapely.STRtree(cells).query_nearest(gone, all_matches=False)[1]]
    cells = shapely.intersection(cells, shapely.buffer(gone, _REACH_M))
    patches = shapely.get_parts(shapely.union_all(cells))
    # Once a list was cut, no deletion beyond the craters that are left can be taken for a false alarm.
    is_cut = is_inside | ~shapely.intersects(_outline(kept), gone)
    return shapely.union_all(patches[np.unique(shapely.STRtree(patches).query(gone[is_cut], "intersects")[1])])


def _lie_inside_a_cut(points: np.ndarray, is_removed: np.ndarray, probability: np.ndarray) -> np.ndarray:
    """For each removed crater, whether more of its nearest neighbours went with it than chance explains.

    A false alarm is deleted as often as the detections of about its probability were.
    """
    usual = pd.Series(is_removed).groupby(probability.round(1)).transform("mean").to_numpy()
    chance = np.minimum(usual, np.maximum(1 - probability, _MOST_FALSE))
    xy = shapely.get_coordinates(points)
    nearest = KDTree(xy).query(xy[is_removed], np.arange(min(_NEIGHBOURS, len(xy))) + 1)[1]
    went_together = np.logical_and.accumulate(is_removed[nearest], axis=1)
    return len(xy) * np.prod(chance[nearest], axis=1, where=went_together) < _BY_CHANCE


def _unconfirmed_ground(kept: gpd.GeoDataFrame, unplaced: np.ndarray, whole: shapely.Geometry) -> shapely.Geometry:
    """If many craters are gone and their sightings have no place, all ground but that among the other craters.

    So it is with the GRASS maps of release 0.1.0, which numbered the craters from the most probable down.
    """
    if not len(unplaced):
        return shapely.Polygon()
    ranked = kept.sort_values("crater_id")
    lost = np.interp(unplaced, [0, *ranked["crater_id"]], [1, *ranked["probability"]]).sum()
    is_cut = lost > _MOST_UNPLACED * (lost + kept["probability"].sum())
    return whole.envelope - _outline(kept).buffer(_MARGIN_M) if is_cut else shapely.Polygon()


def _outline(craters: gpd.GeoDataFrame) -> shapely.Geometry:
    return shapely.MultiPoint(shapely.get_coordinates(craters.geometry)).convex_hull


def _warn(count: int, unobserved_ha: float, unplaced: int) -> None:
    outcome = (
        f"They are not scattered like false alarms, so {unobserved_ha:,.1f} ha count as not observed."
        if unobserved_ha
        else "They are taken for false alarms, so their ground counts as searched and empty."
    )
    doubt = " Where they lay was not recorded: if a part was cut out, detect again." * bool(unplaced)
    _log.warning(f"The list lacks {counted(count, 'detected crater')}. {outcome}{doubt} {_REMEDY}")
