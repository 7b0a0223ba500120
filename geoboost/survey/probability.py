"""One probability for a crater from all the photos that cover it.

Photos are not independent witnesses: a tree looks like a crater on every one. So log odds are averaged, not
added, and the sum of probabilities over an area stays near one photo's. A photo that covers a crater without
showing it lowers the odds in proportion, which keeps dust and grain from piling up, but never takes it below a cut
that it passed where it shows. A photo that lacks the sure craters of another shows the ground at another time,
and has no say about them.
"""

from dataclasses import dataclass

import numpy as np

_PLAIN, _SCAR = 0.9, 0.4
_SURE = 0.8
_LEAST_DOUBT = 1e-12
_OTHER_TIME, _SAME_TIME = 0.5, 0.8  # the share of one photo's sure craters that another shows


@dataclass(frozen=True)
class Looks:
    """Each look that a photo had at a crater, crater after crater and best first. `probability` is 0 for a miss."""

    crater: np.ndarray
    photo: np.ndarray
    probability: np.ndarray

    @property
    def best(self) -> np.ndarray:
        """The index of each crater's best look."""
        return np.flatnonzero(np.diff(self.crater, prepend=-1))

    @property
    def shows(self) -> np.ndarray:
        """Every detection of a doubtful thing is a sighting; a faint trace of a plain crater may be its scar."""
        best = self.probability[self.best][self.crater]
        return self.probability > np.where(best >= _PLAIN, _SCAR, 0)


def merged_probability(looks: Looks, too_early: np.ndarray, cuts: tuple[float, ...]) -> np.ndarray:
    """The probability of each crater. `too_early` marks the photos from before the last raid."""
    weight, shows = _say(looks, too_early), looks.shows
    showing = np.bincount(looks.crater, weight * shows)
    seen = looks.probability.clip(_LEAST_DOUBT, 1 - _LEAST_DOUBT)
    shown = 1 / (1 + np.exp(np.bincount(looks.crater, weight * shows * np.log(1 / seen - 1)) / showing))
    lowered = shown * showing / np.bincount(looks.crater, weight)
    merged = lowered / (lowered + (1 - shown))
    for cut in cuts:
        merged[(shown >= cut) & (merged < cut)] = cut
    return merged


def _say(looks: Looks, too_early: np.ndarray) -> np.ndarray:
    """The weight of each look: how far its photo shows the same state of the ground as the crater's best photo."""
    best = looks.best[looks.crater]
    _, pair = np.unique(looks.photo[best] * len(too_early) + looks.photo, return_inverse=True)
    sure = looks.probability[best] >= _SURE
    ours, theirs = (1 + np.bincount(pair, sure * seen) for seen in (looks.probability[best], looks.probability))
    weight = np.clip((theirs / ours - _OTHER_TIME) / (_SAME_TIME - _OTHER_TIME), 0, 1)[pair]
    return np.where(too_early[looks.photo] & (looks.photo != looks.photo[best]), 0.0, weight)
