"""Photos, labels and results as files, and their place on the ground in metres."""

from geoboost.geo.areas import check_mask, read_areas, read_mask, read_sites
from geoboost.geo.craters import CraterSet, read_craters, read_metadata, write_craters
from geoboost.geo.crs import as_crs, reproject, result_crs
from geoboost.geo.finding import RESULT_TAG, find_photos, names_photo, photo_names
from geoboost.geo.labels import Labels, read_labels
from geoboost.geo.layers import write_layers
from geoboost.geo.outputs import VECTOR_SUFFIXES, atomic, check_output
from geoboost.geo.photo import Photo, open_photo, open_photos
from geoboost.geo.rasters import open_raster
from geoboost.geo.tables import find_column, read_table
from geoboost.geo.vectors import Source, layer_names, read_vector
from geoboost.geo.view import View
from geoboost.geo.view_raster import write_view_raster

__all__ = [
    "RESULT_TAG",
    "VECTOR_SUFFIXES",
    "CraterSet",
    "Labels",
    "Photo",
    "Source",
    "View",
    "as_crs",
    "atomic",
    "check_mask",
    "check_output",
    "find_column",
    "find_photos",
    "layer_names",
    "names_photo",
    "open_photo",
    "open_photos",
    "open_raster",
    "photo_names",
    "read_areas",
    "read_craters",
    "read_labels",
    "read_mask",
    "read_metadata",
    "read_sites",
    "read_table",
    "read_vector",
    "reproject",
    "result_crs",
    "write_craters",
    "write_layers",
    "write_view_raster",
]
