import tracemalloc

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from geoboost.boosting import Settings, bin_features, measure_hardness
from geoboost.boosting.hardness import MEASURES, weight_history

GENTLE = Settings(trees=60, depth=2, shrinkage=0.2)


@pytest.mark.parametrize(("measure", "least"), list(zip(MEASURES, [0.96, 0.9, 0.85], strict=True)))
def test_flipped_labels_rank_as_hard(flipped, measure, least):
    X, y, truth = flipped
    assert roc_auc_score(y != truth, measure_hardness(bin_features(X), y, GENTLE, measure=measure)) > least


@pytest.mark.parametrize(("rule", "classes"), [("real", 2), ("discrete", 2), ("real", 4)])
def test_mean_log_weight_is_that_of_the_full_history(labelled, rng, rule, classes):
    X, y = labelled(classes)
    run = (bin_features(X), y, Settings(rule, 25), weights := rng.uniform(0.5, 2, len(y)))
    expected = np.log(weight_history(*run) / (weights / weights.sum())).mean(axis=0)
    np.testing.assert_allclose(measure_hardness(*run), expected, atol=1e-5)


@pytest.mark.parametrize("measure", MEASURES)
def test_memory_does_not_grow_with_rounds_times_rows(rng, measure):
    binned, y, peaks = bin_features(rng.random((5000, 2))), rng.random(5000) < 0.5, []
    for trees in (1, 10, 200):  # the first loads compiled code
        tracemalloc.start()
        measure_hardness(binned, y, Settings(trees=trees), measure=measure)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[1] < 190 * 5000 / 4


@pytest.mark.parametrize(("rule", "measure", "message"), [("real", "loss", "one of"), ("newton", "entropy", "lacks")])
def test_a_measure_that_cannot_be_taken_is_refused(rule, measure, message):
    with pytest.raises(ValueError, match=message):
        measure_hardness(bin_features(np.eye(2)), np.arange(2), Settings(rule), measure=measure)
