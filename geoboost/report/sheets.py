"""The contents of the pages on single places: a sheet for each site, and the hotspots of a district."""

from dataclasses import dataclass
from typing import Any

import geopandas as gpd
import numpy as np
import shapely
from matplotlib.figure import Figure
from shapely.affinity import rotate

from geoboost.geo.photos.result_photos import ResultPhotos
from geoboost.geo.vectors.kinds import CRATER, SUSPECTED_DUD, VERDICTS
from geoboost.report import views
from geoboost.report.close_ups import CloseUp, Crop, best_first, crop, crops_by_sortie, draw_close_up
from geoboost.report.map_elements import UNKNOWN_DIAMETER_M
from geoboost.report.maps import LISTED_HOTSPOTS
from geoboost.risk import outlines
from geoboost.risk.hotspots import RADIUS_M
from geoboost.risk.mapping import RiskMap, records
from geoboost.risk.marks import marks_near, titles_of
from geoboost.risk.sections import lines_of

# Each sheet and each strip draws photos, so these bound the report's time and size. The riskiest come first.
MOST_SHEETS = 12
MOST_STRIPS = 8
_STRIP_M = 700.0  # across the page, a crater of 10 m is then still about 2 mm wide
_TICK_M = 100.0  # the usual step of chainage
_CROP_OF_ROUTE_M = 300.0  # as wide as the smallest map of a plot


@dataclass(frozen=True)
class Strip:
    from_m: float
    to_m: float
    figure: Figure


@dataclass(frozen=True)
class Sheet:
    site: dict[str, Any]
    marks: list[dict[str, Any]]
    """The findings whose buffer reaches the site, without the rejected."""
    counts: dict[str, int]
    figure: Figure | None
    """Of a plot. A route has `strips`."""
    strips: list[Strip]
    more_strips: int
    sections: list[dict[str, Any]]
    crops: list[Crop]
    more_crops: int
    crop_m: float
    crop_chainage_m: float | None
    sweeps: list[dict[str, Any]]
    """For each photo, how much of the site and its buffer was swept. Empty if none was."""


def sheet_of(risk: RiskMap, photos: ResultPhotos, site: dict[str, Any]) -> Sheet:
    assert risk.sites is not None and risk.routes is not None
    row = site["site_number"] - 1
    near = risk.site_marks[risk.site_marks["ground"] == row]
    marks = near[near["counts"]]
    ground = site["geometry"]
    lines = lines_of(risk.routes.iloc[row])
    reach_m = 1.15 * max(marks["distance_m"].max() if len(marks) else 0, risk.settings.buffer_m)
    figure = chainage_m = None
    strips: list[Strip] = []
    more_strips = 0
    sections = []
    if len(lines) and risk.sections is not None:
        own = risk.sections[risk.sections["site_number"] == site["site_number"]]
        sections = records(own.drop(columns="geometry"))
        marks = marks.assign(chainage_m=_chainage_m(lines, marks.geometry.to_numpy())).sort_values(
            "chainage_m", kind="stable"
        )
        strips, more_strips = _strips(risk, photos, row, lines, marks, reach_m)
        worst = own.loc[(own["expected_duds"] / (own["to_m"] - own["from_m"])).fillna(-1).idxmax()]
        chainage_m = float(round((worst["from_m"] + worst["to_m"]) / 2))
        chainage_m = next(iter(marks["chainage_m"][marks["kind"] == SUSPECTED_DUD]), chainage_m)
        around = _points_at(lines, np.array([chainage_m]))[0].buffer(_CROP_OF_ROUTE_M / 2)
    else:
        around = ground.envelope.buffer(reach_m)
        figure = draw_close_up(
            risk, photos, CloseUp(views.framed(around.bounds, 0.5, 0.62)), risk.sites.iloc[row], marks
        )
    square = views.framed(around.bounds, least_m=0)
    crops, more_crops = crops_by_sortie(risk, photos, square, ground)
    table = marks.drop(columns=["geometry", "shape"]).assign(
        title=titles_of(marks["kind"]), x=marks.geometry.x, y=marks.geometry.y
    )
    return Sheet(
        site,
        records(table),
        _counts(near),
        figure,
        strips,
        more_strips,
        sections,
        crops,
        more_crops,
        square[2] - square[0],
        chainage_m,
        _sweeps(risk, ground),
    )


