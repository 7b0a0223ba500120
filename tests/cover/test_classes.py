from types import SimpleNamespace

import numpy as np
import pytest
import shapely

from geoboost.cover.classes import classes_of, overridden, traced
from geoboost.geo.cover_classes import Cover

STRIDES = 40
STRIDE_M = 16
MIDDLE = STRIDES, STRIDES  # in cells, of which a stride has 2 × 2
NO_CRATERS = np.empty((0, 4))


def textures(**shares):
    """The same probabilities on every stride."""
    return np.tile(np.array([shares.get(cover.label, 0) for cover in Cover], np.float32), (STRIDES, STRIDES, 1))


def patch_in_fields(side, **shares):
    probabilities = textures(open=1)
    inside = slice((STRIDES - side) // 2, (STRIDES + side) // 2)
    probabilities[inside, inside] = textures(**shares)[0, 0]
    return probabilities


def classes(probabilities, craters=NO_CRATERS):
    view = SimpleNamespace(shape=(STRIDES * STRIDE_M,) * 2, pixel_m=1.0)
    reading = SimpleNamespace(probabilities=probabilities, on_ground=probabilities.any(axis=2), view=view)
    return classes_of(reading, craters)


def sure_craters(xy):
    return np.column_stack([xy, np.full(len(xy), 10), np.ones(len(xy))])


@pytest.mark.parametrize(
    ("shares", "cover"),
    [
        ({"open": 0.7, "woods": 0.3}, Cover.OPEN),
        ({"open": 0.6, "woods": 0.4}, Cover.WOODS),
        ({"open": 0.6, "woods": 0.1, "built_up": 0.17, "hidden": 0.13}, Cover.BUILT_UP),
    ],
)
def test_ground_is_open_only_if_that_is_twice_as_likely_as_all_that_obscures(shares, cover):
    assert (classes(textures(**shares)) == cover).all()


def test_a_crater_opens_doubtful_ground_around_it_but_not_sure_woods():
    crater = sure_craters([(488, 168)])
    rows, cols = np.nonzero(classes(textures(open=0.6, woods=0.4), crater) == Cover.OPEN)
    distances_m = np.hypot((cols + 0.5) * 8 - 488, (rows + 0.5) * 8 - 168)
    assert 20 < distances_m.max() < 40
    assert (classes(textures(open=0.02, woods=0.98), np.repeat(crater, 5, axis=0)) == Cover.WOODS).all()


def test_a_few_trees_are_not_marked_and_a_copse_is():
    assert (classes(patch_in_fields(2, woods=0.7, open=0.3)) == Cover.OPEN).all()
    assert classes(patch_in_fields(4, woods=1))[MIDDLE] == Cover.WOODS


@pytest.mark.parametrize(
    ("side", "share", "craters", "is_churned"),
    [(14, 0.7, 0, False), (14, 0.7, 5, False), (14, 0.7, 30, True), (14, 1.0, 0, True), (6, 1.0, 0, False)],
)
def test_churned_ground_needs_craters_unless_it_is_large_and_beyond_doubt(side, share, craters, is_churned):
    xy = np.random.default_rng(0).uniform(240, 400, (craters, 2))
    found = classes(patch_in_fields(side, churned=share, open=1 - share), sure_craters(xy))
    assert (found == Cover.CHURNED).any() == is_churned


def test_ground_that_only_looked_churned_is_obscured_and_not_open():
    assert classes(patch_in_fields(14, churned=0.7, open=0.2, built_up=0.1))[MIDDLE] == Cover.BUILT_UP


def test_cells_off_the_ground_have_no_class_and_those_at_its_edge_keep_theirs():
    probabilities = textures(woods=1)
    probabilities[:, 20:] = 0
    found = classes(probabilities)
    assert (found[:, :40] == Cover.WOODS).all()
    assert not found[:, 42:].any()


def test_classes_are_traced_in_the_pixels_of_the_view_without_the_open_ground():
    cells = np.full((10, 10), Cover.OPEN, np.uint8)
    cells[1:6, 2:7] = Cover.WOODS
    cells[3, 4] = Cover.HIDDEN
    covered = traced(cells, (100, 200))
    cloud = shapely.box(80, 30, 100, 40)
    assert list(covered) == [Cover.WOODS, Cover.HIDDEN]
    assert covered[Cover.HIDDEN].equals(cloud)
    assert covered[Cover.WOODS].equals(shapely.box(40, 10, 140, 60) - cloud)


def test_drawn_polygons_replace_the_classes_and_the_higher_class_holds():
    automatic = {Cover.WOODS: shapely.box(0, 0, 10, 1), Cover.BUILT_UP: shapely.box(10, 0, 11, 1)}
    drawn = {Cover.HIDDEN: shapely.box(4, 0, 7, 1), Cover.OPEN: shapely.box(6, 0, 12, 1)}
    covered = overridden(automatic, drawn)
    assert {cover: ground.bounds[::2] for cover, ground in covered.items()} == {
        Cover.WOODS: (0, 4),
        Cover.HIDDEN: (4, 7),
    }
