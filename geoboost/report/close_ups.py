"""Untinted views of a site: its map with buffers and numbered findings, and the same ground on each sortie."""

from dataclasses import dataclass
from itertools import compress
from typing import Any

import cv2
import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.patheffects import withTickedStroke
from matplotlib.transforms import Affine2D
from shapely.affinity import rotate

from geoboost.geo.photo_dates import days_as_text
from geoboost.geo.photos.picture import Bounds
from geoboost.geo.photos.result_photos import ResultPhotos
from geoboost.geo.vectors.kinds import CRATER, KINDS
from geoboost.report import map_elements
from geoboost.report.maps import DPI, blank_map, draw_ground, draw_outlines
from geoboost.risk import palette
from geoboost.risk.mapping import RiskMap
from geoboost.risk.surface import multipolygon_of

MOST_SORTIES = 12  # the latest; it bounds the size of a sheet
MOST_NUMBERED = 60  # more numbers would cover each other and the photo
_CROP_PX = 560  # sharp in print, at a few to a row
_MOST_LEGEND_ENTRIES = 8  # two rows, which are set aside before the entries are known
_LEAST_SHOWN = 0.05  # of what the fullest crop shows; a sliver tells nothing
# The ticks point inwards, since a fill would tint the photo.
_BUFFER: dict[str, Any] = {
    "facecolor": "none",
    "edgecolor": palette.LEVEL_COLOURS["high"],
    "linewidth": 1.1,
    "path_effects": [withTickedStroke(spacing=7, angle=90, length=0.45, linewidth=0.8)],
}
_OBSCURED = map_elements.HATCHES["obscured"] | {
    "edgecolor": palette.LEVEL_COLOURS["moderate"],
    "linewidth": 0.6,
    "hatch": "\\" * 2,
}


@dataclass(frozen=True)
class CloseUp:
    """A view whose `bounds` are turned about their middle, so that `heading_deg` from east points to the right."""

    bounds: Bounds
    heading_deg: float = 0.0

    @property
    def middle(self) -> tuple[float, float]:
        return (self.bounds[0] + self.bounds[2]) / 2, (self.bounds[1] + self.bounds[3]) / 2

    @property
    def ground(self) -> shapely.Polygon:
        return rotate(shapely.box(*self.bounds), self.heading_deg, self.middle)

    def drawn(self, shape: shapely.Geometry) -> shapely.Geometry:
        return rotate(shape, -self.heading_deg, self.middle)


@dataclass(frozen=True)
class Crop:
    picture: np.ndarray
    """Blue, green and red."""
    date: str | None
    photos: list[str]
    is_too_early: bool


