import numpy as np
import pytest
import shapely

import geoboost
from geoboost.errors import InputError
from geoboost.risk.evidence import Evidence


def weights(craterset):
    return list(Evidence.of(craterset).craters["weight"])


def test_a_catalogue_counts_each_crater_as_one(scene):
    assert weights(scene.craters([(1, 1), (2, 2)])) == [1, 1]


@pytest.mark.parametrize("cut", [0.02, 0.3, 0.6, 0.9])
def test_weights_sum_to_the_true_count_whatever_the_cut(scene, cut):
    rng = np.random.default_rng(0)
    probability = rng.beta(0.4, 0.6, 20_000)
    is_crater = rng.random(20_000) < probability
    true_count = is_crater.sum() / 0.9  # a tenth never become candidates
    curve = [[at, (is_crater & (probability >= at)).sum() / true_count] for at in np.linspace(0, 1, 21)]
    kept = probability[probability >= cut]
    metadata = {"model": {"recall_curve": curve}, "min_probability": cut}
    found = scene.craters(np.zeros((len(kept), 2)), metadata=metadata, probability=kept)
    assert sum(weights(found)) == pytest.approx(true_count, rel=0.02)


def test_confirmed_craters_count_fully_and_rejected_ones_not_at_all(scene):
    verdicts = ["crater", "not_crater", "unsure", None, "crater"]
    found = scene.detections(np.zeros((5, 2)), probability=0.6, verdict=verdicts, added=[False] * 4 + [True])
    assert weights(found) == pytest.approx([1 / 0.8, 0.6 / 0.8, 0.6 / 0.8, 1])
    assert Evidence.of(found).verdicts == {"crater": 1, "not_crater": 1, "unsure": 1, "added": 1}


def test_a_misspelt_verdict_is_refused(scene):
    with pytest.raises(InputError, match="'no crater'"):
        Evidence.of(scene.craters([(1, 1)], verdict="no crater"))


@pytest.mark.parametrize(("cut", "curve"), [(0.2, [[0, 0.02], [0.99, 0]]), (0.999, [[0, 0.9], [0.99, 0.6]])])
def test_no_map_is_made_where_the_recall_is_tiny_or_unmeasured(scene, cut, curve):
    with pytest.raises(InputError, match="lower --min-probability"):
        Evidence.of(
            scene.craters([], metadata={"model": {"recall_curve": curve}, "min_probability": cut}, probability=1)
        )


def test_few_craters_or_none_never_read_as_no_duds(scene):
    assert "Expected duds: under 0.01" in geoboost.risk_map(scene.detections([(1, 1)], probability=0.01)).text()
    assert geoboost.risk_map(scene.detections([], probability=1.0)).summary()["expected_duds"] is None


def test_a_cut_that_finds_few_craters_is_warned_of(scene, caplog):
    assert weights(scene.detections([(1, 1)], cut=0.875, probability=1.0)) == pytest.approx([5])
    assert "lower --min-probability" in caplog.text


def test_only_searched_photos_are_observed_and_coarse_ones_only_partly(scene):
    boxes = [(0, 0, 100, 100), (50, 0, 200, 100), (200, 0, 300, 100), (300, 0, 400, 100)]
    photos = scene.photos(*boxes, smallest_m=[5, 9, 5, 5], status=["searched", "searched", "broken", "too_early"])
    evidence = Evidence.of(scene.detections([], photos, probability=1.0))
    assert (evidence.observed.area, evidence.partly_observed.area) == (20_000, 10_000)


def test_layers_that_are_no_list_of_craters_are_doubted(scene, caplog):
    Evidence.of(scene.craters([(1, 1), (2, 2)]))
    assert not caplog.text
    geoboost.risk_map(scene.frame([shapely.box(0, 0, 300, 300)] * 2))
    assert "over 100 m wide: 2" in caplog.text
    assert "place of another: 1" in caplog.text
    with pytest.raises(InputError, match="label audit"):
        Evidence.of(scene.craters([(1, 1)], finding="dropped", hardness=1.0))


def test_the_terminal_tells_of_verdicts_and_of_a_map_without_observed_ground(scene, caplog):
    risk = geoboost.risk_map(scene.craters([(1, 1), (9, 9)], verdict=["not_crater", None]))
    assert "Verdicts: 0 confirmed, 1 rejected" in risk.text()
    assert "None of the map's ground" not in caplog.text
    geoboost.risk_map(scene.craters([], scene.photos((0, 0, 100, 100), status="too_early")))
    assert "None of the map's ground" in caplog.text
