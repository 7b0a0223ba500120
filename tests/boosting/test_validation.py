from dataclasses import replace

import numpy as np
import pytest

from geoboost.boosting import Samples, Settings, assign_folds, bin_features, boost, cross_validate
from geoboost.boosting.validation import best_of, lowest


@pytest.mark.parametrize("classes", [2, 3])
def test_each_stage_is_judged_as_a_separate_fit_would_be(labelled, classes):
    X, y = labelled(classes)
    binned, fold_of, settings = bin_features(X), np.arange(len(y)) % 3, Settings(trees=8)
    validation = cross_validate(binned, Samples(y), settings, fold_of, jobs=2)
    assert validation.stages.tolist() == [1, 2, 3, 4, 6, 8]
    for trees, losses in zip(validation.stages, validation.losses, strict=True):
        scores = boost(binned, y, replace(settings, trees=trees), fold_of != 1).scores[1::3]
        np.testing.assert_array_equal(losses[1::3], (scores > 0 if classes == 2 else scores.argmax(axis=1)) != y[1::3])
    np.testing.assert_array_equal(validation.scores[1::3], scores)


def test_a_run_that_ends_early_keeps_its_last_error():
    X = np.repeat([[0.0], [1.0]], 10, axis=0)
    samples = Samples(np.repeat([0, 1], 10))
    validation = cross_validate(bin_features(X), samples, Settings("discrete"), assign_folds(samples))
    np.testing.assert_array_equal(validation.errors, 0)


def test_a_wide_valley_beats_a_lucky_dip():
    assert lowest(np.array([9, 2, 9, 9, 4, 3, 4, 9])) == (5,)
    assert lowest(np.ones((3, 4))) == (0, 3)


def test_the_first_choice_yields_only_to_a_clearly_better_one(labelled):
    X, y = labelled()
    first = cross_validate(bin_features(X), Samples(y), Settings(trees=1), np.arange(len(y)) % 3)
    luckier = np.roll(first.losses, 1)
    luckier[0, luckier[0].nonzero()[0][:3]] = 0
    lucky, better = replace(first, losses=luckier), replace(first, losses=first.losses * 0)
    assert best_of([first, lucky]) is first
    assert best_of([first, lucky, better]) is better
