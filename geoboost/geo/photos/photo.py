"""A georeferenced photo, known by its header."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from affine import Affine
from pyproj import CRS
from rasterio.io import DatasetReader
lazy from scipy.interpolate import griddata

from geoboost.errors import LimitError, PhotoError
from geoboost.geo.crs import WGS84, as_crs, metric_crs
from geoboost.geo.photos.control_points import ControlPoints
from geoboost.geo.photos.cutout import Cutout
from geoboost.geo.photos.finding import find_photos, photo_names
from geoboost.geo.photos.georeferencing import Placement
from geoboost.geo.photos.mask import check_mask, mask_on, read_mask
from geoboost.geo.photos.noted_errors import noted_errors
from geoboost.geo.photos.opening import open_raster, vrt_sources
from geoboost.geo.photos.picture import Bounds, Excerpts, Tone, read_excerpt, read_picture
from geoboost.geo.photos.stated_place import StatedPlace, stated_place
from geoboost.geo.photos.view import View, make_view
from geoboost.geo.photos.view_grid import Turn, ViewGrid
from geoboost.geo.vectors.reading import Source

# Sixty times the largest scan of a frame. A larger mosaic is better searched as tiles, which a survey can resume.
MOST_PIXELS = 20_000_000_000
LONGEST_SIDE_PX = 500_000
_FINEST_PIXEL_M = 0.005  # no air photo is as fine, but degrees that are taken for metres give less
_WORST_CONTROL_POINT_M = 50  # the default buffer: a crater that is further off may lie outside its own
_USUAL_FRAME_M = 2300  # 23 cm at 1:10,000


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
    """All that is read for it: the file itself, its sidecars and a VRT's sources."""
    band_types: tuple[str, ...]
    in_gis: Placement
    """Where GDAL, and so QGIS, draws it. Labels, verdicts and sightings on this photo are stored at that place."""
    control: ControlPoints | None = None
    """Its control points, if they tell its position error."""
    mask: shapely.Geometry | None = None
    negative: bool = False
    """Whether its tones are to be turned back."""

    @property
    def pixel_m(self) -> float:
        return max(self.spacing_m)

    @property
    def shape(self) -> tuple[int, int]:
        return self.placement.file_shape

    def footprint(self, crs: Any) -> shapely.Geometry:
        """The outline of the whole file, with any collar and border."""
        return self.placement.shape_on_ground(shapely.box(0, 0, self.shape[1], self.shape[0]), crs)

    def placed(self, placement: Placement) -> Photo:
        """The same pixels at another place."""
        return replace(self, **_on_the_ground(self.path, placement), control=None)

    def as_in_gis(self) -> Photo:
        return self if self.in_gis is self.placement else self.placed(self.in_gis)

    def to_gis(self, points: np.ndarray, crs: Any) -> np.ndarray:
        """Where a GIS draws what the photo shows at these points of the ground."""
        return _transferred(points, self.placement, self.in_gis, crs)

    def from_gis(self, points: np.ndarray, crs: Any) -> np.ndarray:
        return _transferred(points, self.in_gis, self.placement, crs)

    def position_errors_m(self, points: np.ndarray, crs: Any) -> np.ndarray:
        """How far off its control points say that the photo may be at these points of the ground. NaN without any."""
        if self.control is None or self.control.errors_m is None:
            return np.full(len(points), np.nan)
        pixels = self.placement.points_in_pixels(points, crs)
        between, nearest = (
            griddata(self.control.pixels, self.control.errors_m, pixels, way) for way in ("linear", "nearest")
        )
        return np.where(np.isnan(between), nearest, between)

    def view(self, pixel_m: float, jobs: int | None = 1, cutout: Cutout | None = None) -> View:
        """Decode the photo, reduced by the largest whole factor that keeps its pixels within `pixel_m` (+ 0.5 %).

        A `cutout` gives only a part of it, or also the edges of the tiles around it.
        """
        cutout = cutout or Cutout.whole(self.path, self.shape)
        factor = round(ViewGrid.choose(cutout.shape, self.turn, self.spacing_m, pixel_m).pixel_m / self.pixel_m)
        cutout, corner_px = cutout.on_mosaic_grid(factor)
        grid = ViewGrid.choose(cutout.shape, self.turn, self.spacing_m, pixel_m)
        placement = self.placement.on_grid(cutout.to_file @ grid.to_file)
        mask_px = None if self.mask is None else placement.shape_in_pixels(self.mask, self.crs)
        return replace(make_view(cutout, placement, grid, mask_px, self.negative, jobs), corner_px=corner_px)

    def read_ground(
        self,
        bounds: Bounds,
        crs: Any,
        size: int | tuple[int, int],
        tone: Tone | None = None,
        excerpts: Excerpts | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """A north-up uint8 picture of `bounds`, and where it has data. `size` is its longer side, or its shape."""
        tone = tone or Tone()
        if self.negative:
            tone = replace(tone, contrast=-tone.contrast)
        excerpts = excerpts or partial(read_excerpt, self.path)
        return read_picture(excerpts, self.placement, bounds, as_crs(crs), size, tone)


def open_photo(path: str | Path, *, crs: Any = None, mask: Source | None = None, name: str | None = None) -> Photo:
    """Read a photo's header. `crs` stands in for files that state none; `mask` is ground not to be searched."""
    assumed = None if crs is None else as_crs(crs)
    photo = _opened(Path(path), name, lambda dataset: stated_place(dataset, Path(path), assumed))
    return photo if mask is None else replace(photo, mask=mask_on(read_mask(mask, assumed_crs=assumed), photo))


def open_scan(path: Path, name: str, near: Photo) -> Photo:
    """A scan without georeferencing. Until it is placed, it lies on the middle of `near` as a frame of usual size."""

    def nominal_place(dataset: DatasetReader) -> StatedPlace:
        pixel_m = _USUAL_FRAME_M / max(dataset.shape)
        middle = near.footprint(near.crs).centroid
        to_middle = Affine.translation(-dataset.width / 2, -dataset.height / 2)
        placement = Placement(near.crs, Affine(pixel_m, 0, middle.x, 0, -pixel_m, middle.y) @ to_middle, dataset.shape)
        return StatedPlace(placement, placement, None, np.empty(0), ())

    return _opened(path, name, nominal_place)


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


def _opened(path: Path, name: str | None, place_of: Callable[[DatasetReader], StatedPlace]) -> Photo:
    with open_raster(path) as dataset:
        _check_pixels(dataset, path)
        place = place_of(dataset)
        tags = dataset.tags()
        band_types = dataset.dtypes
        sources = vrt_sources(path) if dataset.driver == "VRT" else ()
        files = tuple(sorted({Path(file).resolve() for file in (*dataset.files, *sources, *place.sidecars)}))
    ground = _on_the_ground(path, place.placement)
    photo = Photo(path, name or path.name, tags=tags, files=files, band_types=band_types, in_gis=place.in_gis, **ground)
    return replace(photo, control=_with_errors(place, photo) or noted_errors(tags, place.placement, path))


def _on_the_ground(path: Path, placement: Placement) -> dict[str, Any]:
    """The fields of a photo that follow from its placement."""
    rows, cols = placement.file_shape
    col = cols / 2 + np.array([0, 1, 0])
    row = rows / 2 + np.array([0, 0, 1])
    unbent = replace(placement, bend=None)  # a slope in the middle says nothing of the photo's scale
    lon, lat = unbent.to_ground(col, row, WGS84)
    if not (np.all(np.abs(lon) <= 360) and np.all(np.abs(lat) <= 90)):
        raise _wrong_crs(path, placement, "lies off the Earth")
    metric = metric_crs([placement.crs], lon[0], lat[0])
    centre, next_col, next_row = np.column_stack(unbent.to_ground(col, row, metric))
    col_step = next_col - centre
    row_step = next_row - centre
    spacing_m = round(float(np.hypot(*row_step)), 7), round(float(np.hypot(*col_step)), 7)
    if min(spacing_m) < _FINEST_PIXEL_M:
        raise _wrong_crs(path, placement, f"would have pixels of {min(spacing_m):.2g} m")
    turn = Turn.to_north_up(col_step, row_step)
    return {"crs": metric, "placement": placement, "lon_lat": (lon[0], lat[0]), "spacing_m": spacing_m, "turn": turn}


def _with_errors(place: StatedPlace, photo: Photo) -> ControlPoints | None:
    if place.points is None or place.points.errors_m is not None:
        return place.points
    misses_m = place.misses_px * photo.pixel_m
    if not np.isfinite(misses_m).all():
        return None
    if misses_m.max() > _WORST_CONTROL_POINT_M:
        logging.getLogger("geoboost").warning(
            f"A control point of {photo.path} disagrees with the others by {misses_m.max():.0f} m, so craters may be "
            "as far off. Check the points in a georeferencer."
        )
    return replace(place.points, errors_m=np.full(len(misses_m), np.sqrt(np.mean(misses_m**2))))


def _transferred(points: np.ndarray, source: Placement, target: Placement, crs: Any) -> np.ndarray:
    return points if source is target else target.points_on_ground(source.points_in_pixels(points, crs), crs)


def _check_pixels(dataset: DatasetReader, path: Path) -> None:
    if dataset.width * dataset.height > MOST_PIXELS or max(dataset.shape) > LONGEST_SIDE_PX:
        raise PhotoTooLarge(
            f"{path} has {dataset.width:,} × {dataset.height:,} pixels; the limits are {MOST_PIXELS:,} in all and "
            f"{LONGEST_SIDE_PX:,} on a side. Give its tiles instead, or cut it up with gdal_retile."
        )
    if not dataset.count or "complex" in dataset.dtypes[0]:
        raise PhotoError(f"{path} holds no grey or colour band. Give a photo.")


def _wrong_crs(path: Path, placement: Placement, symptom: str) -> PhotoError:
    return PhotoError(
        f"{path} {symptom} if its coordinates ({placement.transform.c:.8g}, {placement.transform.f:.8g}) are in "
        f"{placement.crs.name}. Correct the file's CRS, or --crs if it states none."
    )
