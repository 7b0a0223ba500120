"""`geoboost.extract_features`."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from geoboost.detection.model import Model
from geoboost.detection.model_file import load_model
from geoboost.errors import InputError
from geoboost.features.polar import polar_patches
from geoboost.features.texture import FEATURE_NAMES, texture_vectors
from geoboost.features.windows import read_pyramid, windows
from geoboost.geo import Source, open_photo, read_vector
from geoboost.geo.vectors.labels import CRATER_LAYERS, as_craters
from geoboost.geo.vectors.reading import name_of
from geoboost.labels.scene import PhotoMetres
from geoboost.threads import ordered_map


def extract_features(
    photo: str | Path,
    points: Source,
    *,
    diameter_m: float | None = None,
    sun_azimuth_deg: float | None = None,
    model: str | Path | Model | None = None,
    crs: Any = None,
    jobs: int | None = None,
) -> pd.DataFrame:
    """The texture vector at each point.

    Args:
        photo: One photo's file.
        points: A vector file or a GeoDataFrame.
        diameter_m: The size to look at, for points that have none of their own.
        sun_azimuth_deg: Clockwise from grid north. By default it is estimated for each point.
        model: Read the photo at this model's resolution.
        crs: The CRS of input files that state none.
        jobs: The number of threads; all cores by default. It never changes the result.

    Returns:
        A row for each point, in their order, and a named column for each feature. A point that is not on the photo's
        ground gets a row of NaN.
    """
    opened = open_photo(photo, crs=crs)
    table = read_vector(points, CRATER_LAYERS, crs)
    craters, _ = as_craters(table, opened.crs, name_of(points))
    if len(craters) != len(table):
        raise InputError(f"{name_of(points)} has empty or multi-part rows. Give one point or outline in each.")
    diameters_m = craters["diameter_m"].fillna(np.nan if diameter_m is None else diameter_m).to_numpy(float)
    if not (diameters_m > 0).all():
        raise InputError(f"Some points of {name_of(points)} have no size. Add a column diameter_m, or give diameter_m.")
    pixel_m = opened.pixel_m if model is None else load_model(model).scale.pixel_m
    view = opened.view(pixel_m, jobs)
    places = craters.get_coordinates().to_numpy()
    metres = PhotoMetres.of(view, opened.crs)
    circles = np.column_stack([metres.from_ground(places), diameters_m])
    light = None
    if sun_azimuth_deg is not None:
        sunwards = np.array([np.sin(np.radians(sun_azimuth_deg)), np.cos(np.radians(sun_azimuth_deg))])
        light = (metres.from_ground(places - sunwards) - circles[:, :2]) @ [1, 1j]  # a pit's far wall is the lit one
    shown = view.valid_at(*circles[:, :2].T / view.pixel_m)
    work = [(box, np.flatnonzero(shown & box.holds(*circles[:, :2].T))) for box in windows(view)]
    vectors = np.full((len(circles), len(FEATURE_NAMES)), np.nan, np.float32)

    def describe(job: tuple[Any, np.ndarray]) -> None:
        box, rows = job
        patches = polar_patches(read_pyramid(view, box, pixel_m, diameters_m[rows].max()), circles[rows])
        vectors[rows] = texture_vectors(patches, diameters_m[rows], None if light is None else light[rows])

    list(ordered_map(describe, [job for job in work if len(job[1])], jobs))
    index = points.index if isinstance(points, pd.DataFrame) else None
    return pd.DataFrame(vectors, index=index, columns=list(FEATURE_NAMES))
