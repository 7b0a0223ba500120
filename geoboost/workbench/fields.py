"""Checked values from the page's requests."""

import math
from typing import Any

import numpy as np
import shapely
from flask import abort

from geoboost.cover.drawn import cover_named
from geoboost.geo.photos.picture import Bounds, Tone

# These only refuse nonsense, and lie far beyond any real coordinate, crater or comment.
_FARTHEST_M = 1e8
_WIDEST_MARK_M = 1000
_LONGEST_COMMENT = 10_000


def number(fields: Any, name: str, least: float = -_FARTHEST_M, most: float = _FARTHEST_M) -> float:
    try:
        value = float(fields.get(name))
    except TypeError, ValueError:
        value = math.nan
    if not least <= value <= most:
        abort(400, f"{name} must be a number from {least:g} to {most:g}.")
    return value


def bounds(fields: Any) -> Bounds:
    x, y = number(fields, "x"), number(fields, "y")
    width_m = number(fields, "width_m", 0.01)
    height_m = number(fields, "height_m", 0.01)
    return x - width_m / 2, y - height_m / 2, x + width_m / 2, y + height_m / 2


def tone(fields: Any) -> Tone:
    fields = {"brightness": 0, "contrast": 1, **fields.to_dict()}
    return Tone(None, number(fields, "brightness", -1, 1), number(fields, "contrast", 0.1, 10))


def points(value: Any) -> np.ndarray:
    """(n, 2)"""
    try:
        xy = np.array(value, float).reshape(len(value), 2)
    except TypeError, ValueError:
        xy = np.full((1, 2), np.nan)
    if not (np.abs(xy) <= _FARTHEST_M).all():
        abort(400, "Points must be pairs of numbers.")
    return xy


def of_mark(fields: Any) -> dict[str, Any]:
    """Those fields of a `Mark` that the request sets."""
    if not isinstance(fields, dict):
        abort(400, "A mark must be an object.")
    mark = {name: fields[name] for name in ("kind", "verdict", "cover", "comment") if name in fields}
    if not all(isinstance(text, str) or (name, text) == ("verdict", None) for name, text in mark.items()):
        abort(400, "The kind, verdict, cover and comment must be text.")
    if len(mark.get("comment", "")) > _LONGEST_COMMENT:
        abort(400, f"A comment may have {_LONGEST_COMMENT:,} letters.")
    if "cover" in mark and cover_named(mark["cover"]) is None:
        abort(400, "There is no such cover.")
    if fields.get("diameter_m") is not None:
        mark["diameter_m"] = round(number(fields, "diameter_m", 0.01, _WIDEST_MARK_M), 2)
    if fields.get("on_every_photo") and "cover" in mark:
        mark["photo"] = ""
    if "ring" in fields:
        ring = points(fields["ring"])
        mark["shape"] = shapely.Polygon(ring if len(ring) >= 3 else None)
    elif "x" in fields or "y" in fields:
        mark["shape"] = shapely.Point(number(fields, "x"), number(fields, "y"))
    return mark
