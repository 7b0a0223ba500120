import json
import os
import subprocess
from pathlib import Path

import geopandas as gpd
import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine
from click.testing import CliRunner

import geoboost
from geoboost.cli import main
from geoboost.errors import InputError, LimitError, OutputError
from geoboost.geo import read_metadata, write_craters
from geoboost.review.verdicts import store_verdicts
from geoboost.risk.styles import crater_styles
from tests.programs import HAS_QGIS


@pytest.fixture(scope="module")
def craters(scene):
    return scene.craters(scene.clusters(80), scene.photos((0, 0, 1000, 1000), (1000, 0, 1200, 300)))


@pytest.fixture(scope="module")
def folder(scene, craters, tmp_path_factory):
    folder = tmp_path_factory.mktemp("map")
    write_craters(craters, folder / "craters.gpkg", crater_styles())
    geoboost.risk_map(folder / "craters.gpkg", folder, site=scene.frame([shapely.box(0, 0, 99, 99)]), report=False)
    return folder


def grid_file(path, crs, transform, shape):
    with rasterio.open(path, "w", "GTiff", *shape[::-1], 1, crs, transform, "uint8"):
        return path


def test_rasters_are_per_hectare_with_nodata_off_the_coverage(scene, folder):
    (density, x, y), (duds, _, _) = scene.read(folder / "density.tif"), scene.read(folder / "duds.tif")
    assert (np.isnan(density) == ((x > 1000) & (y > 300))).all()
    assert np.nansum(density) / 100 == pytest.approx(80, rel=1e-3)
    np.testing.assert_allclose(duds, density * 0.15 / 0.85, rtol=1e-5)


def test_every_output_carries_units_settings_and_version(folder):
    with rasterio.open(folder / "duds.tif") as raster:
        assert raster.units == ("expected duds per hectare",)
        assert raster.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
        of_raster = json.loads(raster.tags()["geoboost"])
    for metadata in (of_raster, read_metadata(folder / "zones.gpkg")):
        assert (metadata["version"], metadata["settings"]["dud_rate"]) == (geoboost.__version__, 0.15)
        assert metadata["units"]
        assert 20 < metadata["bandwidth_m"] < 60


@pytest.mark.parametrize("crs", [4326, 3857, "+proj=utm +zone=32 +datum=WGS84 +units=us-ft"])
def test_the_density_is_the_same_in_degrees_feet_and_web_mercator(scene, craters, folder, tmp_path, crs):
    write_craters(craters.to_crs(crs), tmp_path / "craters.gpkg")
    risk = geoboost.risk_map(tmp_path / "craters.gpkg")
    density, x, y = scene.read(folder / "density.tif")
    places = scene.frame(shapely.points(x.ravel(), y.ravel())).to_crs(risk.crs).get_coordinates()
    np.testing.assert_allclose(risk.density_at(places), density.ravel(), atol=1e-3 * np.nanmax(density))


def test_on_a_given_grid_craters_just_outside_it_count(scene, craters, folder, tmp_path):
    west, north = scene.corner + np.array([200, 700])
    like = grid_file(tmp_path / "like.tif", 25832, Affine(10, 0, west, 0, -10, north), (30, 40))
    risk = geoboost.risk_map(craters, tmp_path, like=like, report=False)
    whole = scene.read(folder / "density.tif")[0]
    np.testing.assert_allclose(scene.read(tmp_path / "density.tif")[0], whole[30:60, 20:60], rtol=1e-4)
    assert risk.zones["area_ha"].sum() == pytest.approx(12)


@pytest.mark.parametrize(
    ("crs", "transform", "shape", "cell_ha"),
    [
        (25832, Affine(7, 0, 499_903, 0, -7, 5_401_101), (180, 200), 49e-4),
        (25832, Affine(100, 0, 500_000, 0, -100, 5_401_000), (10, 12), 1),
        (25832, Affine(1.5, 0, 499_990, 0, -1.5, 5_401_010), (700, 820), 2.25e-4),
        (4326, Affine(1e-4, 0, 8.999, 0, -1e-4, 48.764), (130, 190), 7.353 * 11.12e-4),
    ],
)
def test_any_given_grid_is_kept_and_holds_the_count(scene, craters, tmp_path, crs, transform, shape, cell_ha):
    geoboost.risk_map(craters, tmp_path, like=grid_file(tmp_path / "like.tif", crs, transform, shape), report=False)
    with rasterio.open(tmp_path / "density.tif") as raster:
        assert (raster.crs.to_epsg(), raster.transform, raster.shape) == (crs, transform, shape)
        assert raster.read(1, masked=True).sum() * cell_ha == pytest.approx(80, rel=0.02)


