import html
import json
import re
from contextlib import contextmanager

import geopandas as gpd
import numpy as np
import pytest
import rasterio
import rasterio.shutil
from rasterio.vrt import WarpedVRT
from shapely import box

import geoboost
from geoboost.geo import read_craters
from tests.grass.project import TOOLSET, Mapset

DETECT = "i.geoboost.detect load_model=sample.model nprocs=1 output=craters"


def vector(mapset, name):
    mapset.run(f"v.out.ogr -m input={name} output={name}.gpkg --overwrite")
    return gpd.read_file(mapset.cwd / f"{name}.gpkg")


def raster(mapset, name):
    mapset.run(f"r.out.gdal -cm input={name} output={name}.tif --overwrite")
    return cells(mapset.cwd / f"{name}.tif")


def cells(path):
    with rasterio.open(path) as dataset:
        return dataset.read(1, masked=True).filled(np.nan)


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


def example(tool):
    manual = (TOOLSET / tool / f"{tool}.html").read_text()
    return html.unescape(re.search(r"<pre>(.*?)</pre>", manual, re.DOTALL)[1])


def test_the_manuals_examples_give_what_the_command_line_gives(mapset, sample_tiles):
    for tool in ("i.geoboost.train", "i.geoboost.detect", "r.geoboost.risk"):
        mapset.run(example(tool))
    survey = geoboost.detect(sample_tiles / "test", mapset.cwd / "craters.model", jobs=1)
    assert geoboost.evaluate(survey, sample_tiles / "test" / "truth.gpkg").f1 > 0.7
    assert survey.metadata["model"]["simulated"]
    assert_same_craters(vector(mapset, "craters"), survey.craters)
    assert_same_density(mapset, "density", survey)
    assert raster(mapset, "duds") == pytest.approx(cells(mapset.cwd / "risk" / "duds.tif"), abs=1e-3, nan_ok=True)
    zones, expected = vector(mapset, "zones"), gpd.read_file(mapset.cwd / "risk" / "zones.gpkg", layer="zones")
    areas = [frame.area.groupby(frame["level"]).sum().to_dict() for frame in (zones, expected)]
    assert areas[0] == pytest.approx(areas[1], abs=1)
    assert zones.groupby("GRASSRGB")["level"].nunique().tolist() == [1] * len(areas[1])
    assert "dropped" in set(vector(mapset, "audit")["finding"])
    assert "data:image/jpeg" in (mapset.cwd / "report.html").read_text()
    for name in ("score", "density", "duds"):
        about = dict(line.split("=", 1) for line in mapset.run(f"r.info -e {name}").stdout.splitlines())
        assert "none" not in about["units"]
        assert "geoboost" in about["comments"]
        assert (mapset.path / "colr" / name).exists()


def test_a_smaller_region_a_mask_and_null_cells_are_not_observed(mapset, sample_tiles):
    with rasterio.open(sample_tiles / "test" / "test-1.tif") as photo:
        west, south, east, north = photo.bounds
    x, y = round((west + east) / 2, -1), round((south + north) / 2, -1)
    mapset.run(f"""
        r.mapcalc 'holed = if(x() < {x} && y() < {y}, null(), test_1)'
        r.mapcalc 'open = if(x() > {x} && y() < {y}, null(), 1)'
        r.mask raster=open
        g.region n={north - 100}
    """)
    with leaving_only(mapset, "craters", "score"):
        mapset.run(f"{DETECT} input=holed probability=score")
    craters = vector(mapset, "craters")
    assert len(craters) > 5
    assert craters.within(box(west, y, east, north - 100)).all()
    assert np.nanmax(raster(mapset, "score")) > 0.5

    mapset.run("r.mask -r; g.region -a raster=test_1 res=10")
    mapset.run("v.extract input=craters output=some where='cat > 1'; g.copy vector=some,copy")
    mapset.run("g.remove -f type=vector name=craters,some; r.geoboost.risk input=copy density=density")
    probes = {(x - 55, y + 55): True, (x - 55, y - 55): False, (x + 55, y - 55): False, (x, north - 75): False}
    for (probe_x, probe_y), observed in probes.items():
        assert ("*" not in mapset.run(f"r.what map=density coordinates={probe_x},{probe_y}").stdout) == observed


def test_white_stays_white_in_a_photo_that_uses_every_byte_value(mapset, sample_tiles, sample_model):
    with rasterio.open(sample_tiles / "test" / "test-1.tif") as photo:
        grey, profile = (photo.read(1) * 1.8 - 90).clip(0, 255).astype(np.uint8), photo.profile
    with rasterio.open(mapset.cwd / "hard.tif", "w", **profile) as hard:
        hard.write(grey, 1)
    assert (grey.min(), grey.max()) == (0, 255)
    mapset.run("r.in.gdal input=hard.tif output=hard; v.edit map=craters tool=create")
    assert "--overwrite" in refusal(mapset, f"{DETECT} input=hard")
    summary = json.loads(mapset.run(f"{DETECT} input=hard format=json --overwrite").stdout)
    survey = geoboost.detect(mapset.cwd / "hard.tif", sample_model, jobs=1)
    assert summary["observed_ha"] == survey.summary()["observed_ha"]
    assert_same_craters(vector(mapset, "craters"), survey.craters)


