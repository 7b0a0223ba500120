import numpy as np
import pytest

from geoboost.geo.circles import same_crater


@pytest.mark.parametrize(
    ("distance_m", "diameter_m", "reference_m", "same"),
    [
        (5, 10, 10, True),
        (5.1, 10, 10, False),
        (0, 20, 10, True),
        (0, 4.9, 10, False),
        (4, np.nan, 10, True),
        (4, 6, np.nan, False),
        (2, np.nan, np.nan, True),
    ],
)
def test_the_rule(distance_m, diameter_m, reference_m, same):
    assert same_crater(distance_m, diameter_m, reference_m) == same


def test_the_tolerance_widens_only_the_sizes():
    assert same_crater([0, 5.1], [20.5, 10], 10, tolerance=0.1).tolist() == [True, False]
