"""What the search of one photo gives, as plain arrays."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import shapely
from pyproj import CRS

from geoboost.geo import reproject

X, Y, DIAMETER, PROBABILITY = range(4)
"""The columns of a table of detections. Lengths are metres."""

_LONGEST_EDGE_M = 500.0  # a straight edge bends in another CRS


@dataclass(frozen=True)
class Searched:
    """One photo's detections and the ground that was searched, both in `crs`."""

    rows: np.ndarray
    coverage: shapely.Geometry
    smallest_m: float
    crs: CRS

    def to_crs(self, crs: CRS) -> "Searched":
        if crs == self.crs:
            return self
        move = partial(reproject, source=self.crs, target=crs)
        rows = np.column_stack([*move(self.rows[:, X], self.rows[:, Y]), self.rows[:, DIAMETER:]])
        coverage = shapely.transform(self.coverage.segmentize(_LONGEST_EDGE_M), move, interleaved=False)
        return Searched(rows, coverage, self.smallest_m, crs)
