"""From photos to the risk map and its report, resuming where an earlier run stopped."""

import os
from dataclasses import asdict, dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any

import shapely

from geoboost.cover.drawn import read_cover
from geoboost.detection.model import Model
from geoboost.detection.model_file import load_model, model_to_bytes
from geoboost.errors import OutputError
from geoboost.findings.catalogues import Known, read_catalogues
from geoboost.findings.record import Predecessor, recorded
from geoboost.geo import Source, write_craters
from geoboost.geo.host_settings import one_opencv_thread
from geoboost.geo.outputs.files import CRATERS_FILE, LEARNT_MODEL
from geoboost.geo.vectors.reading import as_sources
from geoboost.handover.assessment import read_text, write_template
from geoboost.handover.project import project_photos
from geoboost.progress import Progress, silent
from geoboost.registration.links import Matcher
from geoboost.risk.mapping import RiskMap
from geoboost.risk.settings import RiskSettings
from geoboost.risk.styles import crater_styles
from geoboost.survey.dates import Dates
from geoboost.survey.folder import Request, claim
from geoboost.survey.job import Job, prepared_job, run_survey
from geoboost.survey.plan import Plan, plan_survey
from geoboost.survey.result import Survey
from geoboost.survey.store import LinkStore, Store
from geoboost.survey.workers import Workers
from geoboost.workflow.last_command import LAST_COMMAND_FILE, write_last_command
from geoboost.workflow.learning import model_for_run
from geoboost.workflow.map_files import REPORT_FILE, RISK_FILES, write_figures
from geoboost.workflow.risk import checked_sites, risk_map

RESULT_FILES = (CRATERS_FILE, *RISK_FILES)


@dataclass(frozen=True)
class RunResult:
    """What `run` wrote into the folder `output`."""

    output: Path
    survey: Survey
    risk: RiskMap

    @property
    def complete(self) -> bool:
        """Whether every photo was searched, and none is misplaced. If not, `survey` names them."""
        return self.survey.complete

    def summary(self) -> dict[str, Any]:
        """The figures as a dictionary, which `geoboost run --json` prints."""
        return {"output": str(self.output), **self.survey.summary(), "risk": self.risk.summary()}

    def text(self) -> str:
        """The figures in words, as `geoboost run` prints them."""
        return f"{self.survey.text()}\n{self.risk.text()}\nThe report is {self.output / REPORT_FILE}."


