"""From candidates to craters: one point for each, and a probability that allows for the craters around it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from geoboost.detection.log_odds import sigmoid, weighted
from geoboost.detection.neighbours import best_first, craters_nearby, leaders, nearest

OWN_TERMS = 3
CONTEXT_TERMS = 5
_HOPELESS = -6.0  # log-odds from which no neighbour lifts a candidate to any useful probability
_NEIGHBOUR_DIAMETERS = (3, 10)  # the next bomb of a stick, and the stick as a whole
_STICK_DIAMETERS = (4, 12)  # from a bomb to the next of its stick, and to those of other aircraft
_STICK_SHARES = (0.43, 0.57)  # of a crater's companions, at those two distances
_RAID_DIAMETERS = 16  # about 150 m, the length of a stick
_HALF_A_RAID = 4.0  # with so many likely craters within that reach, each counts half
_SIZE_SPREAD = 0.3  # of the logarithm of the diameters in one raid
_OTHER_SIZES = 0.14  # what a crater of quite another size counts for
_WITNESSES = 40  # in a carpet, further ones no longer change the odds
_LEAST_WITNESS = -9.0  # under this log likelihood ratio, a candidate stays unlikely even in a carpet of craters
_FIRST_GUESS_PER_KM2 = 30.0  # that of a faint raid
_ROUNDS = 8  # each lets the evidence of a raid spread by one neighbour


class Spots(NamedTuple):
    """The candidates of each crater merged into one, the best looking first."""

    circles: np.ndarray
    terms: np.ndarray
    """(spots, `OWN_TERMS`): 1, the log-odds of its appearance, and the logarithm of how many candidates agreed."""


@dataclass(frozen=True, eq=False)
class FittedContext:
    """Log-odds that were fitted to labels, with the likely craters nearby among their terms."""

    weights: np.ndarray
    typical_m: float

    def probabilities(self, spots: Spots, jobs: int | None = 1) -> np.ndarray:
        return sigmoid(weighted(context_terms(spots, self.typical_m, jobs), self.weights))


@dataclass(frozen=True, eq=False)
class RaidContext:
    """Bayes' rule, where no labels say how common craters are: the odds are the local density times the evidence.

    Bombs fall in sticks and carpets of one calibre, so each likely crater raises the density of its own size nearby.
    """

    weights: np.ndarray
    """Of a spot's terms. They give the logarithm of its likelihood ratio, for a density of one crater a km²."""
    typical_m: float
    lone_per_km2: float
    """The density that is assumed far from any crater."""
    companions: float
    """How many more craters are expected around each that is found."""

    def probabilities(self, spots: Spots, jobs: int | None = 1) -> np.ndarray:
        return sigmoid(weighted(spots.terms, self.weights) + np.log(self._densities(spots, jobs)))

    def _densities(self, spots: Spots, jobs: int | None = 1) -> np.ndarray:
        """Craters a km² that are expected at each spot, from all the other spots."""
        evidence = weighted(spots.terms, self.weights)
        witnesses = np.flatnonzero(evidence > _LEAST_WITNESS)
        distances_m, near = nearest(spots.circles, spots.circles[witnesses], _WITNESSES, jobs)
        per_km2 = self._added_densities(spots.circles, distances_m, witnesses[near])
        counts = (distances_m > 0) * np.exp(-0.5 * (distances_m / (_RAID_DIAMETERS * self.typical_m)) ** 2)
        # A faint raid holds itself up once it is suspected, but would never rise from nothing.
        likely = sigmoid(evidence[witnesses] + np.log(_FIRST_GUESS_PER_KM2))

        def density_at(rows: np.ndarray | slice) -> np.ndarray:
            others = likely[near[rows]]
            # Look-alikes come in twos and threes as well, so it takes several craters to make a raid.
            around = (counts[rows] * others).sum(axis=1)
            return self.lone_per_km2 + (per_km2[rows] * others).sum(axis=1) * around / (around + _HALF_A_RAID)

        for _ in range(_ROUNDS):
            likely = sigmoid(evidence[witnesses] + np.log(density_at(witnesses)))
        return density_at(slice(None))

    def _added_densities(self, circles: np.ndarray, distances_m: np.ndarray, others: np.ndarray) -> np.ndarray:
        """What each of the `others` adds to the density at each spot, if it is a crater."""
        per_m2 = np.zeros(distances_m.shape)
        for diameters, share in zip(_STICK_DIAMETERS, _STICK_SHARES, strict=True):
            reach_m = diameters * self.typical_m
            per_m2 += share / (2 * np.pi * reach_m**2) * np.exp(-0.5 * (distances_m / reach_m) ** 2)
        unlike = np.log(circles[:, 2, None] / circles[others, 2]) / _SIZE_SPREAD
        alike = _OTHER_SIZES + (1 - _OTHER_SIZES) * np.exp(-0.5 * unlike**2)
        return np.where(others == np.arange(len(circles))[:, None], 0, 1e6 * self.companions * per_m2 * alike)


type Context = FittedContext | RaidContext


def craters_of(spots: Spots, context: Context, jobs: int | None = 1) -> np.ndarray:
    """Rows of x, y, diameter and probability, the most probable first."""
    probabilities = context.probabilities(spots, jobs)
    return np.column_stack([spots.circles, probabilities])[best_first(spots.circles, probabilities)]


def context_terms(spots: Spots, typical_m: float, jobs: int | None = 1) -> np.ndarray:
    reaches_m = tuple(typical_m * reach for reach in _NEIGHBOUR_DIAMETERS)
    near = craters_nearby(spots.circles, sigmoid(spots.terms[:, 1]), reaches_m, jobs)
    return np.column_stack([spots.terms, np.log(0.2 + near)])


def merge_candidates(circles: np.ndarray, appearance: np.ndarray, jobs: int | None = 1) -> Spots:
    order = np.flatnonzero(appearance > _HOPELESS)
    order = order[best_first(circles[order], appearance[order])]
    circles, appearance = circles[order], appearance[order]
    best, crater = np.unique(leaders(circles, jobs), return_inverse=True)
    # Rivals that look nearly as good have a vote on where the crater lies; a neighbour that was swallowed has none.
    vote = np.exp(0.5 * (appearance - appearance[best][crater]))
    vote *= np.hypot(*(circles - circles[best][crater])[:, :2].T) < 0.3 * circles[best, 2][crater]
    support = np.bincount(crater, vote, len(best))
    merged = np.column_stack([np.bincount(crater, vote * column, len(best)) / support for column in circles.T])
    return Spots(merged, np.column_stack([np.ones(len(best)), appearance[best], np.log(support)]))
