"""Everything that the user has said about craters, in one table: labels, labelled areas and verdicts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from geoboost.geo import Photo, names_photo
from geoboost.labels.photo_labels import PhotoLabels, Role, closest
from geoboost.labels.scene import PhotoMetres
from geoboost.labels.sizing import TYPICAL_M

_USUAL_VOTES = 3  # outvoted from four labels on
_ROLES = {"crater": Role.CRATER, "not_crater": Role.REJECTED, "unsure": Role.NEUTRAL}


@dataclass(frozen=True, eq=False)
class LabelTable:
    points: gpd.GeoDataFrame
    """With `diameter_m` (NaN if unknown), `role`, `reviewed`, and `photo`, which is empty for every photo."""
    areas: gpd.GeoDataFrame | None
    """The ground that was labelled in full, with `photo` likewise. None if the user has not said."""
    skip: shapely.Geometry | None = None
    """Ground that was not labelled, wherever it lies."""
    verdicts_until: str | None = None
    """When the latest of its verdicts was given."""

    @classmethod
    def of(
        cls, labels: gpd.GeoDataFrame, areas: gpd.GeoDataFrame | None, verdicts: gpd.GeoDataFrame | None
    ) -> LabelTable:
        """`verdicts` name their photo by its `path`."""
        roles = np.where(labels.get("sure", True), Role.CRATER, Role.NEUTRAL)
        parts = [_with_photo(labels).assign(role=np.broadcast_to(roles, len(labels)), reviewed=False)]
        until = None
        if verdicts is not None:
            given = pd.to_datetime(
                verdicts.reindex(columns=["reviewed_at"])["reviewed_at"], utc=True, format="ISO8601", errors="coerce"
            )
            until = given.max().isoformat() if given.notna().any() else None
            roles = verdicts["verdict"].map(_ROLES).astype(int)
            parts.append(verdicts.to_crs(labels.crs).assign(photo=verdicts["path"], role=roles, reviewed=True))
        columns = ["diameter_m", "photo", "role", "reviewed", "geometry"]
        points = pd.concat([part[columns] for part in parts], ignore_index=True)
        return cls(points, None if areas is None else _with_photo(areas), verdicts_until=until)

    @property
    def crs(self) -> Any:
        return self.points.crs

    @property
    def diameters_m(self) -> np.ndarray:
        return self.points["diameter_m"].to_numpy(float)

    @property
    def crater_diameters_m(self) -> np.ndarray:
        return self.diameters_m[self.points["role"] == Role.CRATER]

    @property
    def typical_m(self) -> float:
        """A few labels say little about the other craters, so the usual size counts as some more."""
        return float(np.median(np.append(self.crater_diameters_m, np.full(_USUAL_VOTES, TYPICAL_M))))

    def with_diameters(self, diameters_m: np.ndarray) -> LabelTable:
        return replace(self, points=self.points.assign(diameter_m=diameters_m))

    def speaks_of(self, photo: Photo) -> bool:
        area = self.area_on(photo)
        return len(self.rows_on(photo)) > 0 or (area is not None and area.area > 0)

    def rows_on(self, photo: Photo, margin_m: float = 0.0) -> np.ndarray:
        near = self.points.sindex.query(photo.footprint(self.crs).buffer(margin_m), "intersects", sort=True)
        return near[_meant_for(self.points["photo"].iloc[near], photo)]

    def area_on(self, photo: Photo, margin_m: float = 0.0) -> shapely.Geometry | None:
        """In the table's CRS. Squares drawn on other photos say nothing about this one."""
        if self.areas is None:
            return None
        own = self.areas[_meant_for(self.areas["photo"], photo)]
        return shapely.union_all(own.geometry.to_numpy()) & photo.footprint(self.crs).buffer(margin_m)

    def labels_on(self, photo: Photo, metres: PhotoMetres, margin_m: float) -> PhotoLabels:
        rows = self.rows_on(photo, margin_m)
        own = self.points.iloc[rows]
        circles = np.column_stack([metres.from_ground(own.get_coordinates().to_numpy()), self.diameters_m[rows]])
        return PhotoLabels(
            circles,
            own["role"].to_numpy(int),
            rows,
            own["reviewed"].to_numpy(bool),
            own["reviewed"].to_numpy(bool),
            (own["photo"] == "").to_numpy(bool),
        )


def with_verdicts_ruling(each: Sequence[PhotoLabels]) -> list[PhotoLabels]:
    """A verdict replaces the label that it was given on. On all other photos, that label is then protected or void."""
    kept = []
    void = []
    confirmed = []
    for labels in each:
        verdicts = labels[labels.reviewed]
        verdict, misfit = closest(labels.circles, verdicts.circles)
        judged = ~labels.reviewed & (misfit <= 1)
        kept.append(labels[~judged])
        is_crater = verdicts.role[verdict[judged]] == Role.CRATER
        void += labels.number[judged][~is_crater].tolist()
        confirmed += labels.number[judged][is_crater].tolist()
    kept = [replace(labels, protected=labels.protected | np.isin(labels.number, confirmed)) for labels in kept]
    return [labels.keeping(~np.isin(labels.number, void)) for labels in kept]


def _with_photo(frame: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    return frame.assign(photo=frame["photo"].fillna("").astype(str).str.strip() if "photo" in frame else "")


def _meant_for(names: pd.Series, photo: Photo) -> np.ndarray:
    fitting = [name for name in names.unique() if not name or names_photo(name, photo.path)]
    return names.isin(fitting).to_numpy(bool)


def no_labels(crs: Any) -> gpd.GeoDataFrame:
    return gpd.GeoDataFrame({"diameter_m": np.empty(0)}, geometry=[], crs=crs)
