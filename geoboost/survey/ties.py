"""Which detections of two photos are the same craters, under a shift that is unknown and varies across the frame.

One crater is tried against each possible partner. Every trial is followed outwards, kriging the shift at the next
crater from the nearest ties so far, and earns a log likelihood ratio against chance. A clear winner is then
followed over the whole overlap. Craters that it leaves untied, as beyond a mosaic's seam, start a new trial.

Detections are rows of x, y, diameter (all in metres) and probability, sorted by x.
"""

from typing import NamedTuple

import numpy as np

from geoboost.compiled import kernel

REACH_M = 120.0
"""The furthest that two photos can place one crater apart and still be aligned."""

_SLOPE = 0.015  # the usual error of turn and scale, in metres a metre
_RELIEF_M, _RELIEF_RANGE_M = 4.0, 300.0  # what hills and tilt add, and over what distance
_SIZE_SPREAD = 0.2  # of the log of one crater's diameter on two photos
_GUIDES = 6  # the ties from which a shift is kriged
_GAP_ERROR_M = 5.0  # the most that a kriged shift may be in doubt for a tie to guide others
_CLEAR = 0.8  # the share of all explanations that makes a tie
_TRIAL_CRATERS = 32
_FAILED_TRIALS = 12
_HOPELESS, _CERTAIN = -9.0, 9.0  # log likelihood ratios
_UNRELATED = 0.1  # the prior odds that the photos share nothing, as when one is from before the raid


class Ties(NamedTuple):
    """For each detection of the first photo, its `partner` on the second or -1, and the `certainty` of that."""

    partner: np.ndarray
    certainty: np.ndarray
    aligned: bool


class _Pair(NamedTuple):
    first: np.ndarray
    second: np.ndarray
    expected: np.ndarray  # the chance that the second photo shows each detection of the first
    look_alikes: np.ndarray  # how many of the second's detections within reach could be taken for it
    reached: np.ndarray  # whether the ties came near enough to say where it should lie
    certainty: np.ndarray
    taken: np.ndarray  # the second's detections that have a partner
    spread_m: float


def find_ties(first: np.ndarray, second: np.ndarray, covered: np.ndarray, spread_m: float, strict: bool) -> Ties:
    """Tie two photos that lie about `spread_m` apart. `covered` marks the detections within the second's ground.

    `strict` asks for a pattern that chance cannot explain. Otherwise the best explanation will do, which may be
    one lone crater on each photo, and detections that coincide are tied even if there is none.
    """
    expected = (0.25 + 0.55 * first[:, 3]) * np.where(covered, 1.0, 0.4)
    certainty, taken = np.zeros(len(first)), np.zeros(len(second), bool)
    pair = _Pair(
        first, second, expected, _look_alikes(first, second), np.zeros(len(first), bool), certainty, taken, spread_m
    )
    partner = _align(pair, strict)
    aligned = bool(taken.any())
    if aligned or not strict:
        _tie_the_rest(pair, partner)
    return Ties(partner, certainty, aligned)


