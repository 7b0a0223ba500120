"""One smooth correction for each body, by least squares over all ties.

A correction is a plane, a tilt and a spline for the hills. Ties fix only how photos lie to each other. Where some
of them already agree, those stay and the others go the whole way. Otherwise all meet in the middle.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg, splu

_TERMS = 6  # of a quadratic: three for the plane, and three for the tilt
_KNOT_M = 250.0  # a judgement: closer knots follow smaller hills, but need more ties and more time
_MOST_KNOTS = 48  # on a side; it bounds the unknowns of a mosaic over 12 km wide
# What is usual before any tie is seen. These priors are judgements: with wider ones the ties' noise moves and bends a
# photo more, and with narrower ones more of a true error stays.
_SHIFT_M = 30.0
_TURN = 0.03  # and error of scale
_LARGEST_HALF_M = 1500.0  # wider ground is a mosaic, whose errors do not grow with its size
# As multiples of the gaps that planes leave, less the ties' own noise:
_TILT = 8.0
_RELIEF = 0.7

_TIE_ERROR = 0.5  # of the resolution at which a tie was matched
_AGREEMENT = 0.6  # likewise: a body whose correction is less does not move
_LEAST_STAYING = 0.25  # of a block's trust; in a large block a few photos agree by chance
_OUTLYING = 1.5  # times the usual move: a body that is further off pulls no harder
_REWEIGHTINGS = 25  # a fixed number, since the approach to a median is slow; each round solves only for planes
_TIES_FOR_PLANES = 3  # one in so many is enough; a link has at least a dozen
_FOLDS = 4  # each is one more solution; a fit then lacks a quarter of the ties, so errors are a little overstated


@dataclass(frozen=True)
class GroundTies:
    bodies: np.ndarray
    """(2, ties)"""
    points: np.ndarray
    """(2, ties, 2): where each of the two puts the tie."""
    resolution_m: np.ndarray

    def __getitem__(self, rows: np.ndarray | slice) -> GroundTies:
        return GroundTies(self.bodies[:, rows], self.points[:, rows], self.resolution_m[rows])

    @property
    def gaps(self) -> np.ndarray:
        return self.points[1] - self.points[0]


@dataclass(frozen=True)
class Corrections:
    """They are functions of the corrected place. As functions of each photo's own, shrinking would close the gaps."""

    bounds: np.ndarray
    """(bodies, 4)"""
    terms: np.ndarray
    """(columns of the design, 2)"""

    @classmethod
    def none(cls, bounds: np.ndarray) -> Corrections:
        return cls(bounds, np.zeros((_TERMS * len(bounds) + _knot_counts(bounds).prod(axis=1).sum(), 2)))

    def corrected(self, body: np.ndarray | int, points: np.ndarray) -> np.ndarray:
        bodies = np.broadcast_to(body, len(points))
        places = points
        for _ in range(5):  # turns are a few degrees, so this converges quickly
            places = points + self.design(bodies, places) @ self.terms
        return places

    def design(self, body: np.ndarray, places: np.ndarray) -> sparse.csr_array:
        """(places, columns): the polynomial terms of all bodies, and then their quadratic B-splines."""
        counts = _knot_counts(self.bounds)
        starts = _TERMS * len(counts) + np.cumsum(counts.prod(axis=1)) - counts.prod(axis=1)
        low, high = self.bounds[body, :2], self.bounds[body, 2:]
        u, v = ((2 * places - low - high) / (high - low).max(axis=1, keepdims=True)).T
        polynomial = np.column_stack([np.ones(len(u)), u, v, u * u, u * v, v * v])
        along = ((places - low) / (high - low)).clip(0, 1 - 1e-9) * (counts[body] - 2)
        cell, part = np.divmod(along, 1)
        weights = np.stack([(1 - part) ** 2 / 2, 0.5 + part * (1 - part), part**2 / 2], axis=-1)
        knots = cell.astype(int)[..., None] + np.arange(3)
        spline = (weights[:, 0, :, None] * weights[:, 1, None, :]).reshape(-1, 9)
        spline_columns = (knots[:, 0, :, None] * counts[body, 1, None, None] + knots[:, 1, None, :]).reshape(-1, 9)
        columns = np.hstack([_TERMS * body[:, None] + np.arange(_TERMS), starts[body, None] + spline_columns])
        rows = (_TERMS + 9) * np.arange(len(body) + 1)
        return sparse.csr_array(
            (np.hstack([polynomial, spline]).ravel(), columns.ravel(), rows), (len(body), len(self.terms))
        )


