import math

import pytest

from geoboost.report import wording


@pytest.mark.parametrize(
    ("write", "value", "text"),
    [
        (wording.amount, 1234.5, "1,234"),
        (wording.amount, 9.96, "10"),
        (wording.amount, 0.0456, "0.046"),
        (wording.amount, 1e-9, "< 0.001"),
        (wording.amount, None, "–"),
        (wording.chance, 1e-9, "< 0.01 %"),
        (wording.chance, 1.0, "> 99 %"),
        (wording.chance, 0.123, "12 %"),
        (wording.share, 0.9999, "> 99 %"),
        (wording.share, 1.0, "100 %"),
        (wording.share, math.nan, "unknown"),
    ],
)
def test_rounding_never_hides_a_risk_or_a_gap(write, value, text):
    assert write(value) == text
