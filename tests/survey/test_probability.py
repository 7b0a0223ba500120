from datetime import date

import numpy as np
import pytest

from tests.survey.scenes import ORIGIN, raid, seen, survey_of

CRATERS = raid()
BOUNDS = (-100, 0, 600, 600)
DAY = date(1945, 4, 1)


def probability_of_one(on_each_photo, min_probability=0.01, **options):
    """The merged probability of one more thing among craters that all photos show. They are of one day by default."""
    photos = [
        seen([*CRATERS, *([[-70, 300, 9, probability]] if probability else [])], BOUNDS, seed=index)
        for index, probability in enumerate(on_each_photo)
    ]
    craters = survey_of(photos, min_probability, **{"days": [DAY] * len(photos)} | options).craters
    return craters[craters.geometry.x < ORIGIN[0] - 40]["probability"].item()


def test_a_tree_on_every_photo_of_a_sortie_is_no_more_a_crater_than_on_one():
    assert probability_of_one([0.3, 0.4, 0.2, 0.55, 0.25, 0.1]) < 0.35
    assert probability_of_one([0.3] * 6) == pytest.approx(0.3)


def test_one_photo_keeps_its_probabilities():
    rows = [[100 * index, 300, 9, probability] for index, probability in enumerate([1, 0.999, 0.5, 0.01], 1)]
    assert survey_of([seen(rows)], 0.005).craters["probability"].tolist() == pytest.approx([1, 0.999, 0.5, 0.01])


def test_specks_on_the_film_of_one_sortie_do_not_pile_up():
    random = np.random.default_rng(0)

    def with_specks():
        return seen([*CRATERS, *random.uniform((0, 0, 5, 0.02), (600, 600, 15, 0.3), (60, 4))])

    surveys = (survey_of([with_specks() for _ in range(count)], 0.01, [DAY] * count) for count in (1, 6))
    one, six = (survey.craters["probability"].sum() for survey in surveys)
    assert six == pytest.approx(one, rel=0.03)


@pytest.mark.parametrize("others", [0, 0.03, 0.3])
@pytest.mark.parametrize("days", [[None] * 4, [DAY, None, None, None], [DAY, *[date(1944, 1, 1)] * 3]])
def test_photos_of_another_or_of_unknown_date_never_lower_a_probability(days, others):
    assert probability_of_one([0.7, others, others, others], days=days) == pytest.approx(0.7)


def test_photos_of_one_sortie_outvote_a_doubtful_crater_but_not_a_sure_one():
    assert probability_of_one([0.6, 0, 0]) == pytest.approx(1 / 3)
    assert probability_of_one([0.99, 0, 0, 0, 0, 0]) > 0.9


def test_a_probability_does_not_depend_on_the_cut():
    assert probability_of_one([0.9, 0, 0], 0.01) == probability_of_one([0.9, 0, 0], 0.7) == pytest.approx(0.75)
    with pytest.raises(ValueError, match="size 1"):
        probability_of_one([0.9, 0, 0], 0.8)


def test_a_photo_from_before_that_days_raid_changes_no_probability():
    survey = survey_of([seen(CRATERS), seen([]), seen([])], days=[DAY] * 3)
    assert np.sort(survey.craters["probability"]) == pytest.approx(np.sort(CRATERS[:, 3]))


@pytest.mark.parametrize("options", [{"after": DAY}, {"blocks": [0, 1]}], ids=["between two raids", "not aligned"])
def test_a_photo_that_may_lack_a_crater_for_another_reason_has_no_say(options):
    assert probability_of_one([0.7, 0], **options) == pytest.approx(0.7)


def test_a_photo_too_coarse_for_a_crater_has_no_say():
    photos = [seen(CRATERS), seen(CRATERS[CRATERS[:, 2] > 6.5], smallest_m=6.5, seed=1)]
    assert np.sort(survey_of(photos, days=[DAY] * 2).craters["probability"]) == pytest.approx(np.sort(CRATERS[:, 3]))
