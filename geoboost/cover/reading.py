"""Reading one photo for what it can show."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from geoboost.cover.classifier import CoverClassifier
from geoboost.cover.sharpness import smallest_sharp_m
from geoboost.cover.texture import CELL_M, STRIDE, Textures, blocks_of, strides_of, textures_of
from geoboost.geo import Photo, View
from geoboost.geo.cover_classes import Cover, is_too_coarse
from geoboost.geo.photos.cutout import Cutout
from geoboost.threads import ordered_map

_VOTERS_A_BLOCK = 1500  # neighbouring textures overlap, so more votes add nothing
# How the votes of positives scatter, and how much more on little ground:
_VOTE_SPREAD = 0.05
_VOTE_SPREAD_A_KM2 = 0.03
# In standard deviations. Most scans are positives, so it is a negative that must show itself.
_DOUBT = 1.5
_SURE_NEGATIVE = 4.0
# How much the count of look-alikes differs between a photo and its negative. Turned, an orchard is a field of craters.
_LOOK_ALIKES_A_KM2 = 7.0


class CraterCount(NamedTuple):
    craters: float
    searched_km2: float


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

    @property
    def on_ground(self) -> np.ndarray:
        return np.asarray(self.probabilities.any(axis=2))

    @property
    def evidence(self) -> float:
        """The vote in standard deviations."""
        ground_km2 = max(int(self.on_ground.sum()), 1) * (STRIDE * CELL_M / 1000) ** 2
        return self.vote / float(np.sqrt(_VOTE_SPREAD**2 + _VOTE_SPREAD_A_KM2**2 / ground_km2))


def read_photo(
    photo: Photo,
    pixel_m: float,
    classifier: CoverClassifier,
    count_craters: Callable[[View], CraterCount] | None = None,
    jobs: int | None = 1,
    cutout: Cutout | None = None,
) -> Reading:
    """A negative is turned back. If the textures cannot tell, `count_craters` searches the photo both ways."""
    given = _read(photo, photo.view(pixel_m, jobs, cutout), classifier, jobs)
    # On a photo that is too blurred, neither roads nor craters are left to tell by.
    if given.evidence > _DOUBT or is_too_coarse(given.smallest_sharp_m, 0):
        return given
    photo = replace(photo, negative=not photo.negative)
    turned = _read(photo, photo.view(pixel_m, jobs, cutout), classifier, jobs)
    # A film's border is found best on the positive, and spoils the vote where it is taken for ground.
    evidence = given.evidence if given.on_ground.sum() <= turned.on_ground.sum() else -turned.evidence
    if count_craters is not None and evidence > -_SURE_NEGATIVE:
        evidence += _evidence_of_craters(count_craters(given.view), count_craters(turned.view))
    return turned if evidence < -_DOUBT else given


def _evidence_of_craters(given: CraterCount, turned: CraterCount) -> float:
    """In standard deviations, which allow for chance and for look-alikes."""
    variance = given.craters + turned.craters + 1 + (_LOOK_ALIKES_A_KM2 * given.searched_km2) ** 2
    return (given.craters - turned.craters) / float(np.sqrt(variance))


def _read(photo: Photo, view: View, classifier: CoverClassifier, jobs: int | None) -> Reading:
    probabilities = np.zeros((*strides_of(view), len(Cover)), np.float32)

    def classify(block: tuple[slice, slice]) -> tuple[float, int]:
        textures = textures_of(view, block)
        own = probabilities[block]
        own[textures.on_ground] = classifier.probabilities(textures.vectors)
        return _vote(textures, own[..., Cover.HIDDEN - 1] > 0.3, classifier), int(textures.on_ground.sum())

    votes, voters = np.transpose(list(ordered_map(classify, list(blocks_of(view)), jobs)))
    vote = float(votes @ voters / max(voters.sum(), 1))
    on_ground = np.asarray(probabilities.any(axis=2))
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
    # Much cloud or shadow also distorts the tones of the rest, so their share counts twice.
    return float(np.tanh(log_odds / 2).mean() * (len(rows) / len(textures.vectors)) ** 2)
