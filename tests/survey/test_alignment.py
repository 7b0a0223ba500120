import numpy as np
import pytest
from scipy.spatial import KDTree

from tests.survey.scenes import ORIGIN, raid, seen, survey_of

WIDE = (0, 0, 1500, 1500)


@pytest.mark.parametrize("shift_m", [(0, 0), (25, -18), (-70, 60)])
def test_a_shifted_photo_counts_each_crater_once_and_both_meet_half_way(shift_m):
    craters = raid()
    survey = survey_of([seen(craters), seen(craters, shift_m=shift_m)])
    assert len(survey.craters) == len(craters)
    assert set(survey.craters["photos"]) <= {"0.tif; 1.tif", "1.tif; 0.tif"}
    first, second = survey.metadata["survey"]["shifts"]
    assert (first["east_m"], first["north_m"]) == pytest.approx(np.divide(shift_m, 2), abs=0.5)
    assert (second["east_m"], second["north_m"]) == pytest.approx(np.divide(shift_m, -2), abs=0.5)


@pytest.mark.parametrize(
    "warp",
    [
        lambda xy: (xy - 750) @ np.array([[0.01, 0.03], [-0.03, 0.01]]),
        lambda xy: 9 * np.sin(xy[:, ::-1] / 200),
        lambda xy: np.where(xy[:, :1] > 750, [40, 25], [0, 0]),
    ],
    ids=["turn and scale", "relief", "seam of a mosaic"],
)
def test_a_shift_may_vary_across_the_frame(warp):
    craters = raid(1500, craters_per_ha=2)
    survey = survey_of([seen(craters, WIDE), seen(craters, WIDE, (12, 20), warp)])
    assert len(survey.craters) == pytest.approx(len(craters), rel=0.02)
    same_size = survey.sightings.groupby("crater_id")["diameter_m"].nunique() == 1
    assert same_size.mean() > 0.98


def test_a_block_of_photos_keeps_its_shape_and_scale():
    craters, random = raid(1500), np.random.default_rng(1)
    corners = [(x, y) for x in range(0, 1001, 200) for y in range(0, 1001, 200)]
    photos = [seen(craters, (x, y, x + 500, y + 500), random.uniform(-21, 21, 2)) for x, y in corners]
    survey = survey_of(photos, jobs=2)
    assert len(survey.craters) == len(craters)
    error_m, _ = KDTree(craters[:, :2] + ORIGIN).query(survey.craters.get_coordinates())
    assert error_m.max() < 7
    assert survey.craters.equals(survey_of(photos, jobs=1).craters)


@pytest.mark.parametrize("specks", [0, 40])
def test_a_lone_crater_on_two_photos_is_one_crater(specks):
    first, second = np.random.default_rng(0).uniform((0, 0, 5, 0.01), (600, 600, 15, 0.2), (2, specks, 4))
    lone = [300, 300, 9, 0.95]
    survey = survey_of([seen([lone, *first]), seen([lone, *second], shift_m=(20, 15))])
    assert survey.craters["seen_in"].tolist() == [2]


def test_lone_craters_of_very_different_size_are_two():
    survey = survey_of([seen([[300, 300, 6, 0.95]]), seen([[320, 315, 14, 0.95]])])
    assert survey.craters["seen_in"].tolist() == [1, 1]


def test_photos_that_only_seem_to_touch_are_aligned_on_the_ground_they_share():
    craters = raid(craters_per_ha=8)
    survey = survey_of([seen(craters, (0, 0, 330, 600), (-25, 0)), seen(craters, (290, 0, 600, 600), (25, 0))])
    assert len(survey.craters) == len(craters)


def test_unrelated_patterns_are_reported_and_not_forced_together(caplog):
    first, second = raid(seed=1), raid(seed=2)
    survey = survey_of([seen(first), seen(second)])
    (pair,) = survey.metadata["survey"]["unaligned"]
    assert pair["photos"] == ["0.tif", "1.tif"]
    assert len(survey.craters) > 0.97 * (len(first) + len(second))
    assert survey.metadata["survey"]["shifts"] == []
    assert "counted twice" in caplog.text


def test_photos_far_apart_are_no_pair():
    craters = raid(1500)
    survey = survey_of([seen(craters, (0, 0, 500, 500)), seen(craters, (900, 0, 1400, 500))])
    assert survey.metadata["survey"]["unaligned"] == survey.metadata["survey"]["shifts"] == []
