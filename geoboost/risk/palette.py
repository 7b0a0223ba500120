"""The colours of the report and of the QGIS styles.

Levels darken steadily, so their order survives colour blindness and a grey print. None is green, which would read as
an all-clear. Marks are blue, pink, white and black, which no level is.
"""

from geoboost.risk.settings import LEVELS, NOT_OBSERVED

LEVEL_COLOURS = dict(zip(LEVELS, ("#fff3b8", "#fdb84d", "#e4572e", "#6e0f3c"), strict=True)) | {NOT_OBSERVED: "#c9ccd1"}
HATCH = "#4d535c"
CRATER = "#35d0ff"
SITE = "#0a3dbf"
INK = "#16191d"
FINDINGS = {
    "suspected_dud": ("star", "#ff2bd6"),
    "recovered_dud": ("diamond", "#ff2bd6"),
    "damaged_building": ("square", "#ffffff"),
    "military_position": ("triangle", "#ffffff"),
    "other": ("pentagon", "#c9ccd1"),
}
"""The shape and colour of each kind of finding."""


def level_range(level: str) -> str:
    """The level's bounds in expected duds per hectare, in words."""
    bounds = [*LEVELS.values(), None]
    least, most = bounds[list(LEVELS).index(level) :][:2]
    return f"over {least:g}" if most is None else f"{least:g} to {most:g}" if least else f"under {most:g}"
