"""The model of a `detect` or `run` that was given none."""

import json
import logging
from pathlib import Path

import geopandas as gpd

from geoboost.detection.model import Model
from geoboost.detection.model_file import load_model, model_from_bytes, model_to_bytes
from geoboost.geo import atomic
from geoboost.geo.host_settings import one_opencv_thread
from geoboost.geo.outputs.files import LEARNT_MODEL
from geoboost.geo.vectors.drawn import verdicts_on_the_ground
from geoboost.labels.table import LabelTable, no_labels
from geoboost.learners import DEFAULT_LEARNER
from geoboost.progress import Progress
from geoboost.review.verdicts import stored_verdicts
from geoboost.risk.evidence import recall_at
from geoboost.survey.folder import ResultFolder
from geoboost.survey.job import Job
from geoboost.survey.plan import Plan, some
from geoboost.training.effort import Effort
from geoboost.training.preparation import prepare
from geoboost.training.trainer import train_model

_log = logging.getLogger("geoboost")


@one_opencv_thread
def learn_model(plan: Plan, verdicts: gpd.GeoDataFrame | None, jobs: int | None, progress: Progress) -> Model:
    """As `train` without labels. Photos that cannot be learnt from are reported when they are searched."""
    photos = plan.photos
    effort = Effort(0, jobs, progress)
    table = LabelTable.of(
        no_labels(plan.crs), None, None if verdicts is None else verdicts_on_the_ground(verdicts, photos, plan.crs)
    )
    prepared = prepare(photos, table, None, effort, {entry.name: entry.day for entry in plan.entries}, plan.guide)
    model = train_model(prepared, DEFAULT_LEARNER, effort)[0]
    model = model_from_bytes(model_to_bytes(model), Path(LEARNT_MODEL))
    _log.info(model.text())
    return model


def kept_or_learnt(folder: ResultFolder, job: Job, anew: bool, jobs: int | None, progress: Progress) -> Model:
    """The model that an earlier run learnt from these photos, or some of them. Else a new one, which is kept."""
    plan = job.plan
    path = folder.state / LEARNT_MODEL
    listing = folder.state / "learnt-from.json"
    photos = {str(entry.path.resolve()): entry.name for entry in plan.entries}
    if not anew and path.exists() and listing.exists():
        known = set(json.loads(listing.read_bytes()))
        if known & set(photos):
            if added := [name for file, name in photos.items() if file not in known]:
                _log.warning(
                    f"The model in {folder.path} was learnt before {some(added)} came, and is used as it is. "
                    "Add --overwrite to learn from all photos anew."
                )
            return load_model(path)
    model = learn_model(plan, stored_verdicts(folder.path), jobs, progress)
    recall_at(model.record.recall_curve, job.cut(model))  # one that gives no map must not replace the earlier one
    with atomic(path) as temporary:
        temporary.write_bytes(model_to_bytes(model))
        temporary.with_name(listing.name).write_text(json.dumps(list(photos), indent=1))
    return model
