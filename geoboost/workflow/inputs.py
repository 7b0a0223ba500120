"""Opening the photos and labels that `train` and `compare` learn from."""

import logging
from pathlib import Path
from typing import Any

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
from geoboost.labels.table import LabelTable
from geoboost.review.verdicts import read_verdicts


def open_training_data(
    photos: Any, labels: Source, area: Source | None, reviewed: Source | None, crs: Any, mask: Source | None
) -> tuple[list[Photo], LabelTable]:
    paths = find_photos(photos)
    verdicts = None
    if reviewed is not None:
        verdicts = reviewed if isinstance(reviewed, pd.DataFrame) else read_verdicts(Path(reviewed))
        verdicts = verdicts.assign(path=[_reviewed_photo(Path(path), paths) for path in verdicts["path"]])
        given = {path.resolve() for path in paths}
        paths += sorted({Path(path) for path in verdicts["path"] if Path(path).resolve() not in given})
    opened = open_photos(paths, crs=crs, mask=mask)
    labelled = read_labels(labels, result_crs(opened), assumed_crs=crs).on(opened)
    _check_photo_names(labelled, opened)
    areas = labelled.areas if area is None else read_areas(area, labelled.craters.crs, assumed_crs=crs)
    return opened, LabelTable.of(labelled.craters, areas, verdicts)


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
