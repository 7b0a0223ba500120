"""`assessment.toml`: what only the analyst knows, and whether the report may be signed."""

import hashlib
import json
import logging
import tomllib
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from geoboost.errors import InputError
from geoboost.geo import atomic, read_metadata
from geoboost.geo.text import text_of
from geoboost.risk.files import ZONES_FILE
from geoboost.risk.mapping import RiskMap
from geoboost.risk.marks import awaits_review, marks_near

ASSESSMENT_FILE = "assessment.toml"
DIGESTS_KEY = "assessment_seals"
"""The key in the zones' metadata of which findings each conclusion was written for."""
_HEAD = ("client", "project_number", "author", "raids")
_JUDGEMENT = ("conclusion", "recommendation", "checked_on")
_DISTRICT = "district"
_INTRODUCTION = """\
# What only you know. The report takes it in as text. geoboost wrote this file once and never changes it.
# Write between the quotation marks, save, and run the same command again. For several lines, use three marks.

client = ""          # such as "CLIENT'S NAME"
project_number = ""  # such as "PROJECT NUMBER"
author = ""          # such as "YOUR NAME, YOUR FIRM"
raids = ""           # the known raids, such as "YYYY-MM-DD: BOMBS DROPPED (SOURCE)"

# The report is a draft until each conclusion and recommendation below is filled in, and the findings are reviewed.
# It is a draft again if the findings change. Then read your text again, and change it or the date in checked_on.
"""


@dataclass(frozen=True)
class Judgement:
    """Of one site, or of the district."""

    table: str
    """Its heading in the file."""
    conclusion: str
    recommendation: str
    checked_on: str
    to_review: int
    is_outdated: bool
    """Whether its findings have changed since the conclusion was written."""

    @property
    def is_written(self) -> bool:
        return bool(self.conclusion and self.recommendation)

    @property
    def is_final(self) -> bool:
        return self.is_written and not self.to_review and not self.is_outdated


@dataclass(frozen=True)
class Assessment:
    head: dict[str, str]
    judgements: list[Judgement]
    """One for each site, or one for the district."""
    digests: dict[str, list[str]]
    """By its heading, a digest of each conclusion and one of the findings that it was written for."""

    @property
    def is_draft(self) -> bool:
        return not all(judgement.is_final for judgement in self.judgements)


def read_text(folder: Path) -> dict[str, Any]:
    """The file's content, checked; nothing if there is no file yet."""
    path = folder / ASSESSMENT_FILE
    if not path.exists():
        return {}
    try:
        content = tomllib.loads(unicodedata.normalize("NFC", text_of(path)))
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f'{path} cannot be read: {error}. Put each text between straight marks, as in author = "NAME".'
        ) from None
    sites = content.get("sites", {})
    tables = [(content, (*_HEAD, "sites", _DISTRICT)), (content.get(_DISTRICT, {}), _JUDGEMENT)]
    tables += [(table, _JUDGEMENT) for table in (sites.values() if isinstance(sites, dict) else [sites])]
    for table, keys in tables:
        if not isinstance(table, dict):
            raise InputError(f'{path}: each site needs a heading of its own, such as [sites."1"].')
        if unknown := [key for key in table if key not in keys]:
            raise InputError(
                f"{path} has the entry {unknown[0]!r} where these belong: {', '.join(keys)}. Correct or move it."
            )
    return content


def read_assessment(risk: RiskMap, folder: Path) -> Assessment:
    """The analyst's text in `folder`, held against this map and against the one that is there now."""
    content = read_text(folder)
    digests = {}
    with suppress(InputError):
        digests = read_metadata(folder / ZONES_FILE).get(DIGESTS_KEY, {})
    keys = _keys(risk)
    if strays := [key for key, table in content.get("sites", {}).items() if key not in keys and any(table.values())]:
        logging.getLogger("geoboost").warning(
            f"{folder / ASSESSMENT_FILE} has text for {strays[0]!r}, which is none of these sites. It is left out."
        )
    judgements = []
    for key, (findings, to_review) in zip(keys, _states(risk), strict=True):
        table = content.get(_DISTRICT, {}) if key is None else content.get("sites", {}).get(key, {})
        words = [_as_text(table.get(name, "")) for name in _JUDGEMENT]
        heading = _heading(key)
        if words[0] and digests.get(heading, [None])[0] != _digest(words):
            digests[heading] = [_digest(words), findings]
        is_outdated = bool(words[0]) and digests[heading][1] != findings
        judgements.append(Judgement(heading, words[0], words[1], words[2], to_review, is_outdated))
    return Assessment({name: _as_text(content.get(name, "")) for name in _HEAD}, judgements, digests)


def write_template(risk: RiskMap, folder: Path) -> None:
    """Only if there is no such file."""
    if not (folder / ASSESSMENT_FILE).exists():
        tables = (f"\n{_heading(key)}\n" + "".join(f'{name} = ""\n' for name in _JUDGEMENT) for key in _keys(risk))
        with atomic(folder / ASSESSMENT_FILE) as temporary:
            temporary.write_text(_INTRODUCTION + "".join(tables), encoding="utf-8", errors="replace")


def _keys(risk: RiskMap) -> list[str | None]:
    """A site goes by its name, so that its text stays with it if the file's order changes; or else by its number."""
    if risk.sites is None:
        return [None]
    names = risk.sites["site_name"]
    numbers = risk.sites["site_number"].astype(str)
    is_own = (names != "") & ~names.duplicated(keep=False)
    return names.where(is_own, numbers.where(~numbers.isin(names[is_own]), "site " + numbers)).tolist()


def _heading(key: str | None) -> str:
    return f"[{_DISTRICT}]" if key is None else f"[sites.{json.dumps(key, ensure_ascii=False)}]"


def _states(risk: RiskMap) -> list[tuple[str, int]]:
    """For each site a digest of all that a conclusion rests on, and the number of its findings without a verdict."""
    if risk.sites is None:
        assert risk.hotspots is not None
        in_hotspots = marks_near(risk.marks, risk.hotspots.geometry.to_numpy()).query("distance_m == 0")
        return [(_digest(_listed(risk.marks)), int(awaits_review(in_hotspots).sum()))]
    near = dict(iter(risk.site_marks.groupby("ground")))
    states = []
    for row, site in enumerate(risk.sites.itertuples()):
        ground = np.round([*site.geometry.bounds, site.geometry.area / 10, 20 * site.observed_share]).tolist()
        states.append((_digest([ground, _listed(near[row]) if row in near else []]), int(site.to_review)))
    return states


def _listed(marks: pd.DataFrame) -> list:
    """Craters go by their ids, and so may move a little. Other findings are numbered anew in each run."""
    marks = marks[marks["counts"]]
    places = marks.get_coordinates().round().astype(int).astype(str)
    names = marks["label"].where(marks["can_be_reviewed"], places["x"] + " " + places["y"])
    return sorted(zip(names, marks["kind"], marks["verdict"], strict=True))


def _as_text(value: object) -> str:
    return "\n".join(map(_as_text, value)) if isinstance(value, list) else str(value).strip()


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]
