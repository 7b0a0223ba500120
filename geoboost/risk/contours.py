"""Polygons from values on a grid."""

import numpy as np
import shapely
from contourpy import FillType, contour_generator

from geoboost.risk.grid import Grid, Window
from geoboost.risk.surface import polygons_of

# Joining a province's polygons would take longer than all else, and give shapes too large for a GIS to draw.
_MOST_VERTICES_TO_JOIN = 500_000


def band(values: np.ndarray, window: Window, grid: Grid, above: float, up_to: float) -> np.ndarray:
    """Valid polygons of the ground whose interpolated value is in the range."""
    tracer = contour_generator(z=values, fill_type=FillType.ChunkCombinedOffsetOffset)
    (cells,), (rings,), (polygons,) = tracer.filled(above, up_to)  # type: ignore[misc]
    if cells is None:
        return np.empty(0, object)
    xy = grid.to_ground(np.asarray(cells) + window.corner)
    shapes = shapely.from_ragged_array(
        shapely.GeometryType.POLYGON, xy, (np.array(rings, int), np.array(polygons, int))
    )
    faulty = ~shapely.is_valid(shapes)
    shapes[faulty] = shapely.make_valid(shapes[faulty], method="structure")
    return polygons_of(shapes)


def clip(polygons: np.ndarray, ground: shapely.Geometry) -> np.ndarray:
    """The parts of the polygons that lie on `ground`."""
    shapely.prepare(ground)
    touching = polygons[shapely.intersects(ground, polygons)]
    crossing = ~shapely.covers(ground, touching)
    touching[crossing] = shapely.intersection(touching[crossing], ground)
    return polygons_of(touching)


def join(polygons: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The polygons without the seams between blocks, and the index of the one that each went into."""
    if len(polygons) < 2 or shapely.get_num_coordinates(polygons).sum() > _MOST_VERTICES_TO_JOIN:
        return polygons, np.arange(len(polygons))
    joined = polygons_of(shapely.disjoint_subset_union_all(polygons))
    inner = shapely.point_on_surface(polygons)
    found, holder = shapely.STRtree(inner).query(joined, "intersects")[::-1]
    owner = np.zeros(len(polygons), int)  # only a sliver of no area can miss
    owner[found] = holder
    return joined, owner
