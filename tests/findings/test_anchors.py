import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import cv2
import geopandas as gpd
import numpy as np
import pytest
import rasterio
import rasterio.shutil
import shapely
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import geoboost
from geoboost.geo.photos.content import likeness, scan_id
from geoboost.geo.vectors.labels import ANCHOR
from geoboost.review.editable import Edit
from geoboost.review.verdicts import read_verdicts, verdict_file
from geoboost.simulator import Landscape
from geoboost.workflow.inputs import open_training_data
from geoboost.workflow.review import labelling_job
from tests.findings.survey import CRS, detect, effect, fly, place_again

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")


def written(home):
    return gpd.read_file(home / "result/craters.gpkg", layer="craters")


def rename(photos, random):
    paths = sorted(photos.glob("*.tif"))
    spare = [path.rename(path.with_suffix(".old")) for path in paths]
    for path, number in zip(spare, random.permutation(len(paths)), strict=True):
        path.rename(photos / f"{3001 + number}.tif")  # each may get another's name


def change(step, home, photos, random):
    """Returns where the photos are now."""
    if step == "rename":
        rename(photos, random)
    elif step == "move":
        photos = photos.rename(home / f"archive-{random.integers(10**9)}")
    elif step == "add":
        fly(photos, sun=random.uniform(100, 250), numbers=[random.integers(4000, 9000)])
    else:
        place_again(random.choice(sorted(photos.glob("*.tif"))), random.uniform(-60, 60, 2), random.uniform(-2, 2))
    return photos


@settings(derandomize=True, deadline=None, max_examples=12, phases=[Phase.generate], database=None)
@given(st.lists(st.sampled_from(["rename", "move", "add", "place"]), min_size=1, max_size=4), st.integers(0, 99))
def test_renaming_moving_adding_and_placing_again_keep_the_effect_of_verdicts(reviewed_once, sample_model, steps, seed):
    with tempfile.TemporaryDirectory() as folder:
        home = shutil.copytree(reviewed_once, Path(folder) / "home")
        before, photos, random = written(home), home / "photos", np.random.default_rng(seed)
        for step in steps:
            photos = change(step, home, photos, random)
        after = detect(photos, sample_model, home / "result")
    assert len(effect(before)) == 9
    assert effect(after) == effect(before)
    assert "add" in steps or set(after["crater_id"]) == set(before["crater_id"])


def test_a_namesake_from_another_sortie_gets_no_verdict_and_makes_no_crater(home, sample_model):
    fly(home / "later", Landscape(seed=8, origin=(503_000, 5_400_000)))
    before = effect(written(home))
    assert effect(detect([home / "photos", home / "later"], sample_model, home / "result")) == before


@pytest.mark.parametrize("origin", [(500_000, 5_400_000), (530_000, 5_400_000)], ids=["same place", "elsewhere"])
def test_the_verdicts_of_another_project_are_not_counted(origin, home, sample_model, caplog):
    (home / "result/craters.gpkg").unlink()
    assert not effect(detect(fly(home / "other", Landscape(seed=8, origin=origin)), sample_model, home / "result"))
    assert "9 verdicts are not counted" in caplog.text


def test_they_are_not_counted_for_a_catalogue_in_that_folder_either(home):
    written(home)[["geometry"]].to_file(home / "result/catalogue.gpkg")
    assert not any(geoboost.risk_map(home / "result/catalogue.gpkg").evidence.verdicts.values())


def test_a_scan_keeps_its_id_in_any_wrapper(home):
    path = home / "photos/3001.tif"
    with rasterio.open(path) as file:
        grey = file.read(1)
    rasterio.shutil.copy(path, home / "a.vrt", driver="VRT")
    for name, pixels in {"a.png": grey, "deep.tif": grey * np.uint16(257), "colour.png": np.dstack([grey] * 3)}.items():
        cv2.imwrite(str(home / name), pixels)
        assert scan_id(home / name) == scan_id(home / "a.vrt") == scan_id(path)
    cv2.imwrite(str(home / "a.jpg"), grey, [cv2.IMWRITE_JPEG_QUALITY, 80])
    assert likeness(scan_id(home / "a.jpg"), scan_id(path)) > 0
    assert likeness(scan_id(home / "photos/3002.tif"), scan_id(path)) == 0


