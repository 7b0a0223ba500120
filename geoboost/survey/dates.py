"""The day on which each photo was taken."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path

import pandas as pd

from geoboost.errors import InputError
from geoboost.geo import find_column, names_photo, read_table
from geoboost.geo.photos.finding import folded
from geoboost.survey.days import as_date, order_shown

type Dates = str | os.PathLike | pd.DataFrame | Mapping[str, str | date]
"""A CSV file, a workbook or a table with the columns `photo` and `date`, or a mapping from one to the other."""

_PHOTO_COLUMNS = (
    *("photo", "file", "filename", "file_name", "path", "name", "(photo|image|scan|frame)(_(name|id|no|number|file))?"),
    "(luftbild|bild|foto|datei)_?(name|nr|nummer)?",
)
_DATE_COLUMNS = ("date", "(photo|flight|sortie)_date|date_taken", "(aufnahme|flug|bildflug|befliegungs)?datum")


def read_dates(source: Dates, paths: Sequence[Path]) -> list[date | None]:
    """The date of each photo, or None where the table gives none. Rows for other photos are passed over."""
    name, rows = _rows(source)
    order = order_shown(rows.iloc[:, 1])
    by_name = defaultdict(list)
    for index, path in enumerate(paths):
        for key in {folded(path.name), folded(path.stem)}:
            by_name[key].append(index)
    dates: list[date | None] = [None] * len(paths)
    for typed, value in rows.itertuples(index=False):
        candidates = by_name[folded(re.split(r"[/\\]", typed.strip())[-1])]
        meant = [index for index in candidates if names_photo(typed, paths[index])]
        if len(meant) > 1:
            raise InputError(f"{name}: {typed!r} fits {paths[meant[0]]} and {paths[meant[1]]}. Give its folder too.")
        for index in meant:
            day = as_date(value, f"{name}, photo {typed}", order)
            if dates[index] not in (None, day):
                raise InputError(f"{name} dates {typed} both {dates[index]} and {day}. Remove one of the rows.")
            dates[index] = day
    if not any(dates):
        raise InputError(f"{name} dates none of the photos. Name them by their files, such as {paths[0].name}.")
    return dates


def _rows(source: Dates) -> tuple[str, pd.DataFrame]:
    if isinstance(source, str | os.PathLike):
        name = str(source)
        table = read_table(Path(source), (*_PHOTO_COLUMNS, *_DATE_COLUMNS), ("dates",))
    elif isinstance(source, Mapping):
        name = "The table of dates"
        table = pd.DataFrame(source.items(), columns=["photo", "date"])
    else:
        name = "The table of dates"
        table = source
    columns = [find_column(table, *_PHOTO_COLUMNS), find_column(table, *_DATE_COLUMNS)]
    if None in columns:
        raise InputError(f"{name} has the columns {', '.join(map(str, table.columns))}. It needs `photo` and `date`.")
    rows = table[columns].dropna().astype(str)
    return name, rows[rows[columns[1]] != ""]
