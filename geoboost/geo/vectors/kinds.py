"""The kinds of finding, and the words by which catalogues name them."""

from dataclasses import dataclass

import pandas as pd

from geoboost.errors import InputError
from geoboost.geo.vectors.tables import find_column, plain_name


@dataclass(frozen=True)
class Kind:
    title: str
    buffers: float
    """The radius of its buffer, as a multiple of a crater's. It is a judgement of how far ordnance may lie from it."""
    is_bomb: bool
    """Whether a bomb fell there."""
    words: str


CRATER = "crater"
SUSPECTED_DUD = "suspected_dud"
KINDS = {
    CRATER: Kind(
        "Crater",
        1.0,
        True,
        "craters bomb_crater bomb_craters shell_crater filled_crater possible_crater probable_crater impact "
        "bombentrichter trichter krater bombenkrater sprengtrichter granattrichter sprengbombentrichter "
        "bombentrichter_verfuellt verfuellter_bombentrichter trichterverdacht bombeneinschlag einschlag",
    ),
    SUSPECTED_DUD: Kind(
        "Suspected dud",
        1.5,
        True,
        "suspected_duds suspected_uxo suspected_uxb possible_dud possible_uxo suspect_dud entry_hole hole_of_entry "
        "blindgaengerverdachtspunkt blindgaengerverdacht blindgaenger_verdachtspunkt blindgaenger_verdacht "
        "bombenblindgaengerverdachtspunkt bombenblindgaengerverdacht blindgaengerverdachtsstelle verdachtspunkt bvp",
    ),
    "recovered_dud": Kind(
        "Recovered dud",
        1.0,
        True,
        "recovered_duds recovered_uxo recovered_bomb cleared_dud defused_bomb geborgener_blindgaenger bombenfund "
        "blindgaenger_geborgen blindgaengerfund geraeumter_blindgaenger blindgaenger_geraeumt blindgaenger_entschaerft "
        "entschaerfter_blindgaenger",
    ),
    "damaged_building": Kind(
        "Damaged building",
        0.6,
        False,
        "destroyed_building building_damage bomb_damage ruin gebaeudeschaden zerstoertes_gebaeude "
        "beschaedigtes_gebaeude gebaeude_zerstoert gebaeude_beschaedigt bombenschaden ruine",
    ),
    "military_position": Kind(
        "Military position",
        0.4,
        False,
        "trench foxhole bunker gun_position flak anti_tank_ditch stellung flakstellung geschuetzstellung laufgraben "
        "militaerische_stellung schuetzengraben schuetzenloch deckungsloch deckungsgraben splittergraben panzergraben",
    ),
    "other": Kind(
        "Other finding",
        0.2,
        False,
        "pond fire_pond pit sinkhole not_crater not_a_crater no_crater sonstiges sonstige andere teich loeschteich "
        "feuerloeschteich loeschwasserteich grube doline hohlform kein_trichter",
    ),
}
VERDICTS = ("crater", "not_crater", "unsure")
"""What an analyst can say of a crater."""
_COLUMNS = (
    "kind",
    "class",
    "type",
    "category",
    "objektart",
    "objekttyp",
    "art",
    "typ",
    "klasse",
    "kategorie",
    "befund",
)
_BY_WORD = {word: name for name, kind in KINDS.items() for word in (name, *kind.words.split())}
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})
_MOST_LISTED = 12  # unknown classes in one message


def class_column(table: pd.DataFrame) -> str | None:
    """The column with such a name, or else one that mostly holds words for kinds, and not only for craters."""
    if named := find_column(table, *_COLUMNS):
        return named
    for column in table.select_dtypes(["object", "string"]).columns.difference(["verdict"], sort=False):
        kinds = _kinds_in(table[column])
        if kinds.notna().sum() > len(kinds) / 2 and (kinds.dropna() != CRATER).any():
            return column
    return None


def named_kinds(table: pd.DataFrame) -> pd.Series:
    """The kind of each row: a crater if there is no class, and NaN for a class that is not known."""
    column = class_column(table)
    if column is None:
        return pd.Series(CRATER, table.index, object)
    kinds = _kinds_in(table[column].reset_index(drop=True))
    return kinds.reindex(range(len(table)), fill_value=CRATER).set_axis(table.index)


def _kinds_in(classes: pd.Series) -> pd.Series:
    """Of the cells that are not empty."""
    words = classes.astype("string").str.strip().fillna("")
    words = words[words != ""]
    return words.map({word: _BY_WORD.get(plain_name(word).translate(_UMLAUTS)) for word in words.unique()}).astype(
        object
    )


def read_kinds(table: pd.DataFrame, name: str) -> pd.Series:
    """The kind of each row. An unknown class is refused, since it may be a pond as well as a dud."""
    kinds = named_kinds(table)
    if kinds.isna().any():
        column = class_column(table)
        unknown = sorted(set(map(str, table.loc[kinds.isna(), column])))
        listed = ", ".join(map(repr, unknown[:_MOST_LISTED])) + ", ..." * (len(unknown) > _MOST_LISTED)
        raise InputError(
            f"{name} has classes in its column {column!r} that are not known: {listed}. Change each to one of "
            f"{', '.join(KINDS)}, or give those in a new column 'kind'. If every row is a crater, rename the column."
        )
    return kinds
