"""Reading one photo for what it can show."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from geoboost.cover.classifier import CoverClassifier
from geoboost.cover.sharpness import smallest_sharp_m
from geoboost.cover.texture import Textures, blocks_of, strides_of, textures_of
from geoboost.geo import Photo, View
from geoboost.geo.cover_classes import Cover
from geoboost.threads import ordered_map

_VOTERS_A_BLOCK = 1500
_SURE_VOTE = 0.1
_VOTE_SPREAD = 0.05  # of the votes that a photo gets which tells nothing either way
_DOUBT = 1.5  # most scans are positives, so a negative must show itself by this many standard deviations


@dataclass(frozen=True, eq=False)
class Reading:
    photo: Photo
    """Marked as a negative if it is one."""
    view: View
    probabilities: np.ndarray
    """(rows, cols, classes), on strides that share out the view. All are 0 off the ground."""
    vote: float
    """From -1 if all its textures are a negative's to 1 if all are a positive's."""
    smallest_sharp_m: float


def read_photo(
    photo: Photo,
    pixel_m: float,
    classifier: CoverClassifier,
    count_craters: Callable[[View], tuple[float, float]],
    jobs: int | None = 1,
) -> Reading:
    """A negative is turned back. `count_craters` searches a view and its negative, if the textures cannot tell."""
    reading = _read(photo, pixel_m, classifier, jobs)
    evidence = reading.vote / _VOTE_SPREAD
    if abs(reading.vote) < _SURE_VOTE:
        as_it_is, turned_back = count_craters(reading.view)
        evidence += (as_it_is - turned_back) / np.sqrt(as_it_is + turned_back + 1)
    if evidence > -_DOUBT:
        return reading
    del reading  # its pixels may be large
    return _read(replace(photo, negative=not photo.negative), pixel_m, classifier, jobs)


def _read(photo: Photo, pixel_m: float, classifier: CoverClassifier, jobs: int | None) -> Reading:
    view = photo.view(pixel_m, jobs)
    probabilities = np.zeros((*strides_of(view), len(Cover)), np.float32)

    def classify(block: tuple[slice, slice]) -> tuple[float, int]:
        textures = textures_of(view, block)
        own = probabilities[block]
        own[textures.on_ground] = classifier.probabilities(textures.vectors)
        return _vote(textures, own[..., Cover.HIDDEN - 1] > 0.3, classifier), int(textures.on_ground.sum())

    votes, voters = np.transpose(list(ordered_map(classify, list(blocks_of(view)), jobs)))
    vote = float(votes @ voters / max(voters.sum(), 1))
    on_ground = probabilities.any(axis=2)
    telling = on_ground & (probabilities[..., Cover.HIDDEN - 1] < 0.5)
    return Reading(photo, view, probabilities, vote, smallest_sharp_m(view, telling if telling.any() else on_ground))


def _vote(textures: Textures, hidden: np.ndarray, classifier: CoverClassifier) -> float:
    """The mean over all ground. Cloud and shadow, and the ground whose windows reach into them, abstain."""
    near_hidden = cv2.dilate(hidden.view(np.uint8), np.ones((5, 5), np.uint8)).view(bool)
    rows = np.flatnonzero(~near_hidden[textures.on_ground])
    if not len(rows):
        return 0.0
    voters = textures.vectors[rows[:: 1 + len(rows) // _VOTERS_A_BLOCK]]
    log_odds = (classifier.positive.score(voters) - classifier.positive.score(voters * textures.signs)) / 2
    return float(np.tanh(log_odds / 2).mean() * len(rows) / len(textures.vectors))
