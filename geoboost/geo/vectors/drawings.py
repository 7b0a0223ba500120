"""CAD drawings, which hold lettering and a sheet's frame beside what is on the ground."""

import geopandas as gpd
import numpy as np
import pandas as pd
import pyogrio
import shapely

_LETTERING = "Text|Dimension|Leader|Attribute"
_SNAP_M = 0.001  # an arc's computed end is not exactly where the next line starts
_UNNAMED_LAYER = "0"


def read_drawing(dataset: str) -> dict[str, gpd.GeoDataFrame]:
    """What is drawn on each of the layers of a DXF file."""
    entities = pyogrio.read_dataframe(dataset, on_invalid="fix")
    is_lettering = entities["SubClasses"].astype("string").fillna("").str.contains(_LETTERING)
    is_lettering |= entities["Text"].notna() & (entities.geom_type == "Point")
    drawn = entities[~is_lettering & (entities["PaperSpace"] != 1)]
    layers = {}
    for name, own in drawn.groupby("Layer"):
        shapes = _with_plots_joined(shapely.force_2d(own.geometry.to_numpy()))
        names = pd.DataFrame({} if name == _UNNAMED_LAYER else {"layer": name}, range(len(shapes)))
        layers[name] = gpd.GeoDataFrame(names, geometry=shapes, crs=entities.crs)
    return layers


def _with_plots_joined(shapes: np.ndarray) -> np.ndarray:
    """Each side of a plot may be a line or an arc of its own."""
    is_open = (shapely.get_dimensions(shapes) == 1) & ~shapely.is_closed(shapes)
    plots = shapely.get_parts(shapely.polygonize([shapely.union_all(shapes[is_open], grid_size=_SNAP_M)]))
    is_side = is_open & shapely.covered_by(shapes, shapely.union_all(plots).buffer(2 * _SNAP_M))
    return np.append(shapes[~is_side], plots)
