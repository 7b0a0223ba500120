import pytest

from geoboost.errors import OutputError
from geoboost.survey.folder import Request, claim


def test_an_option_that_an_earlier_release_lacked_counts_as_not_given(tmp_path):
    with claim(tmp_path, ("craters.gpkg",)) as folder:
        with folder.publishing(Request({"--model": "a"}, []), []) as staging:
            (staging / "craters.gpkg").touch()
        folder.check(Request({"--model": "a", "--cover": "False", "--reference": "None"}, []), False, [])
        with pytest.raises(OutputError, match=r"another --cover\."):
            folder.check(Request({"--model": "a", "--cover": "woods.gpkg", "--reference": "None"}, []), False, [])
