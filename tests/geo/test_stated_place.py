from pathlib import Path

import cv2
import geopandas as gpd
import numpy as np
import pyproj
import pytest
import rasterio
from affine import Affine
from rasterio.control import GroundControlPoint

import geoboost
from geoboost.errors import PhotoError
from geoboost.geo import find_photos, open_photo
from geoboost.geo.photos.georeferencing import lattice, moved
from geoboost.geo.photos.picture import Tone
from geoboost.review.verdicts import store_verdicts
from geoboost.workflow.inputs import open_training_data
from geoboost.workflow.review import reviewing_job
from tests.geo.scenes import CRS, NORTH, WEST, texture, write
from tests.shortcuts import brief_report

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
SAMPLE = Path(__file__).parents[2] / "sample_tiles" / "test" / "test-1.tif"
TRUE = Affine(0.6, 0, WEST, 0, -0.6, NORTH)
ROUGH = Affine.translation(60, -45) @ TRUE
RAW = {"transform": Affine.identity(), "crs": None}
CORNERS = np.array([(20.0, 30), (380, 20), (370, 360), (30, 340)])
EVERYWHERE = lattice((0, 0, 400, 400), 9)
ESRI_WKT = pyproj.CRS(CRS).to_wkt("WKT1_ESRI")


def largest_error_m(path, to_ground=lambda pixels: moved(TRUE, pixels), **options):
    placed = open_photo(path, **options).placement.points_on_ground(EVERYWHERE, CRS)
    return np.hypot(*(placed - to_ground(EVERYWHERE)).T).max()


def with_points(path, pixels, ground):
    return write(
        path, texture(), gcps=[GroundControlPoint(row, col, *xy) for (col, row), xy in zip(pixels, ground, strict=True)]
    )


def write_arcgis_points(photo, sources):
    def doubles(name, points):
        return f"<{name}>{''.join(f'<Double>{value}</Double>' for value in np.ravel(points))}</{name}>"

    form = f"<SpatialReference><WKT>{ESRI_WKT}</WKT></SpatialReference>"
    form += doubles("SourceGCPs", sources) + doubles("TargetGCPs", moved(TRUE, CORNERS))
    metadata = f'<Metadata domain="xml:ESRI" format="xml"><GeodataXform>{form}</GeodataXform></Metadata>'
    text = f"<PAMDataset>{metadata}</PAMDataset>"
    photo.with_name(f"{photo.name}.aux.xml").write_text(text)


def write_world_file(path):
    path.write_text("\n".join(map(str, [TRUE.a, 0, 0, TRUE.e, *TRUE @ (0.5, 0.5)])))


def write_qgis_points(path, sources, head=""):
    rows = [",".join(map(str, [*xy, *source, 1])) for xy, source in zip(moved(TRUE, CORNERS), sources, strict=True)]
    path.write_text("\n".join([f"{head}mapX,mapY,sourceX,sourceY,enable", *rows, "0,0,5,-5,0"]), encoding="utf-8")


@pytest.mark.parametrize("seed", range(5))
def test_six_rough_points_are_not_fitted_exactly(seed, tmp_path):
    pixels = np.array([(30.0, 46), (200, 44), (370, 43), (32, 354), (195, 356), (378, 355)])
    path = with_points(
        tmp_path / "a.tif", pixels, moved(TRUE, pixels) + np.random.default_rng(seed).normal(0, 1, (6, 2))
    )
    assert largest_error_m(path) < 4
    assert 0.5 < open_photo(path).position_errors_m(moved(TRUE, pixels), CRS)[0] < 5


@pytest.mark.parametrize(
    ("bend", "count"),
    [
        (lambda at: at / (1 + at[:, :1] / 4000), 3),
        (lambda at: at + [0, 1e-4] * at[:, :1] ** 2, 4),
        (lambda at: at + [20, 0] * np.sin(at[:, 1:] * np.pi / 200) * np.sin(at[:, :1] * np.pi / 400), 9),
    ],
    ids=["tilt", "second order", "rubber sheet"],
)
def test_points_that_bear_out_a_bend_get_it(bend, count, tmp_path):
    pixels = lattice((0, 0, 400, 400), count + 1)
    path = with_points(tmp_path / "a.tif", pixels, moved(TRUE, bend(pixels)))
    assert largest_error_m(path, lambda at: moved(TRUE, bend(at))) < 0.5
    placement = open_photo(path).placement
    assert placement.points_in_pixels(placement.points_on_ground(CORNERS, CRS), CRS) == pytest.approx(CORNERS, abs=0.01)


def test_arcgis_points_correct_a_rough_placement(tmp_path):
    write_arcgis_points(write(tmp_path / "a.tif", texture(), transform=ROUGH), moved(ROUGH, CORNERS))
    assert largest_error_m(tmp_path / "a.tif") < 0.01


def test_arcgis_points_place_a_raw_scan(tmp_path):
    write_arcgis_points(write(tmp_path / "a.tif", texture(), **RAW), (CORNERS - 0.5) * [1, -1])
    assert largest_error_m(tmp_path / "a.tif") < 0.01


