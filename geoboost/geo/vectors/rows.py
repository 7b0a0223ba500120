"""The rows of a CSV file or a workbook, from the header on."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from pathlib import Path

from geoboost.errors import InputError
from geoboost.geo.text import text_of
from geoboost.geo.vectors.datasets import WORKBOOK_SUFFIXES, choose_layer, split_layer
from geoboost.geo.vectors.workbooks import read_sheets

type Rows = dict[int, list[str]]
"""Cells by the number of their line."""

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", *WORKBOOK_SUFFIXES)
_DELIMITERS = ",;\t|"
_HEADER_WITHIN_LINES = 50  # room for a long title above it; each of these lines is split with every delimiter


def read_rows(source: str | Path, is_expected: Callable[[str], bool], sheets: Sequence[str]) -> Rows:
    """The header is the row with most of the expected names. Of several sheets with such names, `sheets` says which."""
    path, named = split_layer(source)
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        every = {name: _filled(rows.items()) for name, rows in read_sheets(path).items()}
        likely = [name for name, rows in every.items() if named or _header_rank(rows, is_expected)[0]]
        rows = every[choose_layer(source, likely, sheets)] if likely else max(every.values(), key=len, default={})
    else:
        text = text_of(path)
        csv.field_size_limit(max(csv.field_size_limit(), len(text)))  # an outline as WKT is one long cell
        head = list(islice(io.StringIO(text, None), _HEADER_WITHIN_LINES))
        delimiter = max(_DELIMITERS, key=lambda mark: _header_rank(_split(head, mark, path, False), is_expected))
        rows = _split(io.StringIO(text, None), delimiter, path, True)
    if not rows:
        raise InputError(f"{path} is empty. Give a table with a header row.")
    header_line = -_header_rank(rows, is_expected)[2]
    return {line: cells for line, cells in rows.items() if line >= header_line}


def _split(lines: Iterable[str], delimiter: str, path: Path, strict: bool) -> Rows:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    try:
        return _filled((reader.line_num, row) for row in reader)
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}. Check the quotation marks.") from None


def _filled(rows: Iterable[tuple[int, list[str]]]) -> Rows:
    """Without those that are empty, or only draw a rule."""
    return {line: [cell.strip() for cell in row] for line, row in rows if re.search(r"\w", "".join(row))}


def _header_rank(rows: Rows, is_expected: Callable[[str], bool]) -> tuple[int, int, int]:
    """Of the likeliest header: its expected names, its words that have a cell below them, and its line, negated."""
    head = list(islice(rows.items(), _HEADER_WITHIN_LINES))
    ranks = []
    for (line, row), (_, below) in zip(head, head[1:] + head[-1:], strict=True):
        words = sum(bool(re.match(r"\W*[^\W\d]", cell)) for cell in row)
        ranks.append((sum(map(is_expected, set(row))), min(words, len(below)), -line))
    return max(ranks, default=(0, 0, 0))
