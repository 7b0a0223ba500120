"""The last stage, which sees all candidates of a photo at once: the sun, one point for each crater, its neighbours."""

from dataclasses import dataclass

import numpy as np

from geoboost.boosting import Forest
from geoboost.detection.candidates import Candidates
from geoboost.detection.neighbours import best_first, craters_nearby, leaders
from geoboost.detection.sun import estimate_light
from geoboost.features.texture import texture_vectors
from geoboost.threads import ordered_map

APPEARANCE_TERMS = 5
CONTEXT_TERMS = 5
_HOPELESS = -6.0  # log-odds from which no neighbour lifts a candidate to any useful probability
_BATCH = 512
_NEIGHBOUR_DIAMETERS = (3, 10)


def sigmoid(log_odds: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * log_odds)


@dataclass(frozen=True, eq=False)
class Classifier:
    sunlit: Forest
    """Classifies texture vectors whose harmonics are taken relative to the photo's sun."""
    sizer: Forest
    """From the same vectors, the logarithm of the crater's diameter over the candidate's."""
    appearance_weights: np.ndarray
    context_weights: np.ndarray
    typical_m: float

    def craters(self, candidates: Candidates, jobs: int | None) -> np.ndarray:
        """Rows of x, y, diameter and probability, the most probable first."""
        light, trust = light_on(candidates, self.appearance_weights)
        sunlit = np.empty(len(candidates))
        circles = candidates.circles.copy()

        def classify(first: int) -> None:
            rows = slice(first, first + _BATCH)
            vectors = texture_vectors(candidates.patches(rows), circles[rows, 2], light[rows])
            sunlit[rows] = self.sunlit.score(vectors)
            circles[rows, 2] *= growth(self.sizer.score(vectors))

        list(ordered_map(classify, range(0, len(candidates), _BATCH), jobs))
        appearance = weighted(appearance_terms(candidates.scores, sunlit, trust), self.appearance_weights)
        return self.conclude(*context_terms(circles, appearance, self.typical_m, jobs))

    def conclude(self, circles: np.ndarray, terms: np.ndarray) -> np.ndarray:
        """The rows of `craters`, from what `context_terms` gives."""
        probabilities = sigmoid(weighted(terms, self.context_weights))
        return np.column_stack([circles, probabilities])[best_first(circles, probabilities)]


def growth(sizer_scores: np.ndarray) -> np.ndarray:
    return np.exp(sizer_scores.clip(-1, 1))


def weighted(terms: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return (terms * weights).sum(axis=1)  # not BLAS, whose rounding depends on the number of rows


def light_on(candidates: Candidates, appearance_weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The light that each candidate is judged in, and the trust in it. With no trust, it is the patch's own."""
    own = candidates.light
    unknown = np.zeros(len(candidates))
    probabilities = sigmoid(weighted(appearance_terms(candidates.scores, unknown, unknown), appearance_weights))
    order = best_first(candidates.circles, candidates.scores)  # so that sums do not depend on the windows
    back = order.argsort()
    light, trust = (
        values[back] for values in estimate_light(candidates.circles[order], own[order], probabilities[order])
    )
    return np.where(trust > 0, light, own), trust


def appearance_terms(prefiltered: np.ndarray, sunlit: np.ndarray, trust: np.ndarray) -> np.ndarray:
    """What the log-odds of a candidate's appearance are summed from: one formula without the sun, one with it."""
    return np.column_stack([1 - trust, (1 - trust) * prefiltered, trust, trust * prefiltered, trust * sunlit])


def context_terms(
    circles: np.ndarray, appearance: np.ndarray, typical_m: float, jobs: int | None = 1
) -> tuple[np.ndarray, np.ndarray]:
    """Merge the candidates of each crater. Gives its circle and the terms of its log-odds, the best looking first."""
    order = np.flatnonzero(appearance > _HOPELESS)
    order = order[best_first(circles[order], appearance[order])]
    circles, appearance = circles[order], appearance[order]
    best, crater = np.unique(leaders(circles, jobs), return_inverse=True)
    # Rivals that look nearly as good have a vote on where the crater lies; a neighbour that was swallowed has none.
    vote = np.exp(0.5 * (appearance - appearance[best][crater]))
    vote *= np.hypot(*(circles - circles[best][crater])[:, :2].T) < 0.3 * circles[best, 2][crater]
    support = np.bincount(crater, vote, len(best))
    merged = np.column_stack([np.bincount(crater, vote * column, len(best)) / support for column in circles.T])
    near = craters_nearby(
        merged, sigmoid(appearance[best]), tuple(typical_m * reach for reach in _NEIGHBOUR_DIAMETERS), jobs
    )
    terms = np.column_stack([np.ones(len(best)), appearance[best], np.log(support), np.log(0.2 + near)])
    return merged, terms
