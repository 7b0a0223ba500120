"""The user's own polygons of cover. They override the automatic classes where they lie."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import geopandas as gpd
import shapely

from geoboost.cover.classes import overridden
from geoboost.errors import InputError
from geoboost.geo import CraterSet, Source, find_column
from geoboost.geo.cover_classes import Cover, Covered
from geoboost.geo.crs import check_datum
from geoboost.geo.photos.finding import unknown_photos
from geoboost.geo.photos.mask import mask_on
from geoboost.geo.vectors.areas import Placed, read_polygons
from geoboost.geo.vectors.reading import name_of
from geoboost.geo.vectors.tables import place_of
from geoboost.wording import some

_OTHER_WORDS = {
    Cover.OPEN: ("field", "fields"),
    Cover.WOODS: ("wood", "forest"),
    Cover.BUILT_UP: ("town", "builtup"),
    Cover.HIDDEN: ("cloud", "smoke", "shadow", "glare", "snow", "water", "blur", "paper"),
    Cover.CHURNED: (),
}
_CLASS_OF = {word: cover for cover, words in _OTHER_WORDS.items() for word in (cover.label, *words)}


def cover_named(word: object) -> Cover | None:
    return _CLASS_OF.get(re.sub(r"[ -]", "_", str(word).strip().lower()))


def read_cover(source: Source, assumed_crs: Any = None) -> gpd.GeoDataFrame:
    """Polygons in their own CRS with `cover`. `photo` names the one photo that a row applies to, or is empty."""
    drawn = read_polygons(source, ("cover",), assumed_crs)
    name = name_of(source)
    choices = ", ".join(cover.label for cover in Cover)
    if drawn.empty:
        raise InputError(f"{name} holds no polygons. Draw some, or leave --cover out.")
    if (column := find_column(drawn, "cover")) is None:
        raise InputError(f"{name} has no column 'cover'. Add one that holds one of: {choices}.")
    classes = [cover_named(word) for word in drawn[column]]
    if None in classes:
        row = classes.index(None)
        raise InputError(
            f"{name}, {place_of(drawn, row)}: the cover is {drawn[column].iloc[row]!r}. Use one of: {choices}."
        )
    typed = drawn["photo"].fillna("").astype(str).str.strip() if "photo" in drawn else ""
    return drawn[["geometry"]].assign(cover=classes, photo=typed)


def check_cover(drawn: gpd.GeoDataFrame, photos: Sequence[Placed]) -> None:
    """After a slip of the pen, ground that the user marked as hidden would count as observed."""
    for crs in {photo.crs.srs: photo.crs for photo in photos}.values():
        check_datum(drawn.crs, crs, "The cover")
    if unknown := sorted(unknown_photos(drawn["photo"], [photo.path for photo in photos])):
        logging.getLogger("geoboost").warning(
            f"The cover names photos that are not among those given: {some(unknown)}. Those rows are not used."
        )
    elif all(mask_on(drawn, photo) is None for photo in photos):
        raise InputError("The polygons of --cover lie on none of the photos. Check their CRS.")


def drawn_on(drawn: gpd.GeoDataFrame | None, photo: Placed) -> Covered:
    """The polygons that apply to one photo, in its CRS. Open ground is among them."""
    if drawn is None:
        return {}
    grounds = {Cover(cover): mask_on(own, photo) for cover, own in drawn.groupby("cover")}
    return {cover: ground for cover, ground in grounds.items() if ground is not None}


def cover_layer(names: Sequence[str], covers: Sequence[Covered], crs: Any) -> gpd.GeoDataFrame:
    """The layer `cover` of a result, from the cover of each photo."""
    rows = [
        (name, cover.label, shapely.multipolygons([part for part in shapely.get_parts(own) if part.area]))
        for name, covered in zip(names, covers, strict=True)
        for cover, own in covered.items()
        if own.area
    ]
    return gpd.GeoDataFrame(rows, columns=["photo", "cover", "geometry"], crs=crs).astype({"photo": str, "cover": str})


@dataclass(frozen=True)
class _Searched:
    """The ground of one photo of a result. The photo itself need not be at hand."""

    path: Path
    crs: Any
    ground: shapely.Geometry
    mask: None = None

    def footprint(self, crs: Any) -> shapely.Geometry:
        return gpd.GeoSeries([self.ground], crs=self.crs).to_crs(crs).iloc[0]


def with_reviewed_cover(craterset: CraterSet) -> CraterSet:
    """The result with its layer `drawn_cover` applied, the latest polygon on top."""
    if craterset.drawn_cover is None or craterset.coverage is None:
        return craterset
    covers = craterset.cover_by_photo()
    for row in craterset.drawn_cover.fillna({"photo": ""}).itertuples():
        if (cover := cover_named(row.cover)) is None:
            raise InputError(f"The layer 'drawn_cover' holds {row.cover!r}. Correct it in `geoboost review`.")
        showing = craterset.coverage["photo"][craterset.coverage.intersects(row.geometry)].fillna("")
        for photo in [row.photo] if row.photo else showing:
            covers[photo] = overridden(covers.get(photo, {}), {cover: row.geometry})
    return replace(craterset, cover=cover_layer(list(covers), list(covers.values()), craterset.crs))


def with_drawn_cover(craterset: CraterSet, drawn: gpd.GeoDataFrame) -> CraterSet:
    """A result, or a catalogue with a coverage, whose cover the polygons override."""
    if craterset.coverage is None:
        raise InputError(
            "--cover needs to know where craters were sought. Add a layer 'coverage' to the catalogue's GeoPackage."
        )
    grounds = craterset.coverage[craterset.coverage.area > 0].fillna({"photo": "", "path": ""}).dissolve("photo")
    photos = [_Searched(Path(own.path or own.Index), craterset.crs, own.geometry) for own in grounds.itertuples()]
    check_cover(drawn, photos)
    stored = craterset.cover_by_photo()
    covers = [
        overridden(stored.get(name, {}), drawn_on(drawn, photo))
        for name, photo in zip(grounds.index, photos, strict=True)
    ]
    return replace(craterset, cover=cover_layer(grounds.index, covers, craterset.crs))
