"""Writing a surface as a cloud-optimised GeoTIFF, on its own grid or on another raster's."""

import math
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
import rasterio.shutil
import shapely
from affine import Affine
from pyproj import CRS
from rasterio.enums import Resampling
from rasterio.vrt import WarpedVRT

from geoboost.errors import LimitError
from geoboost.geo import open_raster, reproject
from geoboost.geo.crs import stated_or_assumed
from geoboost.risk.grid import Grid, Window
from geoboost.risk.settings import DEFAULT_CELL_M
from geoboost.risk.surface import Surface

NODATA = -9999.0
MAX_RASTER_CELLS = 4_000_000_000  # 630 km square at 10 m; a wider map most likely comes from a stray coordinate
_FINEST_WORKING_CELL_M = 2.0  # under a fine `like`, such as a photo; the narrowest default kernel is 17 m
_DRAFT = {"count": 1, "dtype": "float32", "nodata": NODATA, "tiled": True, "sparse_ok": True}
_FINAL = {"compress": "deflate", "level": 1, "predictor": "yes", "sparse_ok": True, "bigtiff": "if_safer"}


@dataclass(frozen=True)
class Layout:
    """Where a raster's cells lie."""

    crs: CRS
    transform: Affine
    shape: tuple[int, int]

    def __post_init__(self) -> None:
        if math.prod(self.shape) > MAX_RASTER_CELLS:
            raise LimitError(
                f"The map would span {self.shape[1]:,} × {self.shape[0]:,} cells; the limit is {MAX_RASTER_CELLS:,}. "
                "Look for stray coordinates, choose larger cells, or map distant places one by one."
            )

    @classmethod
    def of_raster(cls, path: Path, assumed_crs: Any = None) -> Layout:
        with open_raster(path) as raster:
            return cls(stated_or_assumed(raster.crs, assumed_crs, path), raster.transform, raster.shape)

    @classmethod
    def over(cls, extent: shapely.Geometry, grid: Grid, crs: CRS) -> Layout:
        window = grid.window_over(extent)
        return cls(crs, grid.transform(window), window.shape)

    @property
    def profile(self) -> dict[str, Any]:
        return {"crs": self.crs, "transform": self.transform, "height": self.shape[0], "width": self.shape[1]}

    def outline(self, crs: CRS) -> shapely.Polygon:
        box = shapely.box(0, 0, self.shape[1], self.shape[0]).segmentize(max(self.shape) / 32)
        x, y = self.transform @ tuple(shapely.get_coordinates(box).T)
        return shapely.Polygon(np.column_stack(reproject(x, y, self.crs, crs)))

    def cell_m(self, crs: CRS) -> float:
        return math.sqrt(self.outline(crs).area / math.prod(self.shape))

    def working_grid(self, crs: CRS, widest_cell_m: float) -> Grid:
        """These very cells if they suit the computation, or else a grid to resample from."""
        east, shear_x, west, shear_y, south, north = self.transform[:6]
        is_plain = self.crs == crs and shear_x == shear_y == 0 and math.isclose(east, -south, rel_tol=1e-9)
        if is_plain and _FINEST_WORKING_CELL_M <= round(east, 6) <= 2 * DEFAULT_CELL_M:
            return Grid(east, math.remainder(west, east), math.remainder(north, east))
        return Grid(min(max(self.cell_m(crs), _FINEST_WORKING_CELL_M), widest_cell_m))


def write_raster(
    path: Path, surface: Surface, crs: CRS, layout: Layout, factor: float, unit: str, tags: Mapping[str, str]
) -> None:
    """Write `factor` times the surface. Blocks without ground take no room and no time."""
    own = Layout.over(layout.outline(crs), surface.grid, crs)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder, rasterio.Env(GDAL_CACHEMAX=128 * 2**20):
        draft = Path(folder) / path.name
        with rasterio.open(draft, "w", **_DRAFT, **own.profile) as raster:
            _write_cells(raster, surface, surface.grid.window_over(layout.outline(crs)), factor)
        if (own.crs, own.shape) != (layout.crs, layout.shape) or not own.transform.almost_equals(layout.transform):
            is_coarser = layout.cell_m(crs) > surface.grid.cell_m
            draft = _resampled(draft, layout, Resampling.average if is_coarser else Resampling.bilinear)
        with rasterio.open(draft, "r+") as raster:
            raster.update_tags(**tags)
            raster.units = (unit,)
            raster.descriptions = (unit,)
        rasterio.shutil.copy(draft, path, driver="COG", overview_resampling="average", **_FINAL)


def _write_cells(raster: rasterio.io.DatasetWriter, surface: Surface, whole: Window, factor: float) -> None:
    for window, values in surface.cells():
        if min((part := window & whole).shape) > 0:
            scaled = np.nan_to_num(values[part.within(window)] * np.float32(factor), nan=NODATA)
            raster.write(scaled, 1, window=rasterio.windows.Window.from_slices(*part.within(whole)))


def _resampled(source: Path, layout: Layout, resampling: Resampling) -> Path:
    path = source.with_name("resampled.tif")
    with (
        rasterio.open(source) as raster,
        WarpedVRT(raster, resampling=resampling, tolerance=0.01, **layout.profile) as warped,
    ):
        rasterio.shutil.copy(warped, path, driver="GTiff", tiled=True)
    return path
