"""The whole job on the simulated sample tiles."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np

from geoboost.geo import check_output, read_craters
from geoboost.geo.outputs.files import LEARNT_MODEL
from geoboost.progress import Progress, silent
from geoboost.report.maps import save_picture
from geoboost.simulator.samples import SAMPLE_FILES, write_sample_tiles
from geoboost.workflow.detect import detect
from geoboost.workflow.evaluate import Evaluation, evaluate
from geoboost.workflow.run import RESULT_FILES, RunResult, run
from geoboost.workflow.train import train

_TILES = "sample_tiles"
_MODEL = "craters.model"
_PICTURE = "demo.png"


@dataclass(frozen=True)
class Demo:
    """`run` used no labels. `labels` counts those of the second model: `all`, `wrong`, `dropped`, `rightly_dropped`."""

    run: RunResult
    scores: Evaluation
    labels: dict[str, int]
    scores_with_labels: Evaluation

    @property
    def picture(self) -> Path:
        """The PNG file with the craters and the risk over the photos."""
        return self.run.output / _PICTURE

    def summary(self) -> dict[str, Any]:
        """The figures as a dictionary, which `geoboost demo --json` prints."""
        labelled = {"labels": self.labels, "with_labels": _figures(self.scores_with_labels)}
        return {
            "simulated": True,
            **_figures(self.scores),
            **labelled,
            "picture": str(self.picture),
            **self.run.summary(),
        }

    def text(self) -> str:
        """The figures in words, as `geoboost demo` prints them."""
        scores = "precision {precision:.2f}, recall {recall:.2f}, F1 {f1:.2f}".format
        audit = (
            "{all} hurried labels, of which {wrong} mark no crater.\nTraining dropped {dropped}, and {rightly_dropped}"
        )
        return (
            "The photos of this demo are simulated. Its scores say nothing about real wartime film.\n\n"
            f"First, with no labels and no model:\n{self.run.text()}\n"
            f"The picture of craters and risk is {self.picture}.\n"
            f"Against the true craters: {scores(**_figures(self.scores))}.\n\n"
            f"Then a model from other photos with {audit.format(**self.labels)} of those were wrong ones.\n"
            f"Against the same craters: {scores(**_figures(self.scores_with_labels))}."
        )


def demo(
    output: str | Path = "geoboost-demo",
    *,
    overwrite: bool = False,
    jobs: int | None = None,
    progress: Progress = silent,
) -> Demo:
    """Do the whole job on simulated photos: first without labels, then with labels.

    Args:
        output: The folder for the photos, the map and the report.
        overwrite: Replace an earlier output. Inputs and verdicts are never replaced.
        jobs: The number of threads; all cores by default. It never changes the result.
        progress: Is called with the stage's name, the steps done and the steps in all.

    Returns:
        An object with the scores of both models.
    """
    output = Path(output)
    for name in (_MODEL, _PICTURE, LEARNT_MODEL, *RESULT_FILES, *(f"{_TILES}/{name}" for name in SAMPLE_FILES)):
        check_output(output / name, overwrite)
    progress("Drawing the sample tiles", 0, 1)
    write_sample_tiles(output / _TILES)
    known = output / _TILES / "train"
    unknown = output / _TILES / "test"
    truth = unknown / "truth.gpkg"
    shared: dict[str, Any] = {"overwrite": overwrite, "jobs": jobs, "progress": progress}
    result = run(unknown, None, output, **shared)
    save_picture(result.risk, output / _PICTURE)
    training = train(known, known / "labels.gpkg", output / _MODEL, **shared)
    with_labels = evaluate(detect(unknown, training.model, **shared), truth)
    return Demo(result, evaluate(result.survey, truth), _label_counts(known, training.audit), with_labels)


def _figures(scores: Evaluation) -> dict[str, float]:
    return {"precision": scores.precision, "recall": scores.recall, "f1": scores.f1}


def _label_counts(tiles: Path, audit: gpd.GeoDataFrame) -> dict[str, int]:
    labels, truth = (read_craters(tiles / name).craters for name in ("labels.gpkg", "truth.gpkg"))
    wrong = ~labels.within(truth.buffer(truth["diameter_m"] / 2).union_all())
    # The audit has a row for each photo on which a label was dropped.
    dropped = np.unique(labels.sindex.nearest(audit.geometry[audit["finding"] == "dropped"])[1])
    rightly = int(wrong.iloc[dropped].sum())
    return {"all": len(labels), "wrong": int(wrong.sum()), "dropped": len(dropped), "rightly_dropped": rightly}
