"""The ground of a survey, by how well its best photo shows it."""

from dataclasses import dataclass
from functools import reduce
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from geoboost.geo import CraterSet
from geoboost.geo.cover_classes import BEST_FIRST, OBSCURING, Cover, Covered, is_too_coarse
from geoboost.geo.photo_dates import day_as_text
from geoboost.geo.vectors.areas import repaired
from geoboost.risk.surface import SLIVER_M2, multipolygon_of, polygons_of, without

FILLED_IN_AFTER = pd.DateOffset(years=1)
"""By then, most craters in fields had been filled in."""
# The last raid is dated by so many new craters of this probability. With less, a few false detections on a late photo
# would pass for a raid. With more, a small raid would go unnoticed.
_SURE = 0.7
_CRATERS_A_RAID = 10


@dataclass(frozen=True, eq=False)
class Grounds:
    photos: gpd.GeoDataFrame
    """The rows of the coverage that were searched."""
    views: gpd.GeoDataFrame
    """What those photos show, piece by piece: `cover`, `photo` and its `date`. Pieces of several photos overlap."""
    shown: shapely.Geometry
    """All ground that is on some photo."""
    observed: shapely.Geometry
    """Where craters would show: open or churned on some photo."""
    churned: shapely.Geometry
    partly_observed: shapely.Geometry
    """The part of `observed` that only coarse or late photos show."""
    late: shapely.Geometry
    """The part of that which only late photos show."""
    obscured: shapely.Geometry
    """Shown, but not observed."""

    @classmethod
    def of(cls, craterset: CraterSet) -> Grounds | None:
        """None if the coverage is unknown. Without a layer of cover, all that a photo shows counts as open."""
        if craterset.coverage is None:
            return None
        coverage = craterset.coverage.reset_index(drop=True)
        photos = coverage[(coverage["status"] == "searched") & (coverage.area > 0)]
        photos = photos.set_geometry(repaired(photos.geometry.to_numpy()), crs=photos.crs)
        smallest_m = smallest_sought_m(craterset)
        covers = craterset.cover_by_photo()
        views = _with_churned_of(coverage.drop(photos.index), _views(photos, covers, smallest_m), covers)
        views["is_late"] = _are_late(views["date"], _last_raid(craterset))
        clear = views[views["cover"] == Cover.OPEN]
        is_full = ~clear["is_late"] & ~(clear["smallest_m"] > smallest_m)
        churned = _union(views.geometry[views["cover"] == Cover.CHURNED])
        full = _union([churned, *clear.geometry[is_full]])
        timely = _joined(full, clear.geometry[~is_full & ~clear["is_late"]])
        observed = _joined(timely, clear.geometry[clear["is_late"]])
        shown = _union(photos.geometry) if views["cover"].isin(OBSCURING).any() else observed
        grounds = shown, observed, churned, without(observed, full), without(observed, timely), without(shown, observed)
        shapely.prepare(grounds)
        return cls(photos, views, *grounds)

    def hiding(self, ground: shapely.Geometry) -> dict[Cover, float]:
        """The square metres of obscured `ground` under each cover."""
        near = self.views.iloc[self.views.sindex.query(ground, "intersects")]
        areas = {}
        for cover in filter(OBSCURING.__contains__, BEST_FIRST):
            rest = ground - _union(near.geometry[near["cover"] == cover])
            areas[cover] = ground.area - rest.area
            ground = rest
        return areas

    def latest_dates(self, ground: shapely.Geometry) -> list[str | None]:
        """For the parts of observed `ground`, the date of the latest photo that shows each; None if it is unknown."""
        near = self.views.iloc[self.views.sindex.query(ground, "intersects")]
        near = near[~near["cover"].isin(OBSCURING)].sort_values("date", ascending=False, na_position="last")
        dates = []
        for day, pieces in near.groupby("date", sort=False, dropna=False):
            rest = ground - _union(pieces.geometry)
            if ground.area - rest.area > SLIVER_M2:
                dates.append(None if pd.isna(day) else day)
            ground = rest
        return dates


def smallest_sought_m(craterset: CraterSet) -> float:
    """Infinite for a catalogue, whose photos are never too coarse."""
    return (craterset.metadata.get("model") or {}).get("diameters_m", [np.inf])[0]


def _views(photos: gpd.GeoDataFrame, covers: dict[str, Covered], sought_m: float) -> gpd.GeoDataFrame:
    rows: list[tuple[Any, ...]] = []
    for photo in photos.itertuples():
        shown = photo.geometry
        covered = covers.get(photo.photo if pd.notna(photo.photo) else "", {})
        if is_too_coarse(float(photo.smallest_m), sought_m):
            covered = {Cover.HIDDEN: shown}
        pieces = {cover: ground & shown for cover, ground in covered.items()}
        pieces[Cover.OPEN] = reduce(shapely.difference, covered.values(), shown)
        of_photo = photo.photo, day_as_text(photo.date), float(photo.smallest_m)
        rows += [(own, *of_photo, part) for own in pieces for part in polygons_of(pieces[own])]
    rows = [row for row in rows if row[-1].area > SLIVER_M2]
    return gpd.GeoDataFrame(rows, columns=["cover", "photo", "date", "smallest_m", "geometry"], crs=photos.crs)


def _with_churned_of(others: gpd.GeoDataFrame, views: gpd.GeoDataFrame, covers: dict[str, Covered]) -> gpd.GeoDataFrame:
    """Churned ground on a photo from before the last raid counts as its craters do, wherever a later one shows it."""
    pieces = []
    for photo in others.itertuples():
        if (churned := covers.get(photo.photo, {}).get(Cover.CHURNED)) is not None:
            churned &= repaired(photo.geometry)
            pieces += list(polygons_of(churned & _union(views.geometry[views.intersects(churned)])))
    if not pieces:
        return views
    more = gpd.GeoDataFrame({"cover": Cover.CHURNED, "geometry": pieces}, crs=views.crs)
    return pd.concat([views, more], ignore_index=True)


def _last_raid(craterset: CraterSet) -> str | None:
    """As given. Or else the date of the latest photos on which a raid's worth of new craters appears."""
    if after := (craterset.metadata.get("survey") or {}).get("after"):
        return after
    craters = craterset.craters.reindex(columns=["first_seen", "probability"])
    counts = craters["first_seen"][craters["probability"] >= _SURE].dropna().astype(str).value_counts()
    return max(counts.index[counts >= _CRATERS_A_RAID], default=None)


def _are_late(dates: pd.Series, last_raid: str | None) -> pd.Series:
    if last_raid is None:
        return pd.Series(False, dates.index)
    return pd.to_datetime(dates, errors="coerce") > pd.to_datetime(last_raid, errors="coerce") + FILLED_IN_AFTER


def _union(shapes: Any) -> shapely.Geometry:
    return multipolygon_of(shapely.union_all(list(shapes)))


def _joined(ground: shapely.Geometry, more: gpd.GeoSeries) -> shapely.Geometry:
    return _union([ground, *more]) if len(more) else ground
