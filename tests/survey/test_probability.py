from datetime import date

import numpy as np
import pytest

from tests.survey.scenes import ORIGIN, raid, seen, survey_of

CRATERS = raid()
BOUNDS = (-100, 0, 600, 600)


def probability_of_one(on_each_photo, min_probability=0.01, **options):
    """The merged probability of one more thing among craters that all photos show."""
    photos = [
        seen([*CRATERS, *([[-70, 300, 9, probability]] if probability else [])], BOUNDS, (3 * index, 0))
        for index, probability in enumerate(on_each_photo)
    ]
    craters = survey_of(photos, min_probability, **options).craters
    return craters[craters.geometry.x < ORIGIN[0] - 40]["probability"].item()


def test_a_tree_on_every_photo_is_no_more_a_crater_than_on_one():
    assert probability_of_one([0.3, 0.4, 0.2, 0.55, 0.25, 0.1]) < 0.35
    assert probability_of_one([0.3] * 6) == pytest.approx(0.3)


def test_one_photo_keeps_its_probabilities():
    rows = [[100 * index, 300, 9, probability] for index, probability in enumerate([1, 0.999, 0.5, 0.01], 1)]
    assert survey_of([seen(rows)], 0.01).craters["probability"].tolist() == pytest.approx([1, 0.999, 0.5, 0.01])


def test_specks_on_the_film_do_not_pile_up():
    random = np.random.default_rng(0)

    def with_specks():
        specks = random.uniform((0, 0, 5, 0.02), (600, 600, 15, 0.3), (60, 4))
        return seen([*CRATERS, *specks], shift_m=random.uniform(-20, 20, 2))

    one, six = (survey_of([with_specks() for _ in range(n)], 0.01).craters["probability"].sum() for n in (1, 6))
    assert six == pytest.approx(one, rel=0.03)


@pytest.mark.parametrize(("probability", "cut"), [(0.55, 0.5), (0.95, 0.9), (0.3, 0.25)])
def test_photos_that_do_not_show_a_crater_never_remove_it(probability, cut):
    assert probability_of_one([probability, 0, 0, 0, 0, 0], cut) >= cut


@pytest.mark.parametrize("scar", [0.03, 0.3])
def test_the_scar_of_one_filled_crater_does_not_remove_it(scar):
    assert probability_of_one([0.95] + [scar] * 5, 0.5) > 0.7


def test_a_sure_crater_stays_nearly_sure_though_five_photos_miss_it():
    assert probability_of_one([0.99, 0, 0, 0, 0, 0]) > 0.9


@pytest.mark.parametrize("left", [0, 0.3], ids=["before the raid", "scars after filling in"])
def test_photos_of_another_time_change_no_probability(left):
    other = CRATERS * [1, 1, 1, left] if left else []
    survey = survey_of([seen(CRATERS), *(seen(other, shift_m=(5, index)) for index in range(4))])
    assert np.sort(survey.craters["probability"]) == pytest.approx(np.sort(CRATERS[:, 3]))


def test_a_photo_from_between_two_raids_has_no_say_against_the_second():
    days = [date(1945, 4, 1), date(1945, 1, 1)]
    assert probability_of_one([0.7, 0], days=days, after=date(1945, 3, 1)) == pytest.approx(0.7)


def test_a_photo_too_coarse_for_a_crater_has_no_say():
    photos = [seen(CRATERS), seen(CRATERS[CRATERS[:, 2] > 6.5], shift_m=(9, 9), smallest_m=6.5)]
    assert np.sort(survey_of(photos).craters["probability"]) == pytest.approx(np.sort(CRATERS[:, 3]))
