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
from geoboost.findings.record import earlier_result, recorded
from geoboost.geo import Source, atomic, check_output, write_craters
from geoboost.geo.host_settings import one_opencv_thread
from geoboost.geo.outputs.files import CRATERS_FILE, LEARNT_MODEL
from geoboost.geo.vectors.areas import site_ground
from geoboost.geo.vectors.reading import as_sources
from geoboost.handover.assessment import read_text
from geoboost.progress import Progress, silent
from geoboost.registration.links import Matcher
from geoboost.risk.evidence import recall_at
from geoboost.risk.mapping import RiskMap
from geoboost.risk.settings import RiskSettings
from geoboost.risk.styles import crater_styles
from geoboost.survey.dates import Dates
from geoboost.survey.folder import Request, claim
from geoboost.survey.job import Job, run_survey
from geoboost.survey.plan import Plan, plan_survey, with_cover
from geoboost.survey.raw_scans import placed_paths, with_scans_placed
from geoboost.survey.result import Survey
from geoboost.survey.store import LinkStore, Store
from geoboost.survey.workers import Workers
from geoboost.workflow.learning import kept_or_learnt
from geoboost.workflow.map_files import REPORT_FILE, RISK_FILES, write_companions, write_figures
from geoboost.workflow.recipe import write_recipe
from geoboost.workflow.risk import check_risk_options, risk_map

RESULT_FILES = (CRATERS_FILE, *RISK_FILES)


@dataclass(frozen=True)
class RunResult:
    """What `run` wrote into the folder `output`."""

    output: Path
    survey: Survey
    risk: RiskMap

    @property
    def complete(self) -> bool:
        return self.survey.complete

    def summary(self) -> dict[str, Any]:
        return {"output": str(self.output), **self.survey.summary(), "risk": self.risk.summary()}

    def text(self) -> str:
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
    """`detect` and `risk_map` into the folder `output`, with the options of both.

    Without a `model`, one is learnt from the photos and the folder's verdicts, and kept there as `learnt.model`.
    Raw scans are placed on the `reference`, near the `site` if that is large, and kept in the folder `placed`.
    Run again, with the same photos or more, it searches only those that are new or changed. Another model or option
    needs `overwrite`, which also learns anew. With `scheduler`, the address of a Dask scheduler, its workers
    search the photos.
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
    check_risk_options(plan.crs, site=site, crs=crs, **risk_settings)
    if job.probability_map and job.probability_map.resolve() in {(output / name).resolve() for name in results}:
        raise OutputError(f"{probability_map} is a file of the risk map. Give the probability map another name.")
    drawn = None if cover is None else read_cover(cover, crs)
    tables = {"mask": mask, "cover": cover, "dates": dates, "site": site}
    request = _request(job, given, RiskSettings(**risk_settings), {"crs": crs, "output_crs": output_crs}, tables)
    ground = shapely.union_all([photo.footprint(plan.crs) for photo in (*plan.photos, *plan.references)])
    catalogues = read_catalogues(known, ground, plan.crs, crs)
    request = replace(request, settings={**request.settings, "--known": str([one.name for one in catalogues] or None)})
    inputs = [model, *tables.values(), *as_sources(known), *plan.files]
    with claim(output, results) as folder:
        resumes = folder.check(request, overwrite, inputs)
        earlier_result(output / CRATERS_FILE)  # these two refuse now, not after the search
        read_text(output)
        job.check_maps(overwrite or resumes, inputs)
        for path in placed_paths(plan, folder.placed).values():
            check_output(path, overwrite or resumes, inputs)
        matcher = Matcher(LinkStore(folder.links))
        plan = with_scans_placed(plan, folder.placed, site_ground(site, plan.crs, crs), matcher, jobs, progress)
        plan = with_cover(plan, drawn, jobs, progress)
        job = replace(job, plan=plan)
        loaded = given or kept_or_learnt(folder, job, overwrite, jobs, progress)
        if loaded.record.recall_curve:
            recall_at(loaded.record.recall_curve, job.cut(loaded))  # refuses now what the map would refuse at the end
        survey = run_survey(
            job, loaded, Workers(jobs, scheduler), matcher, Store(folder.store, loaded.sha256), progress
        )
        survey = recorded(survey, output / CRATERS_FILE, catalogues)
        with folder.publishing(replace(request, photos=_searched(plan, survey))) as staging:
            write_craters(survey, staging / CRATERS_FILE, crater_styles())
            if given is None:
                with atomic(staging / LEARNT_MODEL) as temporary:
                    temporary.write_bytes(model_to_bytes(loaded))
            risk = risk_map(survey, site=site, crs=crs, jobs=jobs, progress=progress, **risk_settings)
            write_figures(risk, staging, output, True, progress)
        write_companions(risk, output, has_craters=True)
        options = {"photos": photos, "model": model, "reference": reference, "known": known, **tables, **risk_settings}
        options |= {"min_probability": min_probability, "probability_map": probability_map, "after": after}
        write_recipe(output, "run", options | {"crs": crs, "output_crs": output_crs})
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
