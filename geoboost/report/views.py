"""Which pieces of ground the report shows."""

import numpy as np
import pandas as pd
import shapely

from geoboost.report.photos import Bounds
from geoboost.risk.mapping import RiskMap

_DETAIL_M = 1000.0
_MOST_DETAILS = 4
_SMALLEST_M = 300.0


def framed(bounds: Bounds, least_height: float = 1.0, most_height: float = 1.0) -> Bounds:
    """Bounds with a margin, and a height within the given multiples of the width."""
    west, south, east, north = bounds
    width, height = 1.03 * (east - west), 1.03 * (north - south)
    width = max(width, height / most_height, _SMALLEST_M)
    height = max(height, width * least_height)
    x, y = (west + east) / 2, (south + north) / 2
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2


def overview(risk: RiskMap) -> Bounds:
    """All that was mapped or asked about. Around a bare catalogue, only the ground near its craters."""
    shapes = risk.zones.geometry.to_numpy()
    if risk.evidence.observed is None and not risk.buffer_zone.empty:
        sites = [] if risk.sites is None else risk.sites.geometry.clip(tuple(risk.zones.total_bounds))
        shapes = [shapely.box(*risk.buffer_zone.total_bounds).buffer(150), *sites]
    return framed(tuple(shapely.total_bounds(shapes)), 0.4, 0.8)


def details(risk: RiskMap, whole: Bounds) -> list[Bounds]:
    """The most cratered places, where the overview is too small in scale to show craters."""
    if whole[2] - whole[0] < 4 * _DETAIL_M:
        return []
    places = pd.DataFrame(risk.evidence.xy, columns=["x", "y"]).assign(
        weight=risk.evidence.craters["weight"].to_numpy()
    )
    squares = places.groupby([places.x // (_DETAIL_M / 2), places.y // (_DETAIL_M / 2)])
    centres = squares[["x", "y"]].mean().loc[squares["weight"].sum().sort_values(ascending=False, kind="stable").index]
    xy = centres.to_numpy()
    views: list[Bounds] = []
    while len(xy) and len(views) < _MOST_DETAILS:
        x, y = xy[0]
        views.append((x - _DETAIL_M / 2, y - _DETAIL_M / 2, x + _DETAIL_M / 2, y + _DETAIL_M / 2))
        xy = xy[np.abs(xy - (x, y)).max(1) > 0.9 * _DETAIL_M]
    return views
