import shutil

import geopandas as gpd
import numpy as np
import pytest
import rasterio

import geoboost
from geoboost.simulator import Landscape, Shot, photograph
from tests.shortcuts import brief_report

GROUND = Landscape(seed=7, craters_per_ha=5)


@pytest.fixture(scope="session")
def strip(tmp_path_factory):
    """A folder of six overlapping photos, georeferenced up to 30 m off. Tests that change it take `photos`."""
    folder, random = tmp_path_factory.mktemp("strip"), np.random.default_rng(0)
    for index in range(6):
        shot = Shot((120 * index, 0, 120 * index + 300, 300), 0.75, shift_m=tuple(random.uniform(-21, 21, 2)))
        photograph(GROUND, shot, folder / f"{index}.tif")
    return folder


@pytest.fixture
def photos(strip, tmp_path):
    return shutil.copytree(strip, tmp_path / "photos")


@pytest.fixture(scope="session")
@brief_report()
def assert_undisturbed(strip, sample_model, tmp_path_factory):
    """Checks that a result folder holds what a plain local run on the strip gives."""
    plain = geoboost.run(strip, sample_model, tmp_path_factory.mktemp("plain"), jobs=1).output

    def check(folder):
        for layer in ("craters", "sightings", "coverage", "overlap"):
            ours, theirs = (gpd.read_file(home / "craters.gpkg", layer=layer) for home in (folder, plain))
            assert len(ours) > 5
            unlike = ["path", "crater_id"]  # a crater keeps the id that an earlier run gave it
            assert ours.drop(columns=unlike, errors="ignore").equals(theirs.drop(columns=unlike, errors="ignore"))
        with rasterio.open(folder / "density.tif") as ours, rasterio.open(plain / "density.tif") as theirs:
            assert np.array_equal(ours.read(), theirs.read(), equal_nan=True)

    return check
