"""One photo as training holds it: some of its windows, its labels, and the ground that was labelled."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import shapely

from geoboost.detection.sun import estimate_light
from geoboost.features.polar import polar_patches
from geoboost.features.pyramid import Pyramid
from geoboost.features.raster import Box
from geoboost.features.texture import ANGLES, RADII, own_light, texture_vectors
from geoboost.geo import Photo, View
from geoboost.geo.photos.georeferencing import Placement
from geoboost.labels.photo_labels import PhotoLabels, Role, closest

_FILLER_WEIGHT = 0.15  # the user's own look-alikes are the ones that the model will meet


@dataclass(frozen=True)
class PhotoMetres:
    """Converts between a photo's own metres and the CRS of the labels. It keeps none of the view's pixels."""

    placement: Placement
    pixel_m: float
    crs: Any

    @classmethod
    def of(cls, view: View, crs: Any) -> PhotoMetres:
        return cls(view.placement, view.pixel_m, crs)

    def to_ground(self, points: np.ndarray) -> np.ndarray:
        return self.placement.points_on_ground(points[:, :2] / self.pixel_m, self.crs)

    def from_ground(self, points: np.ndarray) -> np.ndarray:
        return self.placement.points_in_pixels(points, self.crs) * self.pixel_m

    def shape_from_ground(self, shape: shapely.Geometry) -> shapely.Geometry:
        return shapely.transform(shape, self.from_ground).buffer(0)


@dataclass(frozen=True, eq=False)
class Tile:
    box: Box
    pyramid: Pyramid


@dataclass(frozen=True, eq=False)
class Scene:
    photo: Photo
    metres: PhotoMetres
    tiles: list[Tile]
    levels_m: np.ndarray
    coverage: shapely.Geometry
    """What the tiles show and may be searched."""
    labelled: shapely.Geometry
    """The part of it on which every crater is taken to be marked. Negatives come from nowhere else."""
    area_given: bool
    labels: PhotoLabels
    confirmed: bool
    """Whether the labels are known to show on this photo."""
    shift_m: float
    """How far the catalogue was moved to fit."""
    planted: bool = False
    """A copy whose craters are simulated."""
    filler: bool = False
    """Simulated ground that makes up for too little of the user's."""
    crater_weight: float = 1.0
    covered: shapely.Geometry = field(default_factory=shapely.Polygon)
    """Ground that is not open, on which no crater is planted and no recall is measured."""

    @property
    def open_ground(self) -> shapely.Geometry:
        return self.coverage if self.covered.is_empty else self.coverage - self.covered

    @property
    def as_photographed(self) -> bool:
        return not (self.planted or self.filler)

    @property
    def ground_weight(self) -> float:
        return _FILLER_WEIGHT if self.filler else 1.0

    def by_tile(self, circles: np.ndarray) -> Iterator[tuple[Tile, np.ndarray]]:
        """Each tile with the rows of `circles` that are nearest to it, which for most means inside it."""
        x, y = circles[:, 0], circles[:, 1]
        boxes = [tile.box for tile in self.tiles]
        outside = [np.maximum.reduce([box.left - x, x - box.right, box.top - y, y - box.bottom]) for box in boxes]
        home = np.argmin(outside, axis=0)
        for index in np.unique(home):
            yield self.tiles[index], np.flatnonzero(home == index)

    def patches(self, circles: np.ndarray) -> np.ndarray:
        patches = np.empty((len(circles), len(RADII), len(ANGLES)), np.float32)
        for tile, rows in self.by_tile(circles):
            patches[rows] = polar_patches(tile.pyramid, circles[rows])
        return patches

    def vectors(self, circles: np.ndarray, sunlit: bool) -> np.ndarray:
        return texture_vectors(self.patches(circles), circles[:, 2], self.light_at(circles) if sunlit else None)

    def light_at(self, circles: np.ndarray) -> np.ndarray:
        """The direction of the light, as the labelled craters nearby show it."""
        craters = self.labels.craters.circles
        voters = np.arange(len(craters) + len(circles)) < len(craters)
        own = np.append(own_light(self.patches(craters)), np.ones(len(circles)))
        return estimate_light(np.vstack([craters, circles]), own, voters.astype(float))[0][~voters]

    def is_background(self, circles: np.ndarray) -> np.ndarray:
        """Whether each circle is known to be no crater."""
        labels = self.labels
        rejected = closest(circles, labels.circles[labels.role == Role.REJECTED])[1] < 0.7
        clear = closest(circles, labels.circles[labels.role != Role.REJECTED])[1] > 1.1
        return clear & (rejected | within(self.labelled, circles))


def within(shape: shapely.Geometry, points: np.ndarray) -> np.ndarray:
    # Preparing is not safe while another thread reads the shape, so each call has its own copy.
    own = shapely.from_wkb(shapely.to_wkb(shape))
    shapely.prepare(own)
    return shapely.intersects_xy(own, points[:, 0], points[:, 1])


def as_shape(box: Box) -> shapely.Geometry:
    return shapely.box(box.left, box.top, box.right, box.bottom)
