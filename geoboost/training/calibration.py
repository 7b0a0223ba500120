"""From scores on held-out ground to probabilities."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize

from geoboost.detection.classifier import appearance_terms, sigmoid, weighted
from geoboost.labels.scene import Scene
from geoboost.labels.scoring import outcomes

_LEAST_LABELLED_SHARE = 0.4


def fit_appearance(prefiltered: np.ndarray, sunlit: np.ndarray, trust: np.ndarray, crater: np.ndarray) -> np.ndarray:
    """The weights of `appearance_terms`. Every candidate also stands in for one on a photo whose sun is unknown."""
    terms = np.vstack([appearance_terms(prefiltered, sunlit, trust), appearance_terms(prefiltered, sunlit, 0 * trust)])
    prior = np.array([0, 1, 0, 0.5, 0.5])
    pull = np.array([0.01, 1, 0.01, 10, 10])
    return fit_log_odds(terms, np.tile(crater, 2), np.full(len(terms), 0.5), prior, pull)[0]


def fit_context(scenes: Sequence[Scene], merged: Sequence[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, float]:
    """The weights of `context_terms`, from what it gave for each scene, and the share of craters that were labelled."""
    terms = []
    hits = []
    for scene, (circles, own) in zip(scenes, merged, strict=True):
        counted, hit = outcomes(scene, circles)
        terms.append(own[counted])
        hits.append(hit[counted])
    prior = np.array([0.0, 1, 0, 0, 0])
    pull = np.array([0.01, 1, 2, 5, 5])
    return fit_log_odds(np.vstack(terms), np.concatenate(hits), np.ones(sum(map(len, hits))), prior, pull)


def fit_log_odds(
    terms: np.ndarray, hits: np.ndarray, weights: np.ndarray, prior: np.ndarray, pull: np.ndarray
) -> tuple[np.ndarray, float]:
    """The weights of a logistic model of being a crater, and the share of craters that were labelled.

    Even a certain crater is a hit only if someone labelled it, so P(hit) = share × P(crater) (Elkan and Noto, 2008).
    `pull` draws each weight towards its `prior`. A weight whose pull is strong (1 or more) cannot be negative.
    """

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        coefficients = parameters[:-1]
        share = parameters[-1]
        crater = sigmoid(weighted(terms, coefficients)).clip(1e-9, 1 - 1e-9)
        hit = share * crater
        slope = weights * np.where(hits, -1 / hit, 1 / (1 - hit))
        doubt = 4.0  # as if that many certain craters had all been labelled
        value = -(weights * np.log(np.where(hits, hit, 1 - hit))).sum() - doubt * np.log(share)
        gradient = (terms * (slope * hit * (1 - crater))[:, None]).sum(axis=0) + 2 * pull * (coefficients - prior)
        return value + (pull * (coefficients - prior) ** 2).sum(), np.append(
            gradient, (slope * crater).sum() - doubt / share
        )

    bounds = [(0 if strength >= 1 else None, None) for strength in pull] + [(_LEAST_LABELLED_SHARE, 0.999)]
    best = minimize(loss, np.append(prior, 0.9), jac=True, method="L-BFGS-B", bounds=bounds).x
    return best[:-1], float(best[-1])