def draw_close_up(
    risk: RiskMap,
    photos: ResultPhotos,
    close_up: CloseUp,
    site: pd.Series,
    marks: gpd.GeoDataFrame,
    ticks: gpd.GeoSeries | None = None,
) -> Figure:
    """`marks` get their numbers. `ticks` are points of a route, with their chainage as index."""
    assert risk.sites is not None
    figure, axes, shape = blank_map(close_up.bounds, map_elements.legend_height_in(_MOST_LEGEND_ENTRIES))
    view = close_up.ground
    pixel_m = (close_up.bounds[2] - close_up.bounds[0]) / shape[1]
    points_per_m = 72 / DPI / pixel_m
    _draw_photo(axes, risk, photos, close_up, pixel_m, marks)
    entries: list[Patch | Line2D] = [
        Patch(facecolor="none", edgecolor=palette.SITE, linewidth=2, label=f"Site {site['site_number']}")
    ]
    grounds = risk.evidence.grounds
    layers: list[tuple[shapely.Geometry, dict[str, Any]]] = [
        (
            shapely.union_all(risk.buffer_zone.geometry.clip(view.buffer(10)).to_numpy()),
            _BUFFER | {"label": "Buffer zone"},
        )
    ]
    if grounds is not None:
        layers += [
            (view & grounds.obscured, _OBSCURED),
            (view - grounds.shown, map_elements.UNSEEN | {"alpha": 0.6, "label": "Not observed"}),
        ]
    for ground, style in layers:
        if ground.area:
            draw_ground(axes, close_up.drawn(ground), style)
            entries.append(Patch(**style))
    near = risk.sites[risk.sites.intersects(view)]
    outlines = gpd.GeoSeries(
        [close_up.drawn(ground & view.buffer(50)) for ground in near.geometry], near["site_number"].to_numpy()
    )
    is_own = outlines.index == site["site_number"]
    draw_outlines(axes, outlines[~is_own], shapely.box(*close_up.bounds), points_per_m, 0.5)
    if not is_own.all():
        entries.append(
            Patch(facecolor="none", edgecolor=palette.SITE, linewidth=0.5, label="Other sites, numbered in blue")
        )
    own = {"facecolor": "none", "edgecolor": palette.SITE, "linewidth": 2, "path_effects": map_elements.haloed(1.6)}
    draw_ground(
        axes,
        shapely.GeometryCollection(list(outlines[is_own])),
        own | ({"linewidth": 0.9, "path_effects": []} if close_up.heading_deg else {}),
        zorder=4,
    )
    entries += _draw_marks(axes, risk, close_up, marks, points_per_m)
    for chainage_m, point in () if ticks is None else ticks[ticks.intersects(view)].items():
        _write(axes, f"{chainage_m:,.0f} m", close_up.drawn(point), (0, -14), palette.SITE, "center")
        axes.plot(*close_up.drawn(point).xy, marker="|", markersize=9, color=palette.SITE, zorder=5)
    if close_up.heading_deg:
        axes.set(xticks=[], yticks=[])
    else:
        map_elements.add_coordinates(axes)
    map_elements.add_scale_bar(axes)
    map_elements.add_north_arrow(axes, risk.crs, -close_up.heading_deg)
    map_elements.add_legend(figure, entries)
    return figure


def crops_by_sortie(
    risk: RiskMap, photos: ResultPhotos, bounds: Bounds, outline: shapely.Geometry
) -> tuple[list[Crop], int]:
    """In date order, and how many more there are. A photo of unknown date is a sortie of its own."""
    coverage = risk.craterset.coverage
    if coverage is None:
        return [], 0
    view = shapely.box(*bounds)
    near = coverage[coverage["status"].isin(["searched", "too_early"]) & coverage.intersects(outline & view)]
    days = days_as_text(near["date"])
    sorties = list(near.groupby([days.isna(), days.fillna(near["photo"].astype("string"))]))
    shown_m2 = np.array([own.make_valid().intersection(view).union_all().area for _, own in sorties])
    sorties = list(compress(sorties, shown_m2 >= _LEAST_SHOWN * shown_m2.max(initial=0)))
    crops = []
    for (is_undated, day), own in sorties[-MOST_SORTIES:]:
        if (picture := crop(photos, own, bounds, outline)) is not None:
            crops.append(
                Crop(
                    picture,
                    None if is_undated else day,
                    own["photo"].tolist(),
                    bool((own["status"] == "too_early").all()),
                )
            )
    return crops, max(len(sorties) - MOST_SORTIES, 0)


def crop(
    photos: ResultPhotos, rows: gpd.GeoDataFrame | None, bounds: Bounds, outline: shapely.Geometry
) -> np.ndarray | None:
    """A square of these photos with nothing on it but a thin outline. None if they cannot be read."""
    grey = _stretched(photos.mosaic(rows, bounds, (_CROP_PX, _CROP_PX)))
    if np.isnan(grey).all():
        return None
    picture = cv2.cvtColor((255 * np.nan_to_num(grey, nan=1)).astype(np.uint8), cv2.COLOR_GRAY2BGR)
    pixel_m = (bounds[2] - bounds[0]) / _CROP_PX
    rings = shapely.get_rings(shapely.get_parts(multipolygon_of(outline & shapely.box(*bounds).buffer(5 * pixel_m))))
    lines = [
        ((shapely.get_coordinates(ring) - [bounds[0], bounds[3]]) * [16, -16] / pixel_m).astype(np.int32)
        for ring in rings
    ]
    cv2.polylines(picture, lines, True, [255 * part for part in to_rgb(palette.CRATER)[::-1]], 1, cv2.LINE_AA, 4)
    return picture


