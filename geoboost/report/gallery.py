"""Close-ups of the surest and the most doubtful craters."""

from dataclasses import dataclass

import geopandas as gpd
import numpy as np
import pandas as pd

from geoboost.geo.photos.result_photos import ResultPhotos

CHIPS = 12  # enough to judge the detections by, on part of a page
_CHIP_PX = 160  # 40 for the crater, which is as much as a scan has
_CHIP_DIAMETERS = 4  # room for the thrown soil, and for what tells a tree or a pond


@dataclass(frozen=True)
class Chip:
    """The crater lies in the middle, a quarter of the picture wide."""

    grey: np.ndarray
    label: str
    probability: float
    diameter_m: float
    confirmed: bool
    x: float
    y: float


def galleries(
    craters: gpd.GeoDataFrame, sightings: gpd.GeoDataFrame | None, result_photos: ResultPhotos
) -> list[list[Chip]]:
    """The surest detections, and the most doubtful that have no verdict. No crater is in both."""
    if not {"probability", "photo"} <= set(craters):
        return [[], []]
    detected = craters.dropna(subset=["diameter_m", "probability"]).reset_index(drop=True)
    surest = detected.nlargest(min(CHIPS, (len(detected) + 1) // 2), "probability")
    rest = detected.drop(surest.index)
    rest = rest[rest.reindex(columns=["verdict"])["verdict"].astype(object).fillna("") == ""]
    doubtful = rest.loc[(rest["probability"] - 0.5).abs().nsmallest(CHIPS).index]
    chips = [
        [_chip(crater, sightings, result_photos) for _, crater in group.iterrows()] for group in (surest, doubtful)
    ]
    return [[chip for chip in group if chip] for group in chips]


def _chip(crater: pd.Series, sightings: gpd.GeoDataFrame | None, result_photos: ResultPhotos) -> Chip | None:
    point = crater.geometry
    half_m = _CHIP_DIAMETERS * crater["diameter_m"] / 2
    if sightings is not None and "crater_id" in crater:  # a merged point can lie tens of metres from any photo's
        own = sightings[sightings["crater_id"] == crater["crater_id"]]
        point = next(iter(own.geometry[own["photo"] == crater["photo"]]), point)
    bounds = (point.x - half_m, point.y - half_m, point.x + half_m, point.y + half_m)
    if (picture := result_photos.read(crater["photo"], bounds, _CHIP_PX)) is None:
        return None
    confirmed = str(crater.get("verdict")) == "crater"
    return Chip(
        picture[0],
        str(crater.get("crater_id", "")),
        crater["probability"],
        crater["diameter_m"],
        confirmed,
        crater.geometry.x,
        crater.geometry.y,
    )