def test_detections_without_their_coverage_get_a_warning(mapset):
    mapset.run("echo '503200|5400200|1' | v.in.ascii input=- output=bare columns='x double, y double, seen_in int'")
    said = mapset.run("g.region res=20; r.geoboost.risk input=bare density=density").stderr
    assert "WARNING: <bare> holds detections but not their coverage" in said


def test_a_project_in_degrees_gives_what_the_command_line_gives(toolset, tmp_path, sample_tiles, sample_model):
    with rasterio.open(sample_tiles / "test" / "test-1.tif") as photo, WarpedVRT(photo, crs="EPSG:4326") as warped:
        rasterio.shutil.copy(warped, tmp_path / "photo.tif", driver="GTiff")
    (tmp_path / "sample.model").symlink_to(sample_model)
    mapset = Mapset.create(tmp_path / "degrees", "EPSG:4326", toolset)
    mapset.run("r.in.gdal input=photo.tif output=photo; g.region raster=photo")
    mapset.run(f"{DETECT} input=photo; g.region -a res=0.0001")
    mapset.run("r.geoboost.risk input=craters density=density zones=zones")
    survey = geoboost.detect(tmp_path / "photo.tif", sample_model, jobs=1)
    assert_same_craters(vector(mapset, "craters"), survey.craters)
    assert_same_density(mapset, "density", survey)
    assert survey.craters.to_crs(4326).within(vector(mapset, "zones").union_all()).all()


def test_a_catalogue_counts_beyond_the_region_and_assesses_sites(mapset, sample_tiles):
    truth = read_craters(sample_tiles / "test" / "truth.gpkg").craters
    x, y = truth.geometry.x.iloc[0], truth.geometry.y.iloc[0]
    mapset.run(f"""
        v.in.ogr input=sample_tiles/test/truth.gpkg layer=craters output=truth
        g.region -a w={x + 5} e={x + 100} s={y - 50} n={y + 50} res=5
        v.in.region output=plot
    """)
    with leaving_only(mapset, "density", "assessed"):
        mapset.run(
            f"r.geoboost.risk input=truth@{mapset.path.name} density=density site=plot site_output=assessed "
            "bandwidth=30 dud_rate=0.1"
        )
    assert_same_density(mapset, "density", truth, bandwidth_m=30)
    (plot,) = vector(mapset, "assessed").itertuples()
    craters_on_plot = raster(mapset, "density").mean() * plot.geometry.area / 10_000
    assert plot.expected_duds == pytest.approx(craters_on_plot * 0.1 / 0.9, rel=0.05)


def test_no_craters_give_an_empty_map_and_no_density(mapset):
    mapset.run(f"{DETECT} input=test_1@PERMANENT min_probability=1; g.region -a res=10")
    assert "points=0" in mapset.run("v.info -t craters").stdout
    assert "lower" in refusal(mapset, "r.geoboost.risk input=craters density=density")
    mapset.run(f"g.region raster=test_1; {DETECT} input=test_1@PERMANENT --overwrite; g.region -a res=10")
    mapset.run("v.edit map=craters tool=delete cats=1-9999; r.geoboost.risk input=craters density=density zones=zones")
    assert np.nanmax(raster(mapset, "density")) == 0
    zones = vector(mapset, "zones")
    levels = set(zip(zones["observed"], zones["level"], strict=True))
    assert levels == {("yes", "low"), ("obscured", "moderate"), ("no", "not observed")}


@pytest.mark.parametrize("region", ["res=20", "n=100 s=0 e=100 w=0"])
def test_an_unfit_region_is_named(mapset, region):
    mapset.run(f"g.region {region}")
    assert "g.region" in refusal(mapset, f"{DETECT} input=test_1")


def test_failures_say_why_and_leave_nothing(mapset):
    detect = "i.geoboost.detect input=test_1 output=craters load_model="
    assert "<missing.model> not found" in refusal(mapset, f"{detect}missing.model")
    (mapset.cwd / "damaged.model").write_text("no model")
    assert "ERROR: damaged.model" in refusal(mapset, f"{detect}damaged.model")
    assert "pipx install" in refusal(mapset, f"GEOBOOST=absent {DETECT} input=test_1")
    assert "<absent> not found" in refusal(mapset, "r.geoboost.risk input=absent density=density")
