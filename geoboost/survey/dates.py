"""The day on which each photo was taken."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from geoboost.errors import InputError
from geoboost.geo import find_column, names_photo, read_table

Dates: TypeAlias = str | os.PathLike | pd.DataFrame | Mapping[str, str | date]
"""A CSV file or a table with the columns `photo` and `date`, or a mapping from one to the other."""

_PHOTO_COLUMNS = ("photo", "file", "filename", "file_name", "path", "name")


def as_date(value: object, place: str) -> date:
    """Only forms that cannot be misread: 03/04/45 is March or April, in one of several years."""
    text = re.sub(r"[ T]\d\d?:\d\d.*", "", str(value).strip())
    for form in ("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y"):
        with suppress(ValueError):
            return datetime.strptime(text, form).date()
    raise InputError(f"{place}: {str(value)!r} is not a full date that reads only one way. Write it like 1945-03-22.")


def read_dates(source: Dates, paths: Sequence[Path]) -> list[date | None]:
    """The date of each photo, or None where the table gives none. Rows for other photos are passed over."""
    name, rows = _rows(source)
    by_name = defaultdict(list)
    for index, path in enumerate(paths):
        for key in {path.name.casefold(), path.stem.casefold()}:
            by_name[key].append(index)
    dates: list[date | None] = [None] * len(paths)
    for typed, value in rows.itertuples(index=False):
        candidates = by_name[re.split(r"[/\\]", typed.strip())[-1].casefold()]
        meant = [index for index in candidates if names_photo(typed, paths[index])]
        if len(meant) > 1:
            raise InputError(f"{name}: {typed!r} fits {paths[meant[0]]} and {paths[meant[1]]}. Give its folder too.")
        for index in meant:
            day = as_date(value, f"{name}, photo {typed}")
            if dates[index] not in (None, day):
                raise InputError(f"{name} dates {typed} both {dates[index]} and {day}. Remove one of the rows.")
            dates[index] = day
    if not any(dates):
        raise InputError(f"{name} dates none of the photos. Name them by their files, such as {paths[0].name}.")
    return dates


def _rows(source: Dates) -> tuple[str, pd.DataFrame]:
    if isinstance(source, str | os.PathLike):
        name = str(source)
        table = read_table(Path(source), (*_PHOTO_COLUMNS, "date"))
    elif isinstance(source, Mapping):
        name = "The table of dates"
        table = pd.DataFrame(source.items(), columns=["photo", "date"])
    else:
        name = "The table of dates"
        table = source
    columns = [find_column(table, *_PHOTO_COLUMNS), find_column(table, "date")]
    if None in columns:
        raise InputError(f"{name} has the columns {', '.join(map(str, table.columns))}. It needs `photo` and `date`.")
    rows = table[columns].dropna().astype(str)
    return name, rows[rows[columns[1]] != ""]
