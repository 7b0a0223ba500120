"""From the detections of all photos to craters, each counted once."""

from dataclasses import dataclass, replace

import numpy as np
import shapely

from geoboost.detection.searched import DIAMETER, PROBABILITY
from geoboost.geo.cover_classes import Cover
from geoboost.survey.detections import Detections
from geoboost.survey.grouping import group
from geoboost.survey.probability import Observations, merged_probability

ERROR = PROBABILITY + 1
_UNKNOWN_ERROR_M = 30.0  # the usual error of a placement, as `registration.adjustment` takes it
_CENTRE_ERROR_M = 3.0  # of a detection on its photo; it keeps a reference, whose error is 0, from having all the say


@dataclass(frozen=True)
class Merged:
    """`craters` has the columns of a table of detections, and then the position error.

    `sightings` are rows of the detections, crater after crater and best first; `crater` says whose they are.
    """

    craters: np.ndarray
    sightings: np.ndarray
    crater: np.ndarray

    def at_least(self, probability: float) -> Merged:
        """The craters of this probability or more, the most probable first."""
        kept = np.flatnonzero(self.craters[:, PROBABILITY] >= probability)
        kept = kept[np.argsort(-self.craters[kept, PROBABILITY], kind="stable")]
        rank = np.full(len(self.craters), -1)
        rank[kept] = np.arange(len(kept))
        order = np.argsort(rank[self.crater], kind="stable")
        order = order[rank[self.crater[order]] >= 0]
        return replace(
            self, craters=self.craters[kept], sightings=self.sightings[order], crater=rank[self.crater[order]]
        )


def merge(detections: Detections, sortie: np.ndarray, jobs: int | None) -> Merged:
    """All craters, however improbable. `sortie` is the same number for photos that may outvote each other."""
    rows = detections.rows
    crater = group(detections, jobs)
    probability = rows[:, PROBABILITY]
    # The best placed photo has the most say in where a crater lies.
    errors_m = np.nan_to_num(detections.errors_m, nan=_UNKNOWN_ERROR_M)
    craters = _means(crater, rows[:, :PROBABILITY], probability / (errors_m**2 + _CENTRE_ERROR_M**2))
    least_errors_m = np.full(len(craters), np.nan)
    np.fmin.at(least_errors_m, crater, detections.errors_m)

    missed, missing = _misses(craters, crater, detections, sortie)
    of_crater = np.append(crater, missed)
    on_photo = np.append(detections.photo, missing)
    probabilities = np.append(probability, np.zeros(len(missed)))
    order = np.lexsort((-probabilities, of_crater))
    observations = Observations(of_crater[order], on_photo[order], probabilities[order])
    craters = np.column_stack([craters, merged_probability(observations, sortie), least_errors_m])
    shows = observations.shows
    return Merged(craters, order[shows], observations.crater[shows])


def _means(crater: np.ndarray, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    shares = weights / np.bincount(crater, weights)[crater]
    return np.column_stack([np.bincount(crater, shares * column) for column in values.T])


def _misses(craters: np.ndarray, crater: np.ndarray, detections: Detections, sortie: np.ndarray) -> np.ndarray:
    """Crater and photo wherever a photo lacks a crater of its own sortie where it is sharp enough, and not hidden."""
    misses = [np.empty((2, 0), int)]
    for number in np.flatnonzero(np.bincount(sortie) > 1):
        photos = np.flatnonzero(sortie == number).tolist()
        own = np.unique(np.concatenate([crater[detections.of_photo(photo)] for photo in photos]))
        index = shapely.STRtree(shapely.points(craters[own, :DIAMETER]))
        for photo in photos:
            ground = detections.coverages[photo]
            near = np.setdiff1d(own[index.query(ground)], crater[detections.of_photo(photo)], True)
            x, y, diameter_m = craters[near].T
            near = near[shapely.contains_xy(ground, x, y) & (diameter_m >= detections.smallest_m[photo])]
            near = near[~shapely.contains_xy(detections.covers[photo].get(Cover.HIDDEN), *craters[near, :DIAMETER].T)]
            misses.append(np.array([near, np.full(len(near), photo)]))
    return np.hstack(misses)
