"""How many photos saw each place."""

import geopandas as gpd
import numpy as np
import shapely

_GRID_M = 0.01  # snapping to it closes the slivers between outlines that should meet


def overlap(coverages: gpd.GeoSeries) -> gpd.GeoDataFrame:
    """The ground of all photos, cut into polygons that each lie on the same number of `photos`."""
    shapes = coverages.to_numpy()
    edges = shapely.union_all(shapely.boundary(shapes), grid_size=_GRID_M)
    faces = shapely.get_parts(shapely.polygonize(shapely.get_parts(edges)))
    _, face = shapely.STRtree(shapely.point_on_surface(faces)).query(shapes, "contains")
    photos = np.bincount(face, minlength=len(faces))
    return gpd.GeoDataFrame({"photos": photos[photos > 0]}, geometry=faces[photos > 0], crs=coverages.crs)
