"""Copies of the user's ground with simulated craters planted on them: examples that need no label."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import shapely

from geoboost.detection.model import LEVEL_REACH, Scale
from geoboost.features.pyramid import Pyramid
from geoboost.features.raster import Box
from geoboost.labels.photo_labels import PhotoLabels, Role, closest
from geoboost.labels.scene import Scene, Tile, as_shape, within
from geoboost.simulator.crater_kinds import CraterKind
from geoboost.simulator.planting import Film, plant_craters
from geoboost.threads import ordered_map

_ROOM_DIAMETERS = 9.0  # the ground for each crater, in squares of its diameter
_MOST_COPIES = 8  # of one photo; beyond that, the trees learn its ground by heart
_IN_CLUSTERS = 0.18  # of the impacts; about two craters in five then lie close to another, as in a carpet
_CLUSTER_SIZES = (2, 6)
_CLOSEST = 0.38  # of the sum of two diameters; any closer, and one crater wipes out the other
_ANY_SIZE = 0.35  # the share that is spread evenly over the range, so that every level has examples
_SIZE_SPREAD = 0.35  # of the logarithm of the others' diameters: several calibres, and soft and hard ground
_CLEAR = 0.78  # without labels, fainter examples teach that any speck is a crater
_LEARNT_RADII = 4.0  # a patch reaches 2.6 radii, so peaks this far out still see the crater
_CRATER_WEIGHT = 0.3  # real craters teach more


def sizes_to_plant(count: int, scale: Scale, typical_m: float, seed: int) -> np.ndarray:
    """Mostly near the typical size, but all that are sought."""
    random = np.random.default_rng(seed)
    sizes_m = typical_m * random.lognormal(0, _SIZE_SPREAD, count)
    anew = (random.random(count) < _ANY_SIZE) | (sizes_m < scale.smallest_m) | (sizes_m > scale.largest_m)
    sizes_m[anew] = np.exp(random.uniform(np.log(scale.smallest_m), np.log(scale.largest_m), anew.sum()))
    return sizes_m


@dataclass(frozen=True, eq=False)
class Planter:
    sizes_m: np.ndarray
    seed: int
    least_clearness: float = _CLEAR
    """Craters that show less clearly are neither examples nor background."""

    @cached_property
    def _room_m2(self) -> float:
        return _ROOM_DIAMETERS * float(np.mean(self.sizes_m**2))

    def planted_scenes(self, scenes: Sequence[Scene], jobs: int | None) -> list[Scene]:
        """About as many craters as there are sizes. All open ground gets some, and small photos are copied often."""
        scenes = [scene for scene in scenes if scene.open_ground.area > self._room_m2]
        areas_m2 = np.array([scene.open_ground.area for scene in scenes])
        shares = np.sqrt(areas_m2)
        copies = []
        for scene, share, area_m2 in zip(scenes, shares / shares.sum(), areas_m2, strict=True):
            times = min(share * len(self.sizes_m) * self._room_m2 / area_m2, _MOST_COPIES)
            copies += [(scene, times / np.ceil(times))] * int(np.ceil(times))

        def plant(index: int) -> Scene:
            return self._planted(*copies[index], np.random.default_rng([self.seed, index]))

        return [scene for scene in ordered_map(plant, range(len(copies)), jobs) if len(scene.labels.craters)]

    def _planted(self, scene: Scene, share: float, random: np.random.Generator) -> Scene:
        """A copy of this share of each tile, under one sun."""
        azimuth_deg = random.uniform(0, 360)
        tiles = []
        labels = scene.labels.keeping(np.zeros(len(scene.labels), bool))
        for tile in scene.tiles:
            box = _part_of(tile.box, share, random)
            circles, kinds = self._scattered(scene, box, random)
            base = tile.pyramid.base.cropped(box.grown(2 * self.sizes_m.max()))
            film = Film.of(base.cropped(box).values)
            in_pixels = circles / base.pixel_m - (base.col, base.row, 0)
            values, clearness = plant_craters(base.values, in_pixels, kinds, film, azimuth_deg, random)
            tiles.append(Tile(box, Pyramid(replace(base, values=values))))
            labels += PhotoLabels.added(circles, np.where(clearness > self.least_clearness, Role.CRATER, Role.NEUTRAL))
        coverage = scene.coverage & shapely.union_all([as_shape(tile.box) for tile in tiles])
        # Only the craters' surroundings are new. The rest is learnt from the scene itself.
        craters = labels.craters.circles
        around = shapely.buffer(shapely.points(craters[:, :2]), _LEARNT_RADII * craters[:, 2] / 2, quad_segs=2)
        labelled = shapely.union_all(around) & coverage
        planted = replace(scene, tiles=tiles, coverage=coverage, labelled=labelled, labels=labels)
        return replace(planted, planted=True, crater_weight=_CRATER_WEIGHT)

    def _scattered(self, scene: Scene, box: Box, random: np.random.Generator) -> tuple[np.ndarray, list[CraterKind]]:
        """Lone craters and overlapping clusters on open ground, clear of the scene's own labels."""
        range_m = scene.levels_m[0] / LEVEL_REACH, scene.levels_m[-1] * LEVEL_REACH
        sizes_m = self.sizes_m[self.sizes_m >= range_m[0]]
        circles = np.empty((0, 3))
        kinds = []
        mean_size = 1 + _IN_CLUSTERS * (sum(_CLUSTER_SIZES) - 3) / 2
        for _ in range(random.poisson(as_shape(box).area / self._room_m2 / mean_size)):
            kind = CraterKind.drawn(random)
            size_m = random.choice(sizes_m) if len(sizes_m) else range_m[0]
            circle = np.append(random.uniform((box.left, box.top), (box.right, box.bottom)), size_m)
            for _ in range(random.integers(*_CLUSTER_SIZES) if random.random() < _IN_CLUSTERS else 1):
                apart = np.hypot(*(circles - circle)[:, :2].T) / (circles[:, 2] + circle[2])
                if apart.min(initial=1) > _CLOSEST:
                    circles = np.vstack([circles, circle])
                    kinds.append(kind)
                step = size_m * random.uniform(0.8, 2.0) * np.exp(2j * np.pi * random.random())
                next_m = np.clip(size_m * random.lognormal(0, 0.2), *range_m)
                circle = np.array([circle[0] + step.real, circle[1] + step.imag, next_m])
        free = box.holds(*circles[:, :2].T) & within(scene.coverage, circles) & ~within(scene.covered, circles)
        free &= closest(circles, scene.labels.circles)[1] > 2
        return circles[free], [kind for kind, keep in zip(kinds, free, strict=True) if keep]


def _part_of(box: Box, share: float, random: np.random.Generator) -> Box:
    sides_m = np.array([box.right - box.left, box.bottom - box.top])
    part_m = np.sqrt(share) * sides_m
    corner = (box.left, box.top) + random.random(2) * (sides_m - part_m)
    return Box(*corner, *(corner + part_m))
