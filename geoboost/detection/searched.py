"""What the search of one photo gives, as plain arrays."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import shapely
from pyproj import CRS

from geoboost.geo import reproject
from geoboost.geo.cover_classes import Covered

X, Y, DIAMETER, PROBABILITY = range(4)
"""The columns of a table of detections. Lengths are metres."""

_LONGEST_EDGE_M = 500.0  # a straight edge bends in another CRS


@dataclass(frozen=True)
class Searched:
    """One photo's detections, the ground that was searched and its cover, all in `crs`."""

    rows: np.ndarray
    coverage: shapely.Geometry
    smallest_m: float
    crs: CRS
    covered: Covered = field(default_factory=dict)
    negative: bool = False
    """Whether the photo had to be turned back."""
    scan_id: str = ""

    def to_crs(self, crs: CRS) -> Searched:
        if crs == self.crs:
            return self
        move = partial(reproject, source=self.crs, target=crs)
        rows = np.column_stack([*move(self.rows[:, X], self.rows[:, Y]), self.rows[:, DIAMETER:]])

        def moved(ground: shapely.Geometry) -> shapely.Geometry:
            return shapely.transform(ground.segmentize(_LONGEST_EDGE_M), move, interleaved=False)

        covered = {cover: moved(ground) for cover, ground in self.covered.items()}
        return replace(self, rows=rows, coverage=moved(self.coverage), covered=covered, crs=crs)
