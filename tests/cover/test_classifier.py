import numpy as np

from geoboost.cover.classifier import CLASSIFIER_PATH, shipped_classifier
from geoboost.geo.cover_classes import Cover
from geoboost.simulator.cover_photos import cover_photo
from geoboost.training.make_cover import examples_of, fit_cover


def test_the_shipped_trees_fit_todays_textures_on_photos_that_they_never_saw():
    random = np.random.default_rng(0)
    parts = [examples_of(cover_photo(number, seed=99), random) for number in range(12)]
    vectors, _, classes = map(np.concatenate, zip(*parts, strict=True))
    is_called_open = shipped_classifier().scores(vectors).argmax(axis=1) + 1 == Cover.OPEN
    assert is_called_open[classes == Cover.OPEN].mean() > 0.85
    assert is_called_open[classes != Cover.OPEN].mean() < 0.15
    assert shipped_classifier().to_bytes() == CLASSIFIER_PATH.read_bytes()


def test_a_seed_gives_the_same_photo_and_the_same_trees():
    photos = [cover_photo(number, seed=0) for number in range(4)]
    assert np.array_equal(photos[3].grey, cover_photo(3, seed=0).grey)
    assert fit_cover(photos, 0, jobs=1).to_bytes() == fit_cover(photos, 0, jobs=2).to_bytes()
