"""`geoboost.evaluate`."""

from dataclasses import asdict, dataclass
from typing import Any

import geopandas as gpd
import numpy as np
import shapely

from geoboost.detection.matching import Ranking, match
from geoboost.errors import InputError
from geoboost.geo import CraterSet, Source, read_areas, read_craters, read_labels
from geoboost.labels.scene import within


@dataclass(frozen=True)
class Evaluation:
    precision: float
    recall: float
    f1: float
    best_f1: float
    """Of any cut."""
    average_precision: float
    detections: int
    labels: int
    labels_not_searched: int
    """Labels on ground that no photo showed, or outside `area`. They are not counted as missed."""
    min_probability: float | None
    """The cut that the detections were made with, if they say."""

    def summary(self) -> dict[str, Any]:
        return asdict(self)

    def text(self) -> str:
        return (
            f"{self.detections} detections against {self.labels} labels"
            + f" ({self.labels_not_searched} more lie on ground that was not searched)" * (self.labels_not_searched > 0)
            + f".\nPrecision {self.precision:.3f}, recall {self.recall:.3f}, F1 {self.f1:.3f}.\n"
            f"Average precision {self.average_precision:.3f}; best F1 of any cut {self.best_f1:.3f}."
            + f"\nThose two lack what lay under the cut of {self.min_probability}; detect with --min-probability 0.02."
            * ((self.min_probability or 0) > 0.05)
        )


def evaluate(
    craters: Source | CraterSet,
    labels: Source,
    *,
    area: Source | None = None,
    diameters: tuple[float, float] | None = None,
    crs: Any = None,
) -> Evaluation:
    """Score detections against labels, on the ground that was searched.

    Detections are taken most probable first. Each claims the nearest free label whose rim encloses its centre and
    whose diameter is within a factor of two.

    area: the ground that was labelled in full; nothing outside it counts.
    diameters: detections outside this range earn and cost nothing, nor do those that claim a label outside it.
    """
    result = read_craters(craters, assumed_crs=crs)
    truth = read_labels(labels, result.crs, assumed_crs=crs)
    labelled = truth.area if area is None else read_areas(area, result.crs, assumed_crs=crs).union_all()
    smallest_m, largest_m = diameters or (0, np.inf)
    found = result.craters.assign(probability=result.craters.get("probability", 1.0))
    found = found.sort_values("probability", ascending=False, kind="stable")
    found = found[~((found["diameter_m"] < smallest_m) | (found["diameter_m"] > largest_m))]
    if found["diameter_m"].isna().any():
        raise InputError("Some detections have no `diameter_m`, and matching needs it. Give the result of `detect`.")
    sized = ~((truth.craters["diameter_m"] < smallest_m) | (truth.craters["diameter_m"] > largest_m)).to_numpy()
    seen = _inside(labelled, truth.craters) & _inside(result.searched, truth.craters)
    if not (sized & seen).any():
        raise InputError(
            f"None of the {len(seen)} labels in {truth.name} lies on the searched ground and has a size that counts. "
            "Check that they belong to these photos."
        )
    claims = match(_circles(found), _circles(truth.craters))
    counts = np.where(claims >= 0, (sized & seen)[claims], _inside(labelled, found))
    ranking = Ranking(found["probability"].to_numpy()[counts], claims[counts] >= 0, int((sized & seen).sum()))
    figures = *ranking.at(0), ranking.f1_at(0), ranking.best_f1, ranking.average_precision
    sizes = len(ranking.hits), ranking.craters, int((sized & ~seen).sum())
    return Evaluation(*figures, *sizes, result.metadata.get("min_probability"))


def _inside(shape: shapely.Geometry | None, points: gpd.GeoDataFrame) -> np.ndarray:
    return np.ones(len(points), bool) if shape is None else within(shape, _circles(points))


def _circles(points: gpd.GeoDataFrame) -> np.ndarray:
    return np.column_stack([points.geometry.x, points.geometry.y, points["diameter_m"]])
