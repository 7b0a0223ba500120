"""The user's own polygons of cover. They override the classifier where they lie, and teach it the user's film."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import geopandas as gpd
import numpy as np
from affine import Affine
from rasterio.features import rasterize

from geoboost.boosting import Settings, bin_features, boost
from geoboost.cover.classes import Covered
from geoboost.cover.classifier import CoverClassifier
from geoboost.cover.texture import blocks_of, strides_of, textures_of
from geoboost.errors import InputError
from geoboost.geo import Photo, Source, View, find_column, names_photo
from geoboost.geo.cover_classes import Cover
from geoboost.geo.crs import check_datum
from geoboost.geo.gdal import RASTERIZING
from geoboost.geo.photos.mask import mask_on
from geoboost.geo.vectors.areas import read_polygons
from geoboost.geo.vectors.reading import name_of
from geoboost.geo.vectors.tables import place_of

_OTHER_WORDS = {
    Cover.OPEN: ("field", "fields"),
    Cover.WOODS: ("wood", "forest"),
    Cover.BUILT_UP: ("town", "builtup"),
    Cover.HIDDEN: ("cloud", "smoke", "shadow", "glare", "snow", "water", "blur", "paper"),
    Cover.CHURNED: (),
}
_CLASS_OF = {word: cover for cover, words in _OTHER_WORDS.items() for word in (cover.label, *words)}
_ROWS_A_BLOCK = 1500
_SURE = 0.9
_KEPT_WEIGHT = 0.3
_LESSON = Settings("newton", trees=25, depth=3, shrinkage=0.2, feature_share=0.3, l2=10.0, split_rows=10_000)


def read_cover(source: Source, photos: Sequence[Photo], assumed_crs: Any = None) -> gpd.GeoDataFrame:
    """Polygons in their own CRS with `cover`. `photo` names the one photo that a row applies to, or is empty."""
    drawn = read_polygons(source, ("cover",), assumed_crs)
    name = name_of(source)
    choices = ", ".join(cover.label for cover in Cover)
    if drawn.empty:
        raise InputError(f"{name} holds no polygons. Draw some, or leave --cover out.")
    if (column := find_column(drawn, "cover")) is None:
        raise InputError(f"{name} has no column 'cover'. Add one that holds one of: {choices}.")
    classes = [_CLASS_OF.get(re.sub(r"[ -]", "_", str(word).strip().lower())) for word in drawn[column]]
    if None in classes:
        row = classes.index(None)
        raise InputError(
            f"{name}, {place_of(drawn, row)}: the cover is {drawn[column].iloc[row]!r}. Use one of: {choices}."
        )
    typed = drawn["photo"].fillna("").astype(str).str.strip() if "photo" in drawn else ""
    drawn = drawn[["geometry"]].assign(cover=classes, photo=typed)
    _check_lies_on(drawn, photos, name)
    return drawn


def _check_lies_on(drawn: gpd.GeoDataFrame, photos: Sequence[Photo], name: str) -> None:
    """After a slip of the pen, ground that the user marked as hidden would count as observed."""
    for crs in {photo.crs.srs: photo.crs for photo in photos}.values():
        check_datum(drawn.crs, crs, name)
    typed = sorted(set(drawn["photo"]) - {""})
    if unknown := [own for own in typed if not any(names_photo(own, photo.path) for photo in photos)]:
        logging.getLogger("geoboost").warning(
            f"{name} names photos that are not among those given: {', '.join(unknown[:5])}. Those rows are not used."
        )
    elif all(mask_on(drawn, photo) is None for photo in photos):
        raise InputError(f"{name} lies on none of the photos. Check its CRS.")


def drawn_on(drawn: gpd.GeoDataFrame | None, photo: Photo) -> Covered:
    """The polygons that apply to one photo, in its CRS. Open ground is among them."""
    if drawn is None:
        return {}
    grounds = {Cover(cover): mask_on(own, photo) for cover, own in drawn.groupby("cover")}
    return {cover: ground for cover, ground in grounds.items() if ground is not None}


def examples_on(
    view: View, drawn: Covered, crs: Any, classifier: CoverClassifier
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Textures, their classes and their weights.

    Ground elsewhere of which the classifier is sure is among them. Otherwise a single polygon of open ground would
    teach that all ground is open.
    """
    rows, cols = strides_of(view)
    to_view = Affine.scale(view.shape[1] / cols, view.shape[0] / rows)
    polygons = [(view.placement.shape_in_pixels(ground, crs), cover) for cover, ground in sorted(drawn.items())]
    with RASTERIZING:
        marked = rasterize(polygons, (rows, cols), transform=to_view, dtype="uint8")
    random = np.random.default_rng(0)
    parts = []
    for block in blocks_of(view):
        if not marked[block].any() and parts:
            continue
        textures = textures_of(view, block)
        vectors = textures.vectors
        told = marked[block][textures.on_ground]
        probabilities = classifier.probabilities(vectors)
        guessed = probabilities.argmax(axis=1) + 1
        is_sure = probabilities.max(axis=1) > _SURE
        # A polygon that was drawn for one photo may lie under cloud on another, which teaches nothing of its class.
        is_told = (told > 0) & ~(is_sure & (guessed == Cover.HIDDEN) & (told != Cover.HIDDEN))
        for among, classes, weight in ((is_told, told, 1.0), (is_sure & (told == 0), guessed, _KEPT_WEIGHT)):
            chosen = random.permutation(np.flatnonzero(among))[:_ROWS_A_BLOCK]
            parts.append((vectors[chosen], classes[chosen], np.full(len(chosen), weight)))
    vectors, classes, weights = map(np.concatenate, zip(*parts, strict=True))
    return vectors, classes, weights


def taught(
    classifier: CoverClassifier, examples: Sequence[tuple[np.ndarray, np.ndarray, np.ndarray]]
) -> CoverClassifier:
    """With a further stage of trees, which corrects its mistakes on the examples."""
    if not sum(len(classes) for _, classes, _ in examples):
        return classifier
    vectors, classes, weights = map(np.concatenate, zip(*examples, strict=True))
    # One weightless row of each class, so that every class gets its forest.
    vectors = np.vstack([vectors, vectors[[0] * len(Cover)]])
    classes = np.append(classes, list(Cover)) - 1
    weights = np.append(weights, np.zeros(len(Cover)))
    forests = boost(bin_features(vectors), classes, _LESSON, weights, classifier.scores(vectors)).forests
    return replace(classifier, stages=(*classifier.stages, forests))
