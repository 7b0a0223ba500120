"""Photos, labels and results as files, and their place on the ground in metres."""

from geoboost.geo.crs import as_crs, reproject, result_crs
from geoboost.geo.gdal import RESULT_TAG
from geoboost.geo.outputs.files import VECTOR_SUFFIXES, atomic, check_output
from geoboost.geo.outputs.layers import write_craters, write_layers
from geoboost.geo.outputs.rasters import write_view_raster
from geoboost.geo.photos.finding import find_photos, names_photo, photo_names
from geoboost.geo.photos.mask import check_mask, read_mask
from geoboost.geo.photos.opening import open_raster
from geoboost.geo.photos.photo import Photo, open_photo, open_photos
from geoboost.geo.photos.view import View
from geoboost.geo.vectors.areas import read_areas, read_sites
from geoboost.geo.vectors.craters import CraterSet, read_craters, read_metadata
from geoboost.geo.vectors.labels import Labels, read_labels
from geoboost.geo.vectors.reading import Source, layer_names, read_vector
from geoboost.geo.vectors.tables import find_column, read_table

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
