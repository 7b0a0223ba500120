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
from geoboost.survey.plan import Plan
from geoboost.wording import some
lazy from geoboost.training.effort import Effort
lazy from geoboost.training.preparation import prepare
lazy from geoboost.training.trainer import train_model

_LEARNT_FROM = "learnt-from.json"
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


def model_for_run(
    given: Model | None, folder: ResultFolder, job: Job, anew: bool, jobs: int | None, progress: Progress
) -> Model:
    """The `given` model; or the one that an earlier run learnt; or a new one, which is kept.

    One that can give no map is refused here: before the long search, and before it replaces an earlier one.
    """
    earlier = given or (None if anew else _kept_model(folder, job.plan))
    model = earlier or learn_model(job.plan, stored_verdicts(folder.path), jobs, progress)
    if model.record.recall_curve:
        recall_at(model.record.recall_curve, job.cut(model))
    if earlier is None:
        with atomic(folder.state / LEARNT_MODEL) as temporary:
            temporary.write_bytes(model_to_bytes(model))
            temporary.with_name(_LEARNT_FROM).write_text(json.dumps(list(_names_by_file(job.plan)), indent=1))
    return model


def _kept_model(folder: ResultFolder, plan: Plan) -> Model | None:
    """None unless it was learnt from these photos, or from some of them."""
    path = folder.state / LEARNT_MODEL
    learnt_from = folder.state / _LEARNT_FROM
    if not (path.exists() and learnt_from.exists()):
        return None
    known = set(json.loads(learnt_from.read_bytes()))
    photos = _names_by_file(plan)
    if known.isdisjoint(photos):
        return None
    if added := [name for file, name in photos.items() if file not in known]:
        _log.warning(
            f"The model in {folder.path} was learnt before {some(added)} came, and is used as it is. "
            "Add --overwrite to learn from all photos anew."
        )
    return load_model(path)


def _names_by_file(plan: Plan) -> dict[str, str]:
    return {str(entry.path.resolve()): entry.name for entry in plan.entries}
