"""The client's sites, and the squares in which each is swept."""

from functools import cache
from typing import Any

import numpy as np
import shapely

from geoboost.errors import InputError
from geoboost.risk.outlines import around
from geoboost.risk.sweeps import SEAM_M
from geoboost.workbench.marks import SWEPT, Marks

SQUARE_M = 100.0
"""A screen shows a square at about the resolution of a scan."""
_SLIVER_M2 = 4.0  # too small to hold a crater, so not worth a square of its own


class Sites:
    """The `grounds` of lines and points have been widened."""

    def __init__(self, names: list[str], grounds: np.ndarray, buffer_m: float) -> None:
        self.names = names
        self.grounds = grounds
        self.buffer_m = buffer_m
        self.with_buffer = cache(lambda row: around(grounds[row], buffer_m))

    def near(self, shape: shapely.Geometry) -> list[int]:
        return np.flatnonzero(shapely.dwithin(self.grounds, shape, self.buffer_m)).tolist()

    def are_reached_from(self, points: np.ndarray, errors_m: np.ndarray) -> np.ndarray:
        """Whether the buffer of a crater at each point reaches a site."""
        reach_m = self.buffer_m + np.nan_to_num(errors_m)
        return np.isin(np.arange(len(points)), shapely.STRtree(self.grounds).query(points, "dwithin", reach_m)[0])

    def sweep(self, row: int, marks: Marks) -> dict[str, Any]:
        """The squares of a site and its buffer; and for each photo those that it shows, and those still to be swept."""
        if not 0 <= row < len(self.names):
            raise InputError("There is no such site. Reload the page.")
        ground = self.with_buffer(row)
        squares = _squares(ground)
        parts = shapely.intersection(squares, ground)
        swept = [mark for mark in marks.near(ground) if mark.kind == SWEPT]
        photos = []
        for listed in (listed for listed in marks.pictures.showing(ground) if listed.takes_marks):
            near = np.flatnonzero(shapely.intersects(parts, listed.outline))
            shown = shapely.intersection(parts[near], listed.ground())
            done = shapely.union_all([mark.shape for mark in swept if mark.photo == listed.name]).buffer(SEAM_M)
            left = shapely.difference(shown, done)
            if own := near[shapely.area(shown) > _SLIVER_M2].tolist():
                photos.append(
                    {"name": listed.name, "squares": own, "left": near[shapely.area(left) > _SLIVER_M2].tolist()}
                )
        return {"site": row, "squares": shapely.bounds(squares).tolist(), "photos": photos}


def _squares(ground: shapely.Geometry) -> np.ndarray:
    """On one grid for all sites, so that neighbours share them. Row by row from the north, there and back."""
    west, south, east, north = np.array(ground.bounds) / SQUARE_M
    squares = []
    for number, row in enumerate(range(int(np.ceil(north)) - 1, int(np.floor(south)) - 1, -1)):
        strip = shapely.clip_by_rect(ground, *SQUARE_M * np.array([west, row, east, row + 1]))
        spans = shapely.bounds(shapely.get_parts(strip))[:, ::2] / SQUARE_M
        columns = sorted({col for left, right in spans for col in range(int(np.floor(left)), int(np.ceil(right)))})
        squares += [(col, row, col + 1, row + 1) for col in (columns[::-1] if number % 2 else columns)]
    return shapely.box(*SQUARE_M * np.array(squares, float).T)
