import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from geoboost.risk.precision import found_precision


def reviewed(offset, count, seed=0):
    """Detections with log odds too high by `offset` and verdicts on the most doubtful; and their precision."""
    random = np.random.default_rng(seed)
    log_odds = np.sort(random.gamma(2, 1.5, 600))
    is_crater = random.random(600) < expit(log_odds - offset)
    verdict = np.where(is_crater, "crater", "not_crater").astype(object)
    verdict[count:] = None
    return pd.DataFrame(
        {"probability": expit(log_odds), "verdict": verdict, "reviewed_at": "2025-05-01T10:00:00+00:00"}
    ), is_crater.mean()


@pytest.mark.parametrize("offset", [0, 2.5])
def test_it_allows_for_the_doubtful_coming_first(offset):
    trials = [reviewed(offset, 80, seed) for seed in range(20)]
    found = [found_precision(craters, {}) for craters, _ in trials]
    assert np.mean([one.precision - truth for one, (_, truth) in zip(found, trials, strict=True)]) == pytest.approx(
        0, abs=0.03
    )
    assert np.mean([one.low <= truth <= one.high for one, (_, truth) in zip(found, trials, strict=True)]) >= 0.8
    assert found[0].confirmed / 80 < found[0].precision - 0.2
    assert (found[0].few_cases, found[0].sure_unchecked) == (False, True)


def test_with_every_detection_judged_it_is_their_share():
    found = found_precision(pd.DataFrame({"probability": 0.96, "verdict": ["crater"] * 4 + ["not_crater"] * 15}), {})
    assert (found.low, found.precision, found.high, found.few_cases) == (4 / 19, 4 / 19, 4 / 19, True)


def test_verdicts_that_trained_the_model_do_not_score_it():
    craters, _ = reviewed(0, 80)
    model = {"verdicts_until": "2025-05-01T10:00:00.000+00:00"}
    assert found_precision(craters, model) is None
    craters.loc[70:, "reviewed_at"] = "2025-05-01T10:00:00.250+00:00"
    found = found_precision(craters, model)
    assert found.confirmed + found.rejected == 10
