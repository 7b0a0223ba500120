"""`geoboost.compare`."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from geoboost.geo import Source
from geoboost.geo.host_settings import one_opencv_thread
from geoboost.progress import Progress, silent
from geoboost.training.comparison import NAMES, compare_learners
from geoboost.training.effort import Effort
from geoboost.training.preparation import prepare, warn_of_left_out
from geoboost.workflow.inputs import open_training_data


@dataclass(frozen=True, eq=False)
class Comparison:
    """What `compare` measured on held-out ground."""

    table: pd.DataFrame
    """One row a learner: `average_precision` with its `standard_error`, `precision`, `recall` and `seconds`."""

    def summary(self) -> dict[str, Any]:
        """The figures as a dictionary, which `geoboost compare --json` prints."""
        return {"learners": self.table.reset_index().to_dict("records")}

    def text(self) -> str:
        """The figures in words, as `geoboost compare` prints them."""
        table = self.table.rename_axis(None).rename(columns=lambda name: name.replace("_", " "))
        return (
            f"{table.round({'seconds': 1}).round(3).to_string()}\n\n"
            "Each learner tells your labels from look-alikes and plain ground, on held-out blocks.\n"
            "A lead of less than two standard errors may be chance. Wrong labels count against every learner."
        )


@one_opencv_thread
def compare(
    photos: Any,
    labels: Source,
    *,
    area: Source | None = None,
    diameters: tuple[float, float] | None = None,
    crs: Any = None,
    mask: Source | None = None,
    seed: int = 0,
    jobs: int | None = None,
    progress: Progress = silent,
) -> Comparison:
    """Test each learner of `train`, bagging and a random forest on held-out ground.

    Args:
        photos: Files, folders or patterns.
        labels: At least ten craters, as for `train`.
        area: The ground on which every crater has a label. By default the squares of `geoboost label`, or else an
            estimate.
        diameters: The smallest and the largest crater to look for, in metres. By default 5 to 30, widened to the
            labels' sizes.
        crs: The CRS of input files that state none.
        mask: Polygons of ground to leave out.
        seed: The same seed and inputs give the same result.
        jobs: The number of threads; all cores by default. It never changes the result.
        progress: Is called with the stage's name, the steps done and the steps in all.

    Returns:
        An object whose `table` has a row for each learner.
    """
    opened, table = open_training_data(photos, labels, area, None, crs, mask)
    prepared = prepare(opened, table, diameters, Effort(seed, jobs, progress))
    warn_of_left_out(prepared)
    rows = []
    for row in compare_learners(prepared, seed, jobs):
        rows.append(row)
        progress("Comparing", len(rows), len(NAMES))
    return Comparison(pd.DataFrame(rows).set_index("learner"))
