"""Opening the photos and labels that `train` and `compare` learn from."""

import logging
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
    open_photos,
    read_areas,
    read_labels,
    result_crs,
)
from geoboost.geo.circles import circles_of
from geoboost.geo.photos.finding import unknown_photos
from geoboost.geo.vectors.drawn import labels_on_the_ground, verdicts_on_the_ground
from geoboost.geo.vectors.reading import as_sources, file_of, name_of, read_vector
from geoboost.labels.photo_labels import closest
from geoboost.labels.table import LabelTable, no_labels
from geoboost.review.verdicts import checked_verdicts, read_verdicts

type Reviewed = Source | Sequence[Source]
"""One or more result folders, or tables of verdicts."""


def open_training_data(
    photos: Any, labels: Source | None, area: Source | None, reviewed: Reviewed | None, crs: Any, mask: Source | None
) -> tuple[list[Photo], LabelTable]:
    paths = find_photos(photos)
    tables = [_verdicts_in(source) for source in as_sources(reviewed)]
    opened = open_photos(paths, crs=crs, mask=mask)
    if more := _photos_only_reviewed(tables, opened):
        opened = open_photos([*paths, *more], crs=crs, mask=mask)
    craters = no_labels(result_crs(opened))
    verdicts = _all_verdicts(tables, opened, craters.crs)
    areas = skip = None
    if labels is not None:
        labelled = read_labels(labels, craters.crs, assumed_crs=crs)
        labelled = replace(labelled, craters=labels_on_the_ground(labelled.craters, opened)).on(opened)
        _check_photo_names(labelled, opened)
        craters = labelled.craters
        areas = labelled.areas
        skip = labelled.skip
    if area is not None:
        if labels is None:
            raise InputError("--area is the ground on which --labels marks every crater. Give both, or neither.")
        areas = read_areas(area, craters.crs, assumed_crs=crs)
    areas = None if areas is None else labels_on_the_ground(areas, opened)
    return opened, replace(LabelTable.of(craters, areas, verdicts), skip=skip)


def _verdicts_in(source: Source) -> gpd.GeoDataFrame:
    if path := file_of(source):
        return read_verdicts(path)
    return checked_verdicts(read_vector(source, ()), name_of(source)).dropna(subset="verdict")


def _photos_only_reviewed(tables: list[gpd.GeoDataFrame], given: list[Photo]) -> list[Path]:
    """The files of verdicts whose scans are not among the photos given."""
    crs = result_crs(given)
    paths = {
        Path(path) for table in tables for path in _left_over(table, verdicts_on_the_ground(table, given, crs))["path"]
    }
    return sorted(path for path in paths if path.is_file())


def _left_over(table: gpd.GeoDataFrame, placed: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """Without those that name no photo, which say nothing of how a crater looks."""
    return table[~table.index.isin(placed.index) & (table["path"] != "")]


def _all_verdicts(tables: list[gpd.GeoDataFrame], photos: list[Photo], crs: Any) -> gpd.GeoDataFrame | None:
    """Where two folders judge the same crater on the same photo, the one named later holds."""
    kept = None
    for table in tables:
        verdicts = verdicts_on_the_ground(table, photos, crs)
        if len(lost := _left_over(table, verdicts)):
            raise InputError(
                f"Verdicts were given on {lost['path'].iloc[0]}, which is no longer there. "
                "Add that photo to those to train on; its name and place may have changed."
            )
        kept = (
            verdicts if kept is None else pd.concat([kept[~_judged_again(kept, verdicts)], verdicts], ignore_index=True)
        )
    return kept


def _judged_again(earlier: gpd.GeoDataFrame, later: gpd.GeoDataFrame) -> np.ndarray:
    again = np.zeros(len(earlier), bool)
    for path, rows in earlier.groupby("path").indices.items():
        again[rows] = closest(circles_of(earlier.iloc[rows]), circles_of(later[later["path"] == path]))[1] <= 1
    return again


def _check_photo_names(labels: Labels, photos: list[Photo]) -> None:
    """A label that names its photo is used on no other."""
    named = labels.craters.get("photo", pd.Series(dtype=str)).dropna().astype(str).str.strip()
    unknown = unknown_photos(named, [photo.path for photo in photos])
    lost = int(named.isin(unknown).sum())
    examples = ", ".join(unknown[:3])
    if lost == len(labels.craters):
        raise InputError(
            f"The labels in {labels.name} belong to other photos than those given: its column `photo` says {examples}. "
            "Give those photos, or remove the column to use the labels on any photo."
        )
    if lost:
        logging.getLogger("geoboost").warning(f"{labels.name}: left out {lost} labels of other photos ({examples}).")
