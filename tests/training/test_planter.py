from dataclasses import replace

import numpy as np
import pytest
import shapely

from geoboost.detection.model import Scale
from geoboost.labels.photo_labels import PhotoLabels, Role, closest
from geoboost.progress import silent
from geoboost.training.effort import Effort
from geoboost.training.planting import Planter, sizes_to_plant
from geoboost.training.simulated import simulated_scenes

SCALE = Scale(5, 30, 1.0)
COUNT = 300


@pytest.fixture(scope="module")
def quiet():
    return simulated_scenes(1, SCALE, Effort(0, 1, silent))[0]


def planted_on(scene, jobs=1):
    return Planter(sizes_to_plant(COUNT, SCALE, 9.5, seed=0), seed=0).planted_scenes([scene], jobs)


def circles_in(scenes):
    return np.vstack([scene.labels.circles for scene in scenes])


def test_sizes_gather_at_the_typical_one_and_fill_the_range():
    sizes_m = sizes_to_plant(5000, SCALE, 9.5, seed=0)
    assert np.median(sizes_m) == pytest.approx(9.5, rel=0.1)
    in_each_fifth = np.histogram(sizes_m, np.geomspace(5, 30, 6))[0]
    assert in_each_fifth.sum() == 5000
    assert in_each_fifth.min() > 300


def test_about_as_many_are_planted_as_asked_whatever_the_jobs(quiet):
    circles = circles_in(planted_on(quiet))
    assert len(circles) == pytest.approx(COUNT, rel=0.25)
    np.testing.assert_array_equal(circles, circles_in(planted_on(quiet, jobs=2)))


def test_craters_show_at_their_labels_and_the_photo_itself_stays_as_it_was(quiet):
    before = quiet.tiles[0].pyramid.base.values.copy()
    copy = planted_on(quiet)[0]
    craters = copy.labels.craters.circles
    change = np.abs(copy.patches(craters) - quiet.patches(craters)).mean(axis=2)
    bowl, far = change[:, :5].mean(axis=1), change[:, -1]
    assert bowl.min() > 0.01
    assert np.median(bowl) > 3 * np.median(far)
    np.testing.assert_array_equal(quiet.tiles[0].pyramid.base.values, before)


def test_none_is_planted_in_woods_or_on_a_label(quiet):
    labels = PhotoLabels.added(np.array([[300.0, y, 20.0] for y in range(40, 400, 40)]), Role.CRATER)
    copies = planted_on(replace(quiet, covered=shapely.box(-1, -1, 200, 401), labels=labels))
    circles = np.vstack([copy.labels.circles[len(labels) :] for copy in copies])
    assert len(circles) > COUNT / 2
    assert circles[:, 0].min() > 200
    assert closest(circles, labels.circles)[1].min() > 1


def test_a_photo_without_open_ground_gets_no_copy(quiet):
    assert planted_on(replace(quiet, covered=quiet.coverage)) == []
