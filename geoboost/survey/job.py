"""A whole survey: align and search every photo of a plan, then merge."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import geopandas as gpd
import shapely

from geoboost.detection.model import Model
from geoboost.detection.searched import Searched
from geoboost.errors import InputError
from geoboost.geo import Photo, check_output
from geoboost.progress import Progress
from geoboost.registration.alignment import align
from geoboost.registration.links import Matcher
from geoboost.survey.layers import assemble
from geoboost.survey.plan import Plan, require_one, with_cover
from geoboost.survey.raw_scans import placed_paths, with_scans_placed
from geoboost.survey.result import Survey
from geoboost.survey.search import LOWEST_PROBABILITY, Outcome, PhotoTask
from geoboost.survey.store import Store
from geoboost.survey.workers import Workers, search_all
from geoboost.wording import some


@dataclass(frozen=True)
class Job:
    """`min_probability` None is the model's own cut."""

    plan: Plan
    min_probability: float | None
    probability_map: Path | None

    def __post_init__(self) -> None:
        if self.min_probability is not None and not 0 <= self.min_probability <= 1:
            raise InputError(f"The lowest probability must be from 0 to 1, not {self.min_probability}.")

    def cut(self, model: Model) -> float:
        return max(model.cut if self.min_probability is None else self.min_probability, LOWEST_PROBABILITY)

    def check_maps(self, overwrite: bool, inputs: Sequence[object]) -> None:
        maps = [path for entry in self.plan.entries if (path := self.map_of(entry.name))]
        if len(set(maps)) < len(maps):
            raise InputError("Two photos have names so alike that they would share a probability map. Rename one.")
        for path in maps:
            check_output(path, overwrite, inputs, (".tif", ".tiff"))

    def map_of(self, name: str) -> Path | None:
        """Of several photos each gets a map of its own, named after it."""
        if (path := self.probability_map) is None:
            return None
        own = f"-{name.replace('/', '-')}" if len(self.plan.entries) > 1 else ""
        return path.with_name(f"{path.stem}{own}".removesuffix(path.suffix) + path.suffix).absolute()


def prepared_job(
    job: Job,
    folder: Path | None,
    *,
    site: shapely.Geometry | None = None,
    cover: gpd.GeoDataFrame | None,
    overwrite: bool,
    inputs: Sequence[object],
    matcher: Matcher,
    jobs: int | None,
    progress: Progress,
) -> Job:
    """With its further outputs checked, its raw scans placed into `folder`, and the user's cover taken in."""
    job.check_maps(overwrite, inputs)
    for path in placed_paths(job.plan, folder).values() if folder else ():
        check_output(path, overwrite, inputs)
    plan = with_scans_placed(job.plan, folder, site, matcher, jobs, progress)
    return replace(job, plan=with_cover(plan, cover, jobs, progress))


def run_survey(
    job: Job, model: Model, workers: Workers, matcher: Matcher, store: Store | None, progress: Progress
) -> Survey:
    plan = job.plan
    days = [entry.day for entry in plan.entries if isinstance(entry.photo, Photo)]
    aligned = align(plan.photos, days, plan.references, plan.crs, matcher, workers.jobs, progress)
    matcher.forget_frames()
    tasks = [PhotoTask(item.photo, job.map_of(item.photo.name), item.cutout, plan.guide) for item in aligned]
    found, reused = search_all(tasks, model, workers, store, progress)
    in_order = iter(found)
    outcomes = [next(in_order) if isinstance(entry.photo, Photo) else entry.photo for entry in plan.entries]
    require_one(outcomes)
    _check_ground(plan, outcomes)
    searched = [item for item, outcome in zip(aligned, found, strict=True) if isinstance(outcome, Searched)]
    return replace(assemble(plan, outcomes, searched, model.describe(), job.cut(model), workers.jobs), reused=reused)


def _check_ground(plan: Plan, outcomes: Sequence[Outcome]) -> None:
    """A photo that is masked whole must not read as searched and free of craters."""
    named = zip(plan.entries, outcomes, strict=True)
    areas = {entry.name: outcome.coverage.area for entry, outcome in named if isinstance(outcome, Searched)}
    if hidden := [name for name, area in areas.items() if not area]:
        message = f"The mask leaves no ground to search on {some(hidden)}."
        if len(hidden) == len(areas):
            raise InputError(f"{message} Its polygons are the ground to leave out, such as cloud or water.")
        logging.getLogger("geoboost").warning(message)