def test_an_arcgis_world_file_wins_over_the_files_own_place(tmp_path):
    write_world_file(tmp_path / "a.tfwx")
    assert largest_error_m(write(tmp_path / "a.tif", texture(), transform=ROUGH)) < 0.01


def test_a_prj_gives_a_world_file_its_crs(tmp_path):
    write_world_file(tmp_path / "a.tfw")
    (tmp_path / "a.prj").write_text(ESRI_WKT)
    cv2.imwrite(str(tmp_path / "a.tif"), texture())
    assert largest_error_m(tmp_path / "a.tif", crs="EPSG:25833") < 0.01
    assert tmp_path / "a.prj" in open_photo(tmp_path / "a.tif").files


@pytest.mark.parametrize("states_crs", [False, True])
def test_qgis_points_place_a_raw_scan(states_crs, tmp_path):
    write_qgis_points(tmp_path / "a.tif.points", CORNERS * [1, -1], f"#CRS: {pyproj.CRS(CRS).to_wkt()}\n" * states_crs)
    assert largest_error_m(write(tmp_path / "a.tif", texture(), **RAW), crs=None if states_crs else CRS) < 0.01


def test_qgis_points_beside_the_warped_copy_do_not_apply_to_it(tmp_path):
    write_qgis_points(tmp_path / "a.tif.points", CORNERS * [0.5, -0.5])
    assert largest_error_m(write(tmp_path / "a.tif", texture(), transform=TRUE)) < 0.01


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.tif.points", "x,y\n1,2", "needs the columns"),
        ("a.tif.points", "mapX,mapY,sourceX,sourceY\n1,2,9000,-4", "outside a.tif"),
        ("a.tif.points", "mapX,mapY,sourceX,sourceY\n5e5,54e5,3,-4\n5e5,53e5,70,-8", "2 control points"),
        ("a.tfwx", "1\n0\n0\n-1\n3500000\n5400000", "Gauss-Krüger zone 3"),
        ("a.tfwx", "1\n2", "six numbers"),
    ],
)
def test_a_faulty_sidecar_is_named(name, text, message, tmp_path):
    (tmp_path / name).write_text(text)
    with pytest.raises(PhotoError, match=message):
        open_photo(write(tmp_path / "a.tif", texture(), **RAW), crs=CRS)


def test_of_two_raw_namesakes_the_smaller_is_a_preview(tmp_path):
    write(tmp_path / "a.tif", texture(), **RAW)
    write(tmp_path / "a.tiff", texture()[:50, :50], **RAW)
    write(tmp_path / "b.tif", texture())
    assert [path.name for path in find_photos(tmp_path)] == ["a.tif", "b.tif"]


@brief_report()
def test_marks_made_before_a_correction_was_honoured_still_find_their_craters(sample_model, tmp_path):
    """Release 0.1.0 placed a photo as GDAL does, and so as this one is placed until it gets its sidecar."""
    with rasterio.open(SAMPLE) as file:
        path = write(tmp_path / "a.tif", file.read(1), transform=Affine.translation(60, -45) @ file.transform)
        world = [0.6, 0, 0, -0.6, *file.transform @ (0.5, 0.5)]
    before = geoboost.run(path, sample_model, tmp_path / "result").survey
    marks = before.sightings[:10].assign(verdict="not_crater", path=str(path))
    store_verdicts(tmp_path / "result", marks)
    chip = first_rejected_chip(tmp_path / "result")
    (tmp_path / "a.tfwx").write_text("\n".join(map(str, world)))

    after = geoboost.run(path, sample_model, tmp_path / "result")
    truly = after.survey.craters.get_coordinates().to_numpy()
    assert truly == pytest.approx(before.craters.get_coordinates().to_numpy() - [60, -45], abs=0.01)
    assert set(after.risk.evidence.craters["crater_id"]) == set(before.craters["crater_id"][10:])
    assert first_rejected_chip(tmp_path / "result") == pytest.approx(chip, abs=8)
    labels = gpd.GeoDataFrame(marks[["diameter_m", "photo", "geometry"]])
    table = open_training_data(path, labels, None, tmp_path / "result", None, None)[1]
    assert table.points.get_coordinates().to_numpy() == pytest.approx(np.tile(truly[:10], (2, 1)), abs=0.01)


def first_rejected_chip(result):
    marks = reviewing_job(result / "craters.gpkg").marks
    rejected = [mark for mark in marks.by_id.values() if mark.verdict == "not_crater"]
    (point,) = marks.shown_on("a.tif", [max(rejected, key=lambda mark: mark.shape.x)])
    jpeg = marks.pictures.jpeg("a.tif", point.buffer(20).bounds, 64, Tone())
    return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE).astype(float)


def test_a_crs_that_is_named_in_windows_1252_is_read(tmp_path):
    wkt = pyproj.CRS("+proj=tmerc +lon_0=9 +k=0.9996 +x_0=500000 +ellps=GRS80").to_wkt("WKT1_GDAL")
    path = write(tmp_path / "a.tif", texture(), TRUE, wkt.replace('PROJCS["unknown"', 'PROJCS["Gauss-KrXger"'))
    path.write_bytes(path.read_bytes().replace(b"KrXger", b"Kr\xfcger"))
    assert largest_error_m(path) < 0.01
