"""CAD drawings, which hold lettering and a sheet's frame beside what is on the ground."""

import re

import geopandas as gpd
import numpy as np
import pandas as pd
import pyogrio
import shapely

from geoboost.geo.gdal import vector_settings

_LETTERING = "Text|Dimension|Leader|Attribute"
_DIMENSION_POINTS = "defpoints"  # the layer on which each dimension has some of its parts
_SINCE_2007 = re.compile(rb"\$ACADVER.{1,12}?AC10[2-9]", re.DOTALL)  # these are UTF-8, whatever code page they state
_SNAP_M = 0.001  # an arc's computed end is not exactly where the next line starts
_UNNAMED_LAYER = "0"


def read_drawing(content: bytes) -> dict[str, gpd.GeoDataFrame]:
    """What is drawn on each of the layers of a DXF file."""
    options = {"DXF_ENCODING": "UTF-8"} if _SINCE_2007.search(content) else {}
    with vector_settings(**options):
        entities = pyogrio.read_dataframe(content, on_invalid="fix")
    drawn = entities[_is_on_the_ground(entities)]
    layers = {}
    for name, own in drawn.groupby("Layer"):
        shapes = _with_plots_joined(shapely.force_2d(own.geometry.to_numpy()))
        names = pd.DataFrame({} if name == _UNNAMED_LAYER else {"layer": name}, range(len(shapes)))
        layers[name] = gpd.GeoDataFrame(names, geometry=shapes, crs=entities.crs)
    return layers


def _is_on_the_ground(entities: gpd.GeoDataFrame) -> pd.Series:
    classes = entities["SubClasses"].astype("string").fillna("")
    handles = entities["EntityHandle"]
    is_lettering = classes.str.contains(_LETTERING) | (entities["Text"].notna() & (entities.geom_type == "Point"))
    is_dimension = handles.isin(handles[entities["Layer"].str.casefold() == _DIMENSION_POINTS].dropna())
    is_hatch = classes.str.contains("Hatch")
    extents = entities.bounds.round(1).assign(layer=entities["Layer"])
    fills_an_outline = is_hatch & extents.loc[is_hatch.sort_values(kind="stable").index].duplicated()
    return ~(is_lettering | is_dimension | fills_an_outline | (entities["PaperSpace"] == 1))


def _with_plots_joined(shapes: np.ndarray) -> np.ndarray:
    """Each side of a plot may be a line or an arc of its own."""
    is_open = (shapely.get_dimensions(shapes) == 1) & ~shapely.is_closed(shapes)
    plots = shapely.get_parts(shapely.polygonize([shapely.union_all(shapes[is_open], grid_size=_SNAP_M)]))
    is_side = is_open & shapely.covered_by(shapes, shapely.union_all(plots).buffer(2 * _SNAP_M))
    return np.append(shapes[~is_side], plots)
