"""The places in a district to look at first."""

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from geoboost.risk.evidence import Evidence
from geoboost.risk.settings import RiskSettings
from geoboost.risk.surface import Surface

RADIUS_M = 100.0  # a judgement: wide enough for a stick of bombs, and small enough to check on one picture
MOST = 50  # a list to start from, not a second map
_MOST_TRIED = 20_000  # of the densest places; it bounds the time for a province
_SAMPLES = 400  # in a circle; they lie as far apart as the map's cells


def find_hotspots(surface: Surface, evidence: Evidence, settings: RiskSettings) -> gpd.GeoDataFrame:
    """Circles that do not overlap, the one with the most expected duds first."""
    bombs = evidence.bombs[0]
    bombs = bombs[shapely.intersects_xy(surface.ground, *bombs.T)]
    places = pd.DataFrame(bombs).groupby(list((bombs // (RADIUS_M / 2)).T)).mean().to_numpy().reshape(-1, 2).round()
    places = places[np.argsort(-surface.at(places), kind="stable")[:_MOST_TRIED]]
    turns = np.arange(_SAMPLES) + 0.5
    spiral = RADIUS_M * np.sqrt(turns / _SAMPLES) * np.exp(1j * np.pi * (1 + 5**0.5) * turns)

    def craters_in(centres: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        xy = (centres[:, None] + np.column_stack([offsets.real, offsets.imag])).reshape(-1, 2)
        density = np.where(shapely.intersects_xy(surface.ground, *xy.T), surface.at(xy), 0)
        return density.reshape(len(centres), len(offsets)).mean(axis=1) * np.pi * RADIUS_M**2 / 10_000

    rough_counts = craters_in(places, spiral[::11])  # fewer samples are enough to rank so many places
    places = places[np.argsort(-rough_counts, kind="stable")]
    chosen: list[np.ndarray] = []
    while len(places) and len(chosen) < MOST:
        chosen.append(places[0])
        places = places[np.hypot(*(places - places[0]).T) >= 2 * RADIUS_M]
    centres = np.reshape(chosen, (-1, 2))
    duds = settings.duds_per_crater * craters_in(centres, spiral)
    order = np.argsort(-duds, kind="stable")
    circles = shapely.buffer(shapely.points(centres[order]), RADIUS_M, quad_segs=16)
    inside = evidence.craters.sindex.query(circles, "intersects")[0]
    table = {"number": np.arange(len(order)) + 1, "x": centres[order, 0], "y": centres[order, 1], "radius_m": RADIUS_M}
    table |= {"craters": np.bincount(inside, minlength=len(order)), "expected_duds": duds[order]}
    return gpd.GeoDataFrame(table, geometry=circles, crs=evidence.craters.crs)
