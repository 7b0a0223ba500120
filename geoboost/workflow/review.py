"""Labelling and reviewing in the browser."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from geoboost.errors import GeoboostError, InputError
from geoboost.findings.record import brought_up_to_date, earlier_result, take_over_edits
from geoboost.geo import (
    CraterSet,
    Photo,
    Source,
    check_output,
    find_photos,
    layer_names,
    open_photos,
    read_craters,
    read_metadata,
    read_sites,
)
from geoboost.geo.outputs.files import AUDIT_SUFFIX, CRATERS_FILE, VERDICTS_FILE, audit_of
from geoboost.geo.outputs.replacing import finish_replacing
from geoboost.review.verdicts import anchor_verdicts
from geoboost.risk.files import ZONES_FILE
from geoboost.risk.settings import RiskSettings
from geoboost.risk.site_names import name_column, names_in
from geoboost.risk.sites import widened
from geoboost.survey.dates import Dates, read_dates
from geoboost.workbench.app import Workbench, workbench_app
from geoboost.workbench.job import Job
from geoboost.workbench.labelling import Labelling
from geoboost.workbench.opening import pictures_of_files, pictures_of_result, read_audit
from geoboost.workbench.reviewing import Reviewing
from geoboost.workbench.server import Server
from geoboost.workbench.sites import Sites
from geoboost.workflow.last_command import LastCommand, read_last_command
from geoboost.workflow.map_files import REPORT_FILE
from geoboost.workflow.risk import rewrite
from geoboost.workflow.update import updater_of


@dataclass(frozen=True)
class Serving:
    """How a page is served. `announce` gets its address as soon as it answers; port 0 takes any free port."""

    announce: Callable[[str], None]
    port: int = 0
    jobs: int | None = None


@dataclass(frozen=True)
class Stored:
    """What a file holds when its page is closed."""

    path: Path
    counts: dict[str, int]


def label(
    photos: Sequence[str | Path], output: Path, serving: Serving, *, crs: str | None = None, dates: Dates | None = None
) -> Stored:
    """Serve the workbench for labelling until Ctrl-C. `output` may hold earlier labels, or a catalogue."""
    check_output(output, overwrite=True, suffixes=[".gpkg"]).parent.mkdir(parents=True, exist_ok=True)
    bench = Workbench(partial(labelling_job, find_photos(photos), output, crs, dates))
    _serve(bench, serving)
    return Stored(output, bench.job.marks.counts())


def review(result: Path, serving: Serving, *, crs: str | None = None, site: Source | None = None) -> Stored:
    """Serve the workbench until Ctrl-C, for a result folder, a file of craters, a model or its label audit."""
    path = _reviewed_file(result)
    bench = Workbench(partial(reviewing_job, path, crs, site, serving.jobs))
    _serve(bench, serving)
    if not bench.is_updating:
        _bring_up_to_date(path)
    return Stored(path.with_name(VERDICTS_FILE), bench.job.marks.counts())


def labelling_job(photos: list[Path], output: Path, crs: Any = None, dates: Dates | None = None) -> Job:
    days = [None] * len(photos) if dates is None else read_dates(dates, photos)
    marks = Labelling(output, pictures_of_files(photos, days, crs), crs)
    return Job(output.name, marks, Sites([], np.empty(0, object), 0))


def reviewing_job(path: Path, crs: Any = None, site: Source | None = None, jobs: int | None = None) -> Job:
    """`path` is a file of craters or a label audit."""
    verdicts = path.with_name(VERDICTS_FILE)
    if path.name.endswith(AUDIT_SUFFIX):
        craterset = read_audit(path, crs)
        anchor_verdicts(verdicts, craterset)
        marks = Reviewing(craterset, verdicts, pictures_of_result(craterset, crs))
        return Job(path.name, marks, _sites(path, site, craterset, crs))
    craterset = _read_detections(path)
    anchor_verdicts(verdicts, craterset)
    if craterset.is_survey and path.suffix.lower() == ".gpkg":
        craterset = _with_edits_taken_over(craterset, path)
    last = read_last_command(path.parent)
    if last is not None and site is not None and last.options.get("site") is None:
        last.options["site"] = site  # the sweep must reach the report
    marks = Reviewing(craterset, verdicts, pictures_of_result(craterset, crs, _references(last)))
    title = path.absolute().parent.name if path.name == CRATERS_FILE else path.name
    return Job(
        title, marks, _sites(path, site, craterset, crs), updater_of(path, last, jobs), path.with_name(REPORT_FILE)
    )


def _with_edits_taken_over(stored: CraterSet, path: Path) -> CraterSet:
    """The page shows only what the file of verdicts holds, so all that the result alone knows goes there first."""
    if rewrite(stored, brought_up_to_date(stored, path, []), path):
        return _read_detections(path)
    take_over_edits(stored, path)
    return stored


def _bring_up_to_date(path: Path) -> None:
    """So that the file of craters can be handed over as it is. The map has to be drawn again."""
    if (stored := earlier_result(path)) is not None:
        rewrite(stored, brought_up_to_date(stored, path, []), path)


def _sites(reviewed: Path, site: Source | None, craterset: CraterSet, crs: Any) -> Sites:
    """Those given, or else those of the map beside the craters."""
    zones = reviewed.with_name(ZONES_FILE)
    has_map = zones.exists() and reviewed.name == CRATERS_FILE
    settings = RiskSettings(**read_metadata(zones).get("settings", {})) if has_map else RiskSettings()
    if site is None and not (has_map and "sites" in layer_names(zones)):
        return Sites([], np.empty(0, object), settings.buffer_m)
    sites = widened(read_sites(zones if site is None else site, craterset.crs, assumed_crs=crs), settings.corridor_m)
    column = "site_name" if "site_name" in sites else name_column(sites, None)
    names = names_in(sites[column]) if column else [""] * len(sites)
    titles = [f"{number} {name}".strip() for number, name in enumerate(names, 1)]
    return Sites(titles, sites.geometry.to_numpy(), settings.buffer_m)


def _references(last: LastCommand | None) -> list[Photo]:
    with suppress(GeoboostError):  # the result can be reviewed without them
        if last is not None and last.options.get("reference"):
            return open_photos(last.options["reference"], crs=last.options["crs"])
    return []


def _serve(bench: Workbench, serving: Serving) -> None:
    server = Server(workbench_app(bench), serving.port, serving.jobs)
    serving.announce(server.url)
    server.run()


def _reviewed_file(result: Path) -> Path:
    finish_replacing(result if result.is_dir() else result.parent)
    if result.is_dir():
        candidates = [*result.glob(CRATERS_FILE)] or sorted(result.glob(f"*{AUDIT_SUFFIX}"))
        if len(candidates) != 1:
            raise InputError(
                f"{result} holds neither craters.gpkg nor a single label audit. Give the folder of `geoboost run`, "
                "or name the file of craters or the model."
            )
        return candidates[0]
    if not result.exists():
        raise InputError(f"{result} does not exist. Give the folder of `geoboost run`, a file of craters or a model.")
    audit = audit_of(result)
    return audit if result.suffix.lower() != ".gpkg" and audit.exists() else result


def _read_detections(path: Path) -> CraterSet:
    craterset = read_craters(path)
    if craterset.coverage is None or not {"photo", "probability"} <= set(craterset.craters):
        raise InputError(f"{path} does not say which photos show its craters. Review the result of `geoboost run`.")
    if craterset.sightings is not None and "crater_id" not in craterset.craters:
        raise InputError(f"{path} has lost its column crater_id, which ties it to the photos. Detect again.")
    return craterset
