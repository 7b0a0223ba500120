"""Detections as a detector might give them, made from known craters without drawing any photo."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely
from pyproj import CRS

from geoboost.detection.searched import Searched
from geoboost.errors import PhotoError
from geoboost.geo import open_photo
from geoboost.registration.alignment import Aligned
from geoboost.registration.positions import Position
from geoboost.simulator import Landscape
from geoboost.survey.layers import assemble
from geoboost.survey.plan import Entry, Plan

UTM = CRS("EPSG:25832")
ORIGIN = np.array([500_000.0, 5_400_000.0])
MODEL = {"cut": 0.5, "diameters_m": [5, 15]}
ANY_PHOTO = open_photo(Path(__file__).parents[2] / "sample_tiles" / "test" / "test-1.tif")


def raid(size_m=600, seed=0, craters_per_ha=3):
    """Rows of x, y, diameter and probability."""
    impacts = Landscape(seed, craters_per_ha).impacts((0, 0, size_m, size_m))
    return np.column_stack([impacts, np.random.default_rng(seed).uniform(0.85, 0.99, len(impacts))])


def seen(rows, bounds=(0, 0, 600, 600), shift_m=(0, 0), noise_m=0.5, smallest_m=4.0, seed=0):
    """What one photo shows of `rows`."""
    rows, ground = np.array(rows, float).reshape(-1, 4), shapely.box(*bounds).segmentize(50)
    rows = rows[shapely.contains_xy(ground, rows[:, 0], rows[:, 1])]
    random = np.random.default_rng(np.abs([seed, *bounds, *shift_m]).astype(int))
    rows[:, :2] += shift_m + ORIGIN + random.normal(0, noise_m, (len(rows), 2))
    return Searched(rows, shapely.transform(ground, lambda xy: xy + shift_m + ORIGIN), smallest_m, UTM)


def position(error_m=1.0, move_m=None):
    return Position(lambda xy: np.full(len(xy), error_m), error_m, move_m and (lambda xy: xy + move_m), 1.0)


def survey_of(photos, min_probability=0.5, days=None, after=None, positions=None, blocks=None):
    """The photos are named 0.tif, 1.tif and so on. Unless `positions` and `blocks` say otherwise, they agree."""
    unopened = PhotoError("not a file")
    entries = [
        Entry(f"{index}.tif", f"{index}.tif", unopened, day, bool(after and day <= after))
        for index, day in enumerate(days or [None] * len(photos))
    ]
    aligned = [
        Aligned(replace(ANY_PHOTO, name=entry.name), place, block=block)
        for entry, place, block in zip(
            entries, positions or [position()] * len(photos), blocks or [0] * len(photos), strict=True
        )
    ]
    return assemble(Plan(entries, UTM, after), photos, aligned, MODEL, min_probability, 1)