@one_opencv_thread
def run(
    photos: Any,
    model: str | Path | Model | None = None,
    output: str | Path | None = None,
    *,
    min_probability: float | None = None,
    probability_map: str | Path | None = None,
    reference: Any = None,
    crs: Any = None,
    mask: Source | None = None,
    cover: Source | None = None,
    output_crs: Any = None,
    dates: Dates | None = None,
    after: str | date | None = None,
    site: Source | None = None,
    known: Known = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
    progress: Progress = silent,
    **risk_settings: Any,
) -> RunResult:
    """Find craters, map the risk and write the report: `detect` and `risk_map` in one.

    A second run into the same folder searches only the photos that are new or changed.

    Args:
        photos: Files, folders or patterns.
        model: A model or its file. Without one, a model is learnt from the photos and the folder's verdicts, and kept
            there as `learnt.model`.
        output: The result's folder.
        min_probability: Leave out craters below this probability. By default the model's cut.
        probability_map: A GeoTIFF to write the probabilities to. With several photos, each gets its own file.
        reference: Photos that are in the right place. Raw scans are placed on them, and other photos are aligned to
            them.
        crs: The CRS of input files that state none.
        mask: Polygons of ground to leave out.
        cover: Polygons with a column `cover`. They correct the cover, and teach geoboost this film.
        output_crs: The CRS of the craters' file. The map is in it only if it measures true metres.
        dates: A table or a mapping with the date of each photo.
        after: The day of the last raid. Ground that only earlier photos show is not observed.
        site: Plots, routes or points to assess. On a large reference, raw scans are sought near them.
        known: One or more catalogues of findings from elsewhere.
        scheduler: The address of a Dask scheduler. Its workers then search the photos.
        overwrite: Needed for another model or other options. Without a `model`, it also learns again.
        jobs: The number of threads; all cores by default. It never changes the result.
        progress: Is called with the stage's name, the steps done and the steps in all.
        risk_settings: Options of the map: `bandwidth_m`, `cell_m`, `dud_rate`, `buffer_m`, `max_chance`, `corridor_m`
            and `site_name`.

    Returns:
        An object with the `survey`, as from `detect`, and the `risk`, as from `risk_map`. A photo that cannot be used
        stops no other, so check `survey.complete`.
    """
    if output is None:
        raise OutputError("`run` writes a folder. Name it with `output`.")
    output = Path(output)
    given = None if model is None else load_model(model)
    results = (*RESULT_FILES, LEARNT_MODEL) if given is None else RESULT_FILES
    plan = plan_survey(
        photos,
        reference=reference,
        crs=crs,
        mask=mask,
        output_crs=output_crs,
        dates=dates,
        after=after,
        progress=progress,
    )
    job = Job(plan, min_probability, Path(probability_map) if probability_map else None)
    settings = RiskSettings(**risk_settings)
    sites = checked_sites(site, plan.crs, crs, settings)
    if job.probability_map and job.probability_map.resolve() in {(output / name).resolve() for name in results}:
        raise OutputError(f"{probability_map} is a file of the risk map. Give the probability map another name.")
    drawn = None if cover is None else read_cover(cover, crs)
    tables = {"mask": mask, "cover": cover, "dates": dates, "site": site}
    request = _request(job, given, settings, {"crs": crs, "output_crs": output_crs}, tables)
    ground = shapely.union_all([photo.footprint(plan.crs) for photo in (*plan.photos, *plan.references)])
    catalogues = read_catalogues(known, ground, plan.crs, crs)
    request = replace(request, settings={**request.settings, "--known": str([one.name for one in catalogues] or None)})
    inputs = [model, *tables.values(), *as_sources(known), *plan.files]
    with claim(output, results) as folder:
        resumes = folder.check(request, overwrite, inputs)
        predecessor = Predecessor(output / CRATERS_FILE)
        read_text(output)  # refuses now, not after the search
        matcher = Matcher(LinkStore(folder.links))
        job = prepared_job(
            job,
            folder.placed,
            site=None if sites is None else sites.union_all(),
            cover=drawn,
            overwrite=overwrite or resumes,
            inputs=inputs,
            matcher=matcher,
            jobs=jobs,
            progress=progress,
        )
        loaded = model_for_run(given, folder, job, overwrite, jobs, progress)
        survey = run_survey(
            job, loaded, Workers(jobs, scheduler), matcher, Store(folder.store, loaded.sha256), progress
        )
        survey = recorded(survey, predecessor, catalogues)
        risk = risk_map(survey, site=sites, crs=crs, jobs=jobs, progress=progress, **risk_settings)
        options = {"photos": photos, "model": model, "reference": reference, "known": known, **tables, **risk_settings}
        options |= {"min_probability": min_probability, "probability_map": probability_map, "after": after}
        options |= {"crs": crs, "output_crs": output_crs}
        stale = [LAST_COMMAND_FILE, *project_photos(output)]
        with folder.publishing(replace(request, photos=_searched(job.plan, survey)), stale) as staging:
            write_craters(survey, staging / CRATERS_FILE, crater_styles())
            if given is None:
                (staging / LEARNT_MODEL).write_bytes(model_to_bytes(loaded))
            write_figures(risk, staging, output, staging / CRATERS_FILE, True, progress)
            write_last_command(staging, "run", options)
        write_template(risk, output)
    return RunResult(output, survey, risk)


def _request(
    job: Job, model: Model | None, risk: RiskSettings, systems: dict[str, Any], tables: dict[str, Any]
) -> Request:
    """Tables count by name and not by content, since they grow with the survey."""
    names = {
        option: Path(table).name if isinstance(table, str | os.PathLike) else table is not None
        for option, table in tables.items()
    }
    cut = job.min_probability if model is None else job.cut(model)
    settings: dict[str, Any] = {"model": model and model.sha256, "min_probability": cut, "after": job.plan.after}
    settings["reference"] = [photo.name for photo in job.plan.references] or None
    settings |= systems | names | asdict(risk)
    by_flag = {f"--{name.removesuffix('_m').replace('_', '-')}": str(value) for name, value in settings.items()}
    return Request(by_flag, [str(entry.path.resolve()) for entry in job.plan.entries])


def _searched(plan: Plan, survey: Survey) -> list[str]:
    """Without the broken photos, which the user may well delete before running again."""
    broken = {fault["photo"] for fault in survey.broken}
    return [str(entry.path.resolve()) for entry in plan.entries if entry.name not in broken]
