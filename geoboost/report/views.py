"""Which pieces of ground the report shows."""

import shapely

from geoboost.geo.photos.picture import Bounds
from geoboost.risk.mapping import RiskMap

_SMALLEST_M = 300.0  # a small plot is shown with enough ground around it to find it by
_AROUND_SITES_M = 40.0  # so that no site touches the map's frame


def framed(bounds: Bounds, least_height: float = 1.0, most_height: float = 1.0, least_m: float = _SMALLEST_M) -> Bounds:
    """Bounds with a margin, and a height within the given multiples of the width."""
    west, south, east, north = bounds
    width, height = 1.03 * (east - west), 1.03 * (north - south)
    width = max(width, height / most_height, least_m)
    height = max(height, width * least_height)
    x, y = (west + east) / 2, (south + north) / 2
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2


def overview(risk: RiskMap) -> Bounds:
    """All that was mapped. Around a bare catalogue, only the ground near its craters."""
    shapes = risk.zones.geometry.to_numpy()
    if risk.evidence.observed is None and not risk.buffer_zone.empty:
        shapes = [shapely.box(*risk.buffer_zone.total_bounds).buffer(150)]
    return framed(tuple(shapely.total_bounds(shapes)), 0.4, 0.8)


def around_sites(risk: RiskMap) -> Bounds | None:
    """The sites, as far as they are on the map. None if none is."""
    assert risk.sites is not None
    shown = risk.sites.geometry.clip(tuple(risk.zones.total_bounds))
    return framed(shapely.box(*shown.total_bounds).buffer(_AROUND_SITES_M).bounds, 0.4, 0.7) if len(shown) else None
