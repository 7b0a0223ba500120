import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import geopandas as gpd
import pytest
import rasterio
import shapely
from click.testing import CliRunner

import geoboost
from geoboost.cli import main
from geoboost.errors import InputError, LockedError, OutputError
from geoboost.review.verdicts import store_verdicts
from geoboost.survey.folder import claim
from tests.shortcuts import brief_report, report_without_maps

RESULTS = {"craters.gpkg", "density.tif", "duds.tif", "report.html", "zones.gpkg"}

KILLED_AFTER_THREE_PHOTOS = """
import os, sys, geoboost

def progress(stage, done, total):
    if (stage, done) == ("Detecting", 3):
        os._exit(9)

geoboost.run(*sys.argv[1:], jobs=2, progress=progress)
"""


def files_of(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@brief_report()
def test_a_killed_run_resumes_to_the_same_result(strip, sample_model, tmp_path, assert_undisturbed):
    killed = subprocess.run([sys.executable, "-c", KILLED_AFTER_THREE_PHOTOS, strip, sample_model, tmp_path])
    assert killed.returncode == 9
    assert not files_of(tmp_path)
    summary = geoboost.run(strip, sample_model, tmp_path).summary()
    assert (summary["reused"], summary["detected"]) == (3, 3)
    assert set(files_of(tmp_path)) >= RESULTS
    assert_undisturbed(tmp_path)


@brief_report()
def test_only_new_changed_or_lost_work_is_done_again(photos, sample_model, tmp_path, assert_undisturbed):
    output, original = tmp_path / "result", (photos / "1.tif").read_bytes()
    with rasterio.open(photos / "1.tif", "r+") as photo:
        photo.write(photo.read()[:, ::-1])
    geoboost.run(photos / "[0-3].tif", sample_model, output)
    before = (photos / "1.tif").stat()
    (photos / "1.tif").write_bytes(original)
    os.utime(photos / "1.tif", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert geoboost.run(photos, sample_model, output).summary()["detected"] == 3
    assert_undisturbed(output)
    stored = next(output.glob(".survey/photos/*.npz"))
    stored.write_bytes(stored.read_bytes()[:500])
    assert geoboost.run(photos, sample_model, output).summary()["detected"] == 1


@brief_report()
def test_another_option_needs_overwrite_and_detects_again_only_if_it_must(strip, sample_model, tmp_path):
    photos = strip / "[05].tif"
    first = geoboost.run(photos, sample_model, tmp_path).summary()
    with pytest.raises(OutputError, match="another --min-probability, --dud-rate"):
        geoboost.run(photos, sample_model, tmp_path, min_probability=0.02, dud_rate=0.1)
    with pytest.raises(OutputError, match=r"also has the photos .*5\.tif"):
        geoboost.run(strip / "0.tif", sample_model, tmp_path)
    cloud = gpd.GeoDataFrame(geometry=[shapely.box(500_000, 5_400_000, 500_020, 5_400_100)], crs="EPSG:25832")
    second = geoboost.run(photos, sample_model, tmp_path, min_probability=0.02, mask=cloud, overwrite=True).summary()
    assert second["detected"] == 1
    assert second["craters"] > first["craters"]


@brief_report()
def test_a_failure_leaves_the_earlier_result_whole_and_verdicts_count(strip, sample_model, tmp_path):
    first = geoboost.run(strip / "0.tif", sample_model, tmp_path)
    store_verdicts(tmp_path, first.survey.craters.assign(verdict="not_crater", path=""))
    before = files_of(tmp_path)

    def interrupt(stage, done, total):
        if (stage, done) == ("Writing the map", 2):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        geoboost.run(strip / "[01].tif", sample_model, tmp_path, progress=interrupt)
    assert files_of(tmp_path) == before
    geoboost.run(strip / "0.tif", sample_model, tmp_path, overwrite=True)
    assert files_of(tmp_path)["verdicts.gpkg"] == before["verdicts.gpkg"]
    with rasterio.open(tmp_path / "density.tif") as density:
        assert density.read(masked=True).max() == 0


@report_without_maps()
def test_a_broken_photo_is_in_the_summary_the_report_and_the_exit_status(photos, sample_model, tmp_path):
    (photos / "torn.tif").write_bytes((photos / "5.tif").read_bytes()[:50_000])
    words = ["run", str(photos / "[0t]*.tif"), "--model", str(sample_model), "-o", str(tmp_path / "result")]
    result = CliRunner().invoke(main, words)
    assert result.exit_code == 3
    assert "torn.tif" in result.stdout
    assert "torn.tif" in (tmp_path / "result" / "report.html").read_text("utf-8")
    assert "not observed" in set(gpd.read_file(tmp_path / "result" / "zones.gpkg", layer="zones")["level"])
    (photos / "torn.tif").unlink()
    assert CliRunner().invoke(main, words).exit_code == 0


def test_a_second_run_into_a_busy_folder_is_refused(strip, sample_model, tmp_path):
    with claim(tmp_path, ()), pytest.raises(OutputError, match="Another run"):
        geoboost.run(strip, sample_model, tmp_path)


def test_mistakes_are_found_before_any_photo_is_searched(strip, sample_model, tmp_path):
    with pytest.raises(InputError, match="dud rate"):
        geoboost.run(strip, sample_model, tmp_path, dud_rate=15)
    with pytest.raises(InputError, match="lower --min-probability"):
        geoboost.run(strip, sample_model, tmp_path, min_probability=1)
    (tmp_path / "zones.gpkg").write_text("someone else's")
    with pytest.raises(OutputError, match="--overwrite"):
        geoboost.run(strip, sample_model, tmp_path)
    assert not list(tmp_path.rglob("*.npz"))


@brief_report()
def test_risk_and_run_do_not_write_over_each_other(strip, sample_model, tmp_path):
    geoboost.run(strip / "0.tif", sample_model, tmp_path)
    before = files_of(tmp_path)
    with claim(tmp_path, ()), pytest.raises(OutputError, match="Another run"):
        geoboost.risk_map(tmp_path / "craters.gpkg", tmp_path, dud_rate=0.1, overwrite=True)
    assert files_of(tmp_path) == before
    geoboost.risk_map(tmp_path / "craters.gpkg", tmp_path, dud_rate=0.1, overwrite=True)
    with pytest.raises(OutputError, match="--overwrite"):
        geoboost.run(strip / "0.tif", sample_model, tmp_path)
    assert geoboost.run(strip / "0.tif", sample_model, tmp_path, overwrite=True).survey.reused == 1


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows refuses to replace an open file")
@brief_report()
def test_a_file_that_is_open_in_a_gis_is_named_before_any_work(strip, sample_model, tmp_path):
    def no_work(stage, done, total):
        assert stage == "Opening photos"

    geoboost.run(strip / "0.tif", sample_model, tmp_path)
    before = files_of(tmp_path)
    with (
        closing(sqlite3.connect(tmp_path / "craters.gpkg")),
        pytest.raises(LockedError, match=r"craters\.gpkg is open"),
    ):
        geoboost.run(strip / "[01].tif", sample_model, tmp_path, progress=no_work)
    with closing(sqlite3.connect(tmp_path / "zones.gpkg")), pytest.raises(LockedError, match=r"zones\.gpkg is open"):
        geoboost.risk_map(tmp_path / "craters.gpkg", tmp_path, dud_rate=0.1, overwrite=True, progress=no_work)
    assert files_of(tmp_path) == before