def _align(pair: _Pair, strict: bool) -> np.ndarray:
    partner, likely = np.full(len(pair.first), -1), pair.first[:, 3] > 0.3
    promise = pair.expected * (pair.look_alikes > 0)
    untied, patience = promise.nonzero()[0], _FAILED_TRIALS
    while patience > 0 and promise[seed := int(promise.argmax())] > 0:
        distance_m = np.hypot(*(pair.first[untied, :2] - pair.first[seed, :2]).T)
        outwards = untied[distance_m.argsort(kind="stable")]
        # Faint detections may be grain, which no other photo shows, so they must not speak against a likely crater.
        trial = (outwards[likely[outwards]] if likely[seed] else outwards)[:_TRIAL_CRATERS]
        choice, evidence, share = _best_trial(pair, seed, trial)
        promise[trial[: 1 + len(untied) // 50]] = promise[seed] = 0
        patience -= 1 if likely[seed] else _FAILED_TRIALS // 2
        if (evidence > _CERTAIN and share > 0.95) or (not strict and likely[seed] and share > 0.65):
            patch = np.full(len(partner), -1)
            pair.reached[:] = False
            _follow(pair, seed, choice, outwards, patch, -np.inf)
            judged = likely & pair.reached & (pair.expected > 0.4)
            # A few craters are always missed on one photo; many left over mean another shift.
            if np.count_nonzero(patch[judged] < 0) > 3 + 0.2 * judged.sum():
                _untie_strays(pair, patch, seed, judged)
            else:
                promise[pair.reached] = 0
                pair.look_alikes[pair.reached & (pair.certainty == 0) & ~likely] = 0  # nothing there: look no more
            partner, untied = np.maximum(partner, patch), untied[patch[untied] < 0]
            promise[(partner >= 0) | ~likely] = 0
            strict, patience = True, _FAILED_TRIALS // 2
    return partner


def _untie_strays(pair: _Pair, patch: np.ndarray, seed: int, judged: np.ndarray) -> None:
    """Undo the chance ties that were made where the neighbours fit far worse than around the seed."""
    from scipy.spatial import KDTree  # slow to import, and seldom needed

    tied, witnesses = (patch >= 0).nonzero()[0], judged.nonzero()[0]
    _, nearest = KDTree(pair.first[witnesses, :2]).query(pair.first[tied, :2], min(8, len(witnesses)))
    fit = (patch[witnesses[nearest]] >= 0).mean(axis=1)
    strays = tied[fit < 0.6 * fit[tied == seed]]
    pair.taken[patch[strays]], patch[strays] = False, -1


@kernel
def _best_trial(pair: _Pair, seed: int, trial: np.ndarray) -> tuple[int, float, float]:
    """The best partner for `seed`, its log likelihood ratio, and its share of all explanations."""
    partner = np.full(len(pair.first), -1)
    total = 1.0
    for crater in trial:
        total *= 1 - pair.expected[crater]
    total += _UNRELATED
    choice, best = -1, -np.inf
    x, y = pair.first[seed, 0], pair.first[seed, 1]
    for other in range(*_strip(pair.second, x, REACH_M)):
        if pair.taken[other] or np.hypot(pair.second[other, 0] - x, pair.second[other, 1] - y) > REACH_M:
            continue
        evidence = _follow(pair, seed, other, trial, partner, _HOPELESS)
        total += np.exp(evidence)
        if evidence > best:
            choice, best = other, evidence
        for crater in trial:
            if partner[crater] >= 0:
                pair.taken[partner[crater]] = False
                partner[crater] = -1
    return choice, best, np.exp(best) / total


@kernel
def _follow(pair: _Pair, seed: int, choice: int, order: np.ndarray, partner: np.ndarray, hopeless: float) -> float:
    """Tie `seed` to `choice`, then the craters in `order` where one partner stands out. Returns the evidence."""
    first = pair.first
    evidence = np.log(_odds(pair, seed, choice, first[seed, 0], first[seed, 1], pair.spread_m**2))
    partner[seed], pair.taken[choice], pair.certainty[seed] = choice, True, 0.9
    for crater in order:
        if evidence < hopeless:
            break
        if partner[crater] >= 0:
            continue
        x, y, variance = _krige(first, pair.second, partner, crater, pair.spread_m)
        # Across a gap, a crater is easily taken for the next of its stick. That ground gets a trial of its own.
        pair.reached[crater] = variance < _GAP_ERROR_M**2 + (0.2 * first[crater, 2]) ** 2
        odds, other, share = _partners(pair, crater, x, y, variance)
        evidence += np.log(odds)
        pair.certainty[crater] = share
        if share > _CLEAR and pair.reached[crater]:
            partner[crater], pair.taken[other] = other, True
    return evidence


@kernel
def _partners(pair: _Pair, crater: int, x: float, y: float, variance: float) -> tuple[float, int, float]:
    """For a crater expected at x, y: the likelihood ratio of what lies there, the best partner, and its share."""
    total, best, nearest = 1 - pair.expected[crater], 0.0, -1
    gate_m = min(5 * np.sqrt(variance), REACH_M)
    for other in range(*_strip(pair.second, x, gate_m)):
        if abs(pair.second[other, 1] - y) < gate_m and not pair.taken[other]:
            odds = _odds(pair, crater, other, x, y, variance)
            total += odds
            if odds > best:
                best, nearest = odds, other
    return total, nearest, best / total


@kernel
def _tie_the_rest(pair: _Pair, partner: np.ndarray) -> None:
    """Try the rest again, now with guides on all sides. Also tie what would be one crater on one photo."""
    guides = partner.copy()
    aligned = pair.taken.any()
    for crater in range(len(partner)):
        if partner[crater] >= 0 or pair.look_alikes[crater] == 0:
            continue
        x, y, variance = _krige(pair.first, pair.second, guides, crater, pair.spread_m)
        _, other, share = _partners(pair, crater, x, y, variance)
        if not aligned or share <= _CLEAR:
            other, share = _coincident(pair, x, y, pair.first[crater, 2]), 0.0
        if other >= 0:
            partner[crater], pair.taken[other], pair.certainty[crater] = other, True, 0.5 * share


@kernel
def _coincident(pair: _Pair, x: float, y: float, diameter_m: float) -> int:
    """The nearest free detection of a like size with one centre inside the other's rim, or -1."""
    least, nearest = 0.5, -1
    for other in range(*_strip(pair.second, x, 1.25 * diameter_m)):
        other_m = pair.second[other, 2]
        apart = np.hypot(pair.second[other, 0] - x, pair.second[other, 1] - y) / max(diameter_m, other_m)
        if apart < least and not pair.taken[other] and 0.4 < other_m / diameter_m < 2.5:
            least, nearest = apart, other
    return nearest


@kernel
def _krige(
    first: np.ndarray, second: np.ndarray, partner: np.ndarray, crater: int, spread_m: float
) -> tuple[float, float, float]:
    """Where the second photo should show a crater, and the variance of that, from the nearest ties."""
    points = np.empty(_GUIDES + 1, np.int64)
    guides = _nearest_tied(first, partner, crater, points)
    points[guides] = crater
    # A row a point: covariances with the points up to it, its place relative to the crater, and its shift.
    table = np.empty((guides + 1, _GUIDES + 5))
    east, north, shift_east, shift_north = _GUIDES + 1, _GUIDES + 2, _GUIDES + 3, _GUIDES + 4
    for a in range(guides + 1):
        point = points[a]
        for axis in range(2):
            table[a, east + axis] = first[point, axis] - first[crater, axis]
            table[a, shift_east + axis] = second[partner[point], axis] - first[point, axis] if a < guides else 0.0
        for b in range(a + 1):
            apart = (table[a, east] - table[b, east]) ** 2 + (table[a, north] - table[b, north]) ** 2
            slope = _SLOPE**2 * (table[a, east] * table[b, east] + table[a, north] * table[b, north])
            table[a, b] = spread_m**2 + slope + _RELIEF_M**2 / (1 + apart / _RELIEF_RANGE_M**2)
        table[a, a] += (0.5 + (0.12 - 0.05 * first[point, 3]) * first[point, 2]) ** 2
    # Eliminating the guides leaves the crater's row with its variance and minus its expected shift.
    for a in range(guides):
        for b in range(a + 1, guides + 1):
            factor = table[b, a] / table[a, a]
            for c in range(a + 1, b + 1):
                table[b, c] -= factor * table[c, a]
            table[b, shift_east] -= factor * table[a, shift_east]
            table[b, shift_north] -= factor * table[a, shift_north]
    x, y = first[crater, 0] - table[guides, shift_east], first[crater, 1] - table[guides, shift_north]
    return x, y, table[guides, guides]


@kernel
def _nearest_tied(first: np.ndarray, partner: np.ndarray, crater: int, nearest: np.ndarray) -> int:
    """Fill `nearest` with up to `_GUIDES` tied detections, and return how many."""
    squares, count = np.empty(_GUIDES + 1), 0
    left, right, x = crater - 1, crater + 1, first[crater, 0]
    while left >= 0 or right < len(first):
        if right == len(first) or (left >= 0 and x - first[left, 0] < first[right, 0] - x):
            point, left = left, left - 1
        else:
            point, right = right, right + 1
        square = (first[point, 0] - x) ** 2
        if count == _GUIDES and square >= squares[_GUIDES - 1]:
            break
        if partner[point] >= 0:
            square += (first[point, 1] - first[crater, 1]) ** 2
            slot = count
            while slot > 0 and squares[slot - 1] > square:
                squares[slot], nearest[slot] = squares[slot - 1], nearest[slot - 1]
                slot -= 1
            squares[slot], nearest[slot], count = square, point, min(count + 1, _GUIDES)
    return count


@kernel
def _odds(pair: _Pair, crater: int, other: int, x: float, y: float, variance: float) -> float:
    """How much likelier `other` is as the partner expected at x, y than as a chance neighbour."""
    square = (pair.second[other, 0] - x) ** 2 + (pair.second[other, 1] - y) ** 2
    density = 1 / ((1 + square / (4 * variance)) ** 3 * 2 * np.pi * variance)  # Student's t: some ties lie far out
    by_chance = (pair.look_alikes[crater] + 0.3) / (np.pi * REACH_M**2)
    return pair.expected[crater] * density * _likeness(pair.first, crater, pair.second, other) / by_chance


@kernel
def _look_alikes(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    counts = np.zeros(len(first))
    for crater in range(len(first)):
        x, y = first[crater, 0], first[crater, 1]
        for other in range(*_strip(second, x, REACH_M)):
            if (second[other, 0] - x) ** 2 + (second[other, 1] - y) ** 2 < REACH_M**2:
                counts[crater] += _likeness(first, crater, second, other)
    return counts


@kernel
def _likeness(first: np.ndarray, crater: int, second: np.ndarray, other: int) -> float:
    """1 for the same size and probability."""
    size = 2 * (first[crater, 2] - second[other, 2]) / (first[crater, 2] + second[other, 2]) / _SIZE_SPREAD
    return ((1 - 0.8 * abs(first[crater, 3] - second[other, 3])) / (1 + size**2 / 4)) ** 2


@kernel
def _strip(points: np.ndarray, x: float, half_width_m: float) -> tuple[int, int]:
    """The range of rows within `half_width_m` east or west of `x`."""
    start, stop = 0, len(points)
    while start < stop:
        middle = (start + stop) // 2
        if points[middle, 0] < x - half_width_m:
            start = middle + 1
        else:
            stop = middle
    while stop < len(points) and points[stop, 0] < x + half_width_m:
        stop += 1
    return start, stop
