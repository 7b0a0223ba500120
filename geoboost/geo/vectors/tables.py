"""Tables as people and spreadsheets save them: their columns' names, their cells and their numbers."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from geoboost.errors import InputError
from geoboost.geo.vectors.rows import read_rows

_NO_VALUE = ("", "na", "n/a", "#n/a", "#nv", "nan", "null", "none", "-", "?")
_FORMULA_START = r"[=+\-@\t\r]"
_UNITS = re.compile(r"(_?(m|meters?|metres?|deg|degrees?|grad))*")
_TOTAL = re.compile(r"(grand_)?totals?|sum|summe|gesamt(summe|ergebnis)?")


def plain_name(name: object) -> str:
    """A column's name without case, spacing and punctuation: `Diameter (m)` is `diameter_m`."""
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFKC", str(name)).casefold()).strip("_")


def columns_named(table: pd.DataFrame, *names: str) -> list[str]:
    """Those that go by these plain names or patterns, in their order. A Shapefile cuts a name to ten letters."""
    plain = {column: plain_name(column) for column in table.columns}
    whole = [column for name in names for column in plain if re.fullmatch(name, plain[column])]
    cut = [column for name in names for column in plain if len(name) > 10 and str(column).casefold() == name[:10]]
    return list(dict.fromkeys(whole + cut))


def find_column(table: pd.DataFrame, *names: str) -> str | None:
    return next(iter(columns_named(table, *names)), None)


def read_table(path: str | Path, expected: Collection[str] = (), sheets: Sequence[str] = ()) -> pd.DataFrame:
    """The cells of a CSV file or a workbook as text, indexed by line number. `expected` names find the header."""
    pattern = re.compile("|".join(expected) or "(?!)")
    rows = read_rows(path, lambda cell: bool(pattern.fullmatch(plain_name(cell))), sheets)
    header = rows[min(rows)]
    rows = {line: cells for line, cells in rows.items() if cells != header}
    if rows and _UNITS.fullmatch(plain_name(" ".join(rows[min(rows)]))):
        del rows[min(rows)]
    if rows and _TOTAL.fullmatch(plain_name(next(filter(None, rows[max(rows)])))):
        del rows[max(rows)]
    if line := next((line for line, cells in rows.items() if any(cells[len(header) :])), None):
        raise InputError(
            f"{path}, line {line}: {len(rows[line])} values under {len(header)} column names. "
            "Put values that hold the separator in quotation marks."
        )
    padded = [cells[: len(header)] + [""] * (len(header) - len(cells)) for cells in rows.values()]
    table = pd.DataFrame(padded, index=pd.Index(list(rows), name="line"), columns=header, dtype=str)
    table = table.loc[:, table.columns != ""]
    names = pd.Index([plain_name(name) if pattern.fullmatch(plain_name(name)) else name for name in table.columns])
    if names.has_duplicates:
        raise InputError(f"{path} has two columns named {names[names.duplicated()][0]!r}. Rename one.")
    return table.apply(
        lambda column: column.str.normalize("NFC").str.replace(f"^'(?={_FORMULA_START})", "", regex=True)
    )


def numbers(table: pd.DataFrame, columns: list[str], name: object) -> np.ndarray:
    """Columns that share a decimal mark as floats (rows, columns), NaN where a cell is empty."""
    if all(pd.api.types.is_numeric_dtype(table[column]) for column in columns):
        return table[columns].to_numpy(float, na_value=np.nan)
    cells = pd.Series(table[columns].to_numpy(object).ravel()).fillna("").astype(str).str.strip()
    cells = cells.str.normalize("NFKC").str.replace(r"(?<=\d)\s*(m|°)$", "", regex=True).str.replace("−", "-")
    empty = cells.str.lower().isin(_NO_VALUE).to_numpy()
    # 12.500 and 12,500 are decimals, unless another cell shows that the mark groups thousands.
    readings = []
    for mark, grouping in ((".", ""), (",", ""), (".", ",'’ "), (",", ".'’ ")):
        readings.append(_read_numbers(cells, mark, grouping))
        if np.all(empty | np.isfinite(readings[-1])):
            return readings[-1].reshape(-1, len(columns))
    faults = min((np.flatnonzero(~empty & ~np.isfinite(values)) for values in readings), key=len)
    row, column = divmod(faults[0], len(columns))
    raise InputError(
        f"{name}, {place_of(table, row)}: {cells[faults[0]]!r} in column {columns[column]!r} is not a number like "
        "the others. Write plain numbers, all with the same decimal mark."
    )


def _read_numbers(cells: pd.Series, mark: str, grouping: str) -> np.ndarray:
    whole = rf"(?:\d*|[1-9]\d{{0,2}}(?:[{grouping}]\d{{3}})+)" if grouping else r"\d*"
    digits = cells.where(cells.str.fullmatch(rf"[+-]?{whole}(?:[{mark}]\d*)?(?:[eE][+-]?\d+)?"))
    if grouping:
        digits = digits.str.replace(f"[{grouping}]", "", regex=True)
    return pd.to_numeric(digits.str.replace(mark, "."), errors="coerce").to_numpy(float, na_value=np.nan)


def place_of(table: pd.DataFrame | pd.Series, position: int) -> str:
    """Where the user finds a row."""
    return f"line {table.index[position]}" if table.index.name == "line" else f"row {position + 1}"


def write_table(table: pd.DataFrame, path: Path) -> None:
    """CSV in which text stays text: what a spreadsheet would run as a formula gets a leading apostrophe."""

    def as_text(value: object) -> object:
        return f"'{value}" if isinstance(value, str) and re.match(_FORMULA_START, value) else value

    safe = table.apply(lambda column: column if pd.api.types.is_numeric_dtype(column) else column.map(as_text))
    safe.rename(columns=as_text).to_csv(path, index=False, encoding="utf-8-sig")
