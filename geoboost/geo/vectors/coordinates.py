"""The place of each row of a table: an outline as text, or a point in two columns."""

import re
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from pyproj import CRS

from geoboost.errors import InputError
from geoboost.geo.crs import WGS84, as_crs, stated_or_assumed
from geoboost.geo.vectors.datasets import parse_geometries
from geoboost.geo.vectors.tables import columns_named, find_column, numbers, place_of

_QUALIFIER = (
    r"(m|deg|grad|dd|wert|[ck]oord[a-z]*|utm|gk|etrs|wgs|epsg|\d{1,5}n?|point|cent(re|er|roid)|mitte(lpunkt)?|in)"
)


def _spellings(words: str, letter: str = "") -> list[str]:
    """The likeliest first: the words alone, then as in `Rechtswert (m)` or `UTM32_E`."""
    qualified = (rf"({_QUALIFIER}_?){{0,3}}({stem})(_?{_QUALIFIER}){{0,3}}" for stem in (words, letter) if stem)
    return [*words.split("|"), *qualified]


_EAST = _spellings("x|easting|east|rechtswert|ostwert|rechts|ost|rw", "e")
_NORTH = _spellings("y|northing|north|hochwert|nordwert|hoch|nord|hw", "n")
_LONGITUDE = _spellings("lon|longitude|long|lng|längengrad|laengengrad|geogr[a-z]*_l[äa]e?nge")
_LATITUDE = _spellings("lat|latitude|breitengrad|geogr[a-z]*_breite")
_SHAPE = ["wkt", "geometry", "geom", "wkt_geom", "the_geom", "geometrie"]
PLACE_COLUMNS = (*_EAST, *_NORTH, *_LONGITUDE, *_LATITUDE, *_SHAPE)

_SRID = r"(?i)^SRID=(\d+);"
_SHAPE_TEXT = re.compile(
    r"(?i)(SRID=\d+;)?[a-z]*(POINT|STRING|CURVE|POLYGON|SURFACE|COLLECTION) ?[ZM]* ?\([\sa-z(]*-?[\d.]+ -?\d"
    r"|0[01][0-9a-f]{40,}$|\{.*\"coordinates\""
)
_SEXAGESIMAL = re.compile(
    r"(?P<before>[-NSEOW]?) ?(?P<degrees>\d+([.,]\d+)?) ?°? ?((?<=[° ])(?P<minutes>[0-5]?\d([.,]\d+)?) ?['′’] ?)?"
    r"((?<=['′’ ])(?P<seconds>[0-5]?\d([.,]\d+)?) ?(\"|″|”|'') ?)?(?P<after>[NSEOW]?)"
)


def with_geometry(table: pd.DataFrame, name: str, assumed_crs: Any) -> gpd.GeoDataFrame:
    """An outline says more than a centre, which stands in only for the rows that have none."""
    shape_columns = [column for column in table if _holds_shapes(table[column])] or columns_named(table, *_SHAPE)
    crs_column = find_column(table, "crs", "epsg", "srid")
    texts = table[shape_columns].astype("string").fillna("")
    stated = set() if crs_column is None else set(table[crs_column].dropna()) - {""}
    stated |= {code for column in texts for code in texts[column].str.extract(_SRID)[0].dropna()}
    systems = {as_crs(value) for value in stated}
    if len(systems) > 1:
        raise InputError(f"{name} names several systems: {', '.join(map(str, stated))}. Bring all rows into one CRS.")
    crs = systems.pop() if systems else None
    if shape_columns:
        places = _outlines(texts, table, name, crs, assumed_crs)
    elif (places := _centres(table, name, crs, assumed_crs)) is None:
        raise InputError(
            f"{name} has the columns {', '.join(map(str, table.columns))}, but no coordinates. "
            "Name them x and y, lon and lat, or wkt."
        )
    rest = table.drop(columns=[*shape_columns, *filter(None, [crs_column])])
    crs = places.crs if places.crs or len(table) else assumed_crs or WGS84
    return gpd.GeoDataFrame(rest, geometry=places.to_numpy(), crs=crs)


