"""Buffers of shapes with any number of vertices. GEOS alone needs memory by the square of a jagged outline's."""

from typing import Literal

import numpy as np
import shapely

_FEW_VERTICES = 200  # so many are cheap to buffer exactly, however jagged
_CELLS_A_RADIUS = 10  # more cells are more exact, and need more discs


def around(shape: shapely.Geometry, radius_m: float, ends: Literal["round", "flat"] = "round") -> shapely.Geometry:
    """The ground within `radius_m` of the shape. For an intricate one, this is true to a tenth of the radius."""
    cell_m = radius_m / _CELLS_A_RADIUS
    if shapely.get_num_coordinates(shape) <= _FEW_VERTICES:
        return shape.buffer(radius_m, cap_style=ends)
    edge = shape.boundary if shape.area else shape
    simple = edge.simplify(cell_m / 4, preserve_topology=False)
    # Past the vertices that a smooth outline needs, its cells say as much.
    if shapely.get_num_coordinates(simple) <= _FEW_VERTICES + edge.length / radius_m / 4:
        band = shapely.union_all(shapely.buffer(shapely.get_parts(simple), radius_m, cap_style=ends))
    else:
        cells = np.unique(np.round(shapely.get_coordinates(edge.segmentize(cell_m)) / cell_m) @ [1, 1j])
        band = shapely.union_all(
            shapely.buffer(shapely.points(cells.real * cell_m, cells.imag * cell_m), radius_m, quad_segs=4)
        )
    holes = shapely.get_parts(shapely.polygonize(shapely.get_rings(shapely.get_parts(band))))
    return shapely.union_all([band, *holes[shapely.contains(shape, shapely.point_on_surface(holes))]])
