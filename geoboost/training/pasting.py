"""More craters than were labelled: real ones, pasted fainter or stronger onto other labelled ground."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from geoboost.features.pyramid import Pyramid
from geoboost.features.raster import Raster
from geoboost.training.folds import Folds
from geoboost.training.marks import closest
from geoboost.training.scene import Scene, Tile, as_shape, within

PASTED = 2500
"""How many labels and pasted craters there are together."""
_MOST_COPIES = 25
_REACH_RADII = 2.2
_MOST_SHEETS = 12
_CONTRAST = (0.5, 1.1)


@dataclass(frozen=True, eq=False)
class Sheet:
    """A copy of a tile with craters pasted on. It gives positives only."""

    tile: Tile
    levels_m: np.ndarray
    circles: np.ndarray
    light: np.ndarray
    bars: np.ndarray


@dataclass(frozen=True, eq=False)
class _Donor:
    base: Raster
    circle: np.ndarray
    light: complex
    bars: int


def paste_craters(scenes: Sequence[Scene], folds: Folds, random: np.random.Generator) -> list[Sheet]:
    donors = [donor for scene, bars in zip(scenes, folds.crater_bars, strict=True) for donor in _donors(scene, bars)]
    wanted = min(PASTED - len(donors), _MOST_COPIES * len(donors))
    hosts = [(scene, tile) for scene in scenes for tile in scene.tiles]
    areas = np.array([(scene.labelled & as_shape(tile.box)).area for scene, tile in hosts])
    chosen = np.sort(
        random.choice(len(hosts), min(_MOST_SHEETS, int(np.count_nonzero(areas))), False, areas / areas.sum())
    )
    sheets: list[Sheet] = []
    # Small areas are full after a few dozen craters, so they are copied again and again.
    for _ in range(_MOST_SHEETS):
        missing = wanted - sum(len(sheet.circles) for sheet in sheets)
        if missing <= 0.2 * max(wanted, 0):
            break
        for index in chosen:
            count = round(missing * areas[index] / areas[chosen].sum())
            (scene, tile), drawn = hosts[index], random.integers(len(donors), size=count)
            sheets.append(_fill_sheet(scene, tile, [donors[i] for i in drawn], random))
    return [sheet for sheet in sheets if len(sheet.circles)]


def _donors(scene: Scene, bars: np.ndarray) -> list[_Donor]:
    circles = scene.marks.craters.circles
    light, whole = scene.light_at(circles), np.ones(len(circles), bool)
    for step in ((1, 0), (-1, 0), (0, 1), (0, -1)):
        whole &= within(scene.ground, circles[:, :2] + 0.6 * circles[:, 2:] * step)
    return [
        _Donor(tile.pyramid.base, circles[row], light[row], bars[row])
        for tile, rows in scene.by_tile(circles)
        for row in rows[whole[rows]]
    ]


def _fill_sheet(scene: Scene, tile: Tile, donors: list[_Donor], random: np.random.Generator) -> Sheet:
    base, box, tries = tile.pyramid.base, tile.box, 4
    sheet, taken = replace(base, values=base.values.copy()), np.zeros(base.values.shape, bool)
    sizes_m = np.array([donor.circle[2] for donor in donors]) * random.lognormal(0, 0.12, len(donors))
    sizes_m = sizes_m.clip(scene.levels_m[0] / 1.15, scene.levels_m[-1] * 1.15).repeat(tries)
    places = np.column_stack([random.uniform((box.left, box.top), (box.right, box.bottom), (len(sizes_m), 2)), sizes_m])
    free = within(scene.labelled, places) & (closest(places, scene.marks.circles)[1] > 2.5)
    light, (rows, cols), pasted = scene.light_at(places), base.to_pixels(places[:, 0], places[:, 1]), []
    for number, donor in enumerate(donors):
        half = int(0.9 * sizes_m[number * tries] / base.pixel_m)
        for i in range(number * tries, (number + 1) * tries):
            room = taken[rows[i] - half : rows[i] + half + 1, cols[i] - half : cols[i] + half + 1]
            if free[i] and not room.any():
                room[:] = True
                _paste(donor, sheet, places[i], light[i], random)
                pasted.append(i)
                break
    bars = np.array([donors[i // tries].bars for i in pasted], int)
    return Sheet(Tile(box, Pyramid(sheet)), scene.levels_m, places[pasted], light[pasted], bars)


def _paste(donor: _Donor, sheet: Raster, circle: np.ndarray, light: complex, random: np.random.Generator) -> None:
    """Turn the crater to the sheet's sun, and lay it over ground whose own pattern shows through more or less."""
    radius_px = circle[2] / 2 / sheet.pixel_m
    centre, half = circle[:2] / sheet.pixel_m - 0.5 - (sheet.col, sheet.row), int(_REACH_RADII * radius_px) + 1
    left, top = np.rint(centre).astype(int) - half
    ground, middle = sheet.values[top : top + 2 * half + 1, left : left + 2 * half + 1], centre - (left, top)
    zoom = donor.circle[2] / 2 / donor.base.pixel_m / radius_px
    to_donor = zoom * _turn(np.angle(donor.light)) @ np.diag([1, random.choice([-1, 1])]) @ _turn(-np.angle(light))
    origin = donor.circle[:2] / donor.base.pixel_m - 0.5 - (donor.base.col, donor.base.row) - to_donor @ middle
    flags = cv2.WARP_INVERSE_MAP | cv2.INTER_CUBIC
    chip = cv2.warpAffine(donor.base.values, np.column_stack([to_donor, origin]), ground.shape, flags=flags)
    steps = np.arange(len(ground))
    radii = np.hypot(steps - middle[0], (steps - middle[1])[:, None]) / radius_px
    around, blend = (radii > 1.5) & (radii < _REACH_RADII), (_REACH_RADII - radii).clip(0, 1)
    level, shows = ground[around].mean(), 1 - random.uniform(0.3, 1) * ((1.8 - radii) / 0.9).clip(0, 1)
    crater = random.uniform(*_CONTRAST) * blend**2 * (3 - 2 * blend) * (chip - chip[around].mean())
    ground[:] = level + shows * (ground - level) + crater


def _turn(angle: float) -> np.ndarray:
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
