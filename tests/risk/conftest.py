import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely

from geoboost.geo import CraterSet

CRS = "EPSG:25832"
CORNER = np.array([500_000, 5_400_000])


class Scene:
    """Builds inputs from coordinates in metres from a fixed corner."""

    corner = CORNER
    model = {  # noqa: RUF012
        "name": "craters.model",
        "diameters_m": [5, 15],
        "recall_curve": [[0.0, 0.9], [0.5, 0.8], [1.0, 0.0]],
    }

    def frame(self, shapes, **columns):
        moved = shapely.transform(np.array(shapes, object), lambda xy: xy + CORNER)
        return gpd.GeoDataFrame(geometry=gpd.GeoSeries(moved), crs=CRS).assign(**columns)

    def photos(self, *boxes, **columns):
        defaults = {"photo": "", "path": "", "smallest_m": 5.0, "date": None, "status": "searched"}
        return self.frame([shapely.box(*box) for box in boxes], **defaults | columns)

    def craters(self, xy, coverage=(0, 0, 1000, 1000), metadata=None, **columns):
        if coverage is not None and not isinstance(coverage, pd.DataFrame):
            coverage = self.photos(coverage)
        points = self.frame(shapely.points(np.reshape(xy, (-1, 2))), diameter_m=8.0, **columns)
        return CraterSet(points, coverage, None, metadata or {})

    def detections(self, xy, coverage=(0, 0, 1000, 1000), cut=0.5, **columns):
        return self.craters(xy, coverage, {"model": self.model, "min_probability": cut}, **columns)

    def clusters(self, count, seed=0, side_m=1000):
        rng = np.random.default_rng(seed)
        centres = rng.uniform(0, side_m, (max(count // 15, 1), 2))
        return (centres[rng.integers(len(centres), size=count)] + rng.normal(0, (15, 50), (count, 2))) % side_m

    def read(self, path):
        """A raster's values, NaN for nodata, and the coordinates of its cells from the corner."""
        with rasterio.open(path) as raster:
            x, y = raster.transform @ (np.mgrid[: raster.height, : raster.width][::-1] + 0.5)
            return raster.read(1, masked=True).filled(np.nan), x - CORNER[0], y - CORNER[1]

    def total(self, risk):
        surface = risk.density.surface
        return sum(np.nansum(values, dtype=float) for _, values in surface.cells()) * surface.grid.cell_ha


@pytest.fixture(scope="session")
def scene():
    return Scene()
