import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from geoboost.survey.grouping import joined
from tests.survey.scenes import raid, seen, survey_of


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.integers(0, 11), st.integers(0, 11)), min_size=1, max_size=30))
def test_ties_join_groups_in_order_unless_they_share_a_photo(ties):
    photo, expected = np.arange(12) // 3, np.arange(12)
    for first, second in ties:
        ours, theirs = expected == expected[first], expected == expected[second]
        if not set(photo[ours]) & set(photo[theirs]):
            expected[theirs] = expected[first]
    crater = joined(photo, np.array(ties))
    assert np.array_equal(crater[:, None] == crater, expected[:, None] == expected)


def test_twins_that_one_photo_shows_apart_stay_two_though_others_blur_them_into_one():
    craters = raid()
    twins, blur = [[-24, 300, 6, 0.9], [-18, 300, 6, 0.9]], [[-21, 300, 10, 0.9]]
    bounds = (-100, 0, 600, 600)
    photos = [seen([*craters, *extra], bounds, seed=index) for index, extra in enumerate([blur, twins, blur])]
    survey = survey_of(photos)
    assert len(survey.craters) == len(craters) + 2
    assert not survey.sightings.duplicated(["crater_id", "photo"]).any()


def test_a_crater_on_sixty_photos_is_one_crater():
    craters = raid(300)
    survey = survey_of([seen(craters, seed=seed) for seed in range(60)])
    assert survey.craters["seen_in"].tolist() == [60] * len(craters)


def test_a_crater_joins_the_likely_detection_and_not_a_nearer_speck():
    photos = [seen([[300, 300, 9, 0.95]], noise_m=0), seen([[301, 300, 6, 0.01], [296, 300, 9, 0.9]], noise_m=0)]
    assert survey_of(photos).craters["seen_in"].tolist() == [2]


def test_craters_of_very_different_size_are_two():
    assert survey_of([seen([[300, 300, 6, 0.95]]), seen([[302, 300, 14, 0.95]])]).craters["seen_in"].tolist() == [1, 1]
