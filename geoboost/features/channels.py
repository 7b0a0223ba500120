"""What the cascade reads: a few dozen numbers for every pixel of a level on which craters are 6 px wide.

Each compares rings of eight pixels around the centre, in units of the local contrast. None changes when the photo is
turned by a right angle or mirrored, and none changes much at other angles, so the sun's direction does not matter.
"""

import numpy as np

from geoboost.compiled import inlined, kernel

CRATER_PX = 6
"""With 5, a third fewer pixels are searched, but average precision falls by about 0.007."""
REACH_PX = 9
"""How far from a pixel its channels look."""
BLOCK_HEIGHT = 64
BLOCK_WIDTH = 128
"""A block's planes then about fit into a core's own cache. Smaller blocks spend more on their margins."""
CHANNEL_COUNT = 38

# Fixed strides turn every neighbour into a constant offset, which is what lets the compiler use vector instructions.
_STRIDE = BLOCK_WIDTH + 2 * REACH_PX
_PLANE = _STRIDE * (BLOCK_HEIGHT + 2 * REACH_PX)
_BLOCK = BLOCK_HEIGHT * BLOCK_WIDTH + 96  # not a power of two, or all channels would share one line of the cache
# Brightness, edge strength and doubled edge direction (cosine, sine), each blurred zero to three times.
_GREY, _EDGE, _COS, _SIN = (4 * _PLANE * i for i in range(4))
_BLUR1 = _PLANE
_BLUR2 = 2 * _PLANE
_BLUR3 = 3 * _PLANE
_FLAT = np.float32(1e-3)  # of the photo's range of grey: below this, contrast is not amplified any further
_STEPS_PER_UNIT = np.float32(2048)  # 16 bits then hold up to 16 times the local contrast

f32 = np.float32
type Ring = tuple[f32, f32, f32, f32, f32, f32, f32, f32]


class ChannelBlock:
    """Working memory for one thread. `compute` fills `values`, which is (channels, pixels of the block) int16."""

    def __init__(self) -> None:
        self._planes = np.zeros(16 * _PLANE, np.float32)
        memory = np.zeros(CHANNEL_COUNT * _BLOCK + 32, np.int16)
        start = -memory.ctypes.data % 64 // 2  # on a line of the cache, or every vector would straddle two
        self._flat = memory[start : start + CHANNEL_COUNT * _BLOCK]
        self.values = self._flat.reshape(CHANNEL_COUNT, _BLOCK)

    def compute(self, level: np.ndarray, row: int, col: int) -> int:
        """Describe the block that starts at (`row`, `col`); return how many of its pixels were filled, by whole rows.

        Pixels within `REACH_PX` of the level's edge, or beyond it, get meaningless values.
        """
        height = min(BLOCK_HEIGHT, level.shape[0] - REACH_PX - row)
        _describe_block(level, row - REACH_PX, col - REACH_PX, height, self._planes, self._flat)
        return height * BLOCK_WIDTH


