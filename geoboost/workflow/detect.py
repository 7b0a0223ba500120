"""Find the craters on one or more photos."""

from datetime import date
from pathlib import Path
from typing import Any

from geoboost.cover.drawn import read_cover
from geoboost.detection.model import Model
from geoboost.detection.model_file import load_model
from geoboost.findings.record import Predecessor, recorded
from geoboost.geo import VECTOR_SUFFIXES, Source, check_output, write_craters
from geoboost.geo.host_settings import one_opencv_thread
from geoboost.progress import Progress, silent
from geoboost.registration.links import Matcher
from geoboost.risk.styles import crater_styles
from geoboost.survey.dates import Dates
from geoboost.survey.job import Job, prepared_job, run_survey
from geoboost.survey.plan import plan_survey
from geoboost.survey.result import Survey
from geoboost.survey.workers import Workers
from geoboost.workflow.learning import learn_model


@one_opencv_thread
def detect(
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
    overwrite: bool = False,
    jobs: int | None = None,
    progress: Progress = silent,
) -> Survey:
    """Search `photos` (files, folders or globs), count each crater of their overlaps once, and write `output`.

    Without a `model`, one is learnt from the photos first, as `train` does without labels.
    `min_probability` defaults to the model's cut. `probability_map` is a GeoTIFF for the crater score; of several
    photos each gets its own. `crs` stands in for files that state none, and `mask` is ground not to be searched.
    `cover` holds polygons with a column `cover`, which correct the automatic classes and teach them this film.
    `reference` is placed imagery that does not move. Raw scans are placed on it, into a folder beside `output`.
    `output_crs` may be any CRS for the file; the frames returned are in it only if it measures true metres.
    `dates` gives each photo's date and `after` the last raid's: ground that only earlier photos show is not observed.

    Verdicts beside `output` are applied, and the craters of an earlier result there keep their ids.
    A broken photo stops no other: see `broken` and `complete` of the result, whose `craters` are a GeoDataFrame.
    """
    loaded = None if model is None else load_model(model)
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
    drawn = None if cover is None else read_cover(cover, crs)
    inputs = [model, mask, cover, dates, *plan.files]
    predecessor = None if output is None else Predecessor(check_output(output, overwrite, inputs, VECTOR_SUFFIXES))
    folder = None if output is None else Path(output).with_suffix(".placed")
    matcher = Matcher()
    job = prepared_job(
        job, folder, cover=drawn, overwrite=overwrite, inputs=inputs, matcher=matcher, jobs=jobs, progress=progress
    )
    survey = run_survey(
        job, loaded or learn_model(job.plan, None, jobs, progress), Workers(jobs), matcher, None, progress
    )
    survey = recorded(survey, predecessor, [])
    if output is not None:
        write_craters(survey, output, crater_styles())
    return survey
