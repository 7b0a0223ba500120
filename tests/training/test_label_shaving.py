from dataclasses import replace

import numpy as np
import pytest

from geoboost.detection.model import Scale
from geoboost.geo import open_photo
from geoboost.labels.loading import load_scenes
from geoboost.labels.photo_labels import PhotoLabels, Role, closest
from geoboost.labels.table import LabelTable
from geoboost.progress import silent
from geoboost.simulator import Landscape, Shot, photograph
from geoboost.training.shaving import correct_labels
from geoboost.training.unlabelled import shave_negatives

WRONG = 30


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    """A photo with a label on every crater."""
    path = tmp_path_factory.mktemp("shaving") / "a.tif"
    truth = photograph(Landscape(4, craters_per_ha=4), Shot((0, 0, 700, 700), 1.0), path)
    table = LabelTable.of(truth, None, None)
    return load_scenes([open_photo(path)], table, Scale(4.5, 16, 1.0), 1, silent)[0]


def plain_ground(scene, count):
    circles = np.column_stack([np.random.default_rng(0).uniform(20, 680, (4 * count, 2)), np.full(4 * count, 8.0)])
    return circles[closest(circles, scene.labels.circles)[1] > 3][:count]


def with_wrong_clicks(scene, protected):
    clicks = PhotoLabels.added(plain_ground(scene, WRONG), Role.CRATER)
    clicks = replace(clicks, number=1000 + np.arange(WRONG), protected=np.full(WRONG, protected))
    return replace(scene, labels=scene.labels + clicks)


def dropped(scene):
    return correct_labels([scene], [np.empty((0, 4))], 1.0, seed=0, jobs=1)[0].dropped


def test_clicks_on_plain_ground_are_dropped_and_true_labels_stay(scene):
    is_dropped = dropped(with_wrong_clicks(scene, protected=False))
    assert is_dropped[-WRONG:].mean() > 0.8
    assert is_dropped[:-WRONG].mean() < 0.1


def test_verdicts_are_not_dropped_however_wrong_they_look(scene):
    assert not dropped(with_wrong_clicks(scene, protected=True))[-WRONG:].any()


def test_real_craters_among_the_negatives_are_the_ones_shaved(scene):
    craters = scene.labels.craters
    hidden = np.arange(len(craters)) < 10
    partly_known = replace(scene, labels=craters[~hidden])
    suspects = np.vstack([craters.circles[hidden], plain_ground(scene, 300)])
    (shaved,) = shave_negatives([partly_known], [suspects], [], seed=0, jobs=1)
    spared = shaved.labels.circles[shaved.labels.role == Role.NEUTRAL]
    assert 5 <= len(spared) <= 7  # 14 a km², on half a km²
    assert (closest(spared, craters.circles[hidden])[1] == 0).mean() > 0.6  # by chance it would be 0.03
