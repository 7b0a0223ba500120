"""A georeferenced photo, known by its header."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from pyproj import CRS
from rasterio.io import DatasetReader

from geoboost.errors import InputError, LimitError, PhotoError
from geoboost.geo.crs import WGS84, as_crs, metric_crs, stated_or_assumed
from geoboost.geo.photos.finding import find_photos, photo_names
from geoboost.geo.photos.georeferencing import Placement, fit_control_points
from geoboost.geo.photos.mask import check_mask, mask_on, read_mask
from geoboost.geo.photos.opening import open_raster, vrt_sources
from geoboost.geo.photos.picture import read_picture
from geoboost.geo.photos.view import View, make_view
from geoboost.geo.photos.view_grid import Turn, ViewGrid
from geoboost.geo.vectors.reading import Source

MOST_PIXELS = 20_000_000_000
LONGEST_SIDE_PX = 500_000
_FINEST_PIXEL_M = 0.005
_WORST_CONTROL_POINT_M = 50


class PhotoTooLarge(PhotoError, LimitError):
    """Beyond a limit, yet no reason for a survey to stop."""


@dataclass(frozen=True, eq=False)
class Photo:
    """Made by `open_photo`. It holds no pixels and no open file, so it is cheap to keep and to pickle."""

    path: Path
    name: str
    crs: CRS
    """In true metres: the file's own if that is, or else UTM."""
    tags: dict[str, str]
    placement: Placement
    lon_lat: tuple[float, float]
    spacing_m: tuple[float, float]
    """The ground distance between the file's rows, and between its columns."""
    turn: Turn
    files: tuple[Path, ...]
    """All that GDAL reads for it: the file itself, its sidecars and a VRT's sources."""
    mask: shapely.Geometry | None = None

    @property
    def pixel_m(self) -> float:
        return max(self.spacing_m)

    @property
    def shape(self) -> tuple[int, int]:
        return self.placement.file_shape

    def footprint(self, crs: Any) -> shapely.Geometry:
        """The outline of the whole file, with any collar and border."""
        return self.placement.shape_on_ground(shapely.box(0, 0, self.shape[1], self.shape[0]), crs)

    def view(self, pixel_m: float, jobs: int | None = 1) -> View:
        """Decode the photo, reduced by the largest whole factor that keeps its pixels within `pixel_m` (+ 0.5 %)."""
        grid = ViewGrid.choose(self.shape, self.turn, self.spacing_m, pixel_m)
        mask_px = (
            None if self.mask is None else self.placement.on_grid(grid.to_file).shape_in_pixels(self.mask, self.crs)
        )
        return make_view(self.path, self.placement, grid, mask_px, jobs)

    def read_ground(
        self, bounds: tuple[float, float, float, float], crs: Any, size: int | tuple[int, int]
    ) -> tuple[np.ndarray, np.ndarray]:
        """A north-up uint8 picture of `bounds`, and where it has data. `size` is its longer side, or its shape."""
        return read_picture(self.path, self.placement, bounds, as_crs(crs), size)


def open_photo(path: str | Path, *, crs: Any = None, mask: Source | None = None, name: str | None = None) -> Photo:
    """Read a photo's header. `crs` stands in for files that state none; `mask` is ground not to be searched."""
    path = Path(path)
    assumed = None if crs is None else as_crs(crs)
    with open_raster(path) as dataset:
        _check_pixels(dataset, path)
        placement = _placement_of(dataset, path, assumed)
        tags = dataset.tags()
        files = {Path(file).resolve() for file in dataset.files} | (
            vrt_sources(path) if dataset.driver == "VRT" else set()
        )
    rows, cols = placement.file_shape
    col, row = cols / 2 + np.array([0, 1, 0]), rows / 2 + np.array([0, 0, 1])
    lon, lat = placement.to_ground(col, row, WGS84)
    if not (np.all(np.abs(lon) <= 360) and np.all(np.abs(lat) <= 90)):
        raise _wrong_crs(path, placement, "lies off the Earth")
    metric = metric_crs([placement.crs], lon[0], lat[0])
    centre, next_col, next_row = np.column_stack(placement.to_ground(col, row, metric))
    col_step, row_step = next_col - centre, next_row - centre
    spacing_m = round(float(np.hypot(*row_step)), 7), round(float(np.hypot(*col_step)), 7)
    if min(spacing_m) < _FINEST_PIXEL_M:
        raise _wrong_crs(path, placement, f"would have pixels of {min(spacing_m):.2g} m")
    turn = Turn.to_north_up(col_step, row_step)
    photo = Photo(
        path, name or path.name, metric, tags, placement, (lon[0], lat[0]), spacing_m, turn, tuple(sorted(files))
    )
    _check_control_points(photo)
    return photo if mask is None else replace(photo, mask=mask_on(read_mask(mask, assumed_crs=assumed), photo))


def open_photos(specs: Any, *, crs: Any = None, mask: Source | None = None) -> list[Photo]:
    """Find, name and open photos, for jobs that cannot do without any of them."""
    paths = find_photos(specs)
    mask = None if mask is None else read_mask(mask, assumed_crs=crs)
    photos = [
        open_photo(path, crs=crs, mask=mask, name=name) for path, name in zip(paths, photo_names(paths), strict=True)
    ]
    if mask is not None:
        check_mask(mask, paths, photos)
    return photos


def _check_pixels(dataset: DatasetReader, path: Path) -> None:
    if dataset.width * dataset.height > MOST_PIXELS or max(dataset.shape) > LONGEST_SIDE_PX:
        raise PhotoTooLarge(
            f"{path} has {dataset.width:,} × {dataset.height:,} pixels; the limits are {MOST_PIXELS:,} in all and "
            f"{LONGEST_SIDE_PX:,} on a side. Give its tiles instead, or cut it up with gdal_retile."
        )
    if not dataset.count or "complex" in dataset.dtypes[0]:
        raise PhotoError(f"{path} holds no grey or colour band. Give a photo.")


def _placement_of(dataset: DatasetReader, path: Path, assumed: CRS | None) -> Placement:
    points, points_crs = dataset.gcps
    has_transform = not dataset.transform.is_identity and not dataset.transform.is_degenerate
    if not has_transform and not points:
        raise PhotoError(
            f"{path} is not georeferenced: it has no transform, world file or control points. "
            "Place it first, for example with the Georeferencer in QGIS."
        )
    try:
        crs = stated_or_assumed(dataset.crs if has_transform else points_crs or dataset.crs, assumed, path)
    except InputError as error:
        raise PhotoError(str(error)) from None
    if has_transform:
        return Placement(crs, dataset.transform, dataset.shape)
    placement = fit_control_points(points, crs, dataset.shape)
    if placement is None or placement.transform.is_degenerate:
        raise PhotoError(
            f"{path} has {len(points)} control points, but it takes three that are not in a line. "
            "Add some, for example with the Georeferencer in QGIS."
        )
    return placement


def _check_control_points(photo: Photo) -> None:
    miss_m = photo.placement.worst_miss_px * photo.pixel_m
    if miss_m > _WORST_CONTROL_POINT_M:
        logging.getLogger("geoboost").warning(
            f"A control point of {photo.path} disagrees with the others by {miss_m:.0f} m, so craters may be as far "
            "off. Check the points in a georeferencer."
        )


def _wrong_crs(path: Path, placement: Placement, symptom: str) -> PhotoError:
    return PhotoError(
        f"{path} {symptom} if its coordinates ({placement.transform.c:.8g}, {placement.transform.f:.8g}) are in "
        f"{placement.crs.name}. Correct the file's CRS, or --crs if it states none."
    )
