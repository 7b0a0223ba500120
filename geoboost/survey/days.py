"""Dates as people write them. One that could mean two days is refused."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date

from geoboost.errors import InputError
from geoboost.geo.vectors.tables import plain_name

# In English, German and French. Three or more first letters stand for a name.
_MONTHS = (
    "january januar jänner janvier",
    "february februar février",
    "march märz maerz mrz mars",
    "april avril",
    "may mai",
    "june juni juin",
    "july juli juillet",
    "august août",
    "september septembre",
    "october oktober octobre",
    "november novembre",
    "december dezember décembre",
)
_ROMAN = ("i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x", "xi", "xii")
_WEEKDAY = r"^(mo|tu|we|th|fr|sa|su|di|mi|do|so)[a-z]*[.,]* "
_TIME = r"(?<=\d)(,? +|t)\d\d?:\d\d.*"
_FILLER = r"(?<=\d)(st|nd|rd|th|er)\b|\b(of|den)\b"
_FIRST_YEAR = 1900  # before any air photo of a war
_DAY_FIRST = "dmy"
_MONTH_FIRST = "mdy"
_YEAR_FIRST = "ymd"


def as_date(value: object, place: str, order: str | None = None) -> date:
    """`order` settles whether the day or the month comes first, where both fit."""
    readings = _readings(value)
    days = {day for own, day in readings if own == order} or {day for _, day in readings}
    if len(days) == 1:
        return days.pop()
    if days:
        cause = f"could be {' or '.join(map(str, sorted(days)))}"
    elif re.fullmatch(r"\d{5}([.,]\d+)?", str(value).strip()):
        cause = "looks like a spreadsheet's count of days, which may start in 1900 or in 1904"
    else:
        cause = "is not a full date in the past"
    raise InputError(f"{place}: {str(value)!r} {cause}. Write a date that reads only one way, like 1945-03-22.")


def order_shown(column: Iterable[object]) -> str | None:
    """Whether a column of such as 03/04/1945 has the day or the month first, if its other dates allow only one."""
    in_figures = {str(value) for value in column if re.match(r"\s*\d\d?[/\- ]\d", str(value))}
    each = [{order for order, _ in readings} for value in in_figures if (readings := _readings(value))]
    orders = set.intersection(*each) if each else set()
    return orders.pop() if len(orders) == 1 else None


def _readings(value: object) -> set[tuple[str, date]]:
    """Each day that the value can mean, with the order of its parts."""
    text = re.sub(f"{_WEEKDAY}|{_TIME}|{_FILLER}", "", str(value).strip().casefold())
    text = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", text)
    parts = re.findall(r"\d+|[^\d_]+", plain_name(text))
    if len(parts) != 3:
        return set()
    # With dots, the month never comes first, and a short year never does.
    is_dotted = re.match(r"\d\d?\. ?\w+\.", text)
    readings = set()
    for order in [_DAY_FIRST] if is_dotted else [_DAY_FIRST, _MONTH_FIRST, _YEAR_FIRST]:
        day, month, year = (parts[order.index(letter)] for letter in "dmy")
        for full_year in {2: [f"19{year}", f"20{year}"], 4: [year]}.get(len(year), []):
            with suppress(ValueError):
                reading = date(int(full_year), _month_number(month), int(day))
                if reading.year >= _FIRST_YEAR and reading <= date.today():
                    readings.add((order, reading))
    return readings


def _month_number(word: str) -> int:
    """A ValueError unless it names exactly one."""
    if word.isdecimal():
        return int(word)
    if word in _ROMAN:
        return _ROMAN.index(word) + 1
    (number,) = (number for number, names in enumerate(_MONTHS, 1) if len(word) >= 3 and f" {word}" in f" {names}")
    return number
