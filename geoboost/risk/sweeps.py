"""The ground on which the analyst has looked for every crater, and what that says of the detector."""

from dataclasses import dataclass

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from geoboost.geo import CraterSet
from geoboost.geo.cover_classes import Cover
from geoboost.geo.photo_dates import days_as_text
from geoboost.geo.vectors.areas import repaired
from geoboost.geo.vectors.craters import BOTH, CATALOGUE, DETECTED, is_missed, sources_of
from geoboost.risk.grounds import Grounds
from geoboost.risk.precision import FEW_CASES

SEAM_M = 0.5
"""Squares that were swept side by side may lie so far apart once they have followed their photo."""
_PRIOR_CRATERS = 5  # craters, so that one or two on swept ground do not decide the recall


@dataclass(frozen=True, eq=False)
class Sweeps:
    by_photo: dict[str, shapely.Geometry]
    complete: shapely.Geometry
    """Open ground that was swept on every sortie that shows it open. No missed crater is allowed for there."""
    found: float
    missed: int
    """Of the craters on swept open ground, how many the detector had found, and how many not."""

    @classmethod
    def of(cls, craterset: CraterSet, grounds: Grounds | None, certainty: pd.Series) -> Sweeps | None:
        """`certainty` is each crater's chance of being one. None if nothing was swept."""
        if craterset.swept is None or craterset.swept.empty or grounds is None:
            return None
        by_photo = {photo: joined(own.geometry.to_numpy()) for photo, own in craterset.swept.groupby("photo")}
        anywhere = shapely.union_all(list(by_photo.values()))
        views = grounds.views[(grounds.views["cover"] == Cover.OPEN) & grounds.views.intersects(anywhere)]
        swept = np.array([by_photo.get(photo, shapely.Polygon()) for photo in views["photo"]], object)
        seen = views.set_geometry(shapely.intersection(views.geometry.to_numpy(), swept), crs=views.crs)
        complete = seen.union_all()
        # A late photo shows few craters that an earlier one does not, so it need not be swept.
        timely = views[~views["is_late"]]
        for _, sortie in timely.groupby(timely["date"].fillna(timely["photo"])):
            complete -= sortie.union_all() - seen.geometry[sortie.index].union_all().buffer(SEAM_M)
        craters = craterset.craters
        counts = craters.intersects(complete) | _seen_on_own_photo(craterset, seen)
        source = sources_of(craters)
        is_found = source.isin([DETECTED, BOTH]) & ~is_missed(craters)
        # A catalogue's crater may not show on these photos at all.
        is_confirmed = craters.reindex(columns=["verdict"])["verdict"].isin(["crater"])
        is_overlooked = ~is_found & (certainty > 0) & ((source != CATALOGUE) | is_confirmed)
        return cls(by_photo, complete, float(certainty[counts & is_found].sum()), int((counts & is_overlooked).sum()))

    @property
    def craters(self) -> float:
        return self.found + self.missed

    @property
    def few_cases(self) -> bool:
        return self.craters < FEW_CASES

    def summary(self) -> dict[str, float]:
        figures = {"complete_ha": self.complete.area / 10_000, "found": round(self.found, 1), "missed": self.missed}
        return figures | {"few_cases": self.few_cases}

    def recall(self, of_model: float) -> float:
        return (self.found + _PRIOR_CRATERS * of_model) / (self.craters + _PRIOR_CRATERS)

    def shares_by_photo(self, ground: shapely.Geometry, coverage: gpd.GeoDataFrame) -> pd.DataFrame:
        """The `photo` and `date` of those that show some of the ground, and the `share` of that which was swept."""
        photos = coverage[(coverage["status"] != "broken") & coverage.intersects(ground)]
        shown = shapely.intersection(repaired(photos.geometry.to_numpy()), ground)
        swept = np.array([self.by_photo.get(photo, shapely.Polygon()) for photo in photos["photo"]], object)
        shares = shapely.area(shapely.intersection(shown, swept)) / np.maximum(shapely.area(shown), 1e-9)
        table = pd.DataFrame({"photo": photos["photo"], "date": days_as_text(photos["date"])})
        return table.assign(share=shares.round(2)).sort_values(["date", "photo"])


def joined(squares: np.ndarray) -> shapely.Geometry:
    """As one shape, without seams."""
    wider = shapely.union_all(shapely.buffer(repaired(squares), SEAM_M, join_style="mitre"))
    return wider.buffer(-SEAM_M, join_style="mitre")


def _seen_on_own_photo(craterset: CraterSet, seen: gpd.GeoDataFrame) -> np.ndarray:
    """A sweep of a photo that does not show a crater says nothing of whether such craters are found."""
    craters = craterset.craters
    piece, crater = craters.sindex.query(seen.geometry, "intersects")
    photos = seen["photo"].to_numpy()[piece]
    is_own = craters.reindex(columns=["photo"])["photo"].to_numpy(object)[crater] == photos
    if craterset.sightings is not None:
        pairs = pd.MultiIndex.from_arrays([craters["crater_id"].to_numpy()[crater], photos])
        is_own |= pairs.isin(pd.MultiIndex.from_frame(craterset.sightings[["crater_id", "photo"]]))
    return np.isin(np.arange(len(craters)), crater[is_own])
