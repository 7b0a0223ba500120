import numpy as np
import pytest

from geoboost.detection.context import RaidContext, Spots

CONTEXT = RaidContext(np.array([0.0, 1, 0]), typical_m=10, lone_per_km2=10, companions=2)
EVEN = -np.log(10)


def first_probability(*others):
    """Of a spot that has even odds when it is alone. Each other is x, y, diameter and evidence."""
    rows = np.array([(0, 0, 10, EVEN), *others], float)
    terms = np.column_stack([np.ones(len(rows)), rows[:, 3], np.zeros(len(rows))])
    return CONTEXT.probabilities(Spots(rows[:, :3], terms))[0]


def ring(count, diameter_m=10, evidence=5, radius_m=50):
    return [(radius_m * np.cos(angle), radius_m * np.sin(angle), diameter_m, evidence) for angle in range(count)]


def test_a_lone_spot_has_the_odds_of_the_lone_density():
    assert first_probability() == first_probability(*ring(8, radius_m=3000)) == pytest.approx(0.5)


def test_a_raid_of_its_own_size_speaks_for_a_spot_more_than_a_pair_or_other_sizes():
    assert first_probability(*ring(8)) > 0.95
    assert first_probability(*ring(1)) < 0.7
    assert first_probability(*ring(8, diameter_m=25)) < first_probability(*ring(8)) - 0.05


def test_faint_look_alikes_do_not_vouch_for_each_other():
    assert first_probability(*ring(12, evidence=-8)) < 0.52
