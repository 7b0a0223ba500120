"""`geoboost.train`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import geopandas as gpd

from geoboost.detection.model import Model
from geoboost.detection.model_file import model_from_bytes, model_to_bytes
from geoboost.errors import InputError
from geoboost.geo import Source, atomic, check_output, write_layers
from geoboost.geo.host_settings import one_opencv_thread
from geoboost.geo.outputs.files import audit_of
from geoboost.geo.vectors.reading import as_sources
from geoboost.labels.checks import LEAST_LABELS
from geoboost.learners import DEFAULT_LEARNER, LEARNERS
from geoboost.progress import Progress, silent
from geoboost.risk.styles import audit_styles
from geoboost.training.effort import Effort
from geoboost.training.preparation import prepare, warn_of_left_out
from geoboost.training.trainer import train_model
from geoboost.version import __version__
from geoboost.workflow.inputs import Reviewed, open_training_data

_FINDINGS = ("dropped", "moved", "unlabelled")


@dataclass(frozen=True, eq=False)
class Training:
    """What `train` made. The paths are None if nothing was written."""

    model: Model
    audit: gpd.GeoDataFrame
    """Labels that were `dropped` or `moved`, and likely craters that were `unlabelled`, the hardest first."""
    left_out: dict[str, str]
    """Photos that were not learnt from, each with the reason."""
    shifts_m: dict[str, float]
    """How far the labels were moved to fit each photo on which they lay off."""
    model_path: Path | None
    audit_path: Path | None

    def summary(self) -> dict[str, Any]:
        """The figures as a dictionary, which `geoboost train --json` prints."""
        return {
            "model": self.model.describe(),
            "audit": {finding: int((self.audit["finding"] == finding).sum()) for finding in _FINDINGS},
            "left_out": self.left_out,
            "shifts_m": self.shifts_m,
            "model_path": self.model_path,
            "audit_path": self.audit_path,
        }

    def text(self) -> str:
        """The figures in words, as `geoboost train` prints them."""
        lines = [f"Wrote {self.model_path} and {self.audit_path}."] if self.model_path else []
        lines += [f"Moved the labels by {shift_m:.0f} m to fit {name}." for name, shift_m in self.shifts_m.items()]
        if self.model.record.learner == DEFAULT_LEARNER and self.model.record.labels >= LEAST_LABELS:
            lines.append(
                "Label audit: {dropped} dropped as likely wrong, {moved} moved, "
                "{unlabelled} likely craters without a label.".format(**self.summary()["audit"])
            )
        return "\n".join([*lines, self.model.text()])


@one_opencv_thread
def train(
    photos: Any,
    labels: Source | None = None,
    output: str | Path | None = None,
    *,
    area: Source | None = None,
    diameters: tuple[float, float] | None = None,
    learner: str = DEFAULT_LEARNER,
    reviewed: Reviewed | None = None,
    crs: Any = None,
    mask: Source | None = None,
    seed: int = 0,
    jobs: int | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Training:
    """Learn a crater detector from photos, with or without labels.

    Args:
        photos: Files, folders or patterns.
        labels: Craters, as a vector file or a GeoDataFrame. Some may be wrong, missing or without a diameter. Without
            labels, it learns from simulated craters that it plants on the photos.
        output: The model's file. The audit of the labels is written beside it.
        area: The ground on which every crater has a label. By default the squares of `geoboost label`, or else an
            estimate.
        diameters: The smallest and the largest crater to look for, in metres. By default 5 to 30, widened to the
            labels' sizes.
        learner: The boosting rule. Only the default one corrects labels.
        reviewed: One or more result folders. Their verdicts are learnt from too.
        crs: The CRS of input files that state none.
        mask: Polygons of ground to leave out.
        seed: The same seed and inputs give the same result.
        jobs: The number of threads; all cores by default. It never changes the result.
        overwrite: Replace an earlier output. Inputs and verdicts are never replaced.
        progress: Is called with the stage's name, the steps done and the steps in all.

    Returns:
        An object with the `model`, the `audit` of the labels, and the photos that were `left_out`.
    """
    if learner not in LEARNERS:
        raise InputError(f"There is no learner {learner!r}. Choose one of {', '.join(LEARNERS)}.")
    opened, table = open_training_data(photos, labels, area, reviewed, crs, mask)
    model_path = audit_path = None
    if output is not None:
        inputs = [labels, area, mask, *as_sources(reviewed), *(file for photo in opened for file in photo.files)]
        model_path = check_output(output, overwrite, inputs)
        audit_path = check_output(audit_of(model_path), overwrite, inputs)
    effort = Effort(seed, jobs, progress)
    prepared = prepare(opened, table, diameters, effort)
    warn_of_left_out(prepared)
    model, audit = train_model(prepared, learner, effort)
    content = model_to_bytes(model)
    model = model_from_bytes(content, model_path or Path(model.name))  # so that it is the very model of the file
    if model_path is not None and audit_path is not None:
        with atomic(model_path) as temporary:
            temporary.write_bytes(content)
            metadata = {"version": __version__, "model": model.describe()}
            write_layers(audit_path, {"audit": audit}, metadata, audit_styles())
    shifts_m = {scene.photo.name: scene.shift_m for scene in prepared.scenes if scene.shift_m > 0}
    return Training(model, audit, prepared.left_out, shifts_m, model_path, audit_path)
