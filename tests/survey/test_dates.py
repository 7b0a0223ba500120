from datetime import date
from pathlib import Path

import pandas as pd
import pytest

from geoboost.errors import InputError
from geoboost.survey.dates import read_dates

PATHS = [Path("/scans/march/3001.tif"), Path("/scans/april/3001.tif"), Path("/scans/april/4002.TIF")]
MARCH, APRIL = date(1945, 3, 22), date(1945, 4, 8)


def test_a_table_is_read_as_a_spreadsheet_saves_it(tmp_path):
    text = "Sorties\nPhoto;Date\nmarch\\3001.tif;22.03.1945\n\n4002;1945-04-08 00:00:00\napril/3001;\nother.tif;?\n"
    (tmp_path / "dates.csv").write_text(text, encoding="utf-8-sig")
    assert read_dates(tmp_path / "dates.csv", PATHS) == [MARCH, None, APRIL]


@pytest.mark.parametrize("table", [{"4002.tif": APRIL}, pd.DataFrame({"photo": [4002], "date": [pd.Timestamp(APRIL)]})])
def test_python_may_give_a_mapping_or_a_frame(table):
    assert read_dates(table, PATHS) == [None, None, APRIL]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"4002": "03/04/1945"}, "reads only one way"),
        ({"4002": "03.04.45"}, "reads only one way"),
        ({"4002": "1945"}, "full date"),
        ({"3001.tif": MARCH}, "Give its folder too"),
        ({"4002": MARCH, "4002.tif": APRIL}, "both"),
        ({"9999.tif": MARCH}, "none of the photos"),
        (pd.DataFrame({"photo": ["4002"], "day": [MARCH]}), "needs `photo` and `date`"),
    ],
)
def test_a_doubtful_table_is_refused(table, message):
    with pytest.raises(InputError, match=message):
        read_dates(table, PATHS)
