"""Pictures from the photos of a result, as far as these are still at hand."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache

import geopandas as gpd
import numpy as np
import shapely
from affine import Affine
from rasterio.features import geometry_mask

from geoboost.errors import GeoboostError
from geoboost.geo.photos.control_points import interpolating
from geoboost.geo.photos.georeferencing import Placement, PointMap
from geoboost.geo.photos.photo import Photo, open_photo
from geoboost.geo.photos.picture import Bounds, Tone
from geoboost.geo.vectors.craters import CraterSet

_MOST_BACKDROP_PHOTOS = 16  # each is read for the picture, and a map of more is too small to show their ground


class ResultPhotos:
    """A photo that has been moved or damaged is left out of the pictures and listed in `missing`."""

    def __init__(self, craterset: CraterSet) -> None:
        self.crs = craterset.crs
        coverage = craterset.coverage
        self._paths = {} if coverage is None else dict(zip(coverage["photo"], coverage["path"].fillna(""), strict=True))
        self._grounds = {} if coverage is None else dict(zip(coverage["photo"], coverage.geometry, strict=True))
        self._craterset = craterset
        self._assumed_crs = craterset.metadata.get("assumed_crs") or self.crs
        self.missing: set[str] = set()
        self._opened = cache(self._open)

    def corrected(self, name: str) -> Photo | None:
        """The photo where the result has it."""
        photo = self._opened(name)
        return photo and as_in_result(photo, self._craterset)

    def read(
        self, name: str, bounds: Bounds, size: int | tuple[int, int], corrected: bool = False
    ) -> tuple[np.ndarray, np.ndarray] | None:
        """Grey values and where they are valid. The photo lies as its sightings do, unless it is `corrected`."""
        photo = self.corrected(name) if corrected else self._opened(name)
        with self._noting_loss(name):
            if photo is not None and name not in self.missing:
                return photo.read_ground(bounds, self.crs, size, Tone(self._grounds[name]))
        return None

    def mosaic(self, photos: gpd.GeoDataFrame | None, bounds: Bounds, shape: tuple[int, int]) -> np.ndarray:
        """Grey from 0 to 1 on the searched ground, NaN elsewhere. Empty if it would take too many photos."""
        mosaic = np.full(shape, np.nan, np.float32)
        width_m, height_m = bounds[2] - bounds[0], bounds[3] - bounds[1]
        transform = Affine(width_m / shape[1], 0, bounds[0], 0, -height_m / shape[0], bounds[3])
        for name, ground in [] if photos is None else _fewest_covering(photos, shapely.box(*bounds)):
            if picture := self.read(name, bounds, shape, corrected=True):
                grey, valid = picture
                new = valid & np.isnan(mosaic) & geometry_mask([ground], shape, transform, invert=True)
                mosaic[new] = grey[new] / 255
        return mosaic

    def _open(self, name: str) -> Photo | None:
        with self._noting_loss(name):
            if self._paths.get(name):
                photo = open_photo(self._paths[name], crs=self._assumed_crs, name=name).as_in_gis()
                return replace(photo, negative=name in self._craterset.negatives)
        return None

    @contextmanager
    def _noting_loss(self, name: str) -> Iterator[None]:
        try:
            yield
        except GeoboostError as error:
            if not self.missing:
                logging.getLogger("geoboost").warning(
                    f"A photo is missing from the pictures; no figure is affected. {error}"
                )
            self.missing.add(name)


def correction_of(craterset: CraterSet, photo: str, backwards: bool = False) -> PointMap:
    """From where a GIS draws the photo to where the result has it. Results of release 0.1.0 know only its shift."""
    lines = craterset.corrections_of(photo)
    if lines is not None and (correction := interpolating(*lines[:: -1 if backwards else 1])):
        return correction
    shifts = (craterset.metadata.get("survey") or {}).get("shifts", [])
    shift_m = next(((own["east_m"], own["north_m"]) for own in shifts if own["photo"] == photo), (0, 0))
    return lambda points: points - shift_m if backwards else points + shift_m


def as_in_result(photo: Photo, craterset: CraterSet) -> Photo:
    correction = correction_of(craterset, photo.name)

    def to_ground(pixels: np.ndarray) -> np.ndarray:
        return correction(photo.in_gis.points_on_ground(pixels, craterset.crs))

    return photo.placed(Placement.following(to_ground, craterset.crs, photo.shape))


def _fewest_covering(photos: gpd.GeoDataFrame, view: shapely.Polygon) -> list[tuple[str, shapely.Geometry]]:
    """Greedily, the photos that add most to the view. Of those that add about as much, the first is taken."""
    near = photos[photos.intersects(view)]
    grounds = shapely.intersection(shapely.make_valid(near.geometry.to_numpy()), view)
    left = grounds.copy()
    chosen: list[tuple[str, shapely.Geometry]] = []
    while len(left) and shapely.area(left).max() > 1e-4 * view.area:
        if len(chosen) == _MOST_BACKDROP_PHOTOS:
            return []
        best = int(np.argmax(shapely.area(left) >= 0.9 * shapely.area(left).max()))
        chosen.append((near["photo"].iloc[best], grounds[best]))
        left = shapely.difference(left, grounds[best])
    return chosen
