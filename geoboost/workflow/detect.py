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
    """Find the craters on photos. A crater that several photos show counts once.

    Args:
        photos: Files, folders or patterns.
        model: A model or its file. Without one, a model is learnt from the photos.
        output: The file to write. Verdicts beside it are applied, and the craters of an earlier result keep their ids.
            Placed scans go into a folder beside it.
        min_probability: Leave out craters below this probability. By default the model's cut.
        probability_map: A GeoTIFF to write the probabilities to. With several photos, each gets its own file.
        reference: Photos that are in the right place. Raw scans are placed on them, and other photos are aligned to
            them.
        crs: The CRS of input files that state none.
        mask: Polygons of ground to leave out.
        cover: Polygons with a column `cover`. They correct the cover, and teach geoboost this film.
        output_crs: The CRS of the files. The returned layers are in it only if it measures true metres.
        dates: A table or a mapping with the date of each photo.
        after: The day of the last raid. Ground that only earlier photos show is not observed.
        overwrite: Replace an earlier output. Inputs and verdicts are never replaced.
        jobs: The number of threads; all cores by default. It never changes the result.
        progress: Is called with the stage's name, the steps done and the steps in all.

    Returns:
        An object with the GeoDataFrames `craters`, `coverage` and `sightings`. A photo that cannot be used stops no
        other, so check `complete`.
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
