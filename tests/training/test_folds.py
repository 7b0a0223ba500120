import numpy as np
import pandas as pd
import pytest

from geoboost.detection.model import Scale
from geoboost.geo import open_photos
from geoboost.labels import loading
from geoboost.labels.table import LabelTable
from geoboost.progress import silent
from geoboost.simulator import Landscape, Shot, photograph
from geoboost.training.folds import allowed, make_folds

GROUND = Landscape(4, craters_per_ha=5)


@pytest.fixture(scope="module")
def overlapping(tmp_path_factory):
    """Two photos of one ground, the second turned and 35 m off."""
    home = tmp_path_factory.mktemp("overlap")
    shots = {"a.tif": Shot((0, 0, 600, 600), 1.0), "b.tif": Shot((0, 0, 600, 600), 1.0, shift_m=(28, 21), turn_deg=1.5)}
    truths = [photograph(GROUND, shot, home / name).assign(photo=name) for name, shot in shots.items()]
    return open_photos(home), truths


def scenes_of(photos, labels):
    return loading.load_scenes(photos, LabelTable.of(labels, None, None), Scale(4.5, 16, 1.0), 1, silent)


@pytest.mark.parametrize("clicked_on_each", [True, False])
def test_no_fold_learns_a_held_out_crater_from_another_photo(overlapping, clicked_on_each):
    photos, truths = overlapping
    scenes = scenes_of(photos, pd.concat(truths) if clicked_on_each else truths[0].drop(columns="photo"))
    folds = make_folds(scenes, 5, seed=0)
    craters = [scene.labels.craters.number % len(truths[0]) for scene in scenes]
    held = [folds.at(scene, scene.labels.craters.circles) for scene in scenes]
    assert folds.independent
    for fold in range(5):
        tested = {crater for own, at in zip(craters, held, strict=True) for crater in own[at == fold]}
        learnt = {
            crater
            for own, excluded in zip(craters, folds.crater_excluded, strict=True)
            for crater in own[allowed(excluded, fold)]
        }
        assert tested and learnt and not tested & learnt


def test_a_shift_that_varies_across_the_frame_is_followed(overlapping):
    photos, truths = overlapping
    (scene,) = scenes_of(photos[1:], truths[0].drop(columns="photo"))
    labels = scene.labels.craters
    misses_m = np.hypot(
        *(scene.metres.to_ground(labels.circles) - truths[1].get_coordinates().to_numpy()[labels.number]).T
    )
    assert len(labels) > 0.9 * len(truths[0])
    offsets = (truths[1].get_coordinates() - truths[0].get_coordinates()).to_numpy()
    assert misses_m.mean() < 0.75 * np.hypot(*(offsets - offsets.mean(axis=0)).T).mean()  # the best single shift


def test_a_label_rejected_on_one_photo_is_no_crater_on_the_other(overlapping):
    photos, truths = overlapping
    labels = truths[0].drop(columns="photo")
    rejected = labels.cx[500_200:500_400, 5_400_200:5_400_400].iloc[:1]
    table = LabelTable.of(labels, None, rejected.assign(verdict="not_crater", path=str(photos[0].path)))
    for scene in loading.load_scenes(photos, table, Scale(4.5, 16, 1.0), 1, silent):
        assert labels.index.get_loc(rejected.index[0]) not in scene.labels.craters.number
        assert len(scene.labels.craters) > 0.9 * len(labels)


def test_beyond_the_budget_the_windows_with_labels_are_kept(overlapping, monkeypatch):
    photos, truths = overlapping
    monkeypatch.setattr(loading, "MOST_PIXELS", 30_000)
    cells = (truths[0].get_coordinates() // 200).apply(tuple, axis=1)
    labels = truths[0][cells == cells.mode()[0]].assign(photo="a.tif")
    (scene,) = scenes_of(photos[:1], labels)
    assert scene.coverage.area == pytest.approx(200**2)
    assert len(scene.labels.craters) == len(labels) > 0


def test_the_boxes_of_the_folds_hold_all_ground(overlapping):
    photos, truths = overlapping
    scenes = scenes_of(photos[1:], truths[1])
    folds, box = make_folds(scenes, 5, seed=0), scenes[0].tiles[0].box
    points = np.random.default_rng(0).uniform((box.left, box.top), (box.right, box.bottom), (20_000, 2))
    own = folds.at(scenes[0], points)
    held = np.any([part.holds(*points.T) & (own == fold) for fold, part in folds.boxes(scenes[0], box)], axis=0)
    assert held.mean() > 0.999
