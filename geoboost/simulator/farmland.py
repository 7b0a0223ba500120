"""Strip fields, lanes, farms, woods, orchards and haystacks: the things among which craters must be found."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from geoboost.simulator.canvas import Canvas
from geoboost.simulator.landscape import BLOCK_M, Landscape, blocks

Random = np.random.Generator
_BLOCK_REACH_M = 110.0  # how far what a block holds may reach into its neighbours


def draw_farmland(canvas: Canvas) -> None:
    landscape = canvas.landscape
    places = blocks(canvas.bounds, _BLOCK_REACH_M)
    fields = [field for place in places for field in _fields(landscape, place)]
    for corners, random in fields:
        _draw_field(canvas, corners, random)
    canvas.tone *= 1 + 0.07 * canvas.noise("damp", 43) + 0.04 * canvas.noise("soil", 9)
    for corners, random in fields:
        _plant(canvas, corners, random)
    for place in places:
        _draw_block_edges(canvas, place)
    clumps = canvas.noise("clumps", 2.1)
    leafy = (canvas.standing_m > 0) & (canvas.tone < 0.25)
    canvas.standing_m *= 1 + 0.06 * clumps * leafy
    canvas.relief_m += 0.025 * clumps + 0.5 * canvas.noise("swell", 60)


def _corner(landscape: Landscape, column: int, row: int) -> np.ndarray:
    # The whole grid leans, so that field edges do not follow the pixel rows.
    lean = 0.2 * np.array([np.sin(0.9 * row + landscape.seed), np.sin(0.8 * column + 2 * landscape.seed)])
    return (np.array([column, row]) + lean + landscape.random("corner", column, row).uniform(-0.2, 0.2, 2)) * BLOCK_M


def _within(corners: np.ndarray, across: np.ndarray, along: np.ndarray) -> np.ndarray:
    """The points at these shares of a quadrilateral's two sides."""
    u, v = across[..., None], along[..., None]
    return (corners[0] * (1 - u) + corners[1] * u) * (1 - v) + (corners[3] * (1 - u) + corners[2] * u) * v


def _sides_m(corners: np.ndarray) -> np.ndarray:
    return np.hypot(*(corners[[1, 3]] - corners[0]).T)


def _cuts(random: Random, pieces: int) -> np.ndarray:
    cuts = np.append(0, random.uniform(0.4, 1.6, pieces).cumsum())
    return cuts / cuts[-1]


def _fields(landscape: Landscape, place: tuple[int, int]) -> Iterator[tuple[np.ndarray, Random]]:
    """The corners of each field in a block, with the generator that decides its use."""
    random = landscape.random("fields", *place)
    block = np.array([_corner(landscape, place[0] + i, place[1] + j) for i, j in ((0, 0), (1, 0), (1, 1), (0, 1))])
    block = np.roll(block, random.integers(2), axis=0)
    for start, end in pairwise(_cuts(random, int(random.integers(1, 3)))):
        for left, right in pairwise(_cuts(random, int(random.integers(2, 9)))):
            corners = _within(block, np.array([left, right, right, left]), np.array([start, start, end, end]))
            yield corners, random.spawn(1)[0]


def _draw_field(canvas: Canvas, corners: np.ndarray, random: Random) -> None:
    tone = random.uniform(0.26, 0.56)
    canvas.fill(corners, tone)
    if random.random() < 0.6:
        for across in _cuts(random, int(_sides_m(corners)[0] / random.uniform(2, 4)) + 1):
            furrow = _within(corners, np.array([[across, across]]), np.array([[0.02, 0.98]]))
            canvas.stroke(furrow, 0.8, tone * random.uniform(0.84, 1.08))
    canvas.stroke(corners[None, [0, 1, 2, 3, 0]], 0.8, tone * random.uniform(0.65, 1.1))


