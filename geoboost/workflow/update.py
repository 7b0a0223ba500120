"""The workbench's "Update the map": the command that made a result folder, once more."""

import filecmp
from functools import partial
from pathlib import Path

from geoboost.geo.outputs.files import CRATERS_FILE, LEARNT_MODEL
from geoboost.geo.vectors.datasets import split_layer
from geoboost.progress import Progress
from geoboost.survey.folder import ResultFolder
from geoboost.workbench.updating import Updater
from geoboost.workflow.last_command import LastCommand
lazy from geoboost.workflow.risk import risk_map
lazy from geoboost.workflow.run import run


def updater_of(reviewed: Path, last: LastCommand | None, jobs: int | None) -> Updater:
    """For the file of craters that is `reviewed`, and the last command of its folder."""
    folder = reviewed.parent
    if last is not None and last.command == "risk":
        if split_layer(last.options["craters"])[0].resolve() == reviewed.resolve():
            note = "This map was last made by `geoboost risk`, which does not learn. `geoboost run` does."
            return Updater(partial(_map_again, folder, last, jobs), note=note)
    elif last is not None and reviewed.name == CRATERS_FILE:
        run = partial(_run_again, folder, last, jobs)
        model = last.options["model"]
        if _holds_users_model(folder, model):
            return Updater(run, note=f"To learn, rename your {folder / LEARNT_MODEL}: the new model would replace it.")
        note = model and (
            f"This result was made with your model {Path(model).name}. Learning leaves that file alone. It makes a "
            "new model from the photos and your verdicts, without any labels that your model was trained on."
        )
        return Updater(run, can_learn=True, note=note or "")
    refusal = (
        "geoboost does not know how this map was made. Make it yourself with `geoboost run` or `geoboost risk` into "
        "this folder, or in GRASS with r.geoboost.risk. Your marks count there too."
    )
    return Updater(lambda learn, progress: refusal, refusal)


def _holds_users_model(folder: Path, given: str | None) -> bool:
    """Whether the file that learning writes is one that the user named, or put there."""
    path = folder / LEARNT_MODEL
    ours = ResultFolder(folder, ()).state / LEARNT_MODEL
    if not path.exists():
        return False
    is_given = given is not None and Path(given).resolve() == path.resolve()
    return is_given or not (ours.exists() and filecmp.cmp(path, ours, shallow=False))


def _run_again(folder: Path, last: LastCommand, jobs: int | None, learn: bool, progress: Progress) -> str:
    model = last.options["model"]
    if _holds_users_model(folder, model):
        learn = False
        model = model or folder / LEARNT_MODEL
    options = last.options | {"model": None if learn else model, "scheduler": None}
    return run(output=folder, overwrite=learn or model is not None, jobs=jobs, progress=progress, **options).text()


def _map_again(folder: Path, last: LastCommand, jobs: int | None, learn: bool, progress: Progress) -> str:
    return risk_map(output=folder, overwrite=True, jobs=jobs, progress=progress, **last.options).text()
