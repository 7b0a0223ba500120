"""A trained detector, and what is known about how well it does."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from geoboost.detection.candidates import Candidates, Prefilter
from geoboost.detection.cascade import Cascade
from geoboost.detection.classifier import Classifier
from geoboost.detection.context import Context, craters_of
from geoboost.features.pyramid import Pyramid, level_diameters
from geoboost.features.raster import Box
from geoboost.wording import counted

LEAST_CRATER_PX = 4.0
"""No crater is learnt or sought that is narrower than this."""
_SURE_CRATER_PX = 5.0  # bowl, rim and ground each need a pixel of their own
MOST_SIZE_RATIO = 50.0
"""Of the largest diameter to the smallest."""
LEVELS_PER_OCTAVE = 2
"""Of a new model. A third level adds two thirds to the pixels that are searched, and hardly any accuracy."""
LEVEL_REACH = 2 ** (0.6 / LEVELS_PER_OCTAVE)
"""A level finds craters this many times smaller or larger than its own size: a little more than half a step."""
_FIRST_LEVEL = 1.2  # a photo's first level is at most this many times the smallest crater that it shows


@dataclass(frozen=True)
class Scale:
    """The craters that a model seeks, and the finest pixels that it looks at."""

    smallest_m: float
    largest_m: float
    pixel_m: float
    levels_per_octave: int = LEVELS_PER_OCTAVE

    @property
    def needed_px(self) -> float:
        """The pixels that a crater must span to be seen: five, or fewer if training made do with fewer."""
        return min(_SURE_CRATER_PX, self.smallest_m / self.pixel_m)

    @property
    def coarsest_pixel_m(self) -> float:
        """The resolution that the smallest craters need."""
        return self.smallest_m / self.needed_px

    def smallest_on(self, photo_pixel_m: float, smallest_sharp_m: float = 0.0) -> float:
        """The smallest of these craters that a photo can show, by its pixels and by what its blur leaves."""
        shown_m = max(self.needed_px * photo_pixel_m, smallest_sharp_m)
        return shown_m if shown_m > 1.02 * self.smallest_m else self.smallest_m

    def levels_on(self, photo_pixel_m: float) -> np.ndarray:
        """The diameters of the pyramid's levels that are worth searching on a photo."""
        diameters_m = level_diameters(self.smallest_m, self.largest_m, self.levels_per_octave)
        next_m = diameters_m * 2 ** (1 / self.levels_per_octave)
        return diameters_m[next_m >= _FIRST_LEVEL * self.smallest_on(photo_pixel_m)]


@dataclass(frozen=True)
class Record:
    """How a model was trained, and how it did on ground that it had not seen."""

    cut: float
    """The probability from which detections are reported by default."""
    precision: float | None
    recall: float | None
    average_precision: float | None
    recall_curve: list[list[float]]
    """Pairs of a cut, and the share of the craters found at or above it."""
    trained_on: list[str]
    simulated: bool
    labels: int
    labelled_ha: float
    learner: str
    seed: int
    version: str
    verdicts: int = 0
    planted: int = 0
    """How many simulated craters were planted on the photos to learn from."""
    verdicts_until: str | None = None
    """When the latest verdict that it learnt from was given. Only later ones can score it."""
    measured_on: str = "labels"
    """Whose craters precision and recall count: the user's `labels`, or those `planted`."""
    labelled_photos: list[dict[str, Any]] | None = None
    """The `name`, `lon` and `lat` of the photos with labels. None if that was not recorded."""


@dataclass(frozen=True, eq=False)
class Model:
    scale: Scale
    cascade: Cascade
    prefilter: Prefilter
    classifier: Classifier
    context: Context
    record: Record
    name: str = "unsaved"
    sha256: str = ""
    """Of the model's file, in which equal models have equal bytes."""

    @property
    def cut(self) -> float:
        return self.record.cut

    @property
    def diameters_m(self) -> tuple[float, float]:
        return self.scale.smallest_m, self.scale.largest_m

    def candidates(
        self, pyramid: Pyramid, box: Box, levels_m: np.ndarray, is_shown: Callable[[np.ndarray], np.ndarray]
    ) -> Candidates:
        """The first two stages, for one window. `is_shown` says which circles lie on ground."""
        peaks = self.cascade.peaks(pyramid, box, levels_m)
        return self.prefilter.passing(pyramid, peaks[is_shown(peaks), :3])

    def craters(self, candidates: Candidates, jobs: int | None) -> np.ndarray:
        """From all candidates of a photo, rows of x, y, diameter and probability, the most probable first."""
        return craters_of(self.classifier.spots(candidates, jobs), self.context, jobs)

    def describe(self) -> dict[str, Any]:
        """What results record about the model that made them."""
        sizes = {"diameters_m": list(self.diameters_m), "pixel_m": self.scale.pixel_m}
        return {"name": self.name, "sha256": self.sha256, **sizes, **asdict(self.record)}

    def text(self) -> str:
        record = self.record
        photos = counted(len(record.trained_on), "simulated photo" if record.simulated else "photo")
        sources = [counted(record.labels, "label"), counted(record.verdicts, "verdict")]
        sources += [counted(record.planted, "planted (simulated) crater")]
        labelled = f", with {record.labelled_ha:.1f} ha taken as labelled" if record.labelled_ha else ""
        return (
            f"Learnt from {', '.join(sources[:-1])} and {sources[-1]} on {photos}{labelled}.\n"
            f"Finds craters of {self.scale.smallest_m:.1f} to {self.scale.largest_m:.1f} m; "
            f"the smallest need {self.scale.coarsest_pixel_m:.2f} m a pixel or finer.\n"
            f"At the default cut of {record.cut:.2f}: {self._figures()}."
        )

    def _figures(self) -> str:
        record = self.record
        if record.precision is None:
            return "too few labels lie far enough apart to measure precision and recall"
        figures = f"precision {record.precision:.2f} and recall {record.recall:.2f}"
        if record.measured_on == "planted":
            return f"{figures}, measured on planted craters. Real ones are harder to find"
        return f"{figures} against labels on held-out ground of those photos. On other film it may do worse"