def test_verdicts_beside_the_craters_are_honoured(scene, tmp_path):
    write_craters(scene.craters([(200, 200), (700, 700)]), tmp_path / "craters.gpkg")
    rejected = scene.frame([shapely.Point(200, 200)], verdict="not_crater", diameter_m=8.0, photo="", path="")
    store_verdicts(tmp_path, rejected)
    assert scene.total(geoboost.risk_map(tmp_path / "craters.gpkg")) == pytest.approx(1, rel=1e-3)


def test_nothing_is_overwritten_unasked_and_an_input_never(craters, folder):
    with pytest.raises(OutputError, match="--overwrite"):
        geoboost.risk_map(craters, folder)
    with pytest.raises(OutputError, match="is an input"):
        geoboost.risk_map(craters, folder, site=folder / "zones.gpkg", overwrite=True)


def test_a_failure_while_writing_leaves_the_earlier_result_whole(scene, folder, monkeypatch):
    def fill_disk(*_):
        raise OSError(28, "No space left on device")

    before = {path.name: path.read_bytes() for path in folder.iterdir()}
    monkeypatch.setattr("geoboost.workflow.map_files.write_report", fill_disk)
    with pytest.raises(OutputError, match="No space"):
        geoboost.risk_map(scene.craters([]), folder, overwrite=True)
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == before


def test_files_of_the_earlier_map_do_not_outlive_it(scene, tmp_path):
    for name in ("report.html", "density.tif.aux.xml"):
        (tmp_path / name).write_text("earlier")
    geoboost.risk_map(scene.craters([]), tmp_path, report=False, overwrite=True)
    assert not [path for path in tmp_path.iterdir() if path.read_bytes() == b"earlier"]


@pytest.mark.parametrize(
    "option", [{"dud_rate": 15}, {"dud_rate": 0}, {"bandwidth_m": float("nan")}, {"cell_m": -1}, {"bandwidth_m": 5000}]
)
def test_impossible_settings_are_refused(craters, option):
    with pytest.raises(InputError, match="Give"):
        geoboost.risk_map(craters, **option)


def test_a_stray_point_that_would_stretch_the_raster_is_refused(scene):
    with pytest.raises(LimitError, match="stray coordinates"):
        geoboost.risk_map(scene.craters([(0, 0), (200_000, 300_000)], None), bandwidth_m=4)


def test_the_command_maps_a_csv_catalogue_and_prints_json(tmp_path):
    (tmp_path / "craters.csv").write_text("lon;lat\n9,0;48,75\n9,001;48,75\n")
    arguments = ["risk", f"{tmp_path}/craters.csv", "-o", f"{tmp_path}/map", "--dud-rate", "0.2", "--bandwidth", "40"]
    summary = json.loads(CliRunner().invoke(main, [*arguments, "--json", "--no-report"]).stdout)
    assert (summary["craters"], summary["bandwidth_m"], summary["observed_ha"]) == (2, 40, None)
    assert summary["expected_duds"] == pytest.approx(0.5, rel=0.02)
    assert gpd.list_layers(tmp_path / "map/zones.gpkg")["name"][0] == "zones"
    assert CliRunner().invoke(main, arguments).exit_code == 2


@pytest.mark.skipif(not HAS_QGIS, reason="QGIS is not installed")
def test_qgis_draws_every_layer_in_its_style(folder):
    script = Path(__file__).with_name("render_in_qgis.py")
    run = subprocess.run(
        ["/usr/bin/python3", script, folder], env={"PATH": os.defpath}, capture_output=True, check=True, text=True
    )
    layers = json.loads(run.stdout)
    assert {name: layer["renderer"] for name, layer in layers.items()} == {
        **dict.fromkeys(["density", "duds"], "singlebandpseudocolor"),
        **dict.fromkeys(["craters", "coverage", "zones", "buffer_zone", "chance_zone", "sites"], "RuleRenderer"),
    }
    assert all(layer["colours"] > 1 for layer in layers.values())
