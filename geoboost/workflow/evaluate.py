"""`geoboost.evaluate`."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from geoboost.detection.matching import Ranking, match
from geoboost.errors import InputError
from geoboost.geo import CraterSet, Labels, Source, names_photo, read_areas, read_craters, read_labels
from geoboost.geo.circles import BARE_POINT_M, circles_of
from geoboost.labels.scene import within
from geoboost.review.shifts import PhotoShifts


@dataclass(frozen=True)
class Evaluation:
    """What `evaluate` measured. `precision`, `recall` and `f1` are those of all detections that count."""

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
        """The figures as a dictionary, which `geoboost evaluate --json` prints."""
        return asdict(self)

    def text(self) -> str:
        """The figures in words, as `geoboost evaluate` prints them."""
        counts = f"{self.detections} detections against {self.labels} labels"
        if self.labels_not_searched:
            counts += f" ({self.labels_not_searched} more lie on ground that was not searched)"
        lines = [
            f"{counts}.",
            f"Precision {self.precision:.3f}, recall {self.recall:.3f}, F1 {self.f1:.3f}.",
            f"Average precision {self.average_precision:.3f}; best F1 of any cut {self.best_f1:.3f}.",
        ]
        if (self.min_probability or 0) > 0.05:
            lines.append(
                f"Those two lack what lay under the cut of {self.min_probability}; detect with --min-probability 0.02."
            )
        return "\n".join(lines)


def evaluate(
    craters: Source | CraterSet,
    labels: Source,
    *,
    area: Source | None = None,
    diameters: tuple[float, float] | None = None,
    crs: Any = None,
) -> Evaluation:
    """Score detections against labels, on the ground that was searched.

    A detection is correct if its centre lies inside a label, and its diameter is between half and double the label's.
    It is neither right nor wrong if that label has `sure` = false, or if it lies in the labels' layer `skip`.

    Args:
        craters: The result of `detect`, or its file.
        labels: The true craters. A label that names its `photo` moves with that photo.
        area: Score only this ground.
        diameters: Score only craters of these sizes, in metres.
        crs: The CRS of input files that state none.

    Returns:
        An object with `precision`, `recall`, `f1`, `best_f1` and `average_precision`.
    """
    result = read_craters(craters, assumed_crs=crs)
    truth, shown = _in_result(read_labels(labels, result.crs, assumed_crs=crs), result)
    labelled = truth.area if area is None else read_areas(area, result.crs, assumed_crs=crs).union_all()
    smallest_m, largest_m = diameters or (0, np.inf)
    found = result.craters.assign(probability=result.craters.get("probability", 1.0)).dropna(subset="probability")
    found = found.sort_values("probability", ascending=False, kind="stable")
    found = found[~((found["diameter_m"] < smallest_m) | (found["diameter_m"] > largest_m))]
    if truth.skip is not None:
        found = found[~_inside(truth.skip, found)]
    if found["diameter_m"].isna().any():
        raise InputError("Some detections have no `diameter_m`, and matching needs it. Give the result of `detect`.")
    sized = ~((truth.craters["diameter_m"] < smallest_m) | (truth.craters["diameter_m"] > largest_m)).to_numpy()
    sized &= truth.sure
    seen = _inside(labelled, truth.craters) & _inside(result.searched, truth.craters)
    if not (sized & seen).any():
        raise InputError(
            f"None of the {len(seen)} labels in {truth.name} lies on the searched ground and has a size that counts. "
            "Check that they belong to these photos."
        )
    claims = match(circles_of(found), circles_of(truth.craters))
    counts = np.where(claims >= 0, (sized & seen)[claims], _inside(labelled, found) & _inside(shown, found))
    ranking = Ranking(found["probability"].to_numpy()[counts], claims[counts] >= 0, int((sized & seen).sum()))
    figures = *ranking.at(0), ranking.f1_at(0), ranking.best_f1, ranking.average_precision
    sizes = len(ranking.hits), ranking.craters, int((sized & ~seen).sum())
    return Evaluation(*figures, *sizes, result.metadata.get("min_probability"))


def _in_result(labels: Labels, result: CraterSet) -> tuple[Labels, shapely.Geometry | None]:
    """The labels where the result has their photos' craters, each crater once.

    If every label names a photo of the result, also the ground of those photos: nobody looked at the rest.
    """
    if result.coverage is None or "photo" not in labels.craters:
        return labels, None
    shifts = PhotoShifts(result)
    craters = _moved(labels.craters, result.coverage, shifts)
    areas = labels.areas
    if areas is not None and "photo" in areas:
        areas = _moved(areas, result.coverage, shifts)
    kept = craters.iloc[:0]
    for _, own in craters.groupby("photo"):
        circles = circles_of(own)
        circles[:, 2] = np.nan_to_num(circles[:, 2], nan=BARE_POINT_M)
        kept = pd.concat([kept, own[match(circles, circles_of(kept)) < 0]])
    photos = result.coverage[result.coverage["photo"].isin(craters["photo"])]
    shown = None if (craters["photo"] == "").any() else photos.union_all()
    return replace(labels, craters=kept, areas=areas), shown


def _moved(drawn: gpd.GeoDataFrame, coverage: gpd.GeoDataFrame, shifts: PhotoShifts) -> gpd.GeoDataFrame:
    """With `photo` spelt as the result spells it, or empty where it names none of its photos."""
    photos = np.full(len(drawn), "", object)
    shapes = drawn.geometry.to_numpy().copy()
    paths = dict(zip(coverage["photo"], map(Path, coverage["path"].fillna("")), strict=True))
    for typed, rows in drawn.groupby(drawn["photo"].fillna("").astype(str)).indices.items():
        meant = [name for name, path in paths.items() if typed.strip() and (typed == name or names_photo(typed, path))]
        if len(meant) == 1:
            photos[rows] = meant[0]
            shapes[rows] = shifts.in_result(meant[0], shapes[rows])
    return drawn.assign(photo=photos).set_geometry(shapely.make_valid(shapes), crs=drawn.crs)


def _inside(shape: shapely.Geometry | None, points: gpd.GeoDataFrame) -> np.ndarray:
    return np.ones(len(points), bool) if shape is None else within(shape, circles_of(points))
