import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import geopandas as gpd
import numpy as np
import pyogrio
import pytest
import shapely

from geoboost.errors import InputError, OutputError
from geoboost.geo import (
    VECTOR_SUFFIXES,
    CraterSet,
    atomic,
    check_output,
    find_photos,
    read_craters,
    write_craters,
    write_layers,
)
from tests.geo.scenes import CRS, NORTH, WEST, texture, whole, write

CRATERS = gpd.GeoDataFrame(
    {"diameter_m": [6.5, 12], "probability": [0.25, 1], "photo": ["=1+1 Öl.tif", "007"], "seen_in": [1, 2]},
    geometry=shapely.points([WEST + 10.5, WEST + 80], [NORTH - 20, NORTH - 70.25]),
    crs=CRS,
)
COVERAGE = gpd.GeoDataFrame(
    {"photo": ["a", "b"], "path": "", "smallest_m": [5, np.nan], "date": None, "status": ["searched", "broken"]},
    geometry=[shapely.box(WEST, NORTH - 100, WEST + 100, NORTH), shapely.Polygon()],
    crs=CRS,
)
METADATA = {"model": {"name": "Öl", "precision": None, "diameters_m": [5.0, 15.0]}}


@pytest.mark.parametrize("count", [2, 0])
@pytest.mark.parametrize("suffix", [*VECTOR_SUFFIXES, ".SHP", ".GPKG"])
def test_results_come_back_whole_from_every_format(suffix, count, tmp_path):
    craters = CRATERS[:count]
    write_craters(CraterSet(craters, COVERAGE, craters, METADATA, COVERAGE[:1]), tmp_path / "new" / f"a{suffix}")
    read = read_craters(tmp_path / "new" / f"a{suffix}")
    assert read.craters.drop(columns="geometry").to_dict("list") == craters.drop(columns="geometry").to_dict("list")
    np.testing.assert_allclose(read.craters.get_coordinates(), craters.get_coordinates(), atol=0.001, rtol=0)
    assert (read.crs, read.metadata, len(read.sightings), len(read.overlap)) == (CRS, METADATA, count, 1)
    assert (list(read.coverage.status), read.coverage.area.sum()) == (["searched", "broken"], 10_000)


def test_a_catalogue_in_degrees_comes_back_in_metres_with_unknown_coverage():
    read = read_craters(CRATERS[["geometry"]].to_crs(4326))
    assert (read.crs, read.coverage, "probability" in read.craters) == ("EPSG:32632", None, False)


def test_a_probability_in_percent_is_refused():
    with pytest.raises(InputError, match="row 1: the probability is 25"):
        read_craters(CRATERS.assign(probability=[25, 100]))


def test_an_earlier_result_s_coverage_is_not_taken_for_the_new_one_s(tmp_path):
    write_craters(CraterSet(CRATERS, COVERAGE), tmp_path / "a.csv")
    write_craters(CraterSet(CRATERS), tmp_path / "a.csv")
    assert read_craters(tmp_path / "a.csv").coverage is None


def test_text_is_no_formula_in_a_spreadsheet(tmp_path):
    write_layers(tmp_path / "a.csv", {"sites": CRATERS.assign(**{"@note": ["-x", "ok"], "shift": -1.5})})
    header, first, _ = (tmp_path / "a.csv").read_text("utf-8-sig").splitlines()
    assert ",'@note," in header
    assert ",'=1+1 Öl.tif,1,'-x,-1.5," in first


def test_a_geopackage_is_version_1_2_with_styles_and_takes_any_column_names(tmp_path):
    write_layers(
        tmp_path / "a.gpkg", {"sites": CRATERS.assign(fid=7, geom="x", Photo="y")}, styles={"sites": "<qgis/>"}
    )
    with closing(sqlite3.connect(tmp_path / "a.gpkg")) as package:
        assert package.execute("pragma user_version").fetchone() == (10200,)
        styles = package.execute("select f_table_name, styleQML, useAsDefault from layer_styles").fetchall()
    assert styles == [("sites", "<qgis/>", 1)]
    assert gpd.read_file(tmp_path / "a.gpkg", layer="sites").shape == (2, 8)


