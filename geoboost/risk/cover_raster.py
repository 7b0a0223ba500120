"""`cover.tif`: the survey's best view of each place."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import rasterio
import shapely
from rasterio.features import rasterize
from rasterio.windows import Window, subdivide

from geoboost.geo.cover_classes import BEST_FIRST, COLOURS, Cover
from geoboost.geo.gdal import RASTERIZING
from geoboost.risk.grounds import Grounds
from geoboost.risk.rasters import Layout

_BLOCK_CELLS = 2048  # on a side: 4 MB at a time
_PROFILE = {"count": 1, "dtype": "uint8", "nodata": 0, "tiled": True, "compress": "deflate", "sparse_ok": True}


def write_cover(path: Path, grounds: Grounds, layout: Layout, tags: Mapping[str, str]) -> None:
    """The classes' colours are in its palette, and their names in its band's metadata."""
    views = grounds.views.to_crs(layout.crs)
    rank = views["cover"].map(BEST_FIRST.index).to_numpy()
    with rasterio.open(path, "w", "GTiff", **_PROFILE, **layout.profile, bigtiff="if_safer") as raster:
        raster.write_colormap(1, {cover: (*bytes.fromhex(colour[1:]), 255) for cover, colour in COLOURS.items()})
        raster.update_tags(**tags)
        raster.update_tags(1, **{f"class_{cover.value}": cover.label for cover in Cover})
        raster.descriptions = ("cover",)
        for window in subdivide(Window(0, 0, *layout.shape[::-1]), _BLOCK_CELLS, _BLOCK_CELLS):
            transform = raster.window_transform(window)
            corners = shapely.get_coordinates(shapely.box(0, 0, window.width, window.height))
            near = views.sindex.query(shapely.Polygon(np.column_stack(transform @ tuple(corners.T))))
            if len(near):
                best_last = views.iloc[near[np.argsort(-rank[near], kind="stable")]]
                pieces = zip(best_last.geometry, best_last["cover"], strict=True)
                with RASTERIZING:
                    classes = rasterize(pieces, (window.height, window.width), transform=transform, dtype="uint8")
                raster.write(classes, 1, window=window)
