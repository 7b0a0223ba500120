"""Endless farmland and the bombs that fell on it. Each block follows from the seed and its place alone."""

from dataclasses import dataclass
from itertools import product

import geopandas as gpd
import numpy as np
from scipy.spatial import KDTree

type Bounds = tuple[float, float, float, float]
"""West, south, east and north, in metres from the ground's origin."""

BLOCK_M = 200.0
_BOMBS_A_STICK = (4, 11)
_BOMB_SPACING_M = (16.0, 34.0)
_STICK_REACH_M = 250.0  # how far from its block a stick is still looked for


@dataclass(frozen=True)
class Landscape:
    """One landscape. `origin` places its point (0, 0) in `crs`, which must be in metres."""

    seed: int = 0
    craters_per_ha: float = 3.0
    diameters_m: tuple[float, float] = (5.0, 15.0)
    origin: tuple[float, float] = (500_000.0, 5_400_000.0)
    crs: str = "EPSG:25832"

    def random(self, topic: str, *place: int) -> np.random.Generator:
        """The generator that decides one topic at one place, whoever asks and in whatever order."""
        return np.random.default_rng([self.seed, *topic.encode(), *(int(index) % 2**32 for index in place)])

    def craters(self, bounds: Bounds) -> gpd.GeoDataFrame:
        """The true craters within `bounds`: points in `crs` with `diameter_m`."""
        x, y, diameter_m = self.impacts(bounds).T
        points = gpd.points_from_xy(x + self.origin[0], y + self.origin[1], crs=self.crs)
        return gpd.GeoDataFrame({"diameter_m": diameter_m.round(2)}, geometry=points)

    def impacts(self, bounds: Bounds) -> np.ndarray:
        """The craters within `bounds` as rows of x, y and diameter."""
        bombs = np.vstack([self._sticks(*block) for block in blocks(bounds, _STICK_REACH_M)])
        # A crater is lost under a later one that falls on it.
        first, second = KDTree(bombs[:, :2]).query_pairs(self.diameters_m[1], output_type="ndarray").T
        apart_m = np.hypot(*(bombs[first, :2] - bombs[second, :2]).T)
        bombs = np.delete(bombs, first[apart_m < 0.45 * (bombs[first, 2] + bombs[second, 2])], axis=0)
        return bombs[((bombs[:, :2] >= bounds[:2]) & (bombs[:, :2] < bounds[2:])).all(axis=1)]

    def _sticks(self, column: int, row: int) -> np.ndarray:
        """The bombs of the aircraft that aimed at one block."""
        random = self.random("sticks", column, row)
        sticks = [np.empty((0, 3))]
        heading = self.random("heading").uniform(0, np.pi)
        mean_sticks = self.craters_per_ha * BLOCK_M**2 / 1e4 / ((sum(_BOMBS_A_STICK) - 1) / 2)
        for _ in range(random.poisson(mean_sticks)):
            count = random.integers(*_BOMBS_A_STICK)
            angle = random.normal(heading, 0.35)
            along_m = (np.arange(count) - count / 2) * random.uniform(*_BOMB_SPACING_M)
            aim = (np.array([column, row]) + random.random(2)) * BLOCK_M
            places = aim + np.outer(along_m, [np.cos(angle), np.sin(angle)]) + random.normal(0, 5, (count, 2))
            size = np.clip(random.uniform(0.2, 0.8) + random.normal(0, 0.14, count), 0, 1)
            smallest_m, largest_m = self.diameters_m
            sticks.append(np.column_stack([places, smallest_m * (largest_m / smallest_m) ** size]))
        return np.vstack(sticks)


def blocks(bounds: Bounds, margin_m: float) -> list[tuple[int, int]]:
    """Column and row of every block within `margin_m` of `bounds`."""
    west, south, east, north = np.floor((np.array(bounds) + margin_m * np.array([-1, -1, 1, 1])) / BLOCK_M).astype(int)
    return list(product(range(west, east + 1), range(south, north + 1)))