def hotspot_rows(risk: RiskMap, photos: ResultPhotos) -> list[dict[str, Any]]:
    """Each with a `picture`, if a photo is at hand."""
    if risk.hotspots is None:
        return []
    hotspots = risk.hotspots[:LISTED_HOTSPOTS]
    near = marks_near(risk.marks[risk.marks["counts"]], hotspots.geometry.to_numpy())
    rows = records(hotspots)
    for index, row in enumerate(rows):
        marks = near[(near["ground"] == index) & (near["distance_m"] == 0)]
        rings = marks.buffer(0.8 * marks["diameter_m"].astype(float).fillna(UNKNOWN_DIAMETER_M)).to_numpy()
        bounds = views.framed(row["geometry"].bounds, least_m=2 * RADIUS_M)
        row["picture"] = crop(photos, best_first(risk, marks), bounds, shapely.union_all(rings))
    return rows


def _sweeps(risk: RiskMap, site: shapely.Geometry) -> list[dict[str, Any]]:
    if risk.evidence.sweeps is None:
        return []
    shares = risk.evidence.sweeps.shares_by_photo(
        outlines.around(site, risk.settings.buffer_m), risk.craterset.coverage
    )
    return records(shares) if shares["share"].any() else []


def _counts(near: gpd.GeoDataFrame) -> dict[str, int]:
    craters = near[(near["kind"] == CRATER) & near["counts"]]
    reviewable = near[near["can_be_reviewed"]]
    verdicts = {name: int((reviewable["verdict"] == name).sum()) for name in VERDICTS}
    return verdicts | {"reviewable": len(reviewable), "reaching": len(craters)}


def _starts_m(lines: np.ndarray) -> np.ndarray:
    return np.append(0, shapely.length(lines).cumsum())


def _points_at(lines: np.ndarray, chainage_m: np.ndarray) -> np.ndarray:
    starts_m = _starts_m(lines)
    line = (starts_m.searchsorted(chainage_m, "right") - 1).clip(0, len(lines) - 1)
    return shapely.line_interpolate_point(lines[line], chainage_m - starts_m[line])


def _chainage_m(lines: np.ndarray, points: np.ndarray) -> np.ndarray:
    line = shapely.STRtree(lines).nearest(points)
    return _starts_m(lines)[line] + shapely.line_locate_point(lines[line], points)


def _strips(
    risk: RiskMap, photos: ResultPhotos, row: int, lines: np.ndarray, marks: gpd.GeoDataFrame, reach_m: float
) -> tuple[list[Strip], int]:
    """Of a long route, the stretches with suspected duds and with the most findings; and how many others it has."""
    assert risk.sites is not None
    starts_m = _starts_m(lines)
    cuts_m = np.unique(
        np.concatenate(
            [
                np.linspace(start_m, start_m + line.length, 1 + int(np.ceil(line.length / _STRIP_M)))
                for start_m, line in zip(starts_m, lines, strict=False)
            ]
        ).round(3)
    )
    stretch = (cuts_m.searchsorted(marks["chainage_m"], "right") - 1).clip(0, len(cuts_m) - 2)
    weight = np.bincount(stretch, np.where(marks["kind"] == SUSPECTED_DUD, 1000, 1), len(cuts_m) - 1).astype(float)
    weight += 0.5 * shapely.intersects(risk.density.surface.ground, _points_at(lines, (cuts_m[:-1] + cuts_m[1:]) / 2))
    strips = []
    for index in np.sort(np.argsort(-weight, kind="stable")[:MOST_STRIPS]):
        from_m, to_m = cuts_m[index : index + 2]
        xy = shapely.get_coordinates(_points_at(lines, np.linspace(from_m + 0.01, to_m - 0.01, 50)))
        heading_deg = float(np.degrees(np.arctan2(*(xy[-1] - xy[0])[::-1]))) or 360.0
        level = rotate(shapely.multipoints(xy), -heading_deg, tuple(xy[0])).envelope.buffer(
            reach_m + risk.settings.corridor_m / 2
        )
        west, south, east, north = views.framed(level.bounds, 0.22, 0.6)
        x, y = rotate(shapely.Point((west + east) / 2, (south + north) / 2), heading_deg, tuple(xy[0])).coords[0]
        half_x, half_y = (east - west) / 2, (north - south) / 2
        ticks_m = np.arange(np.ceil(from_m / _TICK_M) * _TICK_M, to_m + 1, _TICK_M)
        ticks = gpd.GeoSeries(_points_at(lines, ticks_m), ticks_m)
        close_up = CloseUp((x - half_x, y - half_y, x + half_x, y + half_y), heading_deg)
        strips.append(Strip(from_m, to_m, draw_close_up(risk, photos, close_up, risk.sites.iloc[row], marks, ticks)))
    return strips, len(weight) - len(strips)
