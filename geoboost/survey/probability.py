"""One probability for a crater from all the photos that cover it.

Photos are not independent witnesses: a tree looks like a crater on every one. So log odds are averaged, not
added, and the sum of probabilities over an area stays near one photo's. A photo that covers a crater without
showing it lowers the odds in proportion, which keeps dust and grain from piling up, but never takes it below a cut
that it passed where it shows. A photo that lacks the sure craters of another shows the ground at another time,
and does not count for them.
"""

from dataclasses import dataclass

import numpy as np

_PLAIN = 0.9
_SCAR = 0.4
_SURE = 0.8
_LEAST_DOUBT = 1e-12
# the share of one photo's sure craters that another shows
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


def merged_probability(observations: Observations, too_early: np.ndarray, cuts: tuple[float, ...]) -> np.ndarray:
    """The probability of each crater. `too_early` marks the photos from before the last raid."""
    weight = _weights(observations, too_early)
    shows = observations.shows
    showing = np.bincount(observations.crater, weight * shows)
    seen = observations.probability.clip(_LEAST_DOUBT, 1 - _LEAST_DOUBT)
    shown = 1 / (1 + np.exp(np.bincount(observations.crater, weight * shows * np.log(1 / seen - 1)) / showing))
    lowered = shown * showing / np.bincount(observations.crater, weight)
    merged = lowered / (lowered + (1 - shown))
    for cut in cuts:
        merged[(shown >= cut) & (merged < cut)] = cut
    return merged


def _weights(observations: Observations, too_early: np.ndarray) -> np.ndarray:
    """The weight of each observation: how far its photo shows the ground as the crater's best photo does."""
    best = observations.best[observations.crater]
    _, pair = np.unique(observations.photo[best] * len(too_early) + observations.photo, return_inverse=True)
    sure = observations.probability[best] >= _SURE
    ours, theirs = (
        1 + np.bincount(pair, sure * seen) for seen in (observations.probability[best], observations.probability)
    )
    weight = np.clip((theirs / ours - _OTHER_TIME) / (_SAME_TIME - _OTHER_TIME), 0, 1)[pair]
    return np.where(too_early[observations.photo] & (observations.photo != observations.photo[best]), 0.0, weight)
