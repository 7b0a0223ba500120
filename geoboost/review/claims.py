"""Which crater of a result each mark is about."""

import geopandas as gpd
import numpy as np
import shapely

from geoboost.geo.circles import BARE_POINT_M, same_crater
from geoboost.review.corrected import is_corrected, uncorrected


def judged_rows(craters: gpd.GeoDataFrame, verdicts: gpd.GeoDataFrame) -> np.ndarray:
    """As `claimed_rows`. A verdict that corrects a crater may find it at its former place, or at the new one."""
    corrected = np.flatnonzero(is_corrected(verdicts))
    rows = claimed_rows(craters, uncorrected(verdicts))
    if len(corrected) and len(craters):
        own = verdicts.iloc[corrected]
        choices = np.array([rows[corrected], claimed_rows(craters, own)])
        places = np.array([uncorrected(own).geometry.to_numpy(), own.geometry.to_numpy()])
        distances_m = np.where(choices >= 0, shapely.distance(places, craters.geometry.to_numpy()[choices]), np.inf)
        rows[corrected] = np.choose(distances_m.argmin(axis=0), choices)
    return rows


def claimed_rows(craters: gpd.GeoDataFrame, marks: gpd.GeoDataFrame, slack_m: float = 0.0) -> np.ndarray:
    """For each mark, the row of the crater that it is about, or -1. It may lie `slack_m` outside the rim.

    The larger is the reference. Nearest pairs go first, and two marks on one `photo` are about two craters.
    """
    crater_m, mark_m = (
        frame.reindex(columns=["diameter_m"])["diameter_m"].to_numpy(float) for frame in (craters, marks)
    )
    reach_m = np.fmax(mark_m, np.nanmax(crater_m, initial=BARE_POINT_M)) / 2 + slack_m
    points = marks.geometry.to_numpy()
    centres = craters.geometry.to_numpy()
    mark, crater = shapely.STRtree(centres).query(points, "dwithin", reach_m)
    distance_m = shapely.distance(points[mark], centres[crater])
    sizes_m = mark_m[mark], crater_m[crater]
    fits = same_crater(np.maximum(distance_m - slack_m, 0), np.fmin(*sizes_m), np.fmax(*sizes_m))
    photos = marks.reindex(columns=["photo"])["photo"].astype(object).fillna("").to_numpy()
    rows = np.full(len(marks), -1)
    taken = set()
    for pair in np.flatnonzero(fits)[np.argsort(distance_m[fits].round(1), kind="stable")]:
        claim = (photos[mark[pair]], crater[pair])
        if rows[mark[pair]] < 0 and claim not in taken:
            rows[mark[pair]] = crater[pair]
            taken.add(claim)
    return rows
