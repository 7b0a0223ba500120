"""Putting the report together."""

import base64
import io
from datetime import date
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from geoboost.geo import CraterSet
from geoboost.geo.cover_classes import is_too_coarse
from geoboost.geo.photo_dates import days_as_text
from geoboost.geo.photos.result_photos import ResultPhotos
from geoboost.geo.vectors.craters import ADDED, position_errors_m, sources_of
from geoboost.geo.vectors.kinds import KINDS
from geoboost.handover.assessment import Assessment
from geoboost.report import views, wording
from geoboost.report.gallery import galleries
from geoboost.report.maps import draw_map
from geoboost.report.sheets import MOST_SHEETS, hotspot_rows, sheet_of
from geoboost.risk import palette
from geoboost.risk.evidence import WEAK_RECALL
from geoboost.risk.grounds import smallest_sought_m
from geoboost.risk.mapping import RiskMap, records
from geoboost.risk.marks import titles_of
from geoboost.risk.sites import CONFIDENCE, riskiest_first

MOST_ROWS = 300  # of a table, which is some pages; the layers have all rows
_LARGE_CHANCE = 0.3  # from here on, a figure is a warning even if little of the site was seen


def write_report(risk: RiskMap, assessment: Assessment, path: Path) -> None:
    """One file that needs nothing else: no script, no font and no picture from elsewhere."""
    pages = Environment(
        loader=PackageLoader("geoboost.report"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    pages.filters.update(wording.FILTERS, figure_url=_figure_url, picture_url=_picture_url)
    path.write_text(
        pages.get_template("report.html").render(_contents(risk, assessment)), encoding="utf-8", errors="replace"
    )


def _contents(risk: RiskMap, assessment: Assessment) -> dict[str, Any]:
    result_photos = ResultPhotos(risk.craterset)
    metadata = risk.craterset.metadata
    whole = views.overview(risk)
    sites = _site_rows(risk, assessment)
    around_sites = views.around_sites(risk) if len(sites) > 1 else None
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
        "assessment": assessment,
        "map": draw_map(risk, result_photos, whole),
        "sites_map": around_sites and draw_map(risk, result_photos, around_sites),
        "hotspots": hotspot_rows(risk, result_photos),
        "sites": sites,
        "sheets": [sheet_of(risk, result_photos, site) for site in sites[:MOST_SHEETS]],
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
    reasons = {row["photo"]: row["reason"] for row in (*survey.get("broken", []), *survey.get("misplaced", []))}
    table = photos[["photo", "status", "smallest_m"]].assign(
        date=days_as_text(photos["date"]),
        area_ha=photos.area / 10_000,
        is_too_coarse=[is_too_coarse(own, smallest_sought_m(craterset)) for own in photos["smallest_m"].astype(float)],
        reason=[
            _reason(name, path, reasons) for name, path in zip(photos["photo"], photos["path"].fillna(""), strict=True)
        ],
        error_m=position_errors_m(photos),
        shift_m=photos["photo"].map({row["photo"]: row["shift_m"] for row in survey.get("shifts", [])}),
    )
    return records(table)


def _reason(name: str, path: str, reasons: dict[str, str]) -> str | None:
    """The fault, without the analyst's own folders and without the remedy, which are not for the client."""
    if name not in reasons:
        return None
    fault = (reasons[name].replace(path, name) if path else reasons[name]).partition(". ")[0]
    return f"{fault.rstrip('.')}."


def _finding_rows(risk: RiskMap) -> list[dict[str, Any]]:
    """Suspected duds first."""
    findings = risk.evidence.findings
    table = findings[["label", "kind", "source", "date", "comment"]].join(findings.get_coordinates())
    table["radius_m"] = risk.finding_buffers["radius_m"]
    table["title"] = titles_of(table["kind"])
    return records(table.sort_values("kind", key=lambda kinds: kinds.map(list(KINDS).index), kind="stable"))


def _site_rows(risk: RiskMap, assessment: Assessment) -> list[dict[str, Any]]:
    if risk.sites is None:
        return []
    well_seen = risk.sites["observed_share"] - risk.sites["partly_observed_share"]
    # A small figure in bold would be read as a finding.
    is_unsure = (well_seen < 0.5) & (risk.sites["dud_chance"] < _LARGE_CHANCE)
    return riskiest_first(risk.sites.assign(is_unsure=is_unsure, judgement=assessment.judgements)).to_dict("records")


def _figure_url(figure: Figure) -> str:
    picture = io.BytesIO()
    figure.savefig(picture, format="jpeg", pil_kwargs={"quality": 88, "subsampling": 0})
    return _jpeg_url(picture.getvalue())


def _picture_url(picture: np.ndarray) -> str:
    return _jpeg_url(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes())


def _jpeg_url(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"
