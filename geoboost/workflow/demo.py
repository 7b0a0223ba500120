"""The whole job on the simulated sample tiles."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np

from geoboost.geo import check_output, read_craters
from geoboost.progress import Progress, silent
from geoboost.report.maps import save_picture
from geoboost.simulator.samples import SAMPLE_FILES, write_sample_tiles
from geoboost.workflow.evaluate import evaluate
from geoboost.workflow.run import RESULT_FILES, RunResult, run
from geoboost.workflow.train import train

_TILES = "sample_tiles"
_MODEL = "craters.model"
_PICTURE = "demo.png"


@dataclass(frozen=True)
class Demo:
    """`labels` counts the training labels: `all`, `wrong`, `dropped` and `rightly_dropped`."""

    run: RunResult
    labels: dict[str, int]
    precision: float
    recall: float
    f1: float

    @property
    def picture(self) -> Path:
        return self.run.output / _PICTURE

    def summary(self) -> dict[str, Any]:
        scores = {"precision": self.precision, "recall": self.recall, "f1": self.f1}
        return {"simulated": True, "labels": self.labels, **scores, "picture": str(self.picture), **self.run.summary()}

    def text(self) -> str:
        return (
            "The photos of this demo are simulated. Its scores say nothing about real wartime film.\n\n"
            "Trained on {all} hurried labels, of which {wrong} mark no crater. "
            "Training dropped {dropped}, and {rightly_dropped} of those were wrong ones.\n".format(**self.labels)
            + f"On other ground: precision {self.precision:.2f}, recall {self.recall:.2f}, F1 {self.f1:.2f}.\n\n"
            f"{self.run.text()}\nThe picture of craters and risk is {self.picture}."
        )


def demo(
    output: str | Path = "geoboost-demo",
    *,
    overwrite: bool = False,
    jobs: int | None = None,
    progress: Progress = silent,
) -> Demo:
    """Draw the sample tiles into `output`, train on some, map the others, and score the result against the truth."""
    output = Path(output)
    for name in (_MODEL, _PICTURE, *RESULT_FILES, *(f"{_TILES}/{name}" for name in SAMPLE_FILES)):
        check_output(output / name, overwrite)
    progress("Drawing the sample tiles", 0, 1)
    write_sample_tiles(output / _TILES)
    known, unknown = output / _TILES / "train", output / _TILES / "test"
    shared: dict[str, Any] = {"overwrite": overwrite, "jobs": jobs, "progress": progress}
    audit = train(known, known / "labels.gpkg", output / _MODEL, **shared).audit
    result = run(unknown, output / _MODEL, output, **shared)
    scores = evaluate(result.survey, unknown / "truth.gpkg")
    save_picture(result.risk, output / _PICTURE)
    return Demo(result, _label_counts(known, audit), scores.precision, scores.recall, scores.f1)


def _label_counts(tiles: Path, audit: gpd.GeoDataFrame) -> dict[str, int]:
    labels, truth = (read_craters(tiles / name).craters for name in ("labels.gpkg", "truth.gpkg"))
    wrong = ~labels.within(truth.buffer(truth["diameter_m"] / 2).union_all())
    # The audit has a row for each photo on which a label was dropped.
    dropped = np.unique(labels.sindex.nearest(audit.geometry[audit["finding"] == "dropped"])[1])
    rightly = int(wrong.iloc[dropped].sum())
    return {"all": len(labels), "wrong": int(wrong.sum()), "dropped": len(dropped), "rightly_dropped": rightly}
