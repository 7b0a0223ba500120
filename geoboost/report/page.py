"""Putting the report together."""

import base64
import io
from datetime import date
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from geoboost.geo import CraterSet, find_column
from geoboost.geo.cover_classes import is_too_coarse
from geoboost.geo.vectors.craters import ADDED, position_errors_m, sources_of
from geoboost.geo.vectors.kinds import KINDS
from geoboost.report import views, wording
from geoboost.report.gallery import galleries
from geoboost.report.maps import draw_map
from geoboost.report.photos import ResultPhotos
from geoboost.risk import palette
from geoboost.risk.evidence import WEAK_RECALL
from geoboost.risk.grounds import smallest_sought_m
from geoboost.risk.mapping import RiskMap, records
from geoboost.risk.sites import CONFIDENCE

MOST_ROWS = 300
_MOST_SITE_MAPS = 4
_LARGE_CHANCE = 0.3
_SITE_SURROUNDINGS_M = 80


def write_report(risk: RiskMap, path: Path) -> None:
    """One file that needs nothing else: no script, no font and no picture from elsewhere."""
    pages = Environment(
        loader=PackageLoader("geoboost.report"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    pages.filters.update(wording.FILTERS, figure_url=_figure_url, grey_url=_grey_url)
    path.write_text(pages.get_template("report.html").render(_contents(risk)), encoding="utf-8", errors="replace")


def _contents(risk: RiskMap) -> dict[str, Any]:
    result_photos = ResultPhotos(risk.craterset)
    metadata = risk.craterset.metadata
    whole = views.overview(risk)
    details = views.details(risk, whole)
    sites = _site_rows(risk)
    photos = _photo_rows(risk.craterset)
    grounds = risk.evidence.grounds
    sources = sources_of(risk.craterset.craters)
    surest, doubtful = galleries(risk.evidence.craters, risk.craterset.sightings, result_photos)
    return {
        "today": date.today().isoformat(),
        "crs": risk.crs,
        "figures": risk.summary(),
        "largest_error_m": risk.evidence.errors_m.max(initial=0),
        "is_detected": "probability" in risk.craterset.craters,
        "listed": int((sources != ADDED).sum()),
        "sources": sources.value_counts().to_dict(),
        "findings": _finding_rows(risk),
        "model": metadata.get("model") or {},
        "misses_most": (risk.evidence.recall or 1) < WEAK_RECALL,
        "doubts_recall": risk.evidence.doubt > 1,
        "survey": metadata.get("survey") or {},
        "photos": photos,
        "dates": sorted(photo["date"] for photo in photos if photo["status"] == "searched" and photo["date"]),
        "partly_ha": 0 if grounds is None else risk.mapped_ha(grounds.partly_observed),
        "late_ha": 0 if grounds is None else risk.mapped_ha(grounds.late),
        "knows_cover": risk.craterset.cover is not None,
        "map": draw_map(risk, result_photos, whole, details),
        "detail_maps": [draw_map(risk, result_photos, bounds, small=True) for bounds in details],
        "sites": sites,
        "site_maps": [(site, draw_map(risk, result_photos, _around(site), small=True)) for site in _riskiest(sites)],
        "surest": surest,
        "doubtful": doubtful,
        "missing_photos": sorted(result_photos.missing),
        "palette": palette,
        "confidence": CONFIDENCE,
        "most_rows": MOST_ROWS,
    }


def _photo_rows(craterset: CraterSet) -> list[dict[str, Any]]:
    """The named photos, those that could not be used first."""
    if craterset.coverage is None:
        return []
    photos = craterset.coverage[craterset.coverage["photo"].notna()]
    survey = craterset.metadata.get("survey") or {}
    photos = photos[photos["photo"] != ""].sort_values("status", key=lambda status: status == "searched", kind="stable")
    faults = [*survey.get("broken", []), *survey.get("misplaced", [])]
    table = photos[["photo", "status", "smallest_m"]].assign(
        date=photos["date"].astype("string").str[:10],
        area_ha=photos.area / 10_000,
        is_too_coarse=[is_too_coarse(own, smallest_sought_m(craterset)) for own in photos["smallest_m"].astype(float)],
        reason=photos["photo"].map({row["photo"]: row["reason"] for row in faults}),
        error_m=position_errors_m(photos),
        shift_m=photos["photo"].map({row["photo"]: row["shift_m"] for row in survey.get("shifts", [])}),
    )
    return records(table)


def _finding_rows(risk: RiskMap) -> list[dict[str, Any]]:
    """Suspected duds first."""
    findings = risk.evidence.findings
    table = findings[["kind", "source", "date", "comment"]].join(findings.get_coordinates())
    table["radius_m"] = risk.finding_buffers["radius_m"]
    table["title"] = [KINDS[kind].title for kind in table["kind"]]
    return records(table.sort_values("kind", key=lambda kinds: kinds.map(list(KINDS).index), kind="stable"))


def _site_rows(risk: RiskMap) -> list[dict[str, Any]]:
    """Numbered in the order of the user's file, and named by its likeliest column."""
    if risk.sites is None:
        return []
    column = find_column(risk.sites, "name", "site", "title", "label", "plot", "id")
    names = "" if column is None else risk.sites[column].astype(object).fillna("")
    well_seen = risk.sites["observed_share"] - risk.sites["partly_observed_share"]
    # A small figure in bold would be read as a finding.
    is_unsure = (well_seen < 0.5) & (risk.sites["dud_chance"] < _LARGE_CHANCE)
    return risk.sites.assign(number=risk.sites.index + 1, name=names, is_unsure=is_unsure).to_dict("records")


def _riskiest(sites: list[dict[str, Any]]) -> list[dict[str, Any]]:
    assessed = [site for site in sites if pd.notna(site["dud_chance"])]
    return sorted(assessed, key=lambda site: (-site["suspected_duds"], -site["expected_duds"]))[:_MOST_SITE_MAPS]


def _around(site: dict[str, Any]) -> views.Bounds:
    return views.framed(site["geometry"].envelope.buffer(_SITE_SURROUNDINGS_M).bounds)


def _figure_url(figure: Figure) -> str:
    picture = io.BytesIO()
    figure.savefig(picture, format="jpeg", pil_kwargs={"quality": 88, "subsampling": 0})
    return _jpeg_url(picture.getvalue())


def _grey_url(grey: np.ndarray) -> str:
    return _jpeg_url(cv2.imencode(".jpg", grey)[1].tobytes())


def _jpeg_url(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"