def test_bad_outputs_fail_before_the_work(tmp_path):
    old = tmp_path / "old.gpkg"
    old.write_text("old")
    (tmp_path / "link.gpkg").hardlink_to(old)
    (tmp_path / "folder.gpkg").mkdir()
    for name, overwrite, inputs, message in [
        ("old.gpkg", False, [], "--overwrite"),
        ("link.gpkg", True, [None, CRATERS, f"{old}|layername=a"], "is an input"),
        ("folder.gpkg", True, [], "is a folder"),
        ("old.gpkg/a.gpkg", True, [], "cannot be written"),
        ("a" * 300 + ".gpkg", True, [], "cannot be written"),
        ("a.xlsx", True, [], r"Use \.gpkg"),
    ]:
        with pytest.raises(OutputError, match=message):
            check_output(tmp_path / name, overwrite, inputs, VECTOR_SUFFIXES)
    check_output(old, overwrite=True)
    check_output(tmp_path / "new" / "a.gpkg")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["folder.gpkg", "link.gpkg", "old.gpkg"]


def test_an_interruption_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "a.txt").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic(tmp_path / "a.txt") as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


FULL_DISK = """
import resource, sys
from pathlib import Path
import numpy as np
from geoboost.errors import OutputError
from geoboost.geo import *
from tests.geo.scenes import texture, write
from tests.geo.test_outputs import CRATERS

folder, many = Path(sys.argv[1]), CraterSet(CRATERS.iloc[[0, 1] * 1000])
view = open_photo(write(folder / "photo.tif", texture())).view(1)
def save(path):
    write_view_raster(view, path, [(0, 0, texture())]) if path.suffix == ".tif" else write_craters(many, path)

for suffix in (*VECTOR_SUFFIXES, ".tif"):
    save(path := folder / suffix[1:] / f"a{suffix}")
    before = {file: file.read_bytes() for file in path.parent.iterdir()}
    for share in (0.1, 0.6, 0.9, 0.99):
        resource.setrlimit(resource.RLIMIT_FSIZE, (int(share * max(map(len, before.values()))), -1))
        try:
            save(path)
            sys.exit(f"no error for {suffix} at {share}")
        except OutputError:
            assert before == {file: file.read_bytes() for file in path.parent.iterdir()}
        resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="limits the size of files to stand in for a full disk")
def test_a_full_disk_leaves_the_old_result_whole(tmp_path, pytestconfig):
    command = [sys.executable, "-c", FULL_DISK, tmp_path]
    run = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr


@pytest.mark.parametrize(
    "folder", ["Köln & Umland", "a#1 [b]", "50%" if os.name == "nt" else "50% ?", "old.zip", "!neu;alt"]
)
def test_odd_folder_names_are_only_names(folder, tmp_path):
    for suffix in VECTOR_SUFFIXES:
        write_craters(CraterSet(CRATERS, COVERAGE), tmp_path / folder / f"a{suffix}")
        assert len(read_craters(tmp_path / folder / f"a{suffix}").coverage) == 2
    assert whole(write(tmp_path / folder / "a.tif", texture(50, 50), compress="deflate"))[1].all()


@pytest.mark.parametrize("path", ["//server/share/!Projekte/a.gpkg", "//server/share/Süd!/a;b.shp"])
def test_a_network_path_reaches_gdal_as_it_is(path, monkeypatch):
    monkeypatch.setattr(Path, "is_dir", lambda _: True)
    for spelling in (path, path.replace("/", "\\")):
        assert pyogrio.util.get_vsi_path_or_buffer(spelling) == spelling


def test_reading_leaves_no_file_that_would_outrank_later_metadata(tmp_path):
    for name in ("first", "second"):
        write_craters(CraterSet(CRATERS, COVERAGE, metadata={"name": name}), tmp_path / f"{name}.gpkg")
    assert read_craters(tmp_path / "first.gpkg").metadata == {"name": "first"}
    (tmp_path / "second.gpkg").replace(tmp_path / "first.gpkg")
    assert read_craters(tmp_path / "first.gpkg").metadata == {"name": "second"}
    assert [path.name for path in tmp_path.iterdir()] == ["first.gpkg"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
def test_a_path_that_is_not_utf8_is_named(tmp_path):
    folder = tmp_path / "folder"
    write_craters(CraterSet(CRATERS), folder / "craters.gpkg")
    write(folder / "photo.tif", texture(20, 20))
    folder = folder.rename(tmp_path / "M\udcfcnster")
    for use, name in ((find_photos, ""), (read_craters, "craters.gpkg"), (check_output, "new.gpkg")):
        with pytest.raises((InputError, OutputError), match=r"M\\xfcnster.* is not UTF-8"):
            use(folder / name)


@pytest.mark.parametrize(("path", "cause"), [("result/verdicts.gpkg", "keeps verdicts"), ("~/craters.gpkg", "home")])
def test_no_output_replaces_verdicts_or_makes_a_folder_called_tilde(path, cause):
    with pytest.raises(OutputError, match=cause):
        check_output(path, overwrite=True)
