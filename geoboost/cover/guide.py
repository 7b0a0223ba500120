"""What a survey knows of cover before it reads a photo: the classifier, and the user's polygons."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import geopandas as gpd
import numpy as np
import shapely

from geoboost.boosting import Forest
from geoboost.cover.classes import classes_of, overridden, traced
from geoboost.cover.classifier import CoverClassifier, shipped_classifier
from geoboost.cover.drawn import drawn_on
from geoboost.cover.reading import Reading, read_photo
from geoboost.cover.teaching import Examples, examples_on, lesson_from
from geoboost.errors import PhotoError
from geoboost.geo import Photo
from geoboost.geo.cover_classes import Covered
from geoboost.geo.vectors.areas import repaired
from geoboost.progress import Progress, silent
from geoboost.threads import ordered_map

_MOST_TEACHING_PHOTOS = 12  # each is read once more, so this bounds the time
_TEACHING_PIXEL_M = 1.0  # twice as fine as the textures need


@dataclass(frozen=True, eq=False)
class CoverGuide:
    drawn: gpd.GeoDataFrame | None = None
    lesson: tuple[Forest, ...] = ()
    """The trees that the polygons have taught."""

    @classmethod
    def taught_by(
        cls, drawn: gpd.GeoDataFrame | None, photos: Sequence[Photo], jobs: int | None, progress: Progress = silent
    ) -> CoverGuide:
        """It learns from the photos that the polygons cover most."""
        marked = [(photo, own) for photo in photos if (own := drawn_on(drawn, photo))]
        marked.sort(key=lambda pair: -sum(ground.area for ground in pair[1].values()))
        del marked[_MOST_TEACHING_PHOTOS:]

        def examples(pair: tuple[Photo, Covered]) -> list[Examples]:
            try:
                view = read_photo(pair[0], _TEACHING_PIXEL_M, shipped_classifier()).view
            except PhotoError:
                return []  # the search reports it
            return examples_on(view, pair[1], pair[0].crs, shipped_classifier())

        parts: list[Examples] = []
        for done, more in enumerate(ordered_map(examples, marked, jobs), 1):
            parts += more
            progress("Learning the cover", done, len(marked))
        return cls(drawn, lesson_from(parts, shipped_classifier()))

    @property
    def classifier(self) -> CoverClassifier:
        shipped = shipped_classifier()
        return replace(shipped, stages=(*shipped.stages, self.lesson)) if self.lesson else shipped

    def covered(self, reading: Reading, craters: np.ndarray) -> Covered:
        """A photo's cover in its own CRS. `craters` are rows of x, y, diameter (in photo metres) and probability."""
        in_pixels = traced(classes_of(reading, craters), reading.view.shape)
        crs = reading.photo.crs
        placement = reading.view.placement
        on_ground = {cover: repaired(placement.shape_on_ground(own, crs)) for cover, own in in_pixels.items()}
        return overridden(on_ground, drawn_on(self.drawn, reading.photo))

    def fingerprint(self, photo: Photo) -> list[object]:
        """All that a photo's cover depends on, but the photo."""
        drawn = [(cover.label, shapely.to_wkb(own, hex=True)) for cover, own in drawn_on(self.drawn, photo).items()]
        return [self._trees_sha256, drawn]

    @cached_property
    def _trees_sha256(self) -> str:
        taught = b"".join(array.tobytes() for forest in self.lesson for array in forest.to_arrays().values())
        return hashlib.sha256(shipped_classifier().to_bytes() + taught).hexdigest()
