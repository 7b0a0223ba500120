"""The order in which craters are reviewed, and the views of each on all photos."""

from functools import cached_property
from typing import Any

import numpy as np

from geoboost.geo.vectors.craters import ADDED, BOTH, CATALOGUE, DETECTED
from geoboost.workbench.marks import Mark, is_crater
from geoboost.workbench.reviewing import Origin, Reviewing
from geoboost.workbench.sites import Sites

_ORDER = {CATALOGUE: 0, DETECTED: 1, BOTH: 2, ADDED: 3}


class Queue:
    """Craters whose buffer reaches a site lead. What no photo shows cannot be judged, and is left out."""

    def __init__(self, marks: Reviewing, sites: Sites) -> None:
        self._marks = marks
        self._sites = sites

    def in_order(self) -> list[Mark]:
        """In an audit, the labels that the model disputes most; otherwise the detections nearest to even odds.

        Craters that only a catalogue or only the model has come before those that both have.
        """
        photos = self._marks.pictures.photos
        craters = [mark for mark in self._marks.by_id.values() if is_crater(mark) and mark.photo in photos]
        origins = [mark.origin or Origin() for mark in craters]
        places = [origin.found[0] if origin.found else None for origin in origins]
        hardness = np.array([origin.hardness for origin in origins], float)
        doubt = np.abs(np.array([origin.probability for origin in origins], float) - 0.5)
        errors_m = np.array([origin.position_error_m for origin in origins], float)
        keys: tuple[Any, ...] = (
            [mark.id for mark in craters],
            np.where(np.isnan(hardness), doubt, -hardness),
            [origin.note == "moved" for origin in origins],
            [_ORDER[origin.source] for origin in origins],
            ~self._sites.are_reached_from(np.array(places, object), errors_m),
        )
        return [craters[row] for row in np.lexsort(keys)]

    def describe(self, numbers: list[int]) -> list[dict[str, Any]]:
        """Each crater has a view on every photo of its ground, in the order of their dates."""
        craters = [self._marks.by_id[number] for number in numbers if number in self._marks.by_id]
        return [self._marks.describe(crater) | {"views": self._views(crater)} for crater in craters]

    def _views(self, crater: Mark) -> list[dict[str, Any]]:
        sighted = self._sightings(crater.origin.crater_id) if crater.origin else {}
        showing = {listed.name for listed in self._marks.pictures.showing(crater.shape)} | {crater.photo, *sighted}
        views = []
        for photo in (name for name in self._marks.pictures.photos if name in showing):
            (point,) = self._marks.shown_on(photo, [crater])
            views.append({"photo": photo, "x": point.x, "y": point.y, "probability": sighted.get(photo)})
        return views

    def _sightings(self, crater_id: Any) -> dict[str, float]:
        """Its probability on each photo on which it was detected."""
        sightings = self._marks.craterset.sightings
        if sightings is None or crater_id not in self._rows_by_crater:
            return {}
        own = sightings.iloc[self._rows_by_crater[crater_id]]
        return dict(zip(own["photo"], own["probability"], strict=True))

    @cached_property
    def _rows_by_crater(self) -> dict[Any, np.ndarray]:
        sightings = self._marks.craterset.sightings
        return {} if sightings is None else sightings.groupby("crater_id").indices
