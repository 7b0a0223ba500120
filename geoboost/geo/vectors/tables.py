"""CSV files as spreadsheets save them."""

import csv
import io
import re
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from geoboost.errors import InputError

_DELIMITERS = ",;\t|"
_HEADER_WITHIN_LINES = 50
_NO_VALUE = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?")
_FORMULA_START = r"[=+\-@\t\r]"


def plain_name(name: object) -> str:
    """A column's name without case, spacing and punctuation: `Diameter (m)` is `diameter_m`."""
    return re.sub(r"[\W_]+", "_", str(name).casefold()).strip("_")


def find_column(table: pd.DataFrame, *names: str) -> str | None:
    """The column that goes by the first of these plain names."""
    columns = {plain_name(column): column for column in reversed(table.columns)}
    return next((columns[name] for name in names if name in columns), None)


def read_table(path: str | Path, expected: Collection[str] = ()) -> pd.DataFrame:
    """A CSV file's cells as text, indexed by line number. The header is the row with most of the `expected` names."""
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
        csv.field_size_limit(max(csv.field_size_limit(), len(text)))  # an outline as WKT is one long cell
        delimiter, header_line = _layout(text, expected)
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
        numbered = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it again as 'CSV UTF-8'.") from None
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}. Check the quotation marks.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from None
    rows = {line: cells for line, cells in numbered if any(cells)}
    if header_line not in rows:
        raise InputError(f"{path} is empty. Give a table with a header row.")
    header = rows[header_line]
    rows = {line: cells for line, cells in rows.items() if line > header_line and cells != header}
    for line, cells in rows.items():
        if any(cells[len(header) :]):
            raise InputError(
                f"{path}, line {line}: {len(cells)} values under {len(header)} column names. "
                f"Put values that hold {delimiter!r} in quotation marks."
            )
    padded = [cells[: len(header)] + [""] * (len(header) - len(cells)) for cells in rows.values()]
    table = pd.DataFrame(padded, index=pd.Index(list(rows), name="line"), columns=header, dtype=str)
    table = table.loc[:, table.columns != ""]
    names = pd.Index([plain_name(name) if plain_name(name) in expected else name for name in table.columns])
    if names.has_duplicates:
        raise InputError(f"{path} has two columns named {names[names.duplicated()][0]!r}. Rename one.")
    return table.apply(lambda column: column.str.replace(f"^'(?={_FORMULA_START})", "", regex=True))


def _layout(text: str, expected: Collection[str]) -> tuple[str, int]:
    """The delimiter and the header's line: the first row that names most expected columns, or else is widest."""
    head = text.split("\n", _HEADER_WITHIN_LINES)[:_HEADER_WITHIN_LINES]
    candidates = []
    for delimiter in _DELIMITERS:
        reader = csv.reader(head, delimiter=delimiter, skipinitialspace=True)
        rows = [(reader.line_num, row) for row in reader if "".join(row).strip()]
        for (line, row), (_, below) in zip(rows, rows[1:] + rows[-1:], strict=True):
            names = [plain_name(cell) for cell in row if cell.strip()]
            words = min(sum(not name[:1].isdigit() for name in names), len(below))
            candidates.append(((len(set(names) & set(expected)), words, -line), delimiter, line))
    return max(candidates, key=lambda candidate: candidate[0], default=((), ",", 0))[1:]


def numbers(table: pd.DataFrame, columns: list[str], name: object) -> np.ndarray:
    """Columns that share a decimal mark as floats (rows, columns), NaN where a cell is empty."""
    if all(pd.api.types.is_numeric_dtype(table[column]) for column in columns):
        return table[columns].to_numpy(float, na_value=np.nan)
    cells = pd.Series(table[columns].to_numpy(object).ravel()).fillna("").astype(str).str.strip()
    cells = cells.str.replace(r"(?<=\d)\s*(m|°)$", "", regex=True).str.replace("−", "-")
    empty = cells.str.lower().isin(_NO_VALUE).to_numpy()
    # 12.500 and 12,500 are decimals, unless another cell shows that the mark groups thousands.
    readings = []
    for mark, grouping in ((".", ""), (",", ""), (".", ",'’ \u00a0\u202f"), (",", ".'’ \u00a0\u202f")):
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


def place_of(table: pd.DataFrame, position: int) -> str:
    """Where the user finds a row."""
    return f"line {table.index[position]}" if table.index.name == "line" else f"row {position + 1}"


def write_table(table: pd.DataFrame, path: Path) -> None:
    """CSV in which text stays text: what a spreadsheet would run as a formula gets a leading apostrophe."""

    def as_text(value: object) -> object:
        return f"'{value}" if isinstance(value, str) and re.match(_FORMULA_START, value) else value

    safe = table.apply(lambda column: column if pd.api.types.is_numeric_dtype(column) else column.map(as_text))
    safe.rename(columns=as_text).to_csv(path, index=False, encoding="utf-8-sig")