@dataclass(frozen=True)
class Adjustment:
    corrections: Corrections
    moves_m: np.ndarray
    """How far each body moves at its ties; exactly 0 for one that stays."""
    misses_m: np.ndarray
    """The gap that is left at each tie by a fit without it."""


def adjust(ties: GroundTies, bounds: np.ndarray, trust: np.ndarray, block: np.ndarray) -> Adjustment:
    """`trust` is the weight of each body's own placement. It is infinite for one that must not move."""
    resolution_m = _root_mean_squares(ties.bodies, np.tile(ties.resolution_m[:, None], (2, 1, 1)), len(bounds))
    tolerance_m = _AGREEMENT * resolution_m
    some = ties[::_TIES_FOR_PLANES]
    planes, plane_spreads, plane_moves_m = _planes(some, bounds, trust, block, np.zeros(len(bounds)))
    if not (settled := _enough_stay(plane_moves_m <= tolerance_m, trust, block)).all():
        planes, plane_spreads, _ = _planes(some, bounds, trust, block, np.where(settled, 0, _OUTLYING))
    places, partners = (planes.corrected(*side) for side in zip(ties.bodies, ties.points, strict=True))
    left_m = _root_mean_squares(ties.bodies, np.array([places - partners] * 2), len(bounds))
    # A bend that only followed the ties' noise would be metres wrong beyond them.
    beyond_noise_m = np.sqrt((left_m**2 - 2 * (_TIE_ERROR * resolution_m) ** 2).clip(0))
    freedom = (plane_spreads[:, 0] / _SHIFT_M).clip(max=1)  # a body that may hardly move may hardly bend
    bend_m = beyond_noise_m * freedom
    centres = (bounds[:, :2] + bounds[:, 2:]) / 2
    bounds = bounds + np.tile(planes.corrected(np.arange(len(bounds)), centres) - centres, 2)
    blank = Corrections.none(bounds)
    first, second = (blank.design(body, places) for body in ties.bodies)
    design = first - second
    exact = _TERMS * len(bounds)

    def moves_m(terms: np.ndarray) -> np.ndarray:
        return _root_mean_squares(ties.bodies, np.array([first @ terms, second @ terms]), len(bounds))

    terms = _solved(design, ties, _spreads(bounds, plane_spreads, bend_m), exact)
    is_moved = moves_m(terms) > tolerance_m
    spreads = _spreads(bounds, plane_spreads * is_moved[:, None], bend_m * is_moved)
    misses = -ties.gaps
    fold = np.random.default_rng(0).permutation(len(places)) % _FOLDS
    for number in range(_FOLDS):
        out = fold == number
        misses[out] += design[out] @ _solved(design[~out], ties[~out], spreads, exact)
    terms = _solved(design, ties, spreads, exact)
    return Adjustment(replace(blank, terms=terms), moves_m(terms), np.hypot(*misses.T))


