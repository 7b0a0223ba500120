"""From the detections of all photos to craters, each counted once."""

from dataclasses import dataclass, replace

import numpy as np
import shapely

from geoboost.detection.searched import DIAMETER, PROBABILITY
from geoboost.progress import Progress, silent
from geoboost.survey.alignment import Link, align
from geoboost.survey.detections import Detections
from geoboost.survey.grouping import group
from geoboost.survey.probability import Observations, merged_probability


@dataclass(frozen=True)
class Merged:
    """`craters` has the columns of a table of detections, and `coverages` are the photos' after correction.

    `sightings` are rows of the detections, crater after crater and best first; `crater` says whose they are.
    """

    craters: np.ndarray
    sightings: np.ndarray
    crater: np.ndarray
    coverages: np.ndarray
    links: list[Link]

    def at_least(self, probability: float) -> "Merged":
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


def merge(
    detections: Detections,
    too_early: np.ndarray,
    cuts: tuple[float, ...],
    jobs: int | None = None,
    progress: Progress = silent,
) -> Merged:
    """All craters, however improbable. A photo that misses a crater never takes it below one of `cuts`."""
    links, adjustment = align(detections, jobs, progress)
    rows = detections.rows
    photo = detections.photo
    crater = group(photo, links)
    probability = rows[:, PROBABILITY]
    xy = rows[:, :DIAMETER] + adjustment.correction(photo, rows[:, :DIAMETER])
    craters = _means(crater, np.column_stack([xy, rows[:, DIAMETER]]), probability)
    coverages = adjustment.correct_coverages(detections.coverages)

    missed, missing = _misses(craters, crater, detections, coverages) if links else np.empty((2, 0), int)
    columns = np.append(crater, missed), np.append(photo, missing), np.append(probability, np.zeros(len(missed)))
    order = np.lexsort((-columns[2], columns[0]))
    observations = Observations(*(column[order] for column in columns))
    craters = np.column_stack([craters, merged_probability(observations, too_early, cuts)])
    shows = observations.shows
    return Merged(craters, order[shows], observations.crater[shows], coverages, links)


def _means(crater: np.ndarray, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    shares = weights / np.bincount(crater, weights)[crater]
    return np.column_stack([np.bincount(crater, shares * column) for column in values.T])


def _misses(craters: np.ndarray, crater: np.ndarray, detections: Detections, coverages: np.ndarray) -> np.ndarray:
    """Crater and photo wherever a photo covers a crater, is sharp enough for it, and has no detection of it."""
    index = shapely.STRtree(shapely.points(craters[:, :DIAMETER]))
    misses = []
    for photo, ground in enumerate(coverages):
        near = np.setdiff1d(index.query(ground), crater[slice(*detections.starts[photo : photo + 2])], True)
        x, y, diameter_m = craters[near].T
        near = near[shapely.contains_xy(ground, x, y) & (diameter_m >= detections.smallest_m[photo])]
        misses.append([near, np.full(len(near), photo)])
    return np.hstack(misses)
