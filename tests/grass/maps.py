"""Reading a mapset's maps, and holding them against the command's results."""

import json
from contextlib import contextmanager

import geopandas as gpd
import numpy as np
import pytest
import rasterio

import geoboost


def vector(mapset, name):
    mapset.run(f"v.out.ogr -m input={name} output={name}.gpkg --overwrite")
    return gpd.read_file(mapset.cwd / f"{name}.gpkg")


def verdicts_of(mapset, name):
    return vector(mapset, name).set_index("crater_id")["verdict"].replace("", None).dropna().to_dict()


def raster(mapset, name):
    mapset.run(f"r.out.gdal -cm input={name} output={name}.tif --overwrite")
    return cells(mapset.cwd / f"{name}.tif")


def cells(path):
    with rasterio.open(path) as dataset:
        return dataset.read(1, masked=True).astype(float).filled(np.nan)


@contextmanager
def leaving_only(mapset, *outputs):
    """The block adds these maps and nothing else, and leaves the region alone."""

    def state():
        files = [path for path in mapset.path.glob(".tmp/*/[0-9]*") if path.is_dir()]
        return set(mapset.run("g.list type=all mapset=.").stdout.split()), mapset.run("g.region -gu").stdout, files

    maps, *rest = state()
    yield
    assert state() == (maps | set(outputs), *rest)


def refusal(mapset, command):
    with leaving_only(mapset):
        done = mapset.run(command, check=False)
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    return " ".join(done.stderr.split())


def assert_same_craters(found, expected):
    assert len(found) == len(expected) > 5
    pairs = expected.sjoin_nearest(found.to_crs(expected.crs), distance_col="distance_m")
    assert pairs["distance_m"].max() < 0.01
    for column in ("diameter_m", "probability", "seen_in"):
        assert pairs[f"{column}_left"].to_numpy() == pytest.approx(pairs[f"{column}_right"].to_numpy(), abs=1e-3)


def assert_same_density(mapset, name, craters, **settings):
    density = raster(mapset, name)
    geoboost.risk_map(craters, mapset.cwd / "risk", like=mapset.cwd / f"{name}.tif", report=False, **settings)
    assert np.nanmax(density) > 1
    assert density == pytest.approx(cells(mapset.cwd / "risk" / "density.tif"), abs=1e-3, nan_ok=True)


def figures(mapset, command):
    return json.loads(mapset.run(f"{command} format=json --overwrite").stdout)
