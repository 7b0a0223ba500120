"""The texture vector of a polar patch.

The patch is first turned into *profiles*, each of 24 values around the centre: grey, slope and edges on every ring,
and a few measures along each ray. Every profile is then summed up by statistics that a turn or a mirror leaves alone.
Harmonics are taken relative to the direction of the light. Ranks ignore the road or the tree that spoils one side.
"""

import numpy as np

from geoboost.compiled import inlined, kernel

RADII = np.array([0.15, 0.32, 0.48, 0.64, 0.78, 0.92, 1.06, 1.2, 1.36, 1.55, 1.8, 2.15, 2.6])
"""Of a patch's rings, in radii of the crater: closest together at its rim."""
ANGLES = np.arange(24) * (2 * np.pi / 24)
"""Clockwise from the photo's right."""

f32 = np.float32
_RINGS = len(RADII)
_GAPS = len(RADII) - 1
_SPOKES = len(ANGLES)
_LANES = 64  # patches worked on side by side, in vector registers

_STATISTICS = ("mean", "along", "across", "rest", "fit", "front", "back", "min", "q1", "median", "q3", "max")
_MIN, _FIRST_QUARTILE, _MAX = (_STATISTICS.index(name) for name in ("min", "q1", "max"))
_QUARTILES = np.array([5, 12, 18])
_BETWEEN = (RADII[1:] + RADII[:-1]) / 2
_RAY_STATISTICS = "mean along min q1 median q3 max"
# Name, the radii that it has a profile for, and the statistics kept. The order is that of `_fill_profiles`.
_FAMILIES = (
    ("grey", RADII, "mean along across rest front back min median max"),
    ("roughness", RADII, "mean"),
    ("slope", _BETWEEN, "mean along rest front back"),
    ("edge", _BETWEEN, "mean along min max"),
    ("facing", _BETWEEN, "mean along fit rest median"),
    ("circling", _BETWEEN, "mean along q1"),
    *((name, [None], _RAY_STATISTICS) for name in ("step", "lip", "floor", "rim_slope", "rim_facing")),
)
_ROUGHNESS, _SLOPE, _EDGE, _FACING, _CIRCLING, _RAYS = (
    sum(len(radii) for _, radii, _ in _FAMILIES[:count]) for count in range(1, 7)
)
_PROFILES = [(name, radius, kept.split()) for name, radii, kept in _FAMILIES for radius in radii]

FEATURE_NAMES = (
    *(f"{name}{'' if r is None else f'_r{r:.2f}'}_{statistic}" for name, r, kept in _PROFILES for statistic in kept),
    "contrast",
    "diameter_m",
)
_KEPT = np.array([[statistic in kept for statistic in _STATISTICS] for _, _, kept in _PROFILES])
_SORTED = np.asarray(_KEPT[:, _FIRST_QUARTILE:_MAX].any(axis=1))
_CONTRAST = FEATURE_NAMES.index("contrast")
_WAVES = np.array([np.cos(ANGLES), np.sin(ANGLES)], np.float32)
_PER_RADIUS = np.array([1 / np.diff(RADII), _SPOKES / (8 * np.pi * _BETWEEN)], np.float32)


def _sorting_network(size: int) -> np.ndarray:
    """The pairs to compare and swap in Batcher's merge exchange sort."""
    pairs = []
    top = 1 << (size - 1).bit_length() - 1
    for p in (top >> shift for shift in range(top.bit_length())):
        steps = [(p, 0)] + [(q - p, p) for q in (top >> shift for shift in range(top.bit_length())) if q > p]
        pairs += [(i, i + distance) for distance, bit in steps for i in range(size - distance) if i & p == bit]
    return np.array(pairs)


_NETWORK = _sorting_network(_SPOKES)


def texture_vectors(patches: np.ndarray, diameters_m: np.ndarray, light: np.ndarray | None = None) -> np.ndarray:
    """(patches, features) float32. `light` holds complex directions; by default each patch has its own."""
    light = own_light(patches) if light is None else light
    directions = np.column_stack([light.real, light.imag]) / np.maximum(np.abs(light), 1e-12)[:, None]
    vectors = np.empty((len(patches), len(FEATURE_NAMES)), np.float32)
    _describe(patches.reshape(len(patches), _RINGS * _SPOKES), directions.astype(np.float32), vectors)
    vectors[:, -1] = diameters_m
    return vectors


def own_light(patches: np.ndarray) -> np.ndarray:
    """Towards the brighter side of each bowl, as a complex number whose length (0 to 1) says how clear that is."""
    light = np.empty((len(patches), 2))
    _bowl_tilt(patches, light)
    return light[:, 0] + 1j * light[:, 1]


