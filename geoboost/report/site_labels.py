"""Numbers on a map. Each stands inside its own plot, so that nobody reads a neighbour's."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import shapely
from matplotlib.axes import Axes

from geoboost.report import map_elements

_DIGIT_WIDTH = 0.72  # of the font's size
_SIZES_PT = (map_elements.FONT_PT + 1.5, map_elements.FONT_PT - 1, map_elements.FONT_PT - 2.5)


def inner_point(ground: shapely.Geometry) -> np.ndarray:
    """The point furthest from the edge; for a long strip, one near its middle."""
    simple = ground.simplify(ground.envelope.length / 2000, preserve_topology=False)
    ground = simple if simple.area else ground
    centre, rim = shapely.get_coordinates(shapely.maximum_inscribed_circle(ground))
    middle = ground.point_on_surface()
    return (
        shapely.get_coordinates(middle)[0]
        if middle.distance(ground.boundary) > 0.8 * np.hypot(*(rim - centre))
        else centre
    )


def draw_numbers(
    axes: Axes, numbered: Iterable[tuple[str, shapely.Geometry]], points_per_m: float, colour: str
) -> None:
    """The first have the right of way. A number that would cover another, even in small type, is left out."""
    taken = np.empty((0, 4))
    for text, ground in numbered:
        if not ground.area:
            continue
        xy = inner_point(ground)
        room_pt = np.sqrt(ground.area) * points_per_m
        for size_pt in _SIZES_PT:
            half_m = size_pt * np.array([_DIGIT_WIDTH * len(text), 1.05]) / 2 / points_per_m
            is_free = not ((xy + half_m > taken[:, :2]) & (xy - half_m < taken[:, 2:])).all(axis=1).any()
            if is_free and (size_pt * _DIGIT_WIDTH * len(text) < 0.8 * room_pt or size_pt == _SIZES_PT[-1]):
                style: dict[str, Any] = {
                    "size": size_pt,
                    "weight": "bold",
                    "color": colour,
                    "path_effects": map_elements.HALO,
                }
                axes.text(xy[0], xy[1], text, ha="center", va="center", zorder=6, clip_on=True, **style)
                taken = np.vstack([taken, [*(xy - half_m), *(xy + half_m)]])
                break
