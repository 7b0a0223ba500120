"""The sheets of Excel's and LibreOffice's workbooks."""

import re
import zipfile
from collections.abc import Callable
from datetime import date, timedelta
from pathlib import Path

import pyogrio

from geoboost.geo.vectors.datasets import reading

# As open options, these would hold for the first sheet only.
_ALL_CELLS_AS_TEXT = {
    f"OGR_{driver}_{option}": value
    for driver in ("XLSX", "ODS")
    for option, value in (("HEADERS", "DISABLE"), ("FIELD_TYPES", "STRING"))
}
_GDAL_DAY = re.compile(r"\d{4}/\d\d/\d\d")
_FROM_1900_TO_1904 = timedelta(days=1462)


def read_sheets(path: Path) -> dict[str, dict[int, list[str]]]:
    """Each sheet as rows of text, by their numbers."""
    sheets = {}
    with reading(path, **_ALL_CELLS_AS_TEXT):
        with_day_corrected = _day_corrector(path)
        for name, _ in pyogrio.list_layers(path.absolute()):
            cells = pyogrio.read_dataframe(path.absolute(), layer=name, fid_as_index=True).fillna("").astype(str)
            sheets[name] = dict(zip(cells.index, cells.map(with_day_corrected).to_numpy().tolist(), strict=True))
    return sheets


def _day_corrector(path: Path) -> Callable[[str], str]:
    """GDAL counts days from 1900, also in a workbook that counts from 1904. Days stored as text stay as they are."""
    with zipfile.ZipFile(path) as package:
        content = "".join(package.read(part).decode("latin-1") for part in package.namelist() if part.endswith(".xml"))
    shift = _FROM_1900_TO_1904 if re.search(r"date1904=.(1|true)", content) else timedelta()
    typed = set(_GDAL_DAY.findall(content))

    def corrected(cell: str) -> str:
        day = _GDAL_DAY.match(cell)
        if day is None or day[0] in typed:
            return cell
        return str(date.fromisoformat(day[0].replace("/", "-")) + shift)

    return corrected
