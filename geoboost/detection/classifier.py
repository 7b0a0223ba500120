"""The last stage, which sees all candidates of a photo at once: it finds the sun, and looks at each again."""

from dataclasses import dataclass

import numpy as np

from geoboost.boosting import Forest
from geoboost.detection.candidates import Candidates
from geoboost.detection.context import Spots, merge_candidates
from geoboost.detection.log_odds import sigmoid, weighted
from geoboost.detection.neighbours import best_first
from geoboost.detection.sun import estimate_light
from geoboost.features.texture import texture_vectors
from geoboost.threads import ordered_map

APPEARANCE_TERMS = 6
_BATCH = 512  # patches and their vectors then stay in the processor's cache


@dataclass(frozen=True, eq=False)
class Classifier:
    sunlit: Forest
    """Classifies texture vectors whose harmonics are taken relative to the photo's sun."""
    sunless: Forest
    """The same where the sun is unknown, with each patch in its own light. It has no trees in format 1."""
    sizer: Forest
    """From either kind of vector, the logarithm of the crater's diameter over the candidate's."""
    vote_weights: np.ndarray
    """Of `appearance_terms`, before these forests have been asked: how much each candidate says about the sun."""
    appearance_weights: np.ndarray

    def spots(self, candidates: Candidates, jobs: int | None) -> Spots:
        light, trust = light_on(candidates, self.vote_weights)
        sunlit = np.zeros(len(candidates))
        sunless = np.zeros(len(candidates))
        circles = candidates.circles.copy()

        def classify(first: int) -> None:
            rows = np.arange(first, min(first + _BATCH, len(candidates)))
            patches = candidates.patches(rows)
            vectors = texture_vectors(patches, circles[rows, 2], light[rows])
            lit = trust[rows] > 0
            unsure = trust[rows] < 1
            sunlit[rows[lit]] = self.sunlit.score(vectors[lit])
            sizes = self.sizer.score(vectors)
            both = lit & unsure
            vectors[both] = texture_vectors(patches[both], circles[rows[both], 2], candidates.light[rows[both]])
            sunless[rows[unsure]] = self.sunless.score(vectors[unsure])
            circles[rows, 2] *= growth(sizes)

        list(ordered_map(classify, range(0, len(candidates), _BATCH), jobs))
        terms = appearance_terms(candidates.scores, sunlit, sunless, trust)
        return merge_candidates(circles, weighted(terms, self.appearance_weights), jobs)


def growth(sizer_scores: np.ndarray) -> np.ndarray:
    return np.exp(sizer_scores.clip(-1, 1))


def light_on(candidates: Candidates, vote_weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The light that each candidate is judged in, and the trust in it. With no trust, it is the patch's own."""
    own = candidates.light
    unknown = np.zeros(len(candidates))
    probabilities = sigmoid(weighted(appearance_terms(candidates.scores, unknown, unknown, unknown), vote_weights))
    order = best_first(candidates.circles, candidates.scores)  # so that sums do not depend on the windows
    back = order.argsort()
    light, trust = (
        values[back] for values in estimate_light(candidates.circles[order], own[order], probabilities[order])
    )
    return np.where(trust > 0, light, own), trust


def appearance_terms(prefiltered: np.ndarray, sunlit: np.ndarray, sunless: np.ndarray, trust: np.ndarray) -> np.ndarray:
    """What the log-odds of a candidate's appearance are summed from: one formula without the sun, one with it."""
    doubt = 1 - trust
    return np.column_stack([doubt, doubt * prefiltered, trust, trust * prefiltered, trust * sunlit, doubt * sunless])
