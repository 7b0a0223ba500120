"""Writing a map with all that is handed over beside it."""

import logging
from pathlib import Path

from geoboost.geo import atomic
from geoboost.handover.assessment import ASSESSMENT_FILE, SEALS, read_assessment, write_template
from geoboost.handover.project import PROJECT_FILE, write_project
from geoboost.handover.stakeout import STAKEOUT_FILE, write_stakeout
from geoboost.progress import Progress
from geoboost.risk.files import COVER_FILES, FILES, write_map
from geoboost.risk.mapping import RiskMap

REPORT_FILE = "report.html"
RISK_FILES = (*FILES, REPORT_FILE, STAKEOUT_FILE, PROJECT_FILE)


def write_figures(risk: RiskMap, folder: Path, home: Path, report: bool, progress: Progress) -> None:
    """Write the map, the points and the report into `folder`. `home` holds the earlier result and the assessment."""
    assessment = read_assessment(risk, home)
    # All files are staged together, so that a failure leaves the earlier result whole.
    with atomic(folder / "zones.gpkg") as staged:
        progress("Writing the map", 0, 2)
        write_map(risk, staged.parent, {SEALS: assessment.seals})
        write_stakeout(risk, staged.with_name(STAKEOUT_FILE))
        progress("Writing the map", 1, 2)
        if report:
            from geoboost.report.page import write_report

            write_report(risk, assessment, staged.with_name(REPORT_FILE))
    # What was made from the earlier result must not pass for part of this one.
    stale = [f"{name}{ending}" for name in FILES if name.endswith(".tif") for ending in (".aux.xml", ".ovr")]
    stale += COVER_FILES if risk.craterset.cover is None else ()
    for name in stale if report else [*stale, REPORT_FILE, PROJECT_FILE]:
        (folder / name).unlink(missing_ok=True)
    progress("Writing the map", 2, 2)
    if report and assessment.is_draft:
        logging.getLogger("geoboost").info(
            f"The report is a draft. Review its findings, and fill in {home / ASSESSMENT_FILE}."
        )


def write_companions(risk: RiskMap, folder: Path, has_craters: bool) -> None:
    """The files that point to a map that is in place: the QGIS project and, the first time, the assessment."""
    write_project(risk, folder, has_craters)
    write_template(risk, folder)