def _holds_shapes(column: pd.Series) -> bool:
    first = next((cell for cell in map(str, column.dropna()) if len(cell) > len("POINT(0 0")), "")
    return bool(_SHAPE_TEXT.match(first))


def _outlines(texts: pd.DataFrame, table: pd.DataFrame, name: str, crs: CRS | None, assumed_crs: Any) -> gpd.GeoSeries:
    """Of several shapes in a row, a polygon wins over a line, and a line over a point."""
    each = np.array([_shapes(texts[column], name) for column in texts])
    dimensions = np.where(shapely.is_empty(each), -1, shapely.get_dimensions(each))
    shapes = each[dimensions.argmax(axis=0), np.arange(len(table))]
    missing = dimensions.max(axis=0) < 0
    has_degrees = find_column(table, *_LONGITUDE) and find_column(table, *_LATITUDE)
    if has_degrees and (np.abs(shapely.get_coordinates(shapes)) <= (360, 90)).all():
        crs = _system_of_degrees(crs, assumed_crs)
    if missing.any() and (centres := _centres(table[missing], name, crs, assumed_crs)) is not None:
        crs = stated_or_assumed(crs, assumed_crs, name)
        shapes[missing] = (centres.to_crs(crs) if centres.crs else centres).to_numpy()
    return gpd.GeoSeries(shapes, crs=crs)


def _shapes(texts: pd.Series, name: str) -> np.ndarray:
    shapes = parse_geometries(texts.str.replace(_SRID, "", regex=True).tolist())
    if len(faults := np.flatnonzero(shapely.is_missing(shapes) & (texts != "").to_numpy(bool))):
        raise InputError(
            f"{name}, {place_of(texts, faults[0])}: {texts.iloc[faults[0]][:40]!r} is not a whole geometry. "
            "Write it as WKT, such as POINT (500100 5400200). A spreadsheet cuts off cells of over 32,767 letters."
        )
    return shapes


def _centres(table: pd.DataFrame, name: str, crs: CRS | None, assumed_crs: Any) -> gpd.GeoSeries | None:
    projected = _pair(table, _EAST, _NORTH)
    degrees = _pair(table, _LONGITUDE, _LATITUDE)
    columns = projected if (projected and crs) or not degrees else degrees
    if not columns:
        return None
    if len(columns) > 2:
        raise InputError(f"{name} has coordinates in the columns {', '.join(columns)}. Name the two to use x and y.")
    if columns == degrees:
        table = table[columns].map(_decimal_degrees)
        crs = _system_of_degrees(crs, assumed_crs)
    coordinates = numbers(table, columns, name)
    points = shapely.points(coordinates)
    points[np.isnan(coordinates).any(axis=1)] = None
    return gpd.GeoSeries(points, crs=crs)


def _pair(table: pd.DataFrame, *axes: list[str]) -> list[str]:
    """The columns that go by the likeliest spelling of each axis. None unless both have one."""
    east, north = (next(filter(None, (columns_named(table, name) for name in names)), []) for names in axes)
    return east + north if east and north else []


def _system_of_degrees(stated: CRS | None, assumed: Any) -> CRS:
    given = stated or (assumed and as_crs(assumed))
    return given if given and given.is_geographic else WGS84


def _decimal_degrees(cell: object) -> object:
    """From such as 48°45'12.5"N, or from either decimal mark: degrees never group thousands."""
    if not (isinstance(cell, str) and (match := _SEXAGESIMAL.fullmatch(cell))):
        return cell
    parts = [float((match[unit] or "0").replace(",", ".")) for unit in ("degrees", "minutes", "seconds")]
    sign = -1 if set(match["before"] + match["after"]) & set("-SW") else 1
    return sign * (parts[0] + parts[1] / 60 + parts[2] / 3600)
