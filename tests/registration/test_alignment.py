import cv2
import geopandas as gpd
import numpy as np
import pytest
import shapely

import geoboost
from geoboost.geo import open_photos
from geoboost.geo.photos.georeferencing import lattice, moved
from geoboost.progress import silent
from geoboost.registration.alignment import align
from geoboost.registration.links import Matcher
from geoboost.review.shifts import PhotoShifts
from geoboost.simulator import Landscape
from geoboost.simulator.camera import write_photo
from tests.registration.scenes import CRS, apart_m, misplace, take


@pytest.fixture(scope="module")
def shots(tmp_path_factory):
    """Three exactly placed photos of nearly the same, sparsely bombed ground: each a path, grey and transform."""
    folder = tmp_path_factory.mktemp("shots")
    plans = {"a": ((0, 0), 1.0, 150), "b": ((90, 40), 0.8, 220), "c": ((-50, 80), 0.9, 180)}
    return [
        (folder / f"{name}.tif", *take(folder / f"{name}.tif", corner, 720, pixel_m, sun))
        for name, (corner, pixel_m, sun) in plans.items()
    ]


def aligned(paths, references=(), matcher=None):
    """By the name of each photo."""
    photos = open_photos(paths)
    fixed = open_photos(references) if references else []
    return {
        item.photo.name: item
        for item in align(photos, [None] * len(photos), fixed, CRS, matcher or Matcher(), 1, silent)
    }


def off_m(item, truth):
    """East and north from their true place, of points all over the photo."""
    pixels = lattice((0.25, 0.25, 0.75, 0.75), 5) * item.photo.shape[::-1]
    points = item.photo.placement.points_on_ground(pixels, CRS)
    return (item.position.correct or (lambda xy: xy))(points) - moved(truth, pixels)


def test_photos_that_agree_do_not_move(shots):
    for item in aligned([path for path, *_ in shots]).values():
        assert item.position.correct is None
        assert item.position.error_m < 2


@pytest.mark.parametrize(("shift_m", "turn_deg"), [((25, -18), 0), ((0, 150), 0), ((-210, 200), 4)])
def test_two_photos_meet_half_way_and_keep_half_the_disagreement_as_error(shift_m, turn_deg, shots, tmp_path):
    (exact, _, first), (_, grey, second), _ = shots
    found = aligned([exact, misplace(tmp_path / "rough.tif", grey, second, shift_m, turn_deg)])
    for name, truth in (("a.tif", first), ("rough.tif", second)):
        assert off_m(found[name], truth).mean(axis=0) == pytest.approx(np.divide(shift_m, 2), abs=2 + 2 * turn_deg)
        assert found[name].position.error_m == pytest.approx(np.hypot(*shift_m) / 2, rel=0.1)
    if not turn_deg:
        assert np.ptp(off_m(found["a.tif"], first), axis=0).max() < 2  # it was not shrunk to close the gap


def test_a_rough_photo_does_not_drag_two_that_agree(shots, tmp_path):
    _, grey, truth = shots[1]
    found = aligned([shots[0][0], shots[2][0], misplace(tmp_path / "rough.tif", grey, truth, (90, 0), 2)])
    assert found["a.tif"].position.correct is found["c.tif"].position.correct is None
    assert np.abs(off_m(found["rough.tif"], truth)).max() < 2.5


def test_a_reference_never_moves_and_hills_are_followed(shots, tmp_path):
    _, grey, truth = shots[1]
    cols, rows = np.meshgrid(*[np.arange(len(grey), dtype=np.float32)] * 2)

    def hill_px(cols, rows):
        return 12 * np.exp(-((cols - 450) ** 2 + (rows - 450) ** 2) / (2 * 200**2))

    bent = cv2.remap(grey, cols + hill_px(cols, rows), rows, cv2.INTER_LINEAR)
    found = aligned([shots[0][0], misplace(tmp_path / "rough.tif", bent, truth, (60, -120))], [shots[0][0]])
    assert found["a.tif"].position.correct is None
    hill_m = 0.8 * hill_px(*(900 * lattice((0.25, 0.25, 0.75, 0.75), 5)).T)
    assert np.abs(off_m(found["rough.tif"], truth)[:, 0] - hill_m).max() < 2.5
    assert found["rough.tif"].position.error_m < 3


