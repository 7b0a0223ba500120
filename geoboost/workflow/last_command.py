"""The options with which a result folder was last made, so that the workbench can make it again."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

from pyproj import CRS

LAST_COMMAND_FILE = ".options.json"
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
class LastCommand:
    command: str
    """`run` or `risk`."""
    options: dict[str, Any]
    """As the Python function takes them, with absolute paths."""


def write_last_command(staging: Path, command: str, options: Mapping[str, Any]) -> None:
    """A table or a model that was passed in memory cannot be named, so such a result gets no such file."""
    try:
        plain = {name: _absolute(value) if name in _PATHS else value for name, value in options.items()}
        text = json.dumps(vars(LastCommand(command, plain)), indent=1, default=_as_text)
    except TypeError:
        return
    (staging / LAST_COMMAND_FILE).write_text(text, encoding="utf-8")


def read_last_command(folder: Path) -> LastCommand | None:
    try:
        return LastCommand(**json.loads((folder / LAST_COMMAND_FILE).read_bytes()))
    except OSError, ValueError, TypeError:
        return None


def _absolute(value: Any) -> Any:
    if isinstance(value, str | os.PathLike):
        return str(Path(value).expanduser().absolute())
    return [_absolute(item) for item in value] if isinstance(value, list | tuple) else value


def _as_text(value: object) -> str:
    if not isinstance(value, date | CRS):
        raise TypeError(value)
    return str(value)
