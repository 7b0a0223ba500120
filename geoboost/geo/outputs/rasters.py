"""Writing a raster that lies on a view's grid."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from rasterio.control import GroundControlPoint
from rasterio.windows import Window

from geoboost.geo.gdal import RESULT_TAG
from geoboost.geo.host_settings import small_gdal_cache
from geoboost.geo.outputs.files import atomic
from geoboost.geo.outputs.layers import as_json
from geoboost.geo.photos.georeferencing import Placement
from geoboost.geo.photos.view import View


def write_view_raster(
    view: View,
    path: str | Path,
    blocks: Iterable[tuple[int, int, np.ndarray]],
    metadata: Mapping[str, Any] | None = None,
) -> None:
    """A float32 GeoTIFF on the view's pixels, from blocks (row, col, values).

    NaN and whatever no block covers are nodata. Blocks may overhang the bottom and right edges.
    """
    height, width = view.shape
    profile = {"driver": "GTiff", "count": 1, "dtype": "float32", "nodata": np.nan, "height": height, "width": width}
    profile |= {"tiled": True, "compress": "deflate", "bigtiff": "if_safer"}
    profile |= _georeferencing(view.placement, height, width)
    with atomic(path) as temporary, small_gdal_cache, rasterio.Env():
        with rasterio.open(temporary, "w", **profile) as raster:
            raster.update_tags(**{RESULT_TAG: as_json(metadata or {})})
            for row, col, values in blocks:
                inside = values[: height - row, : width - col].astype(np.float32)
                raster.write(inside, 1, window=Window(col, row, *inside.shape[::-1]))
        with rasterio.open(temporary) as raster:  # GDAL does not report a disk that fills as it closes the file
            for _, window in raster.block_windows(1):
                raster.read(1, window=window)


def _georeferencing(placement: Placement, height: int, width: int) -> dict[str, Any]:
    if placement.bend is None:
        return {"crs": placement.crs, "transform": placement.transform @ placement.to_file}
    row, col = (np.ravel(knots) for knots in np.meshgrid(np.linspace(0, height, 4), np.linspace(0, width, 4)))
    points = zip(row, col, *placement.to_ground(col, row, placement.crs), strict=True)
    return {"crs": placement.crs, "gcps": [GroundControlPoint(*point) for point in points]}
