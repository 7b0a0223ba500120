"""QGIS styles (QML) for every layer that geoboost writes."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from geoboost.geo.cover_classes import COLOURS, Cover
from geoboost.geo.vectors.kinds import KINDS, SUSPECTED_DUD
from geoboost.risk import palette
from geoboost.risk.settings import LEVELS, NOT_OBSERVED

_TEMPLATES = Environment(
    loader=PackageLoader("geoboost.risk", "qml"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
)
_LEVEL_OPACITY = 0.7  # the levels keep their hues, and the photo still shows through


def crater_styles() -> dict[str, str]:
    """For the layers of a file of detections."""
    # attribute() gives NULL where a column is missing; a plain reference would be an error.
    verdict = "coalesce(attribute($currentfeature, 'verdict'), '')"
    unjudged = f"{verdict} NOT IN ('crater', 'not_crater')"
    probability = "coalesce(attribute($currentfeature, 'probability'), 1)"
    return {
        "craters": _rules(
            ("Confirmed", f"{verdict} = 'crater'", _ring(palette.CRATER, 0.8)),
            ("Probability 0.8 or more", f"{unjudged} AND {probability} >= 0.8", _ring(palette.CRATER, 0.45)),
            ("Probability under 0.8", f"{unjudged} AND {probability} < 0.8", _ring("#ffffff", 0.3)),
            ("Rejected", f"{verdict} = 'not_crater'", _ring(palette.LEVEL_COLOURS[NOT_OBSERVED], 0.3, "cross2")),
            label=f"if({verdict} = 'not_crater', NULL, attribute($currentfeature, 'crater_id'))",
            most_scale=3000,
        ),
        "coverage": _rules(
            ("Searched", "status = 'searched'", _outline(palette.SITE, 0.3)),
            ("Broken photo: not observed", "status = 'broken'", _hatch("diagonal_x")),
            ("Perhaps misplaced: not observed", "status = 'misplaced'", _hatch("diagonal_x")),
            ("Before the last raid: not observed", "status = 'too_early'", _hatch("b_diagonal")),
        ),
        "cover": _rules(
            *((own.label, f"cover = '{own.label}'", _fill(COLOURS[own], 0.35)) for own in Cover if own != Cover.OPEN)
        ),
        "findings": _rules(
            *((KINDS[kind].title, f"kind = '{kind}'", _marker(*look)) for kind, look in palette.FINDINGS.items()),
            label="'F' || $id",
            most_scale=50_000,
        ),
        "sightings": _rules(("Where one photo shows a crater", "", _ring("#ffffff", 0.2, "cross"))),
        "overlap": _rules(
            ("1 photo", "photos = 1", _fill("#c6dbef", 0.5)),
            ("2 or 3 photos", "photos IN (2, 3)", _fill("#6baed6", 0.5)),
            ("4 or more photos", "photos >= 4", _fill("#08519c", 0.5)),
        ),
    }


def audit_styles() -> dict[str, str]:
    """For a model's label audit."""
    return {
        "audit": _rules(
            (
                "Label dropped as likely wrong",
                "finding = 'dropped'",
                _ring(palette.LEVEL_COLOURS["high"], 0.5, "cross2"),
            ),
            ("Label moved", "finding = 'moved'", _ring("#ffffff", 0.3)),
            ("Likely crater without a label", "finding = 'unlabelled'", _ring(palette.CRATER, 0.5)),
        )
    }


