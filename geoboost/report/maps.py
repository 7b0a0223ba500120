"""Drawing craters and risk over the photos."""

from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from rasterio.features import geometry_mask
from rasterio.transform import from_bounds
from scipy.ndimage import minimum_filter
from shapely.plotting import patch_from_polygon

from geoboost.geo import atomic
from geoboost.geo.photos.picture import Bounds
from geoboost.geo.photos.result_photos import ResultPhotos
from geoboost.report import map_elements
from geoboost.report.site_labels import draw_numbers
from geoboost.report.views import overview
from geoboost.risk import palette
from geoboost.risk.mapping import RiskMap
from geoboost.risk.settings import LEVELS
from geoboost.risk.sites import riskiest_first
from geoboost.risk.surface import multipolygon_of
from geoboost.risk.zones import by_observation

DPI = 220  # sharp in print; the report's size grows with its square
PAGE_WIDTH_IN = 7.2  # A4 less its margins
_MARGIN_IN = 0.16  # for the coordinates
_MOST_CRATERS_DRAWN = 5000  # more rings would hide the levels
_MOST_SITES_NUMBERED = 400  # more numbers find no room, and each costs time
LISTED_HOTSPOTS = 20  # each gets a picture; the layer has all


def save_picture(risk: RiskMap, path: str | Path) -> None:
    """Write the map of craters and risk over the photos, with its legend.

    Args:
        risk: The result of `risk_map`.
        path: The PNG file to write. An earlier one is replaced.
    """
    with atomic(path) as staged:
        draw_map(risk, ResultPhotos(risk.craterset), overview(risk)).savefig(staged, format="png")


def draw_map(risk: RiskMap, result_photos: ResultPhotos, bounds: Bounds) -> Figure:
    """A page-wide map of the levels, with a legend."""
    view = shapely.box(*bounds)
    parts = by_observation(multipolygon_of(view & risk.density.surface.ground), risk.evidence)
    hatched = {seen: ground for seen, _, ground in parts if seen in map_elements.HATCHES and ground.area}
    most_entries = map_elements.legend_entries(True, list(hatched), list(risk.evidence.findings["kind"].unique()), "-")
    figure, axes, shape = blank_map(bounds, map_elements.legend_height_in(len(most_entries)))
    _draw_levels(axes, risk, bounds, result_photos.mosaic(risk.evidence.photos, bounds, shape), parts)
    draw_ground(axes, view - risk.density.surface.ground, map_elements.UNSEEN)
    for seen, ground in hatched.items():
        draw_ground(axes, ground, map_elements.HATCHES[seen])
    points_per_m = shape[1] / DPI * 72 / (bounds[2] - bounds[0])
    has_craters = _draw_craters(axes, risk, view, points_per_m)
    kinds = _draw_findings(axes, risk, view)
    if risk.hotspots is not None:
        draw_outlines(
            axes,
            risk.hotspots.geometry[:LISTED_HOTSPOTS].set_axis(risk.hotspots["number"][:LISTED_HOTSPOTS]),
            view,
            points_per_m,
        )
    if risk.sites is not None:
        sites = riskiest_first(risk.sites)
        draw_outlines(axes, sites.geometry.set_axis(sites["site_number"]), view, points_per_m)
    map_elements.add_coordinates(axes)
    map_elements.add_scale_bar(axes)
    map_elements.add_north_arrow(axes, risk.crs)
    outlined = "Site, numbered" if risk.sites is not None else "Hotspot, numbered" if len(risk.evidence.craters) else ""
    map_elements.add_legend(figure, map_elements.legend_entries(has_craters, list(hatched), kinds, outlined))
    return figure


def blank_map(bounds: Bounds, legend_in: float) -> tuple[Figure, Axes, tuple[int, int]]:
    """The figure, its axes and their size in pixels."""
    west, south, east, north = bounds
    width_in = PAGE_WIDTH_IN
    below_in = _MARGIN_IN + legend_in
    inner_in = (width_in - 1.2 * _MARGIN_IN) * np.array([1, (north - south) / (east - west)])
    size_in = width_in, inner_in[1] + below_in + 0.02
    figure = Figure(size_in, DPI)
    axes = figure.add_axes(tuple(np.array([_MARGIN_IN, below_in, *inner_in]) / np.tile(size_in, 2)))
    axes.set(xlim=(west, east), ylim=(south, north), autoscale_on=False)
    return figure, axes, (round(inner_in[1] * DPI), round(inner_in[0] * DPI))