def channels_at(level: np.ndarray, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
    """The channels of the given pixels, (pixels, channels). They must lie `REACH_PX` inside the level."""
    block = ChannelBlock()
    found = np.empty((len(rows), CHANNEL_COUNT), np.int16)
    block_rows, inner_rows = np.divmod(rows - REACH_PX, BLOCK_HEIGHT)
    block_cols, inner_cols = np.divmod(cols - REACH_PX, BLOCK_WIDTH)
    numbers = block_rows * level.shape[1] + block_cols
    for number, first in zip(*np.unique(numbers, return_index=True), strict=True):
        block.compute(level, rows[first] - inner_rows[first], cols[first] - inner_cols[first])
        here = numbers == number
        found[here] = block.values[:, inner_rows[here] * BLOCK_WIDTH + inner_cols[here]].T
    return found


@inlined
def _at(planes: np.ndarray, index: int) -> f32:
    return planes[np.uint64(index)]  # unsigned, or Numba checks for negative indices and nothing is vectorised


@inlined
def _blur(planes: np.ndarray, source: int, step: int, count: int) -> None:
    """A 3 × 3 binomial blur with `step` pixels between its taps, into the next plane."""
    down = step * _STRIDE
    for i in range(source + down + step, source + count - down - step):
        corners = _at(planes, i - down - step) + _at(planes, i - down + step)
        corners += _at(planes, i + down - step) + _at(planes, i + down + step)
        sides = (_at(planes, i - down) + _at(planes, i + down)) + (_at(planes, i - step) + _at(planes, i + step))
        planes[np.uint64(i + _PLANE)] = f32(1 / 16) * corners + f32(1 / 8) * sides + f32(1 / 4) * _at(planes, i)


@inlined
def _fill_planes(level: np.ndarray, top: int, left: int, height: int, planes: np.ndarray) -> None:
    for r in range(height):
        for c in range(min(_STRIDE, level.shape[1] - left)):
            planes[np.uint64(r * _STRIDE + c)] = level[np.uint64(top + r), np.uint64(left + c)]
    count = height * _STRIDE
    for i in range(_STRIDE, count - _STRIDE):
        dx = _at(planes, i + 1) - _at(planes, i - 1)
        dy = _at(planes, i + _STRIDE) - _at(planes, i - _STRIDE)
        strength = np.sqrt(dx * dx + dy * dy)
        inverse = f32(1) / (strength + f32(1e-6))
        planes[np.uint64(i + _EDGE)] = strength
        planes[np.uint64(i + _COS)] = (dx * dx - dy * dy) * inverse
        planes[np.uint64(i + _SIN)] = f32(2) * dx * dy * inverse
    for source in range(_GREY, _SIN + 1, 4 * _PLANE):
        _blur(planes, source, 1, count)
        _blur(planes, source + _BLUR1, 2, count)
        if source <= _EDGE:
            _blur(planes, source + _BLUR2, 4, count)


@inlined
def _ring(planes: np.ndarray, i: int, straight: int, diagonal: int) -> Ring:
    """Eight neighbours, clockwise from the right."""
    down = straight * _STRIDE
    falling = diagonal * (_STRIDE + 1)
    rising = diagonal * (_STRIDE - 1)
    return (
        _at(planes, i + straight), _at(planes, i + falling), _at(planes, i + down), _at(planes, i + rising),
        _at(planes, i - straight), _at(planes, i - falling), _at(planes, i - down), _at(planes, i - rising),
    )  # fmt: skip


@inlined
def _mix(a: Ring, share_a: float, b: Ring, share_b: float) -> Ring:
    p = f32(share_a)
    q = f32(share_b)
    return (
        p * a[0] + q * b[0], p * a[1] + q * b[1], p * a[2] + q * b[2], p * a[3] + q * b[3],
        p * a[4] + q * b[4], p * a[5] + q * b[5], p * a[6] + q * b[6], p * a[7] + q * b[7],
    )  # fmt: skip


@inlined
def _mean(v: Ring) -> f32:
    return f32(1 / 8) * (((v[0] + v[4]) + (v[2] + v[6])) + ((v[1] + v[5]) + (v[3] + v[7])))


@inlined
def _tilt(v: Ring) -> tuple[f32, f32]:
    """The first harmonic: how much brighter the ring is on its right, and at its bottom."""
    falling, rising = f32(0.70710678) * (v[1] - v[5]), f32(0.70710678) * (v[3] - v[7])
    return f32(1 / 8) * (v[0] - v[4] + (falling - rising)), f32(1 / 8) * (v[2] - v[6] + (falling + rising))


@inlined
def _ripple(v: Ring) -> f32:
    """The strength of the harmonics above the first: the part of a ring that no round, lit shape explains."""
    second_a, second_b = (v[0] + v[4]) - (v[2] + v[6]), (v[1] + v[5]) - (v[3] + v[7])
    falling, rising = f32(0.70710678) * (v[1] - v[5]), f32(0.70710678) * (v[3] - v[7])
    third_a, third_b = v[0] - v[4] - (falling - rising), v[2] - v[6] - (falling + rising)
    return f32(1 / 8) * np.sqrt(second_a * second_a + second_b * second_b + third_a * third_a + third_b * third_b)


@inlined
def _store(out: np.ndarray, pixel: int, channel: int, value: f32) -> None:
    # Clipped to exactly the range of 16 bits, for which processors have one instruction.
    steps = np.int32(value * _STEPS_PER_UNIT)
    out[np.uint64(channel * _BLOCK + pixel)] = min(max(steps, np.int32(-32768)), np.int32(32767))


@inlined
def _store_ring(out: np.ndarray, pixel: int, channel: int, v: Ring, level: f32, light: tuple[f32, ...]) -> None:
    """`light` is the direction of the light in the middle of the patch, and the inverse of the contrast."""
    right, down = _tilt(v)
    _store(out, pixel, channel, (_mean(v) - level) * light[2])
    _store(out, pixel, channel + 1, (right * light[0] + down * light[1]) * light[2])
    _store(out, pixel, channel + 2, _ripple(v) * light[2])


@inlined
def _store_edges(out: np.ndarray, pixel: int, channel: int, v: Ring, scale: f32) -> None:
    weakest = min(min(min(v[0], v[1]), min(v[2], v[3])), min(min(v[4], v[5]), min(v[6], v[7])))
    _store(out, pixel, channel, _mean(v) * scale)
    _store(out, pixel, channel + 1, weakest * scale)


@inlined
def _store_rim(out: np.ndarray, pixel: int, channel: int, cos: Ring, sin: Ring, edge: Ring, scale: f32) -> None:
    """How well the edges on a ring run along it: by their strength, and with each of the eight counting alike."""
    along = (cos[0], sin[1], -cos[2], -sin[3], cos[4], sin[5], -cos[6], -sin[7])
    weak = f32(0.1) / scale
    alike = (
        along[0] / (edge[0] + weak), along[1] / (edge[1] + weak), along[2] / (edge[2] + weak),
        along[3] / (edge[3] + weak), along[4] / (edge[4] + weak), along[5] / (edge[5] + weak),
        along[6] / (edge[6] + weak), along[7] / (edge[7] + weak),
    )  # fmt: skip
    _store(out, pixel, channel, _mean(along) * scale)
    _store(out, pixel, channel + 1, _mean(alike))


@inlined
def _straightness(planes: np.ndarray, i: int) -> f32:
    cos = _at(planes, i + _COS)
    sin = _at(planes, i + _SIN)
    return np.sqrt(cos * cos + sin * sin) / (_at(planes, i + _EDGE) + _FLAT)


@kernel
def _describe_block(image: np.ndarray, top: int, left: int, height: int, planes: np.ndarray, out: np.ndarray) -> None:
    _fill_planes(image, top, left, height + 2 * REACH_PX, planes)
    zero = f32(0)
    width = min(BLOCK_WIDTH, (image.shape[1] - 2 * REACH_PX - left + 31) // 32 * 32)  # whole vectors
    for row in range(height):
        for col in range(width):
            i = (row + REACH_PX) * _STRIDE + REACH_PX + col
            pixel = row * BLOCK_WIDTH + col
            scale = f32(1) / (_at(planes, i + _EDGE + _BLUR3) + _FLAT)
            level = _at(planes, i + _BLUR3)
            r1 = _ring(planes, i, 1, 1)
            r3 = _ring(planes, i, 3, 2)
            r4 = _ring(planes, i, 4, 3)
            r2 = _mix(_ring(planes, i, 2, 1), 0.5, _ring(planes, i, 2, 2), 0.5)
            r6 = _ring(planes, i + _BLUR1, 6, 4)
            right, down = _tilt(_mix(r1, 1, r2, 1))
            length = np.sqrt(right * right + down * down) + f32(1e-9)
            light = (right / length, down / length, scale)
            _store_ring(out, pixel, 0, r1, level, light)
            _store_ring(out, pixel, 3, r4, level, light)
            _store_ring(out, pixel, 6, r6, level, light)
            _store_ring(out, pixel, 9, _mix(r2, 1, _mix(r1, 1, r3, 1), -0.5), zero, light)
            _store_ring(out, pixel, 12, _mix(r3, 1, _mix(r2, 1, r4, 1), -0.5), zero, light)
            _store_ring(out, pixel, 15, _mix(r4, 1, r2, -1), zero, light)
            _store_ring(out, pixel, 18, _mix(r6, 1, r4, -1), zero, light)
            edge, cos, sin = i + _EDGE + _BLUR1, i + _COS + _BLUR1, i + _SIN + _BLUR1
            e3 = _ring(planes, edge, 3, 2)
            e4 = _ring(planes, edge, 4, 3)
            _store_edges(out, pixel, 21, _ring(planes, edge, 2, 1), scale)
            _store_edges(out, pixel, 23, e3, scale)
            _store_edges(out, pixel, 25, _ring(planes, edge, 6, 4), scale)
            _store_rim(out, pixel, 27, _ring(planes, cos, 3, 2), _ring(planes, sin, 3, 2), e3, scale)
            _store_rim(out, pixel, 29, _ring(planes, cos, 4, 3), _ring(planes, sin, 4, 3), e4, scale)
            _store(out, pixel, 31, _mean(e4) * scale)
            _store(out, pixel, 32, _at(planes, edge) * scale)
            _store(out, pixel, 33, _at(planes, i + _EDGE + _BLUR2) * scale)
            _store(out, pixel, 34, _straightness(planes, i + _BLUR1))
            _store(out, pixel, 35, _straightness(planes, i + _BLUR2))
            _store(out, pixel, 36, (_at(planes, i + _BLUR1) - level) * scale)
            _store(out, pixel, 37, (_at(planes, i + _BLUR2) - level) * scale)