def zone_styles() -> dict[str, str]:
    """For the layers of zones.gpkg."""
    colours = palette.LEVEL_COLOURS
    levels = [
        (f"{level.capitalize()}: {palette.level_range(level)} duds/ha", f"level = '{level}'", _fill(colours[level]))
        for level in reversed(LEVELS)
    ]
    unseen = _fill(colours[NOT_OBSERVED]) + _hatch("diagonal_x")
    return {
        "zones": _rules(
            *levels,
            ("Not observed", f"level = '{NOT_OBSERVED}'", unseen),
            ("Partly observed: coarse or late photos only", "observed = 'partly'", _hatch("b_diagonal")),
            ("Obscured: craters would not show", "observed = 'obscured'", _hatch("f_diagonal")),
            ("Coverage unknown", "observed = 'unknown'", _hatch("dense7")),
        ),
        "buffer_zone": _rules(("Buffer around findings", "", _outline(palette.LEVEL_COLOURS["high"], 0.5))),
        "finding_buffers": _rules(
            *(
                (KINDS[kind].title, f"kind = '{kind}'", _outline(colour, 0.5))
                for kind, (_, colour) in palette.FINDINGS.items()
            )
        ),
        "chance_zone": _rules(("Chance zone", "", _outline(palette.INK, 0.5, "dash"))),
        "sites": _rules(
            ("Site with a suspected dud", "suspected_duds > 0", _outline(palette.FINDINGS[SUSPECTED_DUD][1], 1.6)),
            (
                "Site, wholly observed",
                "suspected_duds = 0 AND observed_share = 1 AND partly_observed_share = 0",
                _outline(palette.SITE, 0.8),
            ),
            ("Site, not wholly observed: see its note", "ELSE", _outline(palette.SITE, 0.8, "dot")),
            label="trim(concat(site_number, ' ', site_name))",
        ),
        "sections": _rules(*levels, ("Not observed", f"level = '{NOT_OBSERVED}'", unseen)),
        "hotspots": _rules(("Hotspot", "", _outline(palette.SITE, 0.6)), label="number"),
    }


def photo_style(black: float, white: float, is_negative: bool) -> str:
    return _TEMPLATES.get_template("photo.qml").render(black=black, white=white, is_negative=is_negative)


def raster_style(unit: str, per_dud: float) -> str:
    """Colours that pass through those of the levels. `per_dud` is the raster's value for one dud per hectare."""
    duds = [0, 0.03, 0.3, 3]
    stops = [(value * per_dud, palette.LEVEL_COLOURS[level]) for value, level in zip(duds, LEVELS, strict=True)]
    return _TEMPLATES.get_template("raster.qml").render(stops=stops, unit=unit, opacity=_LEVEL_OPACITY)


def cover_style() -> str:
    return _TEMPLATES.get_template("classes.qml").render(colours=COLOURS, opacity=_LEVEL_OPACITY)


def _rules(*rules: tuple[str, str, list[dict[str, Any]]], label: str = "", most_scale: int = 0) -> str:
    """Each rule is a title, a filter and the layers of a symbol.

    `label` is an expression for text on the map. With `most_scale` it stands beside points, in close views only.
    """
    return _TEMPLATES.get_template("rules.qml").render(
        rules=rules, label=label, most_scale=most_scale, ink=_colour(palette.INK)
    )


def _colour(code: str, opacity: float = 1.0) -> str:
    return ",".join(map(str, [*bytes.fromhex(code[1:]), round(255 * opacity)]))


def _fill(colour: str, opacity: float = _LEVEL_OPACITY, pattern: str = "solid") -> list[dict[str, Any]]:
    return [{"class": "SimpleFill", "color": _colour(colour, opacity), "style": pattern, "outline_style": "no"}]


def _hatch(pattern: str) -> list[dict[str, Any]]:
    return _fill(palette.HATCH, 0.6, pattern)


def _outline(colour: str, width_mm: float, dashes: str = "solid") -> list[dict[str, Any]]:
    line = {"outline_color": _colour(colour), "outline_width": width_mm, "outline_style": dashes}
    return [{"class": "SimpleFill", "style": "no", **line}]


def _marker(shape: str, colour: str) -> list[dict[str, Any]]:
    edge = {"outline_color": _colour(palette.INK), "outline_width": 0.3}
    return [{"class": "SimpleMarker", "name": shape, "color": _colour(colour), "size": 4, **edge}]


def _ring(colour: str, width_mm: float, shape: str = "circle") -> list[dict[str, Any]]:
    """A ring around the crater at its true size, edged in black to show on any ground."""
    marker = {
        "class": "SimpleMarker",
        "name": shape,
        "color": "0,0,0,0",
        "size": 12,
        "size_unit": "RenderMetersInMapUnits",
    }
    marker["size_map_unit_scale"] = "3x:0,0,1,1.5,0,0"  # never under 1.5 mm
    strokes = ((palette.INK, width_mm + 0.3), (colour, width_mm))
    return [marker | {"outline_color": _colour(code), "outline_width": width} for code, width in strokes]
