from types import SimpleNamespace

import numpy as np
import shapely

from geoboost.cover.classifier import CoverClassifier
from geoboost.cover.teaching import Examples, examples_on, lesson_from
from geoboost.geo import open_photo
from geoboost.geo.cover_classes import Cover

OWN_WEIGHT = 0.3


def always(cover, probability=0.96):
    """A classifier that says the same of every texture."""
    shares = np.where(np.array(Cover) == cover, probability, (1 - probability) / 4)
    forests = [
        SimpleNamespace(score=lambda vectors, share=share: np.full(len(vectors), np.log(share))) for share in shares
    ]
    return CoverClassifier((tuple(forests),), None)


def examples(middle, cover, weight, seed, count=200):
    vectors = np.random.default_rng(seed).normal(middle, 1, (count, 6)).astype(np.float32)
    return Examples(vectors, np.full(count, cover, np.uint8), np.full(count, weight))


def taught(parts, middle):
    """The commonest class of new textures around `middle`, once a classifier of open ground has had the lesson."""
    first = always(Cover.OPEN)
    classifier = CoverClassifier((*first.stages, lesson_from(parts, first)), None)
    return np.bincount(classifier.probabilities(examples(middle, 0, 0, seed=9).vectors).argmax(axis=1)).argmax() + 1


def counts_on(tile, cover, classifier):
    """By class and weight, the examples from a polygon of 160 m × 160 m, which is 100 strides."""
    photo = open_photo(tile)
    polygon = photo.footprint(photo.crs).centroid.buffer(80, cap_style=shapely.BufferCapStyle.square)
    parts = examples_on(photo.view(1.0), {cover: polygon}, photo.crs, classifier)
    return {(part.classes[0], part.weights[0]): len(part.classes) for part in parts if len(part.classes)}


def test_a_lesson_corrects_the_marked_texture_and_no_other():
    parts = [examples(5, Cover.WOODS, 1.0, seed=0), examples(0, Cover.OPEN, OWN_WEIGHT, seed=1)]
    assert taught(parts, 5) == Cover.WOODS
    assert taught(parts, 0) == Cover.OPEN


def test_the_classifiers_own_mistakes_do_not_outvote_a_correction():
    same_but_unmarked = examples(5, Cover.OPEN, OWN_WEIGHT, seed=1, count=2000)
    assert taught([examples(5, Cover.WOODS, 1.0, seed=0, count=40), same_but_unmarked], 5) == Cover.WOODS


def test_clear_fields_inside_the_outline_of_a_cloud_do_not_hide_all_fields():
    fields = examples(0, Cover.OPEN, OWN_WEIGHT, seed=1, count=2000)
    assert taught([examples(0, Cover.HIDDEN, 1.0, seed=0, count=40), fields], 0) == Cover.OPEN


def test_no_examples_teach_nothing():
    assert lesson_from([], always(Cover.OPEN)) == ()
    assert lesson_from([examples(0, Cover.OPEN, 1.0, seed=0, count=0)], always(Cover.OPEN)) == ()


def test_examples_come_from_the_polygon_and_from_sure_ground_elsewhere(tile):
    counts = counts_on(tile, Cover.WOODS, always(Cover.OPEN))
    assert 81 <= counts.pop((Cover.WOODS, 1.0)) <= 121
    assert list(counts) == [(Cover.OPEN, OWN_WEIGHT)]
    assert list(counts_on(tile, Cover.WOODS, always(Cover.OPEN, 0.8))) == [(Cover.WOODS, 1.0)]


def test_a_polygon_under_cloud_teaches_nothing_of_its_class(tile):
    assert list(counts_on(tile, Cover.WOODS, always(Cover.HIDDEN))) == [(Cover.HIDDEN, OWN_WEIGHT)]
