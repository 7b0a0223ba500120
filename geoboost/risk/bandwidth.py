"""Choosing the smoothing from the craters, place by place.

Each crater is spread by a mixture of fixed kernels: round ones from a stick's width to a town's, and long ones for
sticks of bombs along a flight path. The mixture is the one under which the craters nearby best predict each other
(leave-one-out likelihood). It is fitted at the nodes of a fixed lattice and blended between them.

Craters more than 5 km from a place cannot affect it. The widest kernel reaches 1.5 km in the map and 1.45 km in the
likelihood; between them lie the fitting radius and a lattice diagonal, 2 km together.
"""

import numpy as np

from geoboost.compiled import kernel
from geoboost.risk.grid import BlockIndex, Window
from geoboost.risk.kernels import Gaussian

# In metres. The widths were chosen while watching the two real crater patterns of docs/benchmarks/risk.md. With a
# bearing every 30°, a stick lies at most 15° off a kernel, which is under one width across at one length along.
STICKS = tuple(Gaussian(17, 55, bearing) for bearing in range(0, 180, 30))
ROUND = tuple(Gaussian(sigma, sigma) for sigma in (20, 40, 80, 160, 320))  # a mix covers the widths between
MIXTURE = STICKS + ROUND

# Imagined craters that count for each kernel. They decide where real ones are few, and leave no kernel without a share.
# Sticks get little, since a lone crater says nothing of a flight path.
_PRIOR_CRATERS = np.array([0.1] * len(STICKS) + [0.3, 0.5, 0.5, 0.5, 0.5])
# How fast each kernel loses its share as a crater gets more neighbours. Only the wide ones do.
_CROWD_POWERS = np.array([0] * len(STICKS) + [0, 0, 0.5, 1, 1], np.float32)
# A fit to few craters swings with each new one, so that a site's chance could fall as a crater is added. Up to the
# first number of craters the prior holds alone. Over the second, it gives way to the fit.
_FEW_CRATERS = 12.0
_ENOUGH_CRATERS = 40.0
# Finer would follow the pattern more closely, at more fits. A wider fit would be steadier, but these two are all that
# the 5 km above leave room for.
_LATTICE_M = 500.0
_FIT_RADIUS_M = 1300.0
_ROUNDS = 12  # of the fit: each costs a pass over the craters, and fewer leave the shares nearer to the prior
_KERNELS = len(MIXTURE)  # a constant, so that the loops over it unroll


def fit_shares(xy: np.ndarray, weights: np.ndarray, likelihoods: np.ndarray) -> np.ndarray:
    """Each crater's shares of the kernels in MIXTURE, given the density there of all others under each kernel."""
    fitted, trust = np.hsplit(_local_shares(xy, weights, likelihoods), [_KERNELS])
    # Wide kernels stand for the chance of another cluster, which does not grow with the size of this one.
    others_per_ha = likelihoods[:, [MIXTURE.index(ROUND[1])]]
    crowded = _normalised(fitted / ((1 + others_per_ha) / 2) ** _CROWD_POWERS)
    prior = _normalised(_PRIOR_CRATERS * 2**_CROWD_POWERS)  # the same formula for a crater that lies alone
    return trust * crowded + (1 - trust) * prior


def _normalised(shares: np.ndarray) -> np.ndarray:
    return shares / shares.sum(-1, keepdims=True)


def _local_shares(xy: np.ndarray, weights: np.ndarray, likelihoods: np.ndarray) -> np.ndarray:
    """The fitted shares, and in a last column how far to trust them."""
    likelihoods = likelihoods.copy()
    likelihoods[:, -1] += 1e-12  # a crater out of every kernel's reach speaks for the widest
    likelihoods /= likelihoods.sum(1, keepdims=True)
    places = xy / _LATTICE_M
    index = BlockIndex(places, 8)
    radius = _FIT_RADIUS_M / _LATTICE_M
    shares = np.zeros((len(xy), _KERNELS + 1), likelihoods.dtype)
    fitted: dict[tuple[int, int], np.ndarray] = {}
    for _, members in index:
        near = index.inside(Window.around(places[members]).grown(int(radius) + 1))
        nearby = places[near], weights[near], likelihoods[near]
        for (row, col), square in BlockIndex(places[members], 1):
            corners = [(col + right, row + down) for down in (0, 1) for right in (0, 1)]
            for corner in corners:
                if corner not in fitted:
                    fitted[corner] = _fit_at(*corner, radius, *nearby, _PRIOR_CRATERS)
            blend = (1 - np.abs(places[members[square], None] - corners)).prod(2)
            shares[members[square]] = blend @ [fitted[corner] for corner in corners]
    return shares


@kernel
def _fit_at(
    x: int, y: int, radius: float, places: np.ndarray, weights: np.ndarray, likelihoods: np.ndarray, prior: np.ndarray
) -> np.ndarray:
    """Expectation-maximisation over the craters around (x, y), whose votes fade to nothing at `radius`."""
    near = np.empty(len(places), np.int64)
    votes = np.empty(len(places))
    count = 0
    voters = 0.0
    for i in range(len(places)):
        square = ((places[i, 0] - x) ** 2 + (places[i, 1] - y) ** 2) / radius**2
        if square < 1:
            near[count] = i
            votes[count] = weights[i] * (1 - square * square)
            voters += 1 - square * square
            count += 1
    shares = prior.copy()
    gains = np.empty(_KERNELS)
    for _ in range(_ROUNDS):
        for k in range(_KERNELS):
            gains[k] = 0
        for j in range(count):
            crater = np.uint64(near[j])
            mixed = 0.0
            for k in range(_KERNELS):
                mixed += shares[k] * likelihoods[crater, k]
            vote = votes[j] / mixed
            for k in range(_KERNELS):
                gains[k] += vote * likelihoods[crater, k]
        for k in range(_KERNELS):
            shares[k] = shares[k] * gains[k] + prior[k]
    trust = min(max(voters - _FEW_CRATERS, 0) / _ENOUGH_CRATERS, 1)
    return np.append(shares / shares.sum(), trust)