def test_a_photo_turned_by_a_right_angle_is_put_right_by_a_reference(shots, sample_model, tmp_path):
    path, grey, truth = shots[1]
    turned = misplace(tmp_path / "turned.tif", grey, truth, turn_deg=90)
    survey = geoboost.detect(turned, sample_model, reference=shots[0][0])
    assert survey.complete
    assert apart_m(survey.craters, geoboost.detect(path, sample_model).craters) < 1.5
    assert survey.summary()["shifts"][0]["shift_m"] > 200
    # A verdict is stored where a GIS draws the file, so any place of the result must be found on it.
    place = shapely.points(moved(truth, np.array([[200.0, 700.0]])))
    on_photo = shapely.get_coordinates(PhotoShifts(survey).on_photo("turned.tif", place))
    assert open_photos(turned)[0].placement.points_in_pixels(on_photo, CRS)[0] == pytest.approx([200, 700], abs=4)


@pytest.mark.parametrize("fault", ["turned", "other ground"])
def test_of_two_photos_that_contradict_each_other_neither_counts_as_observed(fault, shots, sample_model, tmp_path):
    _, grey, truth = shots[1]
    if fault == "other ground":
        grey = take(tmp_path / "other.tif", (0, 0), 720, 0.8, ground=Landscape(seed=5))[0]
    wrong = misplace(tmp_path / "wrong.tif", grey, truth, turn_deg=90 * (fault == "turned"))
    survey = geoboost.detect([shots[0][0], wrong], sample_model)
    assert survey.coverage["status"].tolist() == ["misplaced"] * 2
    assert (survey.complete, survey.summary()["observed_ha"]) == (False, 0)
    assert "--reference" in survey.misplaced[0]["reason"]


def test_two_photos_that_agree_overrule_one_of_other_ground(shots, tmp_path):
    take(tmp_path / "wrong.tif", (0, 0), 720, ground=Landscape(seed=5))
    found = aligned([shots[0][0], shots[2][0], tmp_path / "wrong.tif"])
    assert [name for name, item in found.items() if item.contradicted_by] == ["wrong.tif"]


def test_a_photo_of_cloud_contradicts_nothing(shots, tmp_path):
    write_photo(
        np.random.default_rng(0).normal(200, 6, (720, 720)).astype(np.uint8), CRS, shots[0][2], tmp_path / "cloud.tif"
    )
    assert not any(item.contradicted_by for item in aligned([shots[0][0], tmp_path / "cloud.tif"]).values())


def test_photos_that_only_touch_do_not_move(tmp_path):
    take(tmp_path / "west.tif", (0, 0), 400, 0.8, border=False)
    take(tmp_path / "east.tif", (400, 0), 400, 0.9, border=False)
    for item in aligned(tmp_path).values():
        assert (item.position.correct, item.contradicted_by) == (None, "")
        assert np.isnan(item.position.error_m)


def test_the_pairs_that_are_matched_grow_only_with_the_photos(shots, tmp_path):
    _, grey, truth = shots[0]
    for index, shift_m in enumerate(np.random.default_rng(0).uniform(-20, 20, (16, 2))):
        misplace(tmp_path / f"{index}.tif", grey[100:500, 100:500], truth @ truth.translation(100, 100), shift_m)
    tried = []

    def counting(photos, kind, compute):
        tried.append(photos)
        return compute()

    found = aligned(tmp_path, matcher=Matcher(counting))
    assert len({item.block for item in found.values()}) == 1
    assert len(tried) <= 2 * len(found)


def test_a_rough_copy_leaves_a_plot_its_craters_and_its_risk(shots, sample_model, tmp_path):
    path, grey, truth = shots[0]
    exact = geoboost.detect(path, sample_model)
    site = gpd.GeoDataFrame(geometry=exact.craters.geometry[:1].buffer(15), crs=CRS)
    both = geoboost.detect([path, misplace(tmp_path / "rough.tif", grey, truth, (90, 0))], sample_model)
    before, after = (geoboost.risk_map(survey, site=site) for survey in (exact, both))
    assert len(both.craters) == len(exact.craters)
    assert after.sites["craters"][0] >= before.sites["craters"][0] >= 1
    assert after.sites["dud_chance"][0] >= 0.9 * before.sites["dud_chance"][0]
    assert "45 m off" in after.sites["note"][0]
    assert shapely.covers(after.buffer_zone.union_all().buffer(2), before.buffer_zone.union_all())
