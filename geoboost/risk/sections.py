"""Routes by chainage: the stretches of one level and one kind of observation."""

from itertools import pairwise

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from scipy.ndimage import grey_closing

from geoboost.geo.vectors.kinds import SUSPECTED_DUD
from geoboost.risk.marks import marks_near
from geoboost.risk.outlines import around
from geoboost.risk.settings import NOT_OBSERVED, RiskSettings
from geoboost.risk.surface import Surface, multipolygon_of

_STEP_M = 10.0  # the map's default cell; a finer step would find no more detail
_SHORTEST_STEPS = 5  # a shorter stretch between two worse ones is not worth a row
_ACROSS = np.linspace(-0.49, 0.49, 5)  # of the corridor's width
# From the best to the worst. Ground that nobody saw must not pass for low.
_LEVELS = ["low", NOT_OBSERVED, "moderate", "high", "very high"]
_OBSERVED = ["yes", "unknown", "partly", "obscured", "no"]
_COLUMNS = [
    "site_number",
    "site_name",
    "from_m",
    "to_m",
    "level",
    "observed",
    "findings",
    "suspected_duds",
    "expected_duds",
    "geometry",
]


def lines_of(site: shapely.Geometry) -> np.ndarray:
    """The lines of a site in the order of its chainage, joined where one goes on from another. None for a plot."""
    parts = shapely.get_parts(shapely.get_parts(site))
    lines = parts[(shapely.get_dimensions(parts) == 1) & (shapely.length(parts) > 0)]
    if len(lines) < 2:
        return lines
    joined = shapely.get_parts(shapely.line_merge(shapely.multilinestrings(lines), directed=True))
    first_drawn = shapely.STRtree(lines).nearest(shapely.line_interpolate_point(joined, _STEP_M / 100))
    return joined[np.argsort(first_drawn, kind="stable")]


def route_sections(
    routes: gpd.GeoDataFrame, zones: gpd.GeoDataFrame, surface: Surface, marks: gpd.GeoDataFrame, settings: RiskSettings
) -> gpd.GeoDataFrame | None:
    """`routes` are the sites as they were drawn, with `site_number` and `site_name`. None if none is a line."""
    tables: list[pd.DataFrame] = []
    for number, name, site in zip(routes["site_number"], routes["site_name"], routes.geometry, strict=True):
        start_m = 0.0
        for line in lines_of(site):
            table = _along(line, zones, surface, settings)
            table[["from_m", "to_m"]] = (table[["from_m", "to_m"]] + start_m).round()
            tables.append(table.assign(site_number=number, site_name=name, line=len(tables)))
            start_m += line.length
    if not tables:
        return None
    sections = pd.concat(tables, ignore_index=True)
    near = marks_near(marks[marks["counts"]], sections["geometry"].to_numpy()).sort_values("distance_m", kind="stable")
    # Along one line, a finding counts only in its nearest section. A suspected dud counts in all that it reaches.
    is_nearest = ~pd.MultiIndex.from_arrays([near.index, sections["line"][near["ground"]]]).duplicated()
    sections["findings"] = np.bincount(near["ground"][is_nearest], minlength=len(sections))
    sections["suspected_duds"] = np.bincount(near["ground"][near["kind"] == SUSPECTED_DUD], minlength=len(sections))
    return gpd.GeoDataFrame(sections[_COLUMNS], crs=routes.crs)


def _along(line: shapely.LineString, zones: gpd.GeoDataFrame, surface: Surface, settings: RiskSettings) -> pd.DataFrame:
    vertices = shapely.get_coordinates(line)
    chainage_m = np.append(0, np.hypot(*np.diff(vertices, axis=0).T).cumsum())

    def at(distances_m: np.ndarray) -> np.ndarray:
        return np.column_stack([np.interp(distances_m, chainage_m, axis) for axis in vertices.T])

    ends_m = np.append(np.arange(0, max(line.length - _STEP_M / 10, _STEP_M / 100), _STEP_M), line.length)
    heading = np.diff(at(ends_m), axis=0)
    sideways = settings.corridor_m * heading[:, ::-1] * [1, -1] / (np.hypot(*heading.T)[:, None] + 1e-9)
    places = at((ends_m[:-1] + ends_m[1:]) / 2)[:, None] + _ACROSS[:, None] * sideways[:, None]
    level, observed = (ranks.reshape(len(places), -1) for ranks in _ranks_at(places.reshape(-1, 2), zones))
    density = np.where(observed == _OBSERVED.index("no"), 0, surface.at(places.reshape(-1, 2)).reshape(level.shape))
    duds = (
        np.nan_to_num(density).mean(axis=1) * np.diff(ends_m) * settings.corridor_m / 10_000 * settings.duds_per_crater
    )
    worst = np.column_stack(
        [grey_closing(ranks.max(axis=1), _SHORTEST_STEPS, mode="nearest") for ranks in (level, observed)]
    )
    starts = np.flatnonzero(np.diff(worst, axis=0, prepend=-1).any(axis=1))
    bounds_m = np.append(ends_m[starts], line.length)
    strips = []
    for from_m, to_m in pairwise(bounds_m):
        inner = vertices[chainage_m.searchsorted(from_m, "right") : chainage_m.searchsorted(to_m)]
        piece = shapely.LineString([*at(np.array([from_m])), *inner, *at(np.array([to_m]))])
        strips.append(multipolygon_of(around(piece, settings.corridor_m / 2, "flat")))
    table = {
        "from_m": bounds_m[:-1],
        "to_m": bounds_m[1:],
        "level": np.take(_LEVELS, worst[starts, 0]),
        "observed": np.take(_OBSERVED, worst[starts, 1]),
        "expected_duds": np.where(
            worst[starts, 0] == _LEVELS.index(NOT_OBSERVED), np.nan, np.add.reduceat(duds, starts)
        ),
    }
    return pd.DataFrame(table | {"geometry": strips})


def _ranks_at(xy: np.ndarray, zones: gpd.GeoDataFrame) -> list[np.ndarray]:
    """The level and the observation of the zone at each point. Beyond the zones, nothing was observed."""
    zone, point = shapely.STRtree(shapely.points(xy)).query(zones.geometry.to_numpy(), "intersects")
    ranks = []
    for column, names, beyond in (("level", _LEVELS, NOT_OBSERVED), ("observed", _OBSERVED, "no")):
        found = np.full(len(xy), -1)
        np.maximum.at(found, point, zones[column].map(names.index).to_numpy(int)[zone])
        ranks.append(np.where(found < 0, names.index(beyond), found))
    return ranks