@kernel
def _bowl_tilt(patches: np.ndarray, light: np.ndarray) -> None:
    bowl = np.empty(_SPOKES, np.float32)
    for n in range(len(patches)):
        for a in range(_SPOKES):
            bowl[a] = patches[n, 1, a] + patches[n, 2, a] + patches[n, 3, a] + patches[n, 4, a] + patches[n, 5, a]
        right = down = total = squares = 0.0
        for a in range(_SPOKES):
            value = np.float64(bowl[a] - bowl[0])
            right, down = right + value * _WAVES[0, a], down + value * _WAVES[1, a]
            total = total + value
            squares = squares + value * value
        spread = np.sqrt(max(squares - total * total / _SPOKES, 0.0) * _SPOKES / 2) + 1e-6
        light[n, 0], light[n, 1] = right / spread, down / spread


@inlined
def _at(profile: int, spoke: int, lane: int) -> np.uint64:
    return np.uint64((profile * _SPOKES + spoke) * _LANES + lane)


@inlined
def _cell(row: int, lane: int) -> np.uint64:
    """In a flat table of rows. With a constant stride, the compiler knows that two rows never overlap."""
    return np.uint64(row * _LANES + lane)


@kernel
def _describe(patches: np.ndarray, directions: np.ndarray, vectors: np.ndarray) -> None:
    memory = np.empty(len(_KEPT) * _SPOKES * _LANES + 16, np.float32)
    profiles = memory[16 - np.int64(memory.ctypes.data) % 64 // 4 :]  # starts on a line of the cache
    light = np.empty(2 * _LANES, np.float32)
    busy = np.empty(_LANES, np.float32)
    sums = np.empty(len(_STATISTICS) * _LANES, np.float32)
    features = np.empty((_CONTRAST + 1) * _LANES, np.float32)
    for first in range(0, len(patches), _LANES):
        for lane in range(_LANES):
            n = np.uint64(min(first + lane, len(patches) - 1))
            light[_cell(0, lane)], light[_cell(1, lane)] = directions[n, 0], directions[n, 1]
            for point in range(_RINGS * _SPOKES):
                profiles[_at(0, point, lane)] = patches[n, point]
        _standardise(profiles, features[_CONTRAST * _LANES :])
        _fill_profiles(profiles, busy)
        feature = 0
        for profile in range(len(_KEPT)):
            _sum_up(profiles, profile, light, sums)
            if _SORTED[profile]:
                _add_quartiles(profiles, profile, sums)
            for statistic in range(len(_STATISTICS)):
                if _KEPT[profile, statistic]:
                    for lane in range(_LANES):
                        features[_cell(feature, lane)] = sums[_cell(statistic, lane)]
                    feature += 1
        for lane in range(min(_LANES, len(patches) - first)):
            for column in range(_CONTRAST + 1):
                vectors[np.uint64(first + lane), column] = features[_cell(column, lane)]


@inlined
def _standardise(p: np.ndarray, contrast: np.ndarray) -> None:
    """Give the grey values out to 1.55 radii the mean 0 and the spread 1."""
    inner = 10 * _SPOKES
    mean = _at(_ROUGHNESS, 0, 0)  # that profile is not filled yet
    for lane in range(_LANES):
        p[mean + np.uint64(lane)] = contrast[lane] = 0
    for point in range(inner):
        for lane in range(_LANES):
            p[mean + np.uint64(lane)] += p[_at(0, point, lane)] * f32(1 / inner)
    for point in range(inner):
        for lane in range(_LANES):
            offset = p[_at(0, point, lane)] - p[mean + np.uint64(lane)]
            contrast[lane] += offset * offset
    for lane in range(_LANES):
        contrast[lane] = np.sqrt(contrast[lane] * f32(1 / inner)) + f32(1e-3)
    for point in range(_RINGS * _SPOKES):
        for lane in range(_LANES):
            p[_at(0, point, lane)] = (p[_at(0, point, lane)] - p[mean + np.uint64(lane)]) / contrast[lane]


@inlined
def _fill_profiles(p: np.ndarray, busy: np.ndarray) -> None:
    """From the grey profiles, all the others. `busy` is working memory for the mean edge strength."""
    for lane in range(_LANES):
        busy[lane] = 1e-3
    for ring in range(_RINGS):
        for a in range(_SPOKES):
            before = (a + _SPOKES - 1) % _SPOKES
            after = (a + 1) % _SPOKES
            for lane in range(_LANES):
                sides = p[_at(ring, before, lane)] + p[_at(ring, after, lane)]
                p[_at(_ROUGHNESS + ring, a, lane)] = abs(p[_at(ring, a, lane)] - f32(0.5) * sides)
            if ring < _GAPS:
                _fill_edges(p, ring, a, before, after, busy)
    for ring in range(_GAPS):
        for a in range(_SPOKES):
            for lane in range(_LANES):
                edge = p[_at(_EDGE + ring, a, lane)]
                inverse = f32(1) / (edge + f32(0.3) * busy[lane])
                p[_at(_FACING + ring, a, lane)] = p[_at(_SLOPE + ring, a, lane)] * inverse
                p[_at(_CIRCLING + ring, a, lane)] *= inverse
                p[_at(_EDGE + ring, a, lane)] = edge / busy[lane]
    for a in range(_SPOKES):
        for lane in range(_LANES):
            _fill_ray(p, a, lane, busy[lane])


@inlined
def _fill_edges(p: np.ndarray, ring: int, a: int, before: int, after: int, busy: np.ndarray) -> None:
    per_ring, per_spoke = _PER_RADIUS[0, ring], _PER_RADIUS[1, ring]
    for lane in range(_LANES):
        outwards = (p[_at(ring + 1, a, lane)] - p[_at(ring, a, lane)]) * per_ring
        ahead = p[_at(ring, after, lane)] + p[_at(ring + 1, after, lane)]
        around = (ahead - (p[_at(ring, before, lane)] + p[_at(ring + 1, before, lane)])) * per_spoke
        edge = np.sqrt(outwards * outwards + around * around)
        p[_at(_SLOPE + ring, a, lane)] = outwards
        p[_at(_EDGE + ring, a, lane)] = edge
        p[_at(_CIRCLING + ring, a, lane)] = abs(outwards) - abs(around)
        busy[lane] += edge * f32(1 / (_GAPS * _SPOKES))


@inlined
def _fill_ray(p: np.ndarray, a: int, lane: int, busy: float) -> None:
    """What one ray meets: the step from bowl to rim, the rim's lip, the floor, and the sharpest edge near the rim."""
    bowl, ground = p[_at(2, a, lane)] + p[_at(3, a, lane)], p[_at(9, a, lane)] + p[_at(10, a, lane)]
    p[_at(_RAYS, a, lane)] = p[_at(7, a, lane)] + p[_at(8, a, lane)] - bowl
    p[_at(_RAYS + 1, a, lane)] = p[_at(6, a, lane)] + p[_at(7, a, lane)] - ground
    p[_at(_RAYS + 2, a, lane)] = p[_at(11, a, lane)] + p[_at(12, a, lane)] - bowl
    slope = facing = f32(0)
    for ring in range(3, 8):
        slope = max(slope, abs(p[_at(_SLOPE + ring, a, lane)]))
        facing = max(facing, abs(p[_at(_FACING + ring, a, lane)]))
    p[_at(_RAYS + 3, a, lane)] = slope / busy
    p[_at(_RAYS + 4, a, lane)] = facing


@inlined
def _sum_up(p: np.ndarray, profile: int, light: np.ndarray, sums: np.ndarray) -> None:
    """The `_STATISTICS` of one profile, but for its quartiles."""
    for lane in range(_LANES):
        mean = right = down = squares = f32(0)
        least = most = p[_at(profile, 0, lane)]
        for a in range(_SPOKES):
            value = p[_at(profile, a, lane)]
            mean = mean + value
            squares = squares + value * value
            right, down = right + value * _WAVES[0, a], down + value * _WAVES[1, a]
            least, most = min(least, value), max(most, value)
        mean, right, down = mean * f32(1 / _SPOKES), right * f32(2 / _SPOKES), down * f32(2 / _SPOKES)
        light_right, light_down = light[_cell(0, lane)], light[_cell(1, lane)]
        along = right * light_right + down * light_down
        fit = mean * mean + f32(0.5) * (right * right + down * down)
        sums[_cell(0, lane)] = mean
        sums[_cell(1, lane)] = along
        sums[_cell(2, lane)] = abs(down * light_right - right * light_down)
        sums[_cell(3, lane)] = np.sqrt(max(squares * f32(1 / _SPOKES) - fit, f32(0)))
        sums[_cell(4, lane)] = np.sqrt(fit)
        sums[_cell(5, lane)], sums[_cell(6, lane)] = mean + along, mean - along
        sums[_cell(_MIN, lane)], sums[_cell(_MAX, lane)] = least, most


@inlined
def _add_quartiles(p: np.ndarray, profile: int, sums: np.ndarray) -> None:
    """The profile is left sorted."""
    for pair in range(len(_NETWORK)):
        low, high = _NETWORK[pair, 0], _NETWORK[pair, 1]
        for lane in range(_LANES):
            a, b = p[_at(profile, low, lane)], p[_at(profile, high, lane)]
            # Without the + 0 the compiler stores only what has changed, which is ten times slower on AMD's processors.
            p[_at(profile, low, lane)] = min(a, b) + f32(0)
            p[_at(profile, high, lane)] = max(a, b) + f32(0)
    for quartile in range(len(_QUARTILES)):
        for lane in range(_LANES):
            sums[_cell(_FIRST_QUARTILE + quartile, lane)] = p[_at(profile, _QUARTILES[quartile], lane)]
