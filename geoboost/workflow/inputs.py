"""Opening the photos and labels that `train` and `compare` learn from."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd

from geoboost.errors import InputError
from geoboost.geo import (
    Labels,
    Photo,
    Source,
    find_photos,
    names_photo,
    open_photos,
    read_areas,
    read_labels,
    result_crs,
)
from geoboost.geo.circles import circles_of
from geoboost.geo.vectors.drawn import on_the_ground
from geoboost.labels.photo_labels import closest
from geoboost.labels.table import LabelTable, no_labels
from geoboost.review.verdicts import read_verdicts

Reviewed = Source | Sequence[Source]
"""One or more result folders, or tables of verdicts."""


def open_training_data(
    photos: Any, labels: Source | None, area: Source | None, reviewed: Reviewed | None, crs: Any, mask: Source | None
) -> tuple[list[Photo], LabelTable]:
    paths = find_photos(photos)
    verdicts = _all_verdicts(sources_of(reviewed), paths)
    if verdicts is not None:
        given = {path.resolve() for path in paths}
        paths += sorted({Path(path) for path in verdicts["path"] if Path(path).resolve() not in given})
    opened = open_photos(paths, crs=crs, mask=mask)
    craters = no_labels(result_crs(opened))
    areas = skip = None
    if labels is not None:
        labelled = read_labels(labels, craters.crs, assumed_crs=crs)
        labelled = replace(labelled, craters=on_the_ground(labelled.craters, opened)).on(opened)
        _check_photo_names(labelled, opened)
        craters = labelled.craters
        areas = labelled.areas
        skip = labelled.skip
    if area is not None:
        if labels is None:
            raise InputError("--area is the ground on which --labels marks every crater. Give both, or neither.")
        areas = read_areas(area, craters.crs, assumed_crs=crs)
    areas = None if areas is None else on_the_ground(areas, opened)
    verdicts = None if verdicts is None else on_the_ground(verdicts, opened, "path")
    return opened, replace(LabelTable.of(craters, areas, verdicts), skip=skip)


def sources_of(reviewed: Reviewed | None) -> list[Source]:
    if reviewed is None:
        return []
    return [reviewed] if isinstance(reviewed, str | os.PathLike | pd.DataFrame) else list(reviewed)


def _all_verdicts(sources: list[Source], photos: list[Path]) -> gpd.GeoDataFrame | None:
    """Where two folders judge the same crater on the same photo, the one named later holds."""
    kept = None
    for source in sources:
        verdicts = source if isinstance(source, pd.DataFrame) else read_verdicts(Path(source))
        verdicts = verdicts.assign(path=[_reviewed_photo(Path(path), photos) for path in verdicts["path"]])
        if kept is not None:
            verdicts = verdicts.to_crs(kept.crs)
            verdicts = pd.concat([kept[~_judged_again(kept, verdicts)], verdicts], ignore_index=True)
        kept = verdicts
    return kept


def _judged_again(earlier: gpd.GeoDataFrame, later: gpd.GeoDataFrame) -> np.ndarray:
    again = np.zeros(len(earlier), bool)
    for path, rows in earlier.groupby("path").indices.items():
        again[rows] = closest(circles_of(earlier.iloc[rows]), circles_of(later[later["path"] == path]))[1] <= 1
    return again


def _check_photo_names(labels: Labels, photos: list[Photo]) -> None:
    """A label that names its photo is used on no other."""
    named = labels.craters.get("photo", pd.Series(dtype=str)).dropna().astype(str).str.strip()
    unknown = [name for name in named.unique() if name and not any(names_photo(name, photo.path) for photo in photos)]
    lost = int(named.isin(unknown).sum())
    examples = ", ".join(unknown[:3])
    if lost == len(labels.craters):
        raise InputError(
            f"The labels in {labels.name} belong to other photos than those given: its column `photo` says {examples}. "
            "Give those photos, or remove the column to use the labels on any photo."
        )
    if lost:
        logging.getLogger("geoboost").warning(f"{labels.name}: left out {lost} labels of other photos ({examples}).")


def _reviewed_photo(path: Path, given: list[Path]) -> str:
    """Where the photo of a verdict is now, spelt as the other photos are."""
    same = [other for other in given if other.resolve() == path.resolve()]
    if not same and path.is_file():
        return str(path)
    same = same or [other for other in given if other.name == path.name]
    if len(same) != 1:
        raise InputError(
            f"Verdicts were given on {path}, which is no longer there. Add that photo to those to train on."
        )
    return str(same[0].absolute())
