"""What the report calls each site."""

import geopandas as gpd
import pandas as pd

from geoboost.errors import InputError
from geoboost.geo.vectors.coordinates import PLACE_COLUMNS
from geoboost.geo.vectors.tables import columns_named, find_column, plain_name

_USUAL = ("name", "site_name", "site", "title", "label", "plot", "bezeichnung", "flurstueck", "flurstück")
_LONGEST_NAME = 60  # letters; a column of longer texts holds descriptions


def name_column(sites: gpd.GeoDataFrame, wanted: str | None) -> str | None:
    """The column that was asked for; or one that is called like a name; or the text that best tells the sites apart."""
    table = pd.DataFrame(sites.drop(columns=sites.geometry.name))
    if wanted is not None:
        if (column := find_column(table, plain_name(wanted))) is None:
            listed = ", ".join(map(str, table.columns)) or "none"
            raise InputError(f"The sites have no column {wanted!r}. Give --site-name one of theirs: {listed}.")
        return column
    filled = table.loc[:, [(names_in(table[column]) != "").any() for column in table]]

    def merit(column: str) -> tuple:
        names = names_in(filled[column])
        is_readable = (
            names.str.len().median() <= _LONGEST_NAME and not names.str.fullmatch(r"\{?[0-9a-fA-F-]{32,}\}?").any()
        )
        is_text = not names.str.fullmatch(r"[-+\d.,\s]*").all()
        return is_readable, is_text, names[names != ""].nunique()

    coordinates = columns_named(filled, *PLACE_COLUMNS)
    texts = [column for column in filled.select_dtypes(["object", "string"]) if column not in coordinates]
    return find_column(filled, *_USUAL) or max(texts, key=merit, default=None) or find_column(filled, "id", "nr", "no")


def names_in(column: pd.Series) -> pd.Series:
    return column.convert_dtypes().astype("string").fillna("").str.strip().str.normalize("NFC").astype(object)
