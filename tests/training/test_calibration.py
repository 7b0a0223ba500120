import numpy as np
import pytest

from geoboost.detection.log_odds import sigmoid
from geoboost.training.calibration import fit_log_odds
from geoboost.training.samples import thinned


@pytest.mark.parametrize("labelled_share", [1.0, 0.7])
def test_probabilities_are_of_being_a_crater_even_if_some_craters_have_no_label(labelled_share):
    random = np.random.default_rng(0)
    scores = random.normal(0, 4, 20_000)
    hits = random.random(len(scores)) < labelled_share * sigmoid(1.5 * scores - 1)
    terms = np.column_stack([np.ones(len(scores)), scores])
    weights, share = fit_log_odds(terms, hits, np.array([0.0, 1]), np.array([0.01, 1]))
    np.testing.assert_allclose([*weights, share], [-1, 1.5, labelled_share], rtol=0.08)


def test_thinned_rows_stand_for_all():
    random = np.random.default_rng(0)
    importance = random.lognormal(0, 2, 100_000)
    drawn, weights = thinned(importance, 10_000, random)
    assert len(drawn) == pytest.approx(10_000, rel=0.05)
    assert weights.sum() == pytest.approx(100_000, rel=0.06)
    assert importance.argmax() in drawn
