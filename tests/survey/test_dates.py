import unicodedata
from datetime import date
from pathlib import Path

import pandas as pd
import pytest

from geoboost.errors import InputError
from geoboost.survey.dates import read_dates
from tests.geo.workbooks import counting_from_1904, write_workbook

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
        ({"4002": "03/04/45", "a": "19/07/44", "b": "07/19/44"}, "could be 1945-03-04 or 1945-04-03"),
        ({"4002": "16535"}, "1900 or in 1904"),
        ({"4002": "2044-07-09"}, "in the past"),
        ({"4002": "31.04.1945"}, "full date"),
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


@pytest.mark.parametrize(
    "typed",
    [
        *("9 Jul 1944", "9-Jul-44", "July 9th, 1944", "Sunday, 9 July 1944", "9. Juli 1944", "9 juillet 1944"),
        *("09.07.44", "9.VII.1944", "19440709", "1944/7/9", "1944-07-09T10:30:00"),
    ],
)
def test_a_date_that_reads_only_one_way_is_read(typed):
    assert read_dates({"4002": typed}, PATHS)[2] == date(1944, 7, 9)


@pytest.mark.parametrize(("typed", "other"), [("08/04/1945", "19/07/1944"), ("4/8/45", "7/19/44")])
def test_another_row_shows_whether_the_day_comes_first(typed, other):
    assert read_dates({"4002": typed, "other.tif": other}, PATHS)[2] == APRIL


def test_a_workbook_s_days_are_right_in_both_of_excel_s_date_systems(tmp_path):
    table = pd.DataFrame({"Bild-Nr": [4002], "Aufnahmedatum": pd.to_datetime(["1941-04-07"])})
    path = write_workbook(tmp_path / "a.xlsx", sorties=table)
    assert read_dates(path, PATHS)[2] == date(1941, 4, 7)
    assert read_dates(counting_from_1904(path), PATHS)[2] == APRIL
    as_text = write_workbook(tmp_path / "b.xlsx", sorties=table.assign(Aufnahmedatum="1945/04/08"))
    assert read_dates(counting_from_1904(as_text), PATHS)[2] == APRIL


@pytest.mark.parametrize(("typed", "stored"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_a_name_is_the_same_however_its_accents_are_stored(typed, stored):
    path = Path(unicodedata.normalize(stored, "/scans/Köln-1.tif"))
    assert read_dates({unicodedata.normalize(typed, "Köln-1"): APRIL}, [path]) == [APRIL]
