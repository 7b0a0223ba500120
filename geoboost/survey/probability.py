"""One probability for a crater from all the photos that cover it.

Each sortie gives its own, and the highest holds: on another day the crater was not yet there, or was filled in.

The photos of one sortie are not independent witnesses: a tree looks like a crater on every one. So log odds are
averaged, not added. A photo that covers a crater without showing it lowers the odds in proportion, which keeps dust
and grain from piling up. One that lacks the sure craters of another was taken before that day's raid, or through
smoke, and does not count for them.
"""

from dataclasses import dataclass

import numpy as np

from geoboost.detection.log_odds import sigmoid

# Beside a sighting of the first probability, one under the second counts as a miss. Faint sightings of a doubtful thing
# stay in the mean, since without them trees rose above the cut.
_PLAIN = 0.9
_SCAR = 0.4
_SURE = 0.8  # only such craters tell whether two photos show the same state of the ground
_LEAST_DOUBT = 1e-12  # keeps the log odds finite
# The share of one photo's sure craters that another shows. Up to the first it has no say on them, and from the second
# its full say. That is under 1, since any photo misses some.
_OTHER_TIME = 0.5
_SAME_TIME = 0.8


@dataclass(frozen=True)
class Observations:
    """Each photo's observation of each crater, crater after crater and best first. `probability` is 0 for a miss."""

    crater: np.ndarray
    photo: np.ndarray
    probability: np.ndarray

    @property
    def best(self) -> np.ndarray:
        """The index of each crater's best observation."""
        return np.flatnonzero(np.diff(self.crater, prepend=-1))

    @property
    def shows(self) -> np.ndarray:
        """Every detection of a doubtful thing is a sighting; a faint trace of a plain crater may be its scar."""
        best = self.probability[self.best][self.crater]
        return self.probability > np.where(best >= _PLAIN, _SCAR, 0)


def merged_probability(observations: Observations, sortie: np.ndarray) -> np.ndarray:
    """The probability of each crater. `sortie` has a number for each photo."""
    views, view = np.unique(observations.crater * len(sortie) + sortie[observations.photo], return_inverse=True)
    order = np.argsort(view, kind="stable")
    by_sortie = Observations(view[order], observations.photo[order], observations.probability[order])
    merged = np.zeros(len(observations.best))
    np.maximum.at(merged, views // len(sortie), _within_sorties(by_sortie, len(sortie)))
    return merged


def _within_sorties(observations: Observations, photos: int) -> np.ndarray:
    weight = _weights(observations, photos)
    shows = observations.shows
    showing = np.bincount(observations.crater, weight * shows)
    seen = observations.probability.clip(_LEAST_DOUBT, 1 - _LEAST_DOUBT)
    log_odds = np.bincount(observations.crater, weight * shows * np.log(seen / (1 - seen))) / showing
    return sigmoid(log_odds + np.log(showing / np.bincount(observations.crater, weight)))


def _weights(observations: Observations, photos: int) -> np.ndarray:
    """The weight of each observation: how far its photo shows the ground as the crater's best photo does."""
    best = observations.best[observations.crater]
    _, pair = np.unique(observations.photo[best] * photos + observations.photo, return_inverse=True)
    sure = observations.probability[best] >= _SURE
    ours, theirs = (
        1 + np.bincount(pair, sure * seen) for seen in (observations.probability[best], observations.probability)
    )
    return np.clip((theirs / ours - _OTHER_TIME) / (_SAME_TIME - _OTHER_TIME), 0, 1)[pair]
