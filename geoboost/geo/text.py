"""The text in users' files, as editors and a western Excel save it."""

import math
from pathlib import Path

from charset_normalizer import CharsetMatch, from_bytes

from geoboost.errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def decoded(content: bytes, name: object, error: type[InputError] = InputError) -> CharsetMatch:
    """Its `str` is the text. Valid bytes decide, not how much they look like prose: a table of numbers never does."""
    match = from_bytes(
        content, cp_isolation=_ENCODINGS, steps=1, chunk_size=1, threshold=math.inf, preemptive_behaviour=False
    ).best()
    if match is None:
        raise error(f"The text in {name} is not UTF-8, UTF-16 or Windows-1252. Save it again as UTF-8.")
    return match


def text_of(path: Path) -> str:
    try:
        return str(decoded(path.read_bytes(), path))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from None