def test_mostly_blank_tiles_are_not_one_scan(tmp_path):
    for seed in (0, 1):
        grey = np.zeros((400, 400), np.uint8)
        grey[:120] = np.random.default_rng(seed).integers(1, 255, (120, 400))
        cv2.imwrite(str(tmp_path / f"{seed}.png"), grey)
    assert likeness(scan_id(tmp_path / "0.png"), scan_id(tmp_path / "1.png")) == 0


def as_released(home):
    """Release 0.1.0 stored no anchors."""
    with closing(sqlite3.connect(home / "result/verdicts.gpkg")) as database, database:
        for column in [*ANCHOR, "added", "comment"]:
            database.execute(f"ALTER TABLE verdicts DROP COLUMN {column}")


@pytest.mark.parametrize("first", ["nothing", "rename", "shift"])
def test_verdicts_without_anchors_find_their_photo_and_are_then_anchored(first, home, sample_model):
    before = effect(written(home))
    as_released(home)
    if first == "rename":
        for path in sorted((home / "photos").iterdir()):
            path.rename(path.with_name(f"sortie-{path.name}"))
    if first == "shift":
        for path in sorted((home / "photos").iterdir()):
            place_again(path, (70, -40))
    assert effect(detect(home / "photos", sample_model, home / "result")) == before
    assert read_verdicts(home / "result")["scan"].notna().all()
    rename(home / "photos", np.random.default_rng(3))
    place_again(home / "photos/3001.tif", (-50, 30), 3)
    assert effect(detect(home / "photos", sample_model, home / "result")) == before


@pytest.mark.parametrize("step", ["rename", "place"])
def test_a_single_verdict_without_an_anchor_follows_its_photo(step, home, sample_model):
    file = verdict_file(home / "result")
    file.apply([Edit("verdicts", None, row) for row in file.read("verdicts").index[1:]])
    before = effect(detect(home / "photos", sample_model, home / "result"))
    as_released(home)
    for path in sorted((home / "photos").iterdir()):
        if step == "rename":
            path.rename(path.with_name(f"sortie-{path.name}"))
        else:
            place_again(path, (70, -40))
    assert len(before) == 1
    assert effect(detect(home / "photos", sample_model, home / "result")) == before


def test_a_verdict_that_was_moved_in_a_gis_lies_where_it_was_moved_to(home, sample_model):
    file = verdict_file(home / "result")
    last = file.read("verdicts").iloc[[-1]]
    file.apply([Edit("verdicts", last.set_geometry(last.translate(15, 0)), last.index[0])])
    before, after = (
        craters.query("source == 'analyst'")
        for craters in (written(home), detect(home / "photos", sample_model, home / "result"))
    )
    assert after.geometry.x.item() - before.geometry.x.item() == pytest.approx(15, abs=1)


def labelling(path, photos):
    return labelling_job(sorted(photos.iterdir()), path).marks


def test_labels_and_squares_stay_on_their_scan(home):
    page = labelling(home / "labels.gpkg", home / "photos")
    page.add("3001.tif", {"kind": "crater", "shape": shapely.Point(500_100, 5_400_100), "diameter_m": 8.0})
    page.add("3001.tif", {"kind": "area", "shape": shapely.box(500_050, 5_400_050, 500_150, 5_400_150)})
    (home / "photos/3001.tif").rename(home / "photos/first.tif")
    (home / "photos/3002.tif").rename(home / "photos/3001.tif")
    place_again(home / "photos/first.tif", (40, 0))

    page = labelling(home / "labels.gpkg", home / "photos")
    assert [mark.photo for mark in page.by_id.values()] == ["first.tif"] * 2
    assert [mark.shape.bounds[0] for mark in page.by_id.values()] == pytest.approx([500_140, 500_090], abs=0.01)
    (namesake, first), table = open_training_data(home / "photos", home / "labels.gpkg", None, None, None, None)
    assert (len(table.rows_on(namesake)), table.area_on(namesake).area) == (0, 0)
    assert table.points.geometry.x[table.rows_on(first)].item() == pytest.approx(500_140, abs=0.01)
    assert table.area_on(first).bounds[0] == pytest.approx(500_090, abs=0.01)


def test_training_finds_the_verdicts_of_renamed_photos(home):
    before = open_training_data(home / "photos", None, None, home / "result", CRS, None)
    for path in sorted((home / "photos").iterdir()):
        path.rename(path.with_name(f"x{path.name}"))
    photos, table = open_training_data(home / "photos", None, None, home / "result", CRS, None)
    assert [len(table.rows_on(photo)) for photo in photos] == [len(before[1].rows_on(photo)) for photo in before[0]]
    assert len(table.points) == 9