def best_first(risk: RiskMap, marks: pd.DataFrame) -> gpd.GeoDataFrame | None:
    """The searched photos: first those that show most of these marks clearest, then the sharpest, then the latest."""
    if (rows := risk.evidence.photos) is None:
        return None
    ranked = rows.assign(marks=rows["photo"].map(marks["photo"].value_counts()).fillna(0))
    return ranked.sort_values(["marks", "smallest_m", "date"], ascending=[False, True, False], kind="stable")


def _stretched(grey: np.ndarray) -> np.ndarray:
    """A small piece of a dark frame needs more contrast than the whole, but grain alone must not look like ground."""
    if np.isnan(grey).all():
        return grey
    black, white = np.nanquantile(grey[::4, ::4] if np.isfinite(grey[::4, ::4]).any() else grey, [0.003, 0.997])
    return (0.5 + 0.9 * (grey - (black + white) / 2) / max(white - black, 0.3)).clip(0, 1)


def _draw_photo(
    axes: Axes, risk: RiskMap, photos: ResultPhotos, close_up: CloseUp, pixel_m: float, marks: pd.DataFrame
) -> None:
    west, south, east, north = close_up.ground.bounds
    shape = round((north - south) / pixel_m), round((east - west) / pixel_m)
    grey = _stretched(photos.mosaic(best_first(risk, marks), (west, south, east, north), shape))
    turn = Affine2D().rotate_deg_around(*close_up.middle, -close_up.heading_deg) + axes.transData
    style: dict[str, Any] = {"cmap": "gray", "vmin": 0, "vmax": 1, "aspect": "auto", "interpolation": "bilinear"}
    axes.imshow(np.nan_to_num(grey, nan=0.93), extent=(west, east, south, north), transform=turn, **style)


def _draw_marks(
    axes: Axes, risk: RiskMap, close_up: CloseUp, numbered: gpd.GeoDataFrame, points_per_m: float
) -> list[Line2D]:
    """All in view are drawn, since their buffers are. Returns the entries for the legend."""
    marks = risk.marks.iloc[risk.marks.sindex.query(close_up.ground, "intersects")].query("counts")
    entries = []
    for kind, own in marks.groupby("kind"):
        x, y = shapely.get_coordinates(close_up.drawn(shapely.multipoints(own.geometry.to_numpy()))).T
        if kind == CRATER:
            sizes_pt = np.maximum(
                1.5 * points_per_m * own["diameter_m"].astype(float).fillna(map_elements.UNKNOWN_DIAMETER_M), 3
            )
            axes.scatter(x, y, sizes_pt**2, facecolors="none", edgecolors=palette.CRATER, linewidths=0.7, zorder=5)
            entries.append(map_elements.crater_entry())
        else:
            axes.plot(x, y, zorder=5, **map_elements.finding_marker(kind))
            entries.append(Line2D([], [], **map_elements.finding_marker(kind), label=KINDS[kind].title))
    for mark in numbered[numbered.intersects(close_up.ground)][:MOST_NUMBERED].itertuples():
        aside_pt = max(0.55 * points_per_m * np.nan_to_num(mark.diameter_m, nan=map_elements.UNKNOWN_DIAMETER_M), 4)
        _write(axes, mark.label, close_up.drawn(mark.geometry), (aside_pt, aside_pt), palette.INK, "left")
    return entries


def _write(axes: Axes, text: str, point: shapely.Point, aside_pt: tuple[float, float], colour: str, align: str) -> None:
    style: dict[str, Any] = {"size": map_elements.FONT_PT, "color": colour, "path_effects": map_elements.HALO}
    axes.annotate(
        text, (point.x, point.y), aside_pt, textcoords="offset points", ha=align, zorder=7, clip_on=True, **style
    )
