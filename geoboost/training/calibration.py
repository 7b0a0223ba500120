"""From scores on held-out ground to probabilities."""

import numpy as np
from scipy.optimize import minimize

from geoboost.detection.judge import sigmoid, weighted

_LEAST_LABELLED_SHARE = 0.4


def fit_log_odds(
    terms: np.ndarray, hits: np.ndarray, weights: np.ndarray, prior: np.ndarray, pull: np.ndarray
) -> tuple[np.ndarray, float]:
    """The weights of a logistic model of being a crater, and the share of craters that were labelled.

    Even a certain crater is a hit only if someone labelled it, so P(hit) = share × P(crater) (Elkan and Noto, 2008).
    `pull` draws each weight towards its `prior`. A weight whose pull is strong (1 or more) cannot be negative.
    """

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        coefficients, share = parameters[:-1], parameters[-1]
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
