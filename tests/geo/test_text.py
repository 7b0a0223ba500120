import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from geoboost.errors import InputError
from geoboost.geo.text import decoded

WORDS = st.lists(st.sampled_from(["Öl", "Straße", "é", "Ø", "12,5 m²", "48°", "€", "–", "x", "503210.5", "„a“"]))


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(WORDS, st.sampled_from([0, 5000]), st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
def test_text_comes_back_however_few_its_letters_and_wherever_they_stand(words, rows_before, encoding):
    text = "x;y\r\n" + "1;2\r\n" * rows_before + ";".join(words)
    assert str(decoded(text.encode(encoding), "a.csv")) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("text", ["Łódź", "Київ", "那覇"])
def test_other_scripts_are_not_taken_for_western_letters(text, encoding):
    assert str(decoded(text.encode(encoding), "a.csv")) == text


def test_bytes_that_are_none_of_them_are_refused():
    with pytest.raises(InputError, match=r"a\.csv .* Save it again as UTF-8"):
        decoded("Münster".encode("cp850"), "a.csv")
