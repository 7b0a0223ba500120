"""The user's mask: ground on which no crater is sought."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import geopandas as gpd
import shapely

from geoboost.geo.crs import check_datum
from geoboost.geo.photos.finding import names_photo, unknown_photos
from geoboost.geo.vectors.areas import Placed, read_polygons, repaired
from geoboost.geo.vectors.reading import Source
from geoboost.wording import some


def read_mask(source: Source, *, assumed_crs: Any = None) -> gpd.GeoDataFrame:
    """Polygons in their own CRS. `photo` names the one photo that a row applies to, or is empty for all."""
    mask = read_polygons(source, ("mask", "masks"), assumed_crs)
    return mask.assign(photo=mask["photo"].fillna("").astype(str) if "photo" in mask else "")[["photo", "geometry"]]


def mask_on(mask: gpd.GeoDataFrame, photo: Placed) -> shapely.Geometry | None:
    """The masked part of one photo, in the photo's CRS."""
    surroundings = photo.footprint(mask.crs).envelope
    near = mask[mask.intersects(surroundings)]
    near = near.loc[[not typed.strip() or names_photo(typed, photo.path) for typed in near["photo"]]]
    pieces = near.intersection(surroundings).segmentize(surroundings.length / 200).to_crs(photo.crs)
    masked = shapely.union_all(repaired(pieces.to_numpy()))
    return masked if masked.area else None


def check_mask(mask: gpd.GeoDataFrame, paths: Sequence[Path], opened: Sequence[Placed]) -> None:
    """Warn of a mask that misses its photos: after a slip of the pen, cloud would count as observed ground."""
    for crs in {photo.crs.srs: photo.crs for photo in opened}.values():
        check_datum(mask.crs, crs, "The mask")
    if unknown := sorted(unknown_photos(mask["photo"], paths)):
        logging.getLogger("geoboost").warning(
            f"The mask names photos that are not among those given: {some(unknown)}. Those rows mask nothing."
        )
    elif all(photo.mask is None for photo in opened):
        logging.getLogger("geoboost").warning("The mask lies on none of the photos and masks nothing. Check its CRS.")
