"""Craters and other findings as one list of numbered marks, and which of them concern a piece of ground."""

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from geoboost.geo import CraterSet
from geoboost.geo.vectors.craters import position_errors_m
from geoboost.geo.vectors.findings import shapes_of
from geoboost.geo.vectors.kinds import CRATER, KINDS, SUSPECTED_DUD
from geoboost.risk.findings import buffer_radii_m

_COLUMNS = ["diameter_m", "probability", "verdict", "photo"]


def marks_of(craterset: CraterSet, findings: gpd.GeoDataFrame, buffer_m: float) -> gpd.GeoDataFrame:
    """One point for each, also for rejected craters. `label` is a crater's id, or a finding's own."""
    craters = craterset.craters
    ids = pd.to_numeric(craters.reindex(columns=["crater_id"])["crater_id"], errors="coerce")
    ids = ids if ids.notna().all() and ids.is_unique else pd.Series(np.arange(len(craters)) + 1)
    table = pd.concat([craters.reindex(columns=_COLUMNS), findings.reindex(columns=_COLUMNS)], ignore_index=True)
    table["label"] = [*ids.astype("int64").astype(str), *findings["label"]]
    table["kind"] = [CRATER] * len(craters) + findings["kind"].tolist()
    table["verdict"] = table["verdict"].astype(object).fillna("")
    table["position_error_m"] = np.append(position_errors_m(craters), position_errors_m(findings))
    table["buffer_m"] = buffer_radii_m(table["kind"], buffer_m)
    table["reach_m"] = table["buffer_m"] + table["position_error_m"].fillna(0)
    table["shape"] = np.append(craters.geometry.to_numpy(), shapes_of(findings))
    table["counts"] = table["verdict"] != "not_crater"
    table["can_be_reviewed"] = table["photo"].astype(object).fillna("") != ""
    return gpd.GeoDataFrame(
        table, geometry=np.append(craters.geometry.to_numpy(), findings.geometry.to_numpy()), crs=craterset.crs
    )


def marks_near(marks: gpd.GeoDataFrame, grounds: np.ndarray) -> gpd.GeoDataFrame:
    """A row for each `ground` and each mark whose buffer reaches it: suspected duds first, then the nearest."""
    shapes = marks["shape"].to_numpy()
    reach_m = marks["reach_m"].to_numpy(float)
    ground, mark = shapely.STRtree(shapes).query(grounds, "dwithin", reach_m.max(initial=0))
    distances_m = shapely.distance(grounds[ground], shapes[mark])
    near = marks.iloc[mark].assign(ground=ground, distance_m=distances_m)[distances_m <= reach_m[mark]]
    return near.iloc[np.lexsort((near.index, near["distance_m"], near["kind"] != SUSPECTED_DUD, near["ground"]))]


def awaits_review(marks: pd.DataFrame) -> pd.Series:
    return marks["can_be_reviewed"] & (marks["verdict"] == "")


def titles_of(kinds: pd.Series) -> list[str]:
    return [KINDS[kind].title for kind in kinds]