def _planes(
    ties: GroundTies, bounds: np.ndarray, trust: np.ndarray, block: np.ndarray, outlying: np.ndarray
) -> tuple[Corrections, np.ndarray, np.ndarray]:
    """Affine corrections, the spreads (bodies, 3) of their terms, and how far each body moves.

    Moves of up to `outlying` times the block's median cost their square, and longer ones their length. So at 0, the
    block goes to the median of its bodies' places. Turns are weighed apart, or they would stand in for long shifts.
    """

    def spread_m(size_m: np.ndarray, usual_m: np.ndarray | float) -> np.ndarray:
        return np.sqrt((np.maximum(size_m, outlying * block_medians(size_m, block)) + 0.1) * usual_m / trust)

    planes = Corrections.none(bounds)
    columns = np.flatnonzero(np.arange(_TERMS * len(bounds)) % _TERMS < 3)
    usual_turn_m = _TURN * np.minimum((bounds[:, 2:] - bounds[:, :2]).max(axis=1) / 2, _LARGEST_HALF_M)
    moves_m = np.full(len(bounds), _SHIFT_M)
    turns_m = usual_turn_m
    places = ties.points.mean(axis=0)
    for _ in range(_REWEIGHTINGS):
        spreads = np.column_stack([spread_m(moves_m, _SHIFT_M), *[spread_m(turns_m, usual_turn_m)] * 2])
        first, second = (planes.design(body, places)[:, columns] for body in ties.bodies)
        terms = _solved(first - second, ties, spreads.ravel(), len(columns))
        moves = np.array([first @ terms, second @ terms])
        places = (ties.points + moves).mean(axis=0)
        moves_m = _root_mean_squares(ties.bodies, moves, len(bounds))
        turns_m = np.linalg.norm(terms.reshape(-1, 6)[:, 2:], axis=1)
    planes.terms[columns] = terms
    return planes, spreads, moves_m


def block_medians(values: np.ndarray, block: np.ndarray) -> np.ndarray:
    return pd.Series(values).groupby(block).transform("median").to_numpy()


def _enough_stay(stays: np.ndarray, trust: np.ndarray, block: np.ndarray) -> np.ndarray:
    """For each body, whether those of its block that would stay outweigh any other one, and are not just a few."""
    staying = np.bincount(block, np.where(stays, trust, 0))
    heaviest_other = np.zeros(len(staying))
    np.maximum.at(heaviest_other, block, np.where(stays, 0, trust))
    return ((staying > heaviest_other) & (staying >= _LEAST_STAYING * np.bincount(block, trust)))[block]


def _spreads(bounds: np.ndarray, plane_spreads: np.ndarray, bend_m: np.ndarray) -> np.ndarray:
    """The prior standard deviation of each column."""
    polynomial = np.column_stack([plane_spreads, *[_TILT * bend_m] * 3])
    return np.append(polynomial, np.repeat(_RELIEF * bend_m, _knot_counts(bounds).prod(axis=1)))


def _knot_counts(bounds: np.ndarray) -> np.ndarray:
    return 2 + np.ceil((bounds[:, 2:] - bounds[:, :2]) / _KNOT_M).clip(1, _MOST_KNOTS).astype(int)


def _solved(design: sparse.csr_array, ties: GroundTies, spreads: np.ndarray, exact: int) -> np.ndarray:
    """By conjugate gradients. The first `exact` columns join photos far apart, so their part is factorized."""
    weights = 1 / (_TIE_ERROR * ties.resolution_m)
    scaled = sparse.diags_array(weights) @ design @ sparse.diags_array(spreads)
    normal = (scaled.T @ scaled + sparse.eye_array(len(spreads))).tocsc()
    factors = splu(normal[:exact, :exact], permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0)
    diagonal = normal.diagonal()[exact:]
    preconditioner = LinearOperator(
        normal.shape, lambda rest: np.append(factors.solve(rest[:exact]), rest[exact:] / diagonal)
    )
    sides = (scaled.T @ (ties.gaps * weights[:, None])).T
    return spreads[:, None] * np.column_stack(
        [cg(normal, side, rtol=1e-7, maxiter=1000, M=preconditioner)[0] for side in sides]
    )


def _root_mean_squares(bodies: np.ndarray, vectors: np.ndarray, count: int) -> np.ndarray:
    squares = np.bincount(bodies.ravel(), (vectors**2).sum(axis=-1).ravel(), count)
    return np.sqrt(squares / np.maximum(np.bincount(bodies.ravel(), minlength=count), 1))
