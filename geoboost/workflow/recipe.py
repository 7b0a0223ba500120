"""The options with which a result folder was last made, so that the workbench can make it again."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

from pyproj import CRS

from geoboost.geo import atomic

RECIPE_FILE = ".options.json"
_PATHS = {
    "photos",
    "craters",
    "model",
    "reference",
    "probability_map",
    "mask",
    "cover",
    "dates",
    "site",
    "known",
    "like",
}


@dataclass(frozen=True)
class Recipe:
    command: str
    """`run` or `risk`."""
    options: dict[str, Any]
    """As the Python function takes them, with absolute paths."""


def write_recipe(folder: Path, command: str, options: Mapping[str, Any]) -> None:
    """A table or a model that was passed in memory cannot be named, so such a result gets no recipe."""
    try:
        plain = {name: _absolute(value) if name in _PATHS else value for name, value in options.items()}
        text = json.dumps(vars(Recipe(command, plain)), indent=1, default=_as_text)
    except TypeError:
        (folder / RECIPE_FILE).unlink(missing_ok=True)
        return
    with atomic(folder / RECIPE_FILE) as temporary:
        temporary.write_text(text, encoding="utf-8")


def read_recipe(folder: Path) -> Recipe | None:
    try:
        return Recipe(**json.loads((folder / RECIPE_FILE).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def _absolute(value: Any) -> Any:
    if isinstance(value, str | os.PathLike):
        return str(Path(value).expanduser().absolute())
    return [_absolute(item) for item in value] if isinstance(value, list | tuple) else value


def _as_text(value: object) -> str:
    if not isinstance(value, date | CRS):
        raise TypeError(value)
    return str(value)
