from pathlib import Path

import geopandas as gpd
import numpy as np
import rasterio

from geoboost.simulator import write_sample_tiles

SAMPLES = Path(__file__).parents[2] / "sample_tiles"


def test_the_sample_tiles_are_what_the_simulator_draws(tmp_path):
    write_sample_tiles(tmp_path)
    photos = sorted(tmp_path.glob("*/*.tif"))
    assert len(photos) == 5
    for path in photos:
        with rasterio.open(path) as drawn, rasterio.open(SAMPLES / path.relative_to(tmp_path)) as kept:
            assert kept.tags()["SIMULATED"] == "yes"
            assert np.abs(drawn.read(1).astype(int) - kept.read(1)).mean() < 1  # libraries round differently


def test_some_training_labels_are_wrong_and_the_test_ground_is_far_away():
    labels, truth, test = (
        gpd.read_file(SAMPLES / f"{name}.gpkg") for name in ("train/labels", "train/truth", "test/truth")
    )
    assert 0.05 < (labels.distance(truth.union_all()) > 5).mean() < 0.2
    assert test.distance(truth.union_all()).min() > 1000
