"""More craters than were labelled: real ones, pasted fainter or stronger onto other labelled ground."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from geoboost.detection.model import LEVEL_REACH
from geoboost.features.pyramid import Pyramid
from geoboost.features.raster import Raster
from geoboost.labels.photo_labels import closest
from geoboost.labels.scene import Scene, Tile, as_shape, within
from geoboost.training.folds import Folds

PASTED = 3500
"""How many labels and pasted craters there are together. Without pasting, a model from 80 labels is clearly worse."""
_MOST_COPIES = 40  # of one label; more only repeat its grain
_REACH_RADII = 2.2  # takes the thrown-out soil along
_MOST_TILES = 12  # each is copied whole, so this bounds the memory
_CONTRAST = (0.3, 1.1)  # mostly fainter, since people label the clear craters
_RESIZED_SHARE = 0.07  # more odd sizes cost accuracy on the labelled ones


@dataclass(frozen=True, eq=False)
class PastedTile:
    """A copy of a tile with craters pasted on. It gives positives only."""

    tile: Tile
    levels_m: np.ndarray
    circles: np.ndarray
    light: np.ndarray
    excluded: np.ndarray


@dataclass(frozen=True, eq=False)
class _Donor:
    base: Raster
    circle: np.ndarray
    light: complex
    excluded: int


def paste_craters(scenes: Sequence[Scene], folds: Folds, random: np.random.Generator) -> list[PastedTile]:
    real = [pair for pair in zip(scenes, folds.crater_excluded, strict=True) if not pair[0].planted]
    donors = [donor for pair in real for donor in _donors(*pair)]
    if not donors:
        return []
    wanted = min(PASTED - len(donors), _MOST_COPIES * len(donors))
    hosts = [(scene, tile) for scene, _ in real for tile in scene.tiles]
    areas = np.array([(scene.labelled & as_shape(tile.box)).area for scene, tile in hosts])
    chosen = np.sort(
        random.choice(len(hosts), min(_MOST_TILES, int(np.count_nonzero(areas))), False, areas / areas.sum())
    )
    pasted_tiles: list[PastedTile] = []
    # Small areas are full after a few dozen craters, so they are copied again and again.
    for _ in range(_MOST_TILES):
        missing = wanted - sum(len(copy.circles) for copy in pasted_tiles)
        if missing <= 0.2 * max(wanted, 0):
            break
        for index in chosen:
            count = round(missing * areas[index] / areas[chosen].sum())
            scene, tile = hosts[index]
            drawn = random.integers(len(donors), size=count)
            pasted_tiles.append(_fill_tile(scene, tile, [donors[i] for i in drawn], random))
    return [copy for copy in pasted_tiles if len(copy.circles)]


def _donors(scene: Scene, excluded: np.ndarray) -> list[_Donor]:
    circles = scene.labels.craters.circles
    light = scene.light_at(circles)
    whole = np.ones(len(circles), bool)
    for step in ((1, 0), (-1, 0), (0, 1), (0, -1)):
        whole &= within(scene.coverage, circles[:, :2] + 0.6 * circles[:, 2:] * step)
    return [
        _Donor(tile.pyramid.base, circles[row], light[row], excluded[row])
        for tile, rows in scene.by_tile(circles)
        for row in rows[whole[rows]]
    ]


def _fill_tile(scene: Scene, tile: Tile, donors: list[_Donor], random: np.random.Generator) -> PastedTile:
    base = tile.pyramid.base
    box = tile.box
    tries = 4
    copy = replace(base, values=base.values.copy())
    taken = np.zeros(base.values.shape, bool)
    sizes_m = np.array([donor.circle[2] for donor in donors]) * random.lognormal(0, 0.12, len(donors))
    # All sizes that are sought must be learnt, also those that no label has.
    resized = random.random(len(donors)) < _RESIZED_SHARE
    sizes_m[resized] = random.choice(scene.levels_m, resized.sum()) * random.uniform(0.9, 1.1, resized.sum())
    sizes_m = sizes_m.clip(scene.levels_m[0] / LEVEL_REACH, scene.levels_m[-1] * LEVEL_REACH).repeat(tries)
    places = np.column_stack([random.uniform((box.left, box.top), (box.right, box.bottom), (len(sizes_m), 2)), sizes_m])
    free = within(scene.labelled, places) & (closest(places, scene.labels.circles)[1] > 2.5)
    light = scene.light_at(places)
    rows, cols = base.to_pixels(places[:, 0], places[:, 1])
    pasted = []
    for number, donor in enumerate(donors):
        half = int(0.9 * sizes_m[number * tries] / base.pixel_m)
        for i in range(number * tries, (number + 1) * tries):
            room = taken[rows[i] - half : rows[i] + half + 1, cols[i] - half : cols[i] + half + 1]
            if free[i] and not room.any():
                room[:] = True
                _paste(donor, copy, places[i], light[i], random)
                pasted.append(i)
                break
    excluded = np.array([donors[i // tries].excluded for i in pasted], int)
    return PastedTile(Tile(box, Pyramid(copy)), scene.levels_m, places[pasted], light[pasted], excluded)


def _paste(donor: _Donor, copy: Raster, circle: np.ndarray, light: complex, random: np.random.Generator) -> None:
    """Turn the crater to the copy's sun, and lay it over ground whose own pattern shows through more or less."""
    radius_px = circle[2] / 2 / copy.pixel_m
    centre = circle[:2] / copy.pixel_m - 0.5 - (copy.col, copy.row)
    half = int(_REACH_RADII * radius_px) + 1
    left, top = np.rint(centre).astype(int) - half
    ground = copy.values[top : top + 2 * half + 1, left : left + 2 * half + 1]
    middle = centre - (left, top)
    zoom = donor.circle[2] / 2 / donor.base.pixel_m / radius_px
    to_donor = zoom * _turn(np.angle(donor.light)) @ np.diag([1, random.choice([-1, 1])]) @ _turn(-np.angle(light))
    origin = donor.circle[:2] / donor.base.pixel_m - 0.5 - (donor.base.col, donor.base.row) - to_donor @ middle
    flags = cv2.WARP_INVERSE_MAP | cv2.INTER_CUBIC
    chip = cv2.warpAffine(donor.base.values, np.column_stack([to_donor, origin]), ground.shape, flags=flags)
    steps = np.arange(len(ground))
    radii = np.hypot(steps - middle[0], (steps - middle[1])[:, None]) / radius_px
    around = (radii > 1.5) & (radii < _REACH_RADII)
    blend = (_REACH_RADII - radii).clip(0, 1)
    level = ground[around].mean()
    shows = 1 - random.uniform(0.3, 1) * ((1.8 - radii) / 0.9).clip(0, 1)
    crater = random.uniform(*_CONTRAST) * blend**2 * (3 - 2 * blend) * (chip - chip[around].mean())
    ground[:] = level + shows * (ground - level) + crater


def _turn(angle: float) -> np.ndarray:
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
