"""Writing a map with all that is handed over beside it."""

import logging
from pathlib import Path

from geoboost.handover.assessment import ASSESSMENT_FILE, DIGESTS_KEY, read_assessment
from geoboost.handover.project import PROJECT_FILE, write_project
from geoboost.handover.stakeout import STAKEOUT_FILE, write_stakeout
from geoboost.progress import Progress
from geoboost.risk.files import FILES, write_map
from geoboost.risk.mapping import RiskMap
lazy from geoboost.report.page import write_report

REPORT_FILE = "report.html"
RISK_FILES: tuple[str, ...] = (*FILES, REPORT_FILE, STAKEOUT_FILE, PROJECT_FILE)


def write_figures(
    risk: RiskMap, staging: Path, home: Path, craters: Path | None, report: bool, progress: Progress
) -> None:
    """Write the map, the points, the report and the project into `staging`, from where they will move to `home`.

    `home` holds the earlier result and the assessment. `craters` is the file that is to be this map's craters.gpkg.
    """
    assessment = read_assessment(risk, home)
    progress("Writing the map", 0, 2)
    write_map(risk, staging, {DIGESTS_KEY: assessment.digests})
    write_stakeout(risk, staging / STAKEOUT_FILE)
    progress("Writing the map", 1, 2)
    if report:
        write_report(risk, assessment, staging / REPORT_FILE)
        write_project(risk, staging, home, craters)
    progress("Writing the map", 2, 2)
    if report and assessment.is_draft:
        logging.getLogger("geoboost").info(f"The report is a draft. {assessment.next_steps(home / ASSESSMENT_FILE)}")
