"""Teaching the classifier the user's film, from polygons of known cover."""

from collections.abc import Sequence
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np
from affine import Affine
from rasterio.features import rasterize

from geoboost.boosting import Forest
from geoboost.cover.classifier import CoverClassifier
from geoboost.cover.texture import blocks_of, strides_of, textures_of
from geoboost.geo import View
from geoboost.geo.cover_classes import Cover, Covered
from geoboost.geo.gdal import RASTERIZING
lazy from geoboost.boosting import Settings, bin_features, boost

_ROWS_A_BLOCK = 2500  # of each kind, so that a large polygon costs no more time than a few small ones
_SURE = 0.9  # lower, the classifier would be taught its own mistakes
_KEPT_WEIGHT = 0.3  # of its own examples, where the user's have 1, so that the user wins where they disagree
_LEAST_CORRECTED = 5  # strides; fewer may be only the edge of a roughly drawn polygon
_ALIKE = 1.5  # times as far from the middle of the corrected textures as they lie themselves


class Examples(NamedTuple):
    vectors: np.ndarray
    classes: np.ndarray
    weights: np.ndarray


def examples_on(view: View, drawn: Covered, crs: Any, classifier: CoverClassifier) -> list[Examples]:
    """From under the polygons, and from ground elsewhere of which the classifier is sure.

    Without the latter, a single polygon of open ground would teach that all ground is open.
    """
    rows, cols = strides_of(view)
    to_view = Affine.scale(view.shape[1] / cols, view.shape[0] / rows)
    polygons = [(view.placement.shape_in_pixels(ground, crs), cover) for cover, ground in sorted(drawn.items())]
    with RASTERIZING:
        marked = rasterize(polygons, (rows, cols), transform=to_view, dtype="uint8")
    random = np.random.default_rng(0)
    parts: list[Examples] = []
    for block in blocks_of(view):
        if not marked[block].any():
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
            parts.append(Examples(vectors[chosen], classes[chosen], np.full(len(chosen), weight)))
    return parts


def lesson_from(examples: Sequence[Examples], classifier: CoverClassifier) -> tuple[Forest, ...]:
    """A further stage of trees, which corrects the classifier's mistakes on the examples."""
    if not any(len(own.classes) for own in examples):
        return ()
    vectors, classes, weights = map(np.concatenate, zip(*examples, strict=True))
    weights = weights * ~_contradicted(vectors, classes, weights == 1, classifier.scores(vectors).argmax(axis=1) + 1)
    # One weightless row of each class, so that every class gets its forest.
    vectors = np.vstack([vectors, vectors[[0] * len(Cover)]])
    classes = np.append(classes, list(Cover)) - 1
    weights = np.append(weights, np.zeros(len(Cover)))
    # Few and shallow trees: they only correct the shipped ones, and polygons give few distinct examples.
    settings = Settings("newton", trees=40, depth=3, shrinkage=0.3, feature_share=0.3, l2=3.0, split_rows=10_000)
    return boost(bin_features(vectors), classes, settings, weights, classifier.scores(vectors)).forests


def _contradicted(vectors: np.ndarray, classes: np.ndarray, is_told: np.ndarray, guessed: np.ndarray) -> np.ndarray:
    """The classifier's own examples that look like ground on which the user corrected the same guess."""
    scaled = vectors / (vectors.std(axis=0) + 1e-9)
    contradicted = np.zeros(len(vectors), bool)
    for guess, told in permutations(Cover, 2):
        corrected = is_told & (guessed == guess) & (classes == told)
        # A cloud is outlined generously, and the clear fields inside the outline must not discredit all fields.
        if told != Cover.HIDDEN and corrected.sum() >= _LEAST_CORRECTED:
            distances = np.linalg.norm(scaled - scaled[corrected].mean(axis=0), axis=1)
            contradicted |= (
                ~is_told & (guessed == guess) & (distances < _ALIKE * np.quantile(distances[corrected], 0.9))
            )
    return contradicted
