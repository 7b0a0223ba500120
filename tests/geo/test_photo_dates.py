from datetime import date

import pandas as pd
import pytest

from geoboost.geo.photo_dates import day_as_text, days_as_text


@pytest.mark.parametrize(
    "value", ["1945-03-22", "1945-03-22 00:00:00", date(1945, 3, 22), pd.Timestamp("1945-03-22 11:30")]
)
def test_a_date_is_the_same_text_however_a_gis_saved_it(value):
    assert day_as_text(value) == "1945-03-22"


def test_every_kind_of_empty_cell_is_an_unknown_date():
    days = days_as_text(pd.Series([None, "", pd.NA, pd.NaT, float("nan"), "1945-03-22"], index=range(10, 16)))
    assert days.dropna().to_dict() == {15: "1945-03-22"}