def _draw_levels(
    axes: Axes, risk: RiskMap, bounds: Bounds, grey: np.ndarray, parts: list[tuple[str, str, shapely.Geometry]]
) -> None:
    """From the density rather than the polygons, so that a province takes no longer than a field."""
    west, south, east, north = bounds
    x = np.linspace(west, east, grey.shape[1])
    y = np.linspace(north, south, grey.shape[0])
    xy = np.stack(np.meshgrid(x, y), -1).reshape(-1, 2)
    duds = risk.density.surface.at(xy).reshape(grey.shape) * risk.settings.duds_per_crater
    level = np.digitize(duds, list(LEVELS.values())[1:])
    transform = from_bounds(*bounds, *grey.shape[::-1])
    for _, least, ground in parts:
        if (floor := list(LEVELS).index(least)) and ground.area:
            np.maximum(level, floor, out=level, where=geometry_mask([ground], grey.shape, transform, invert=True))
    colours = to_rgba_array([palette.LEVEL_COLOURS[name] for name in LEVELS])[:, :3].astype(np.float32)
    picture = _shaded(colours[level], grey)
    # A line of pure colour along each level's outer edge ties the tints to the legend.
    edge = level > minimum_filter(level, 3)
    picture[edge] = colours[level[edge]]
    axes.imshow((255 * picture).astype(np.uint8), extent=(west, east, south, north), aspect="auto")


def _shaded(picture: np.ndarray, grey: np.ndarray) -> np.ndarray:
    """The photo lightens and darkens the colours. A plain blend would turn "low" as grey as "not observed"."""
    shown = ~np.isnan(grey)
    if shown.any():
        dark, middle, light = np.quantile(grey[shown], [0.02, 0.65, 0.98])
        contrast = ((grey[shown] - middle) / max(light - dark, 0.2)).clip(-0.5, 0.7)[:, None]
        colour = 0.85 * picture[shown] + 0.12
        picture[shown] = colour + contrast * np.where(contrast > 0, 1 - colour, colour)
    return picture


def draw_ground(axes: Axes, ground: shapely.Geometry, style: dict[str, Any], zorder: int = 2) -> None:
    if not (polygons := multipolygon_of(ground)).is_empty:
        axes.add_artist(patch_from_polygon(polygons, zorder=zorder, **style))


def _draw_craters(axes: Axes, risk: RiskMap, view: shapely.Polygon, points_per_m: float) -> bool:
    """Rings around the craters, unless they are so many that they would hide the levels."""
    xy = risk.evidence.xy
    shown = shapely.intersects_xy(view, *xy.T)
    if not 0 < shown.sum() <= _MOST_CRATERS_DRAWN:
        return False
    diameters_m = risk.evidence.craters["diameter_m"].to_numpy(float)[shown]
    sizes_pt = 1.6 * points_per_m * np.nan_to_num(diameters_m, nan=map_elements.UNKNOWN_DIAMETER_M)
    width_pt = float(np.clip(np.median(sizes_pt) / 9, 0.3, 0.7))
    style: dict[str, Any] = {
        "facecolors": "none",
        "edgecolors": palette.CRATER,
        "path_effects": map_elements.edged(width_pt),
    }
    axes.scatter(xy[shown, 0], xy[shown, 1], np.maximum(sizes_pt, 1.6) ** 2, linewidths=width_pt, zorder=3, **style)
    return True


def _draw_findings(axes: Axes, risk: RiskMap, view: shapely.Polygon) -> list[str]:
    """Returns the kinds that show."""
    findings = risk.evidence.findings[risk.evidence.findings.intersects(view)]
    kinds = [kind for kind in palette.FINDINGS if kind in set(findings["kind"])]
    for kind in reversed(kinds):
        x, y = findings[findings["kind"] == kind].get_coordinates().to_numpy().T
        axes.plot(x, y, zorder=5, **map_elements.finding_marker(kind))
    return kinds


def draw_outlines(
    axes: Axes, grounds: gpd.GeoSeries, view: shapely.Polygon, points_per_m: float, width_pt: float = 1.1
) -> None:
    """Sites or hotspots, numbered by their index."""
    grounds = grounds[grounds.intersects(view)]
    simple = grounds.simplify(0.1 / points_per_m, preserve_topology=False)
    grounds = simple.where(simple.area > 0, grounds).make_valid(method="structure", keep_collapsed=False)
    width_pt *= min(1, np.median(np.sqrt(grounds.area)) * points_per_m / 20 + 0.4) if len(grounds) else 1
    style = {
        "facecolor": "none",
        "edgecolor": palette.SITE,
        "linewidth": width_pt,
        "path_effects": map_elements.haloed(width_pt),
    }
    draw_ground(axes, shapely.GeometryCollection(list(grounds)), style, zorder=4)
    numbered = (
        (str(number), multipolygon_of(ground & view)) for number, ground in grounds.iloc[:_MOST_SITES_NUMBERED].items()
    )
    draw_numbers(axes, numbered, points_per_m, palette.SITE)
