"""A placed scan as a plain north-up GeoTIFF, for programs that cannot follow control points, such as GRASS."""

import math
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np
import rasterio
from affine import Affine
from pyproj import CRS
from rasterio.windows import Window, subdivide

from geoboost.geo import Photo, atomic, reproject
from geoboost.geo.host_settings import small_gdal_cache
from geoboost.geo.photos.georeferencing import moved, sampled_places
from geoboost.geo.photos.noted_errors import ERRORS_ITEM, errors_note
from geoboost.geo.photos.view import View
from geoboost.threads import ordered_map

_BLOCK_PX = 1024  # a few MB for each thread
_KERNEL_PX = 5  # Lanczos' reach; a softer kernel would hide the smallest craters
# The ground's usual tones span 4000 to 6000, which leaves room for deep shadow and burnt-out soil.
_BLACK = 4000
_SPAN = 2000
_NODATA = 65535
_PROFILE = {"count": 1, "dtype": "uint16", "nodata": _NODATA, "tiled": True, "compress": "deflate", "zlevel": 1}


def rectified_of(vrt: Path) -> Path:
    """In a folder of its own, or each scan would be found twice."""
    return vrt.parent / "rectified" / f"{vrt.stem}.tif"


def write_rectified(photo: Photo, crs: CRS, path: Path, jobs: int | None) -> None:
    """Grey at the scan's own resolution, with nodata off its ground. An .aux.xml file gets its position errors."""
    view = photo.view(photo.pixel_m, jobs)
    transform, width, height = _grid(view, photo.crs, crs)
    windows = subdivide(Window(0, 0, width, height), _BLOCK_PX, _BLOCK_PX)
    grid = {"crs": crs, "transform": transform, "width": width, "height": height}
    blocks = ordered_map(lambda window: _block(view, crs, transform, window), windows, jobs)
    with atomic(path) as temporary, small_gdal_cache, rasterio.Env():
        with rasterio.open(temporary, "w", "GTiff", **_PROFILE, **grid, predictor=2, bigtiff="if_safer") as raster:
            for window, block in zip(windows, blocks, strict=True):
                raster.write(block, 1, window=window)
        with rasterio.open(temporary) as raster:  # GDAL does not report a disk that fills as it closes the file
            raster.checksum(1)
        _notes(photo).write(temporary.with_name(f"{path.name}.aux.xml"))


def _grid(view: View, metric: CRS, crs: CRS) -> tuple[Affine, int, int]:
    """Cells that are square on the ground, also in degrees."""
    west, south, east, north = view.coverage(crs).bounds
    x = np.array([west, east, (west + east) / 2, (west + east) / 2])
    y = np.array([(south + north) / 2, (south + north) / 2, south, north])
    ends = np.column_stack(reproject(x, y, crs, metric))
    width, height = (math.ceil(math.dist(*pair) / view.pixel_m) for pair in (ends[:2], ends[2:]))
    return Affine((east - west) / width, 0, west, 0, (south - north) / height, north), width, height


def _block(view: View, crs: CRS, transform: Affine, window: Window) -> np.ndarray:
    to_ground = transform @ Affine.translation(window.col_off, window.row_off)
    places = sampled_places(
        lambda pixels: view.placement.points_in_pixels(moved(to_ground, pixels), crs), window.width, window.height
    )
    is_ground = view.valid_at(places[..., 0], places[..., 1])
    if not is_ground.any():
        return np.full(is_ground.shape, _NODATA, np.uint16)
    left, top, width, height = cv2.boundingRect(places[is_ground])
    grey, _ = view.read(top - _KERNEL_PX, left - _KERNEL_PX, height + 2 * _KERNEL_PX, width + 2 * _KERNEL_PX)
    inside = places - np.array([left - _KERNEL_PX + 0.5, top - _KERNEL_PX + 0.5], np.float32)
    tones = _BLACK + _SPAN * cv2.remap(grey, inside[..., 0], inside[..., 1], cv2.INTER_LANCZOS4)
    return np.where(is_ground, tones.round().clip(0, _NODATA - 1), _NODATA).astype(np.uint16)


def _notes(photo: Photo) -> ElementTree.ElementTree:
    """In a file of their own, they can be kept beside a raster in any program and put back beside its export."""
    assert photo.control is not None
    items = {ERRORS_ITEM: errors_note(photo.control, photo.placement), "SIMULATED": photo.tags.get("SIMULATED")}
    dataset = ElementTree.Element("PAMDataset")
    metadata = ElementTree.SubElement(dataset, "Metadata")
    for key in filter(items.get, items):
        ElementTree.SubElement(metadata, "MDI", key=key).text = items[key]
    return ElementTree.ElementTree(dataset)
