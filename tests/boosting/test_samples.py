import numpy as np
import pytest

from geoboost.boosting import Samples, assign_folds


def test_every_fold_gets_its_share_of_a_rare_class():
    y = np.arange(100) % 10 == 0
    fold_of = assign_folds(Samples(y))
    assert np.bincount(fold_of[y]).tolist() == [2] * 5
    assert np.bincount(fold_of).tolist() == [20] * 5


@pytest.mark.parametrize("name", ["groups", "units"])
def test_groups_stay_whole_and_those_with_a_rare_class_are_spread(rng, name):
    groups = rng.choice(list("abcdefghijklmnopqrst"), 500)
    y = np.isin(groups, list("abcde")) & (rng.random(500) < 0.5)
    fold_of = assign_folds(Samples(y, **{name: groups}))
    assert len(set(zip(groups, fold_of, strict=True))) == 20
    assert set(fold_of[y]) == set(range(5))
    assert np.ptp(np.bincount(fold_of)) < 40


def test_few_groups_make_fewer_folds_and_one_is_refused():
    assert len(set(assign_folds(Samples(np.array([0, 1, 1]), groups=np.array([4, 9, 9]))))) == 2
    with pytest.raises(ValueError, match="at least 2 groups"):
        assign_folds(Samples(np.array([0, 1, 1]), np.array([0, 1, 1]), np.array([4, 9, 9])))


def test_arrays_of_another_length_are_refused():
    with pytest.raises(ValueError, match="groups must have one entry"):
        Samples(np.zeros(3), groups=np.zeros(2))
