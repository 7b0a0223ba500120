"""A whole survey: search every photo of a plan, then merge."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from geoboost.detection.model import Model
from geoboost.detection.searched import Searched
from geoboost.errors import InputError
from geoboost.geo import Photo, check_output
from geoboost.progress import Progress
from geoboost.survey.layers import assemble
from geoboost.survey.plan import Plan, require_one, some
from geoboost.survey.result import Survey
from geoboost.survey.search import LOWEST_PROBABILITY, Outcome, PhotoTask
from geoboost.survey.store import Store
from geoboost.survey.workers import Workers, search_all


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

    @property
    def tasks(self) -> list[PhotoTask]:
        photos = [entry.photo for entry in self.plan.entries if isinstance(entry.photo, Photo)]
        return [PhotoTask(photo, self._map_of(photo)) for photo in photos]

    def check_maps(self, overwrite: bool, inputs: Sequence[object]) -> None:
        maps = [task.probability_map for task in self.tasks if task.probability_map]
        if len(set(maps)) < len(maps):
            raise InputError("Two photos have names so alike that they would share a probability map. Rename one.")
        for path in maps:
            check_output(path, overwrite, inputs, (".tif", ".tiff"))

    def _map_of(self, photo: Photo) -> Path | None:
        """Of several photos each gets a map of its own, named after it."""
        if (path := self.probability_map) is None:
            return None
        own = f"-{photo.name.replace('/', '-')}" if len(self.plan.entries) > 1 else ""
        return path.with_name(f"{path.stem}{own}".removesuffix(path.suffix) + path.suffix).absolute()


def run_survey(job: Job, model: Model, workers: Workers, store: Store | None, progress: Progress) -> Survey:
    found, reused = search_all(job.tasks, model, workers, store, progress)
    in_order = iter(found)
    outcomes = [next(in_order) if isinstance(entry.photo, Photo) else entry.photo for entry in job.plan.entries]
    require_one(outcomes)
    _check_ground(job.plan, outcomes)
    return replace(
        assemble(job.plan, outcomes, model.describe(), job.cut(model), workers.jobs, progress), reused=reused
    )


def _check_ground(plan: Plan, outcomes: Sequence[Outcome]) -> None:
    """A photo that is masked whole must not read as searched and free of craters."""
    named = zip(plan.entries, outcomes, strict=True)
    areas = {entry.name: outcome.coverage.area for entry, outcome in named if isinstance(outcome, Searched)}
    if hidden := [name for name, area in areas.items() if not area]:
        message = f"The mask leaves no ground to search on {some(hidden)}."
        if len(hidden) == len(areas):
            raise InputError(f"{message} Its polygons are the ground to leave out, such as cloud or water.")
        logging.getLogger("geoboost").warning(message)