def _plant(canvas: Canvas, corners: np.ndarray, random: Random) -> None:
    use = random.choice(["crop", "wood", "orchard", "hay", "pasture"], p=[0.68, 0.05, 0.05, 0.08, 0.14])
    if use == "wood":
        for centre in _rows(corners, 7.0, 2.0, random):
            draw_tree(canvas, centre, random.uniform(3, 5.5), random)
    elif use == "orchard":
        for centre in _rows(corners, 13.0, 0.6, random):
            draw_tree(canvas, centre, random.uniform(2, 3.6), random)
    elif use == "hay":
        for centre in _rows(corners, 22.0, 1.5, random):
            draw_dome(canvas, centre, random.uniform(1.6, 3), random.uniform(2.5, 4), random.uniform(0.5, 0.68))
    elif use == "pasture":
        for centre in _within(corners, *random.random((2, random.integers(1, 4)))):
            draw_tree(canvas, centre, random.uniform(2.5, 6), random)
        window, east_m, north_m = canvas.around(_within(corners, *random.random((2, 1)))[0], 14)
        bare_patch = np.exp(-(((east_m / random.uniform(3, 8)) ** 2 + (north_m / random.uniform(3, 8)) ** 2) ** 2))
        canvas.tone[window] *= 1 + random.uniform(-0.4, 0.5) * bare_patch


def _rows(corners: np.ndarray, spacing_m: float, scatter_m: float, random: Random) -> np.ndarray:
    counts = np.maximum(1, (_sides_m(corners) / spacing_m).astype(int))
    points = _within(corners, *np.meshgrid(*((np.arange(count) + 0.5) / count for count in counts))).reshape(-1, 2)
    return (points + random.normal(0, scatter_m, points.shape))[random.random(len(points)) < 0.88]


def _draw_block_edges(canvas: Canvas, place: tuple[int, int]) -> None:
    """A block's south and west edge. Lanes run on for a whole row or column of blocks."""
    landscape = canvas.landscape
    for axis, step in enumerate(((1, 0), (0, 1))):
        random = landscape.random("edge", axis, *place)
        start = _corner(landscape, *place)
        end = _corner(landscape, place[0] + step[0], place[1] + step[1])
        along = (end - start) / np.hypot(*(end - start))
        aside = np.array([-along[1], along[0]])
        line = np.array([[start, end]])
        if landscape.random("lane", axis, place[1 - axis]).random() < 0.45:
            canvas.stroke(line, 7.5, 0.3)
            canvas.stroke(line, 4.5, 0.72)
            for share in _cuts(random, 8)[1:-1] if random.random() < 0.4 else ():
                centre = start + share * (end - start) + aside * random.choice([-1, 1]) * random.uniform(11, 17)
                draw_house(canvas, centre, along if random.random() < 0.6 else aside, random)
        else:
            canvas.stroke(line, 2, float(random.choice([0.24, 0.6])))
        for share in random.random(random.choice([0, 3, 16])):
            draw_tree(canvas, start + share * (end - start) + 6 * aside, random.uniform(2, 5), random)


def draw_tree(canvas: Canvas, centre: np.ndarray, radius_m: float, random: Random) -> None:
    tone = random.uniform(0.15, 0.24)
    height_m = radius_m * random.uniform(1.3, 2.0)
    for bough in random.normal(0, 0.22 * radius_m, (2, 2)):
        draw_dome(canvas, centre + bough, 0.85 * radius_m, height_m, tone)


def draw_dome(canvas: Canvas, centre: np.ndarray, radius_m: float, height_m: float, tone: float) -> None:
    window, east_m, north_m = canvas.around(centre, radius_m)
    _stand(canvas, window, height_m * np.maximum(1 - (east_m**2 + north_m**2) / radius_m**2, 0) ** 0.3, tone)


def draw_house(canvas: Canvas, centre: np.ndarray, ridge: np.ndarray, random: Random) -> None:
    half_length_m = random.uniform(5, 10)
    half_width_m = random.uniform(3.5, 5)
    window, east_m, north_m = canvas.around(centre, 16)
    along_m = abs(east_m * ridge[0] + north_m * ridge[1])
    aside_m = abs(north_m * ridge[0] - east_m * ridge[1])
    canvas.tone[window] *= 1 + 0.4 * np.exp(-(((east_m**2 + north_m**2) / 150) ** 2))
    roof_m = (3.5 + 0.8 * (half_width_m - aside_m)) * ((along_m < half_length_m) & (aside_m < half_width_m))
    _stand(canvas, window, roof_m, random.uniform(0.28, 0.6))


def _stand(canvas: Canvas, window: tuple[slice, slice], height_m: np.ndarray, tone: float) -> None:
    on_top = height_m > canvas.standing_m[window]
    canvas.standing_m[window][on_top] = height_m[on_top]
    canvas.tone[window][on_top] = tone
