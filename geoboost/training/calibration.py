"""From scores on held-out ground to probabilities."""

import itertools
from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize

from geoboost.detection.classifier import appearance_terms
from geoboost.detection.context import FittedContext, RaidContext, Spots, context_terms
from geoboost.detection.log_odds import sigmoid, weighted
from geoboost.labels.scene import Scene
from geoboost.labels.scoring import outcomes

LABELS_TO_CALIBRATE = 50
"""Ten for each weight of the context."""
_ENOUGH_PLANTED = 30  # ten for each weight that is fitted to them
_ENOUGH_LOOK_ALIKES = 100  # their number then gives their density to about a tenth
_LEAST_LABELLED_SHARE = 0.4  # lower, and the fit would explain a weak detector by missing labels
# The first is above what quiet ground has, because real craters look less perfect than planted ones and score lower.
_LONE_PER_KM2 = 19.0
_COMPANIONS = 1.7  # fewer than a stick has, because its other craters add theirs too


def fit_appearance(scores: Sequence[np.ndarray], trust: np.ndarray, crater: np.ndarray) -> np.ndarray:
    """The weights of `appearance_terms`. Every candidate also stands in for one on a photo whose sun is unknown."""
    prefiltered, sunlit, sunless = scores
    terms = np.vstack([appearance_terms(prefiltered, sunlit, sunless, own) for own in (trust, 0 * trust)])
    prior = np.array([0, 0.5, 0, 0.5, 0.5, 0.5])
    pull = np.array([0.01, 10, 0.01, 10, 10, 10])
    return fit_log_odds(terms, np.tile(crater, 2), prior, 2 * pull)[0]


def fit_to_labels(scenes: Sequence[Scene], spots: Sequence[Spots], typical_m: float) -> tuple[FittedContext, float]:
    """Probabilities that hold on the labelled ground, and the share of its craters that were labelled."""
    terms = []
    hits = []
    for scene, own in zip(scenes, spots, strict=True):
        counts, hit = outcomes(scene, own.circles)
        terms.append(context_terms(own, typical_m)[counts])
        hits.append(hit[counts])
    prior = np.array([0.0, 1, 0, 0, 0])
    pull = np.array([0.01, 1, 2, 5, 5])
    weights, share = fit_log_odds(np.vstack(terms), np.concatenate(hits), prior, pull)
    return FittedContext(weights, typical_m), share


def fit_to_planted(scenes: Sequence[Scene], spots: Sequence[Spots], typical_m: float) -> RaidContext:
    """The likelihood ratio of planted craters against the ground's own look-alikes.

    The labels of the scenes that are not planted mark their likely craters. Any others are the fit's unlabelled ones.
    """
    look_alikes = [scene.is_background(own.circles) for scene, own in zip(scenes, spots, strict=True)]
    chosen = gauges(scenes, [own.sum() for own in look_alikes])
    # Photos with hardly any open ground have no planted craters of their own.
    own_craters = sum(len(scene.labels.craters) for scene in scenes if scene.planted and not scene.filler)
    with_filler = own_craters < _ENOUGH_PLANTED or any(scene.filler for scene in itertools.compress(scenes, chosen))
    terms = []
    hits = []
    craters = 0
    for scene, own, background, is_gauge in zip(scenes, spots, look_alikes, chosen, strict=True):
        if scene.planted and (with_filler or not scene.filler):
            counts = outcomes(scene, own.circles)[1]
            craters += len(scene.labels.craters)
        else:
            counts = background & is_gauge
        terms.append(own.terms[counts])
        hits.append(np.full(counts.sum(), scene.planted))
    prior = np.array([0.0, 1, 0])
    pull = np.array([0.01, 1, 2])
    weights, share = fit_log_odds(np.vstack(terms), np.concatenate(hits), prior, pull)
    area_km2 = sum(scene.labelled.area for scene in itertools.compress(scenes, chosen)) / 1e6
    weights[0] -= np.log(craters / share / area_km2)
    return RaidContext(weights, typical_m, _LONE_PER_KM2, _COMPANIONS)


def gauges(scenes: Sequence[Scene], look_alikes: Sequence[int]) -> list[bool]:
    """The scenes that say how common look-alikes are: the user's own, and the filler too if those show too few."""
    own = [scene.as_photographed for scene in scenes]
    return own if sum(itertools.compress(look_alikes, own)) >= _ENOUGH_LOOK_ALIKES else [not s.planted for s in scenes]


def fit_log_odds(terms: np.ndarray, hits: np.ndarray, prior: np.ndarray, pull: np.ndarray) -> tuple[np.ndarray, float]:
    """The weights of a logistic model of being a crater, and the share of craters that were labelled.

    Even a certain crater is a hit only if someone labelled it, so P(hit) = share × P(crater) (Elkan and Noto, 2008).
    `pull` draws each weight towards its `prior`. A weight whose pull is strong (1 or more) cannot be negative.
    """

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        coefficients = parameters[:-1]
        share = parameters[-1]
        crater = sigmoid(weighted(terms, coefficients)).clip(1e-9, 1 - 1e-9)
        hit = share * crater
        slope = np.where(hits, -1 / hit, 1 / (1 - hit))
        doubt = 4.0  # as if that many certain craters had all been labelled
        value = -np.log(np.where(hits, hit, 1 - hit)).sum() - doubt * np.log(share)
        gradient = (terms * (slope * hit * (1 - crater))[:, None]).sum(axis=0) + 2 * pull * (coefficients - prior)
        return value + (pull * (coefficients - prior) ** 2).sum(), np.append(
            gradient, (slope * crater).sum() - doubt / share
        )

    bounds = [(0 if strength >= 1 else None, None) for strength in pull] + [(_LEAST_LABELLED_SHARE, 0.999)]
    best = minimize(loss, np.append(prior, 0.9), jac=True, method="L-BFGS-B", bounds=bounds).x
    return best[:-1], float(best[-1])
